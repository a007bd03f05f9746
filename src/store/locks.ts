import { readdirSync, rmSync, unlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isAlive, thisProcess } from './owners.ts';

const queues = new Map<string, Set<() => void>>();

/** Runs `work` while no other caller, in any process, holds the lock of this name in this folder. The signal ends only the wait. */
export async function withLock<T>(
  folder: string,
  name: string,
  work: () => T | Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  const prefix = `${name}.lock.`;
  const claim = join(folder, prefix + thisProcess);
  await joinQueue(claim, signal);
  try {
    await acquire(folder, prefix, signal);
    return await work();
  } finally {
    leaveQueue(claim);
  }
}

/** Callers in one process share a claim, so they wait in line for it. */
async function joinQueue(claim: string, signal?: AbortSignal): Promise<void> {
  signal?.throwIfAborted();
  const queue = queues.get(claim);
  if (!queue) {
    queues.set(claim, new Set());
    return;
  }
  await new Promise<void>((resolve, reject) => {
    queue.add(resolve);
    signal?.addEventListener('abort', () => queue.delete(resolve) && reject(signal.reason), { once: true });
  });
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
 * Each contender posts a claim under its own name, then looks for others; if it sees one, it withdraws and retries.
 * Nobody ever takes over a shared file, so clearing a dead process's claim cannot admit two owners.
 */
async function acquire(folder: string, prefix: string, signal?: AbortSignal): Promise<void> {
  const mine = prefix + thisProcess;
  for (let attempt = 1; ; attempt++) {
    signal?.throwIfAborted();
    writeFileSync(join(folder, mine), '');
    const others = readdirSync(folder).filter((file) => file.startsWith(prefix) && file !== mine);
    const dead = others.filter((file) => !isAlive(file.slice(prefix.length)));
    for (const file of dead) rmSync(join(folder, file), { force: true });
    if (dead.length === others.length) return;
    unlinkSync(join(folder, mine));
    await sleep(Math.random() * Math.min(attempt * 2, 40));
  }
}
