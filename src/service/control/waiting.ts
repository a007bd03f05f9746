import { activePhases } from '../../engine/router.ts';
import { isCallJob, type Run, stateOf, statusOf } from '../../engine/run.ts';
import type { Setup } from '../../engine/setup.ts';
import { openToClient, type RunView, viewOf } from '../../engine/view.ts';
import type { OpenRun } from '../../tools/open-run.ts';
import type { Waiter } from '../host.ts';

/** The messages that a client has neither acted after nor been shown, such as the result of a background call. */
export function unshownNews(run: Run): string[] {
  return run.scratch.filter(({ id }) => id > Math.max(run.heard, run.shown)).map(({ text }) => text);
}

/** Whether the next move is the client's or the user's. A gate may go on beside a phase that is open. */
function needsClient({ workflow }: Setup, run: Run): boolean {
  if (statusOf(run) !== 'running') return true;
  const isPreparing = activePhases(workflow, run).some(
    ({ id, kind }) => kind === 'agent' && stateOf(run, id).brief === undefined,
  );
  const hasCall = Object.keys(run.jobs).some(isCallJob);
  return !isPreparing && !hasCall && openToClient(workflow, run).length > 0;
}

function describeProgress({ workflow }: Setup, run: Run): string {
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
  if (run.driver === 'client' && unshownNews(run).length > 0) {
    await open.update((latest) => Object.assign(latest, { shown: run.clock }));
  }
  return viewOf(open.setup.workflow, run);
}
