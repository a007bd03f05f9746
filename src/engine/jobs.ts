import { activePhases, needsSnapshots } from './chart.ts';
import { childrenIn, isScheduleDue } from './children.ts';
import { isLive, type Job, type Run, type Setup, stateOf, tell } from './run.ts';

// A job is work that the server does for a run between calls. Which jobs a run needs follows from its state alone, and
// each change claims them in the same write, so no crash leaves a run needing work that nobody is known to owe.

/** The process that is changing a run. */
export interface Worker {
  id: string;
  hasApi: boolean;
  isAlive(id: string): boolean;
}

/** By a key that stays the same for as long as the job does. */
function neededJobs({ workflow }: Setup, run: Run): [string, Job][] {
  const jobs: [string, Job][] = [];
  // Hints that are under way when the run ends are finished for its report.
  const { tree, done } = run.hints ?? {};
  const isWanted = run.ending
    ? /verified|needs_review|accepted/.test(run.ending) && `hints:${tree}` in run.jobs
    : isLive(run);
  const isEditing = activePhases(workflow, run).some(({ writes }) => writes);
  if (done === false && tree === run.tree && isWanted && !isEditing) jobs.push([`hints:${tree}`, { type: 'hints' }]);
  if (!isLive(run)) return jobs;
  if (needsSnapshots(workflow) && !run.base) jobs.push(['snapshot', { type: 'snapshot' }]);
  if (run.base && run.baseline === 'pending' && !run.read_only)
    jobs.push([run.baseline_in_copy ? `baseline:${run.base}` : 'baseline', { type: 'baseline' }]);
  if (run.merging) jobs.push(['merge', { type: 'merge', phase: 'the merge' }]);
  for (const { id: phase, kind } of activePhases(workflow, run)) {
    const { brief, visit } = stateOf(run, phase);
    if (kind === 'children' && isScheduleDue(run))
      jobs.push([`children:${visit}:${run.schedule?.seen}`, { type: 'children', phase }]);
    if (kind === 'confirm' || kind === 'children' || run.question?.phase_id === phase) continue;
    const type = brief === undefined ? 'prepare' : 'agent';
    if (type === 'prepare' || (run.driver === 'api' && !hasCallInHand(run, phase))) {
      jobs.push([`${type}:${phase}:${visit}`, { type, phase }]);
    }
  }
  return jobs;
}

/** Without the API, a process cannot start a list's next tasks, so it leaves that to whichever is running the others. */
const canDo = (worker: Worker, run: Run, { type }: Job) =>
  worker.hasApi ||
  run.driver === 'client' ||
  (type !== 'agent' && (type !== 'children' || childrenIn(run, 'running').length === 0));

/** Drops the jobs that the run no longer needs, and takes those that nobody has. */
export function claimJobs(setup: Setup, run: Run, worker: Worker): void {
  const calls = Object.entries(run.jobs).filter(([, { type }]) => type === 'call' && isLive(run));
  const claimed = neededJobs(setup, run).flatMap(([key, job]) => {
    const claim = run.jobs[key] ?? (canDo(worker, run, job) ? { ...job, owner: worker.id } : undefined);
    return claim ? [[key, claim] as const] : [];
  });
  run.jobs = Object.fromEntries([...calls, ...claimed]);
}

export function hasUnclaimedJob(setup: Setup, run: Run, worker: Worker): boolean {
  return neededJobs(setup, run).some(([key, job]) => !run.jobs[key] && canDo(worker, run, job));
}

/** Whether a call of this phase, or of any, is still being carried out after its reply. */
export function hasCallInHand(run: Run, phaseId?: string): boolean {
  return Object.values(run.jobs).some(({ type, phase }) => type === 'call' && (!phaseId || phase === phaseId));
}

/** Forgets the jobs of processes that have died. A snapshot or a baseline is safe to take over; any other pauses the run. */
export function dropDeadJobs(run: Run, isAlive: Worker['isAlive']): void {
  for (const [key, { type, owner, phase }] of Object.entries(run.jobs)) {
    if (isAlive(owner)) continue;
    delete run.jobs[key];
    if (phase === undefined) continue;
    run.pause ??= `The process that was working on ${phase} ended. Nothing that it had recorded is lost.`;
    if (type === 'call') {
      tell(
        run,
        phase,
        'Your last call was interrupted, and may have done part of its work. Check before you repeat it.',
      );
    }
  }
}
