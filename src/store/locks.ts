import { addAbortListener } from 'node:events';
import { rmSync, unlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { namesIn } from '../workspace/files/lookup.ts';
import { isAlive, thisProcess } from '../workspace/files/owners.ts';

// A lock library that takes over a stale file can admit two owners, and kernel locks need a native module, which Claude
// Desktop cannot load. A run's locks are taken in this order: `turn` (files and the chart), `gate` (checks), `state`.

const queues = new Map<string, Set<() => void>>();

/**
 * Runs `work` while no other caller, in any process, holds the lock of this name in this folder. The signal ends only
 * the wait. If the last holder died, `mend` runs first, and again for the next caller unless it succeeds.
 */
export async function withLock<T>(
  folder: string,
  name: string,
  work: () => T | Promise<T>,
  signal?: AbortSignal,
  mend?: () => Promise<void>,
): Promise<T> {
  const claim = join(folder, `${name}.lock.${thisProcess}`);
  await joinQueue(claim, signal);
  try {
    const abandoned = await acquire(folder, name, claim, signal);
    if (abandoned.length > 0) await mend?.();
    for (const { file } of abandoned) rmSync(file, { force: true });
    return await work();
  } finally {
    leaveQueue(claim);
  }
}

/** Who holds or is asking for the locks in a folder, living or dead. */
export function claimsIn(folder: string) {
  return namesIn(folder).flatMap((entry) => {
    const [, name, owner] = /^(.+)\.lock\.(\d+-\d+)$/.exec(entry) ?? [];
    return name && owner ? [{ name, owner, file: join(folder, entry) }] : [];
  });
}

/** Callers in one process share a claim, so they wait in line for it. */
async function joinQueue(claim: string, signal?: AbortSignal): Promise<void> {
  signal?.throwIfAborted();
  const queue = queues.get(claim);
  if (!queue) {
    queues.set(claim, new Set());
    return;
  }
  let listener: Disposable | undefined;
  await new Promise<void>((resolve, reject) => {
    queue.add(resolve);
    listener = signal && addAbortListener(signal, () => queue.delete(resolve) && reject(signal.reason));
  });
  listener?.[Symbol.dispose]();
}

function leaveQueue(claim: string): void {
  const queue = queues.get(claim);
  const [next] = queue ?? [];
  if (next) queue?.delete(next);
  else queues.delete(claim);
  next?.();
  rmSync(claim, { force: true });
}

/**
 * Each contender posts a claim under its own name, then looks for others; if it sees a living one, it withdraws and
 * retries. Nobody ever takes over a shared file, so a dead process's claim cannot admit two owners. Returns such claims.
 */
async function acquire(folder: string, name: string, claim: string, signal?: AbortSignal) {
  for (let attempt = 1; ; attempt++) {
    signal?.throwIfAborted();
    writeFileSync(claim, '');
    const others = claimsIn(folder).filter((other) => other.name === name && other.owner !== thisProcess);
    if (!others.some(({ owner }) => isAlive(owner))) return others;
    unlinkSync(claim);
    await sleep(Math.random() * Math.min(attempt * 2, 40));
  }
}
