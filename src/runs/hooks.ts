import { randomUUID } from 'node:crypto';
import { devNull } from 'node:os';
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { type Hook, type HookEvent, matches } from '../catalog/hooks.ts';
import type { Phase } from '../catalog/workflow.ts';
import { parseArguments } from '../engine/arguments.ts';
import type { Copy } from '../gates/run-check.ts';
import { attempt, Refusal } from '../refusal.ts';
import type { Tool, ToolResult } from '../tools/tool.ts';
import { clip } from '../wording.ts';
import { type Exit, runCommand } from '../workspace/processes/commands.ts';
import { type Input, type ShownCall, showToHooks, type ToolCall } from './hook-calls.ts';
import { networkOf } from './host.ts';
import { commit, gateOf, type OpenRun } from './open.ts';

// A project's own hook commands, in Claude Code's shape.

interface HookCall {
  event: HookEvent;
  /** What a matcher is tried against, such as a phase's id. */
  subject?: string;
  /** For the two events that are about a tool. */
  tool?: ToolCall & { result?: ToolResult };
  payload: Record<string, unknown>;
  /** The files that a hook may be meant to rewrite, as a formatter is. What it changes is then the run's own. */
  mayWrite?: string[];
}

interface Verdict {
  objection?: string;
  /** For the agent. */
  context?: string;
  /** For the user. */
  message?: string;
  /** For both. */
  failure?: string;
  /** Gives the input that the tool is to get instead. */
  rewrite?(input: Input): Input;
  /** What the agent is to read instead of the tool's result. */
  output?: string;
}

/** Runs the project's commands for an event in a run, and notes those that fail. Undefined if there are none. */
export async function runHooks(open: OpenRun, call: HookCall, signal: AbortSignal) {
  if (open.setup.hooks.length === 0 || open.read().read_only) return undefined;
  const verdict = await runCommands(open, call, signal);
  if (!verdict) return undefined;
  const { failures, messages } = verdict;
  if (failures.length + messages.length > 0) {
    const journal = failures.length > 0 ? { event: 'hook_failed', failures } : { event: 'hook_said', messages };
    await commit(open, { type: 'noted', notes: [...failures, ...messages], journal });
  }
  return verdict;
}

/** These run inside the call that starts a run, which has to answer in time. */
const openingSeconds = 15;

/** SessionStart and UserPromptSubmit, before the run is stored. If a hook objects, it does not start. */
export async function beforeRun(open: OpenRun, prompt: string, signal: AbortSignal) {
  const context: string[] = [];
  const failures: string[] = [];
  const payload = { source: 'startup', prompt };
  const calls: HookCall[] = [
    { event: 'SessionStart', subject: payload.source, payload },
    { event: 'UserPromptSubmit', payload },
  ];
  for (const call of calls) {
    const verdict = await runCommands(open, call, signal, openingSeconds);
    if (!verdict) continue;
    if (verdict.objection) throw new Refusal(`${verdict.objection}\nNo run was started.`);
    context.push(...verdict.context);
    failures.push(...verdict.failures, ...verdict.messages);
  }
  return { context, failures };
}

const caller = ({ id, agent }: Phase) => ({ phase_id: id, agent, agent_type: agent, tool_use_id: randomUUID() });

/** PreToolUse. An objection refuses the call; otherwise returns its input, and what the hooks add for the agent. */
export async function beforeTool(
  open: OpenRun,
  phase: Phase,
  tool: Tool,
  call: Omit<ToolCall, 'tool'>,
  signal: AbortSignal,
) {
  const hookCall: HookCall = { event: 'PreToolUse', tool: { ...call, tool: tool.name }, payload: caller(phase) };
  const { objection, rewrites = [], context = [], failures = [] } = (await runHooks(open, hookCall, signal)) ?? {};
  if (objection) throw new Refusal(objection);
  const said = [...context, ...failures];
  if (rewrites.length === 0) return { input: call.input, said };
  const rewritten = rewrites.reduce((whole, rewrite) => rewrite(whole), call.input);
  const input = parseArguments(z.object(tool.input), rewritten, 'A PreToolUse hook gave that input. Tell the user.');
  return { input, said: ["A PreToolUse hook changed this call's arguments.", ...said] };
}

