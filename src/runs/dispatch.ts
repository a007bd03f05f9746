import * as z from 'zod';
import type { Phase } from '../catalog/workflow.ts';
import { mapStrings } from '../collections.ts';
import { parseArguments } from '../engine/arguments.ts';
import { parseOutput } from '../engine/outputs.ts';
import { permit, scopeObjection } from '../engine/permissions.ts';
import type { Driver } from '../engine/run.ts';
import { limits } from '../limits.ts';
import { redactAll } from '../redact.ts';
import { Refusal } from '../refusal.ts';
import { parseCall, type Tool, type ToolContext, type ToolResult } from '../tools/tool.ts';
import type { Picture } from '../workspace/files/content.ts';
import { makeMove } from '../workspace/history/move.ts';
import { newInstructions } from './brief-sections.ts';
import { runAgentCommand, runChecks } from './commands.ts';
import { completePhase, observe } from './completion.ts';
import { followGit } from './git-moves.ts';
import type { Input } from './hook-calls.ts';
import { afterTool, beforeTool } from './hooks.ts';
import { commit, inTurn, type OpenRun } from './open.ts';
import { inspectForAgent } from './resources.ts';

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

export interface CallResult {
  text: string;
  pictures?: Picture[];
  failed: boolean;
  /** The phase completed, is blocked, or waits for the user. */
  done: boolean;
}

/** Every agent's every tool call, under either driver: validate, permit, hooks, execute, record, complete. */
export async function dispatch(open: OpenRun, call: Call): Promise<CallResult> {
  const { tool, signal } = call;
  const { phaseId, status, input: given } = parseCall(tool, call.args);
  if (call.ownPhase && phaseId !== call.ownPhase) throw new Refusal(`Your phase_id is "${call.ownPhase}".`);
  const permitted = () => permit(open.setup.workflow, open.read(), call.caller, phaseId, tool.name);

  async function work(): Promise<CallResult> {
    const phase = permitted();
    checkStatus(phase, call, status);
    if (tool.effect !== 'read') await followGit(open, signal);
    const { input, ...result } = await execute(open, phase, tool, given, signal);
    if (tool.handsIn) return handIn(open, phase, status, redactAll(result.output), signal);

    const { text: said, objected } = await afterTool(open, phase, tool.name, input, result, signal);
    const failed = result.failed === true || objected;
    const touched = open.ledger.touched();
    const guides = await newInstructions(open, phase, result.read, touched);
    const text = [said, ...guides.map((guide) => guide.text)].join('\n\n');
    const { pictures } = result;
    await commit(open, {
      type: 'called',
      phase: phaseId,
      tool: tool.name,
      input: abridged(redactAll(input)),
      failed,
      wrote: (result.writes ?? result.move) !== undefined,
      touched,
      told: guides.flatMap(({ key }) => key ?? []),
      question: result.question,
    });
    if (result.question) return { text, failed, done: true };
    if (status !== 'completed') return { text, pictures, failed, done: false };

    const objection =
      failed || call.mayComplete === false
        ? 'phase_status counts only after a call that succeeds.'
        : phase.writes && guides.length > 0
          ? 'Check your change against these instructions, then finish again.'
          : await completePhase(open, phase, {}, signal);
    const whole = objection ? `${text}\n\n${phaseId} is still open. ${objection}` : text;
    return { text: whole, pictures, failed, done: !objection };
  }

  if (tool.effect === 'read' && status === 'in_progress') return work();
  // Refuse now what would be refused after queueing.
  permitted();
  return inTurn(open, work, signal);
}

function checkStatus(phase: Phase, { tool, mayComplete }: Call, status: string): void {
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

async function execute(
  open: OpenRun,
  phase: Phase,
  tool: Tool,
  given: Input,
  signal: AbortSignal,
): Promise<ToolResult & { read: string[]; input: Input }> {
  const read: string[] = [];
  const context: ToolContext = {
    place: open.place,
    run: open.read(),
    phase,
    signal,
    saw(paths) {
      read.push(...paths);
      open.ledger.saw(paths);
    },
    runCommand: (command, unsandboxed) => runAgentCommand(open, phase, { command, unsandboxed }, signal),
    runChecks: () => runChecks(open, signal),
    inspect: (uri) => inspectForAgent(open, uri),
  };
  async function inScope(input: Input) {
    const result = await tool.execute(input, context);
    const paths = result.writes?.map(({ path }) => path) ?? result.move?.files.flat() ?? [];
    const objection = paths.length > 0 && scopeObjection(context.run, paths);
    if (objection) throw new Refusal(objection);
    return result;
  }
  // A writing tool only plans its writes, so its hooks can be told every file before any is touched.
  const plan = tool.effect === 'write' ? await inScope(given) : undefined;
  const { input, said } = await beforeTool(open, phase, tool, { ...plan, input: given }, signal);
  // Hooks take time, in which the files may have changed.
  const result = plan && open.setup.hooks.length === 0 ? plan : await inScope(input);
  signal.throwIfAborted();
  if (result.writes) await open.ledger.apply(result.writes);
  if (result.move) await makeMove(open.place, open.folder, open.ledger, result.move);
  return { ...result, read, input, text: [result.text, ...said].join('\n') };
}

const GivingUp = z.object({ reason: z.string().trim().min(1).max(limits.textBytes) });
const FileRequest = z.object({ need_files: z.array(z.string()).min(1), reason: z.string().default('') });

/** `submit` gives up, asks for more files, or completes its phase. */
async function handIn(
  open: OpenRun,
  phase: Phase,
  status: string,
  output: unknown,
  signal: AbortSignal,
): Promise<CallResult> {
  const request = FileRequest.safeParse(output).data;
  if (status === 'blocked') {
    const { reason } = parseArguments(GivingUp, output, 'Call submit again with output: { reason: string }.');
    await commit(open, { type: 'gaveUp', phase: phase.id, reason });
  } else if (request) {
    // The agent's edits so far must not look as if they were made during the phase that it goes back to.
    const files = open.read().change && (await observe(open, phase, signal));
    await commit(open, { type: 'widened', phase: phase.id, ...request, files });
  } else {
    const objection = await completePhase(open, phase, parseOutput(phase, output), signal);
    if (objection) throw new Refusal(objection);
  }
  return { text: '', failed: false, done: true };
}

/** The journal says what was done. File contents are in the diff. */
const abridged = (input: unknown) => mapStrings(input, (text) => (text.length > 300 ? `${text.slice(0, 300)}…` : text));
