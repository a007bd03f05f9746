import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { isCallJob, isLive, type Run, statusOf } from '../../engine/run.ts';
import { messageOf, Refusal } from '../../refusal.ts';
import type { OpenRun } from '../../tools/open-run.ts';
import { thisProcess } from '../../workspace/files/owners.ts';
import type { Host } from '../host.ts';
import { runPhaseAgent } from './agent-job.ts';
import { preparePhase } from './prepare-job.ts';
import { takeBaseline, takeSnapshot } from './starting-point.ts';

/** How soon work stops once another process has cancelled it. */
const watchMs = 100;
const retryMs = 500;

/** Brings this process's work in line with the store: starts the jobs that it has claimed, and stops those it has lost. */
export function doJobs(host: Host, open: OpenRun): void {
  const run = open.read();
  const isMine = (key: string) => run.jobs[key]?.owner === thisProcess;
  const working = host.working.get(open.id);
  for (const [key, controller] of working ?? []) {
    if (isCallJob(key) ? isLive(run) : isMine(key)) continue;
    controller.abort(
      new Refusal(`The run is ${statusOf(run)} now, so this call was stopped. Call status {run: "${run.id}"}.`),
    );
  }
  for (const key of Object.keys(run.jobs)) {
    if (!isMine(key) || isCallJob(key) || working?.get(key)?.signal.aborted === false) continue;
    void track(host, open, key, (signal) => doJob(host, open, run, key, signal));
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
    return await keepBusy(host, () => work(controller.signal));
  } finally {
    clearInterval(watch);
    if (working.get(key) === controller) working.delete(key);
    if (working.size === 0 && host.working.get(open.id) === working) host.working.delete(open.id);
  }
}

/** Counts as work in hand, which a lingering server finishes before it exits. */
export async function keepBusy<T>(host: Host, work: () => Promise<T>): Promise<T> {
  host.busy++;
  try {
    return await work();
  } finally {
    if (--host.busy === 0) host.events.emit('idle');
  }
}

/** For what must not go unrecorded: on a full disk, it tries until there is room or the run no longer cares. */
export async function insist(open: OpenRun, change: (run: Run) => void, signal: AbortSignal): Promise<void> {
  while (!(await open.update(change).catch(() => undefined)) && !signal.aborted) await sleep(retryMs);
}

/** Resolves once this process has no work in hand. */
export async function finishWork(host: Host): Promise<void> {
  while (host.busy > 0) await once(host.events, 'idle');
}

/** A job that ends without the run moving on pauses it, with the cause. */
async function doJob(host: Host, open: OpenRun, run: Run, key: string, signal: AbortSignal): Promise<void> {
  const phase = open.setup.workflow.phases.find(({ id }) => id === run.jobs[key]?.phase);
  let cause: string | undefined;
  try {
    if (!phase) await (key === 'snapshot' ? takeSnapshot(open) : takeBaseline(open, signal));
    else if (key.startsWith('prepare:')) await preparePhase(open, phase, signal);
    else cause = await runPhaseAgent(host, open, phase, signal);
  } catch (error) {
    cause = messageOf(error);
  }
  const pause = (latest: Run) => {
    const isStillMine = latest.jobs[key]?.owner === thisProcess && !signal.aborted;
    if (isStillMine) latest.pause = cause ?? `The server's work on ${phase?.id ?? key} stopped early.`;
  };
  if (!signal.aborted) await insist(open, pause, signal);
}