/** PostToolUse. The call stands; an objection keeps it from completing its phase. Returns what the agent is to read. */
export async function afterTool(
  open: OpenRun,
  phase: Phase,
  tool: string,
  input: Input,
  result: ToolResult,
  signal: AbortSignal,
) {
  // A command that awaits approval has done nothing yet.
  if (result.question?.type === 'approval') return { text: result.text, objected: false };
  const call = { tool, input, writes: result.writes, move: result.move, result };
  const mayWrite = result.writes?.map(({ path }) => path);
  const verdict = await runHooks(open, { event: 'PostToolUse', tool: call, payload: caller(phase), mayWrite }, signal);
  const { outputs = [], context = [], failures = [], objection } = verdict ?? {};
  const said = [outputs.length > 0 ? outputs : result.text, context, failures, objection];
  return { text: said.flatMap((lines) => lines ?? []).join('\n'), objected: objection !== undefined };
}

/** Hooks that get the same JSON, and run at once. */
interface Batch {
  hooks: Hook[];
  shown?: ShownCall;
  isClaudes?: boolean;
}

function batchesFor({ setup, place }: OpenRun, { event, subject, tool }: HookCall): Batch[] {
  const all = setup.hooks.filter((hook) => hook.event === event);
  const hooks = all.filter((hook) => !subject || matches(hook, subject, 'ours'));
  if (hooks.length === 0) return [];
  return tool ? showToHooks(place.root, tool, hooks) : [{ hooks }];
}

function stdinFor({ id, place }: OpenRun, { event, payload, tool }: HookCall, shown?: ShownCall): string {
  const { text, failed } = tool?.result ?? {};
  return JSON.stringify({
    session_id: id,
    // There is none, but hooks open it.
    transcript_path: devNull,
    cwd: place.root,
    permission_mode: 'default',
    hook_event_name: event,
    ...payload,
    tool_name: shown?.name,
    tool_input: shown?.input,
    tool_response: tool?.result && {
      text,
      success: !failed,
      filePath: shown?.input.file_path,
      ...(shown?.name === 'Bash' && { stdout: text, stderr: '', interrupted: false }),
    },
  });
}

function commandOf({ command, args }: Hook, root: string, isClaudes = false): string | string[] {
  if (args) return [command, ...args].map((word) => word.replace(/\$\{CLAUDE_PROJECT_DIR\}/g, () => root));
  // With pipefail, which Claude Code does not set, `jq … | grep -q …` fails on a long input just when it matches.
  return isClaudes ? `set +o pipefail; ${command}` : command;
}

/** Runs the project's commands for an event, confined like checks. */
async function runCommands(open: OpenRun, call: HookCall, signal: AbortSignal, mostSeconds = Infinity) {
  const { host, place, setup } = open;
  const batches = batchesFor(open, call);
  if (batches.length === 0) return undefined;
  const verdicts: Verdict[] = [];
  async function runAll(readOnly: string[], copy?: Copy) {
    const root = copy && !copy.mounts ? copy.folder : place.root;
    for (const { hooks, shown, isClaudes } of batches) {
      const running = hooks.map(async (hook) => {
        const exit = await runCommand({
          place,
          command: commandOf(hook, root, isClaudes),
          stdin: stdinFor(open, call, shown),
          signal,
          readOnly,
          network: networkOf(host, place),
          copy: copy && { folder: copy.folder, mounts: copy.mounts ?? [] },
          env: { ...setup.config.env, ...copy?.env, CLAUDE_PROJECT_DIR: root },
          timeoutMs: Math.min(hook.timeout, mostSeconds) * 1000,
          confinement: host.settings.sandbox ? 'check' : 'none',
        });
        return verdictOf(exit, hook, shown);
      });
      verdicts.push(...(await Promise.all(running)));
    }
  }
  if (host.store.find(open.id)?.judging) await (await gateOf(open)).inCopy((copy) => runAll([], copy), signal);
  else await open.ledger.during(call.mayWrite ?? null, runAll);
  const all = (field: Exclude<keyof Verdict, 'rewrite'>) => [...new Set(verdicts.flatMap((each) => each[field] || []))];
  return {
    objection: all('objection').join('\n') || undefined,
    context: all('context'),
    messages: all('message'),
    failures: all('failure'),
    outputs: all('output'),
    rewrites: verdicts.flatMap(({ rewrite }) => rewrite ?? []),
  };
}

