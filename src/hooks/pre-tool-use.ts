import { resolve } from 'node:path';
import type { Phase } from '../catalog/workflow.ts';
import { listFact, outOfScope } from '../engine/facts.ts';
import { toolsOf } from '../engine/permissions.ts';
import { activePhases } from '../engine/router.ts';
import { type Driver, isLive, type Run, stateOf, statusOf } from '../engine/run.ts';
import { nextCall } from '../engine/view.ts';
import { Refusal } from '../refusal.ts';
import type { OpenRun } from '../tools/open-run.ts';
import type { ToolContext } from '../tools/tool.ts';
import { withoutLines } from '../workspace/files/lines.ts';
import { fire } from './fire.ts';

/** The phase that a call names, if that phase is open to this caller and has this tool. */
export function permit(open: OpenRun, caller: Driver, phaseId: string, tool: string): Phase {
  const { workflow } = open.setup;
  const run = open.read();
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
  const outside = outOfScope(run, paths);
  if (outside.length === 0) return undefined;
  const editable = listFact(run, 'editable_files')?.join(', ');
  const widen = `submit output: { need_files: ${JSON.stringify(outside.slice(0, 20))}, reason }`;
  return `Not among the editable files (${editable}): ${outside.slice(0, 20).join(', ')}. If the task needs them, ${widen}.`;
}

/** A call as hooks written for Claude Code expect it, which includes an absolute `file_path`. */
export function toolPayload(
  { place, phase }: ToolContext,
  tool: string,
  input: Record<string, unknown>,
  path = input.path,
) {
  const file_path = typeof path === 'string' ? resolve(place.root, path) : undefined;
  return { phase_id: phase.id, agent: phase.agent, tool_name: tool, tool_input: { ...input, file_path } };
}

/** The project's PreToolUse commands. An objection refuses the call; otherwise returns what they add for the agent. */
export async function preToolUse(context: ToolContext, tool: string, input: Record<string, unknown>, paths: string[]) {
  const said: string[] = [];
  const named = Array.isArray(input.paths) ? input.paths.map((path) => withoutLines(String(path))) : [input.path];
  for (const path of paths.length > 0 ? paths : named) {
    const payload = toolPayload(context, tool, input, path);
    const verdict = await fire(context.open, { event: 'PreToolUse', subject: tool, payload }, context.signal);
    if (verdict?.objection) throw new Refusal(verdict.objection);
    said.push(...(verdict?.context ?? []), ...(verdict?.failures ?? []));
  }
  return said;
}
