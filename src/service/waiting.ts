import { activePhases } from '../engine/router.ts';
import { type Run, stateOf, statusOf } from '../engine/run.ts';
import type { Setup } from '../engine/setup.ts';
import { openToClient, type RunView, viewOf } from '../engine/view.ts';
import { limits } from '../limits.ts';
import type { OpenRun } from '../tools/open-run.ts';
import type { Waiter } from './host.ts';

/** When a call that starts now has to answer. */
export const callDeadline = (seconds = Number.POSITIVE_INFINITY) =>
  Date.now() + Math.min(seconds * 1000, limits.callMs);

/** Whether the next move is the client's or the user's. A gate may go on beside a phase that is open. */
function needsClient({ workflow }: Setup, run: Run): boolean {
  if (statusOf(run) !== 'running') return true;
  const isPreparing = activePhases(workflow, run).some(
    ({ id, kind }) => kind === 'agent' && stateOf(run, id).brief === undefined,
  );
  const hasCall = Object.keys(run.jobs).some((key) => key.startsWith('call:'));
  return !isPreparing && !hasCall && openToClient(workflow, run).length > 0;
}

export function describeProgress({ workflow }: Setup, run: Run): string {
  const phases = activePhases(workflow, run).map(({ id, agent, kind, writes }) => {
    if (stateOf(run, id).brief !== undefined) return `${id} (${agent})`;
    if (kind === 'gate') return `${id} (running the checks)`;
    return writes && run.baseline === 'pending' ? `${id} (waiting for the baseline)` : `${id} (${agent})`;
  });
  const where = statusOf(run) === 'running' ? phases.join(', ') : statusOf(run);
  return run.iteration > 1 ? `${where}, iteration ${run.iteration}` : where;
}

/** The run's view once it needs the client or ends, or else at the deadline. */
export async function viewWhenNeeded(open: OpenRun, deadline: number, { signal, progress }: Waiter): Promise<RunView> {
  const run = await open.until((latest) => {
    if (needsClient(open.setup, latest) || Date.now() >= deadline) return true;
    progress?.(describeProgress(open.setup, latest));
    return false;
  }, signal);
  return viewOf(open.setup.workflow, run);
}
