import { note } from '../../engine/run.ts';
import { limits } from '../../limits.ts';
import { messageOf, Refusal } from '../../refusal.ts';
import type { Host, Waiter } from '../host.ts';
import { keepBusy } from '../jobs/worker.ts';
import { openRun } from '../open-run.ts';

/** When a call that starts now has to answer. */
export const callDeadline = (seconds = Number.POSITIVE_INFINITY) =>
  Date.now() + Math.min(seconds * 1000, limits.callMs);

/** The result, or undefined if the deadline passes or the signal fires first. */
export function resultBy<T>(deadline: number, result: Promise<T>, signal?: AbortSignal): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const giveUp = () => resolve(undefined);
    const timer = setTimeout(giveUp, signal?.aborted ? 0 : deadline - Date.now());
    signal?.addEventListener('abort', giveUp);
    result.then(resolve, reject).finally(() => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', giveUp);
    });
  });
}

interface Call {
  name: string;
  run?: string;
  readsOnly: boolean;
}

/**
 * Answers in time whatever holds a call up: a lock, a huge snapshot, a slow disk. One that only reads is given up.
 * Any other goes on, and its outcome is left in the run's notes.
 */
export async function answerInTime<T>(
  host: Host,
  { name, run, readsOnly }: Call,
  waiter: Waiter,
  work: (waiter: Waiter) => Promise<T>,
): Promise<T | string> {
  const late = new AbortController();
  const start = () => work({ ...waiter, signal: AbortSignal.any([waiter.signal, late.signal]) });
  const result = readsOnly ? start() : keepBusy(host, start);
  const answer = await resultBy(callDeadline() + limits.graceMs, result);
  if (answer !== undefined) return answer;
  if (readsOnly) {
    late.abort();
    throw new Refusal(`${name} took over ${limits.callMs / 1000} s and was given up. Call it again, or ask for less.`);
  }
  if (!run) return `${name} is still starting. Call status with no arguments to find its run; do not repeat it.`;
  keepBusy(host, async () => {
    const outcome = await result.then(
      () => 'has finished.',
      (error) => `failed: ${messageOf(error)}`,
    );
    await openRun(host, run).update((latest) => note(latest, `The ${name} call that outlasted its reply ${outcome}`));
  }).catch(console.error);
  return `${name} is still at work. Call status {run: "${run}", wait: 40} until its notes give the outcome; do not repeat it.`;
}
