import { needsSnapshots } from '../../engine/permissions.ts';
import { activePhases } from '../../engine/router.ts';
import { isCallJob, isLive, type Run, stateOf, tell } from '../../engine/run.ts';
import type { Setup } from '../../engine/setup.ts';
import { hasCallInHand } from '../../engine/view.ts';
import { isAlive, thisProcess } from '../../workspace/files/owners.ts';
import type { Host } from '../host.ts';

// A job is work that the server does for a run between calls. Which jobs a run needs follows from its state alone, and
// each update claims them in the same write, so no crash leaves a run needing work that nobody is known to owe.
//
//   snapshot, baseline       safe to repeat: whoever comes next takes over from a dead process
//   prepare:PHASE:VISIT      run a gate, or build a brief
//   agent:PHASE:VISIT        an agent's conversation under the api driver
//   call:ID                  a call that outlasted its reply, or an approved command; never repeated

function neededJobs({ workflow }: Setup, run: Run): { key: string; phase?: string }[] {
  if (!isLive(run)) return [];
  const phaseJobs = activePhases(workflow, run).flatMap(({ id, kind }) => {
    const { brief, visit } = stateOf(run, id);
    if (kind === 'confirm') return [];
    if (brief === undefined) return [{ key: `prepare:${id}:${visit}`, phase: id }];
    const mayWork = run.driver === 'api' && run.question?.phase_id !== id && !hasCallInHand(run, id);
    return mayWork ? [{ key: `agent:${id}:${visit}`, phase: id }] : [];
  });
  return [
    ...(needsSnapshots(workflow) && !run.base ? [{ key: 'snapshot' }] : []),
    ...(run.base && run.baseline === 'pending' && !run.read_only ? [{ key: 'baseline' }] : []),
    ...phaseJobs,
  ];
}

const canDo = ({ settings }: Host, key: string) => settings.api !== undefined || !key.startsWith('agent:');

/** Drops the jobs that the run no longer needs, and takes those that nobody has. */
export function claimJobs(host: Host, setup: Setup, run: Run): void {
  const calls = Object.entries(run.jobs).filter(([key]) => isCallJob(key) && isLive(run));
  const claimed = neededJobs(setup, run).flatMap(({ key, phase }) => {
    const job = run.jobs[key] ?? (canDo(host, key) ? { owner: thisProcess, phase } : undefined);
    return job ? [[key, job] as const] : [];
  });
  run.jobs = Object.fromEntries([...calls, ...claimed]);
}

export function hasClaimableJob(host: Host, setup: Setup, run: Run): boolean {
  return neededJobs(setup, run).some(({ key }) => !run.jobs[key] && canDo(host, key));
}

/** Forgets the jobs of processes that have died. Unless they are safe to take over, the run is paused. */
export function noticeDeaths(run: Run): void {
  for (const [key, { owner, phase }] of Object.entries(run.jobs)) {
    if (isAlive(owner)) continue;
    delete run.jobs[key];
    if (phase === undefined) continue;
    run.pause ??= `The process that was working on ${phase} ended. Nothing that it had recorded is lost.`;
    if (isCallJob(key)) {
      tell(
        run,
        phase,
        'Your last call was interrupted, and may have done part of its work. Check before you repeat it.',
      );
    }
  }
}
