import * as z from 'zod';
import { parseArguments } from '../engine/arguments.ts';
import { parseOutput } from '../engine/outputs.ts';
import { ask, type Driver, type Run, stateOf } from '../engine/run.ts';
import { postToolUse } from '../hooks/post-tool-use.ts';
import { permit, preToolUse, scopeObjection } from '../hooks/pre-tool-use.ts';
import { limits } from '../limits.ts';
import { Refusal } from '../refusal.ts';
import type { OpenRun } from '../tools/open-run.ts';
import type { Tool, ToolContext, ToolResult } from '../tools/tool.ts';
import { parseCall } from './arguments.ts';
import { completePhase } from './completion.ts';
import { requestFiles } from './widening.ts';

export interface Call {
  tool: Tool;
  args: unknown;
  caller: Driver;
  /** The server's own agents may name only their own phase. */
  ownPhase?: string;
  /** False when an earlier call in the same reply failed. */
  mayComplete?: boolean;
  signal: AbortSignal;
}

export interface Reply {
  text: string;
  failed: boolean;
  /** The phase completed, is blocked, or waits for the user. */
  done: boolean;
}

/** Every agent's every tool call, under either driver: validate, permit, hooks, execute, record, complete. */
export async function dispatch(open: OpenRun, call: Call): Promise<Reply> {
  const { tool, signal } = call;
  const { phaseId, status, input } = parseCall(tool, call.args);
  if (call.ownPhase && phaseId !== call.ownPhase) throw new Refusal(`Your phase_id is "${call.ownPhase}".`);

  async function work(): Promise<Reply> {
    const context = { open, place: open.place, signal, phase: permit(open, call.caller, phaseId, tool.name) };
    checkStatus(context, call, status);

    const result = await execute(context, tool, input);
    if (tool.handsIn) return handIn(context, status, result.output);
    const { said, objected } = await postToolUse(context, tool.name, input, result);
    const failed = result.failed === true || objected;
    const text = [result.text, ...said].join('\n');
    await open.update((run) => record(run, context, result), {
      event: 'call',
      phase: phaseId,
      tool: tool.name,
      ...(failed && { failed }),
      input: abridged(input),
    });

    if (result.question) return { text, failed, done: true };
    if (status !== 'completed') return { text, failed, done: false };
    const objection =
      failed || call.mayComplete === false
        ? 'phase_status counts only after a call that succeeds.'
        : await completePhase(context, {});
    return { text: objection ? `${text}\n\n${phaseId} is still open. ${objection}` : text, failed, done: !objection };
  }

  if (tool.effect === 'read' && status === 'in_progress') return work();
  // Refuse now what would be refused after queueing.
  permit(open, call.caller, phaseId, tool.name);
  return open.inTurn(work, signal);
}

function checkStatus({ phase }: ToolContext, { tool, mayComplete }: Call, status: string): void {
  if (tool.handsIn) {
    if (status === 'in_progress') {
      throw new Refusal('submit ends the phase: leave out phase_status, or make it "blocked".');
    }
    if (status === 'completed' && mayComplete === false) {
      throw new Refusal('An earlier call in this reply failed. Deal with that first.');
    }
  } else if (status === 'blocked') {
    throw new Refusal('To give up, call submit with phase_status: "blocked" and output: { reason }.');
  } else if (status === 'completed' && phase.output) {
    throw new Refusal(
      `${phase.id} owes an output, so only submit completes it. Repeat this call without phase_status.`,
    );
  }
}

async function execute(context: ToolContext, tool: Tool, input: Record<string, unknown>): Promise<ToolResult> {
  const { open } = context;
  // A writing tool only plans its writes, so its hooks can be told every file before any is touched.
  const plan = tool.effect === 'write' ? await tool.execute(input, context) : undefined;
  const paths = plan?.writes?.map(({ path }) => path) ?? [];
  const objection = paths.length > 0 && scopeObjection(open.read(), paths);
  if (objection) throw new Refusal(objection);
  const said = await preToolUse(context, tool.name, input, paths);

  // Hooks take time, in which the files may have changed.
  const result = plan && open.setup.hooks.length === 0 ? plan : await tool.execute(input, context);
  context.signal.throwIfAborted();
  if (result.writes) await open.ledger.apply(result.writes);
  return { ...result, text: [result.text, ...said].join('\n') };
}

function record(run: Run, { open, phase }: ToolContext, { writes, question }: ToolResult): void {
  if (writes) run.epoch++;
  if (phase.writes) run.touched_files = open.ledger.touched();
  if (!question) return;
  if ([question.message, question.options].join().length > limits.textBytes) {
    throw new Refusal(`That is over ${limits.textBytes / 1024} KB, too long to put to the user. Shorten it.`);
  }
  if (run.question) {
    throw new Refusal('The user has another question to answer first. Go on without yours, or ask again later.');
  }
  ask(run, { phase_id: phase.id, ...question });
}

const GivingUp = z.object({ reason: z.string().trim().min(1).max(limits.textBytes) });

async function handIn(context: ToolContext, status: string, output: unknown): Promise<Reply> {
  const { open, phase } = context;
  if (status === 'blocked') {
    const { reason } = parseArguments(GivingUp, output, 'Call submit again with output: { reason: string }.');
    await open.update((run) => Object.assign(stateOf(run, phase.id), { status: 'blocked', reason }));
  } else if (!(await requestFiles(context, output))) {
    const objection = await completePhase(context, parseOutput(phase, output));
    if (objection) throw new Refusal(objection);
  }
  return { text: '', failed: false, done: true };
}

/** The journal says what was done. File contents are in the diff. */
function abridged(input: Record<string, unknown>): unknown {
  const cut = (_: string, value: unknown) =>
    typeof value === 'string' && value.length > 300 ? `${value.slice(0, 300)}…` : value;
  return JSON.parse(JSON.stringify(input, cut));
}