/** A field of the wrong type, such as a null reason, must not void the decision beside it. */
const lenient = <T>(schema: z.ZodType<T>) => schema.optional().catch(undefined);
const Text = lenient(z.string());

/** The JSON with which a hook may answer, whatever its exit code. */
const Reply = z.object({
  continue: lenient(z.boolean()),
  stopReason: Text,
  decision: Text,
  reason: Text,
  systemMessage: Text,
  hookSpecificOutput: lenient(
    z.object({
      permissionDecision: Text,
      permissionDecisionReason: Text,
      additionalContext: Text,
      updatedInput: lenient(z.record(z.string(), z.unknown())),
      updatedToolOutput: lenient(z.union([z.string(), z.looseObject({}).transform((all) => JSON.stringify(all))])),
    }),
  ),
});

const shortened = (text = '') => clip(text.trim(), 2000, 'Run the hook to see it all.');

/** It is missing, or failed on something that the sandbox withholds and that it has in Claude Code. */
function wasPrevented({ exitCode, confined, attempts, stderr }: Exit): boolean {
  if (exitCode === 126 || exitCode === 127) return true;
  return confined && (attempts?.outside === true || /read-only file system|not permitted/i.test(stderr));
}

function verdictOf(exit: Exit, { event, command }: Hook, shown?: ShownCall): Verdict {
  const { exitCode, timedOut, stdout, stderr } = exit;
  const hook = `${event} hook \`${command}\``;
  const reply = timedOut ? undefined : attempt(() => Reply.parse(JSON.parse(stdout)));
  const specific = reply?.hookSpecificOutput ?? {};
  const objecting = (reason?: string) => ({
    objection: `A ${event} hook objects: ${shortened(reason || reply?.systemMessage || stderr) || hook}`,
  });
  if (reply?.continue === false) return objecting(reply.stopReason);
  // There is no way to put a hook's `ask` to a person, so it is a no.
  if (['deny', 'ask', 'defer'].includes(specific.permissionDecision ?? '')) {
    return objecting(specific.permissionDecisionReason);
  }
  if (reply?.decision === 'block') return objecting(reply.reason);
  if (exitCode === 2) return objecting(stderr);
  if (event === 'Stop' && specific.additionalContext) return objecting(specific.additionalContext);
  if (exitCode !== 0 && !reply) {
    if (event === 'PreToolUse' && wasPrevented(exit)) {
      return { objection: `The ${hook} could not decide, so the call is refused. Tell the user. ${shortened(stderr)}` };
    }
    const cause = timedOut ? 'ran past its deadline' : `exited with ${exitCode}`;
    return { failure: `The ${hook} ${cause}. ${shortened(stderr)}`.trimEnd() };
  }
  const updated = { ...shown?.input, ...specific.updatedInput };
  const isRewritten = event === 'PreToolUse' && !isDeepStrictEqual(updated, shown?.input);
  const rewrite = isRewritten ? shown?.rewrite : undefined;
  if (isRewritten && !rewrite) return objecting(`Do this instead: ${JSON.stringify(specific.updatedInput)}`);
  const opensRun = event === 'SessionStart' || event === 'UserPromptSubmit';
  return {
    context: shortened(specific.additionalContext ?? (opensRun && !reply ? stdout : '')),
    message: shortened(reply?.systemMessage),
    rewrite: rewrite && ((input) => rewrite(updated, input)),
    output: specific.updatedToolOutput,
  };
}
