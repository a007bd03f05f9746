import type { Phase, Workflow } from '../catalog/workflow.ts';
import { Refusal } from '../refusal.ts';
import { activePhases, toolsOf } from './chart.ts';
import { childrenIn } from './children.ts';
import { meaningsOf, outOfScope } from './outputs.ts';
import { checkoutOf, type Driver, isLive, type Run, stateOf, statusOf } from './run.ts';
import { nextCall } from './view.ts';

/** The phase that a call names, if that phase is open to this caller and has this tool. */
export function permit(workflow: Workflow, run: Run, caller: Driver, phaseId: string, tool: string): Phase {
  const refusal = (cause: string) => new Refusal(`${cause} ${nextCall(workflow, run)}`);

  if (!isLive(run)) throw refusal(`Run ${run.id} is ${statusOf(run)}${run.pause ? `: ${run.pause}` : '.'}`);
  if (caller !== run.driver) throw refusal("The server's own agents are doing this run.");
  const active = activePhases(workflow, run);
  const phase = active.find(({ id }) => id === phaseId);
  if (!phase) {
    const names = active.map(({ id }) => `"${id}"`).join(' or ');
    throw refusal(`The run is not in phase ${JSON.stringify(phaseId)}: phase_id must be ${names}.`);
  }
  if (run.question?.phase_id === phase.id) {
    throw refusal(`${phase.id} is waiting for an answer to: ${run.question.message}`);
  }
  if (stateOf(run, phase.id).brief === undefined) throw refusal(`${phase.id} is not open for calls yet.`);

  const tools = toolsOf(run, phase);
  if (tools.includes(tool)) return phase;
  const owner = run.read_only
    ? undefined
    : workflow.phases.find((other) => other.kind === 'agent' && other.tools.includes(tool));
  const delegate = owner ? ` That is ${owner.agent}'s job, in ${owner.id}: say what is needed in your output.` : '';
  throw new Refusal(`${phase.agent} may not use ${tool} in ${phase.id}.${delegate} Allowed now: ${tools.join(', ')}.`);
}

/** The objection to changing these files, if any is outside the run's `editable_files`. */
export function scopeObjection(run: Run, paths: string[]): string | undefined {
  if (run.listed && paths.includes(run.listed.file)) return `Leave ${run.listed.file} as it is: the server ticks it.`;
  const outside = outOfScope(run, paths);
  if (outside.length === 0) return undefined;
  const editable = meaningsOf(run).editable_files?.join(', ');
  const widen = `submit output: { need_files: ${JSON.stringify(outside.slice(0, 20))}, reason }`;
  return `Not among the editable files (${editable}): ${outside.slice(0, 20).join(', ')}. If the task needs them, ${widen}.`;
}

const idleMs = 10 * 60_000;

/** Another run may take this one's tree only once it has been idle for ten minutes. */
export function assertIdle(run: Run, now: string): void {
  const isAtWork = Object.keys(run.jobs).length > 0 || (run.driver === 'api' && childrenIn(run, 'running').length > 0);
  if (!isAtWork && Date.parse(now) - Date.parse(run.updated_at) >= idleMs) return;
  throw new Refusal(
    `Run ${run.id} (${statusOf(run)}: ${JSON.stringify(run.task.slice(0, 80))}) is editing ${checkoutOf(run)}. Call resume or cancel with run: "${run.id}" first, wait until it has been idle for ten minutes, or start a new run with isolate: true, in a checkout of its own.`,
  );
}
