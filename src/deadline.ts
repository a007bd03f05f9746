import { limits } from './limits.ts';

/** When a call that starts now has to answer, if it was asked to wait at most that many seconds. */
export const callDeadline = (seconds = Number.POSITIVE_INFINITY, from = Date.now()) =>
  from + Math.min(seconds * 1000, limits.callMs);

/** The result, or undefined if the deadline passes or the signal fires first. The work behind it is not stopped. */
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
