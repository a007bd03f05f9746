import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { isLive, type Run, statusOf } from '../engine/run.ts';
import { messageOf, Refusal } from '../refusal.ts';
import { thisProcess } from '../store/owners.ts';
import type { OpenRun } from '../tools/open-run.ts';
import { runPhaseAgent } from './agent-job.ts';
import type { Host } from './host.ts';
import { preparePhase } from './prepare-job.ts';
import { takeBaseline, takeSnapshot } from './starting-point.ts';

/** How soon work stops once another process has cancelled it. */
const watchMs = 100;

/** Brings this process's work in line with the store: starts the jobs that it has claimed, and stops those it has lost. */
export function doJobs(host: Host, open: OpenRun): void {
  const run = open.read();
  const isMine = (key: string) => run.jobs[key]?.owner === thisProcess;
  const working = host.working.get(open.id);
  for (const [key, controller] of working ?? []) {
    if (key.startsWith('call:') ? isLive(run) : isMine(key)) continue;
    controller.abort(
      new Refusal(`The run is ${statusOf(run)} now, so this call was stopped. Call status {run: "${run.id}"}.`),
    );
  }
  for (const key of Object.keys(run.jobs)) {
    if (!isMine(key) || key.startsWith('call:') || working?.get(key)?.signal.aborted === false) continue;
    void track(host, open, key, (signal) => perform(host, open, run, key, signal));
  }
}

/** Does work for a run, with a signal that fires when the run no longer wants it, whichever process decided so. */
export async function track<T>(
  host: Host,
  open: OpenRun,
  key: string,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const controller = new AbortController();
  const working = host.working.get(open.id) ?? new Map<string, AbortController>();
  host.working.set(open.id, working.set(key, controller));
  const watch = setInterval(() => {
    try {
      doJobs(host, open);
    } catch (error) {
      controller.abort(error);
    }
  }, watchMs);
  try {
    return await work(controller.signal);
  } finally {
    clearInterval(watch);
    if (working.get(key) === controller) working.delete(key);
    if (working.size === 0 && host.working.get(open.id) === working) host.working.delete(open.id);
    if (host.working.size === 0) host.events.emit('idle');
  }
}

/** Resolves once this process has no work in hand. */
export async function finishWork(host: Host): Promise<void> {
  while (host.working.size > 0) await once(host.events, 'idle');
}

/** A job that ends without the run moving on pauses it, with the cause. */
async function perform(host: Host, open: OpenRun, run: Run, key: string, signal: AbortSignal): Promise<void> {
  const phase = open.setup.workflow.phases.find(({ id }) => id === run.jobs[key]?.phase);
  let cause: string | undefined;
  try {
    if (!phase) await (key === 'snapshot' ? takeSnapshot(open) : takeBaseline(open, signal));
    else if (key.startsWith('prepare:')) await preparePhase(open, phase, signal);
    else cause = await runPhaseAgent(host, open, phase, signal);
  } catch (error) {
    cause = messageOf(error);
  }
  // If the cause is a full disk, recording it fails too until there is room.
  while (!signal.aborted) {
    const pause = (latest: Run) => {
      if (latest.jobs[key]) latest.pause = cause ?? `The server's work on ${phase?.id ?? key} stopped early.`;
    };
    if (await open.update(pause).catch(() => sleep(1000))) return;
  }
}
