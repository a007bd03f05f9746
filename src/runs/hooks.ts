import { resolve } from 'node:path';
import * as z from 'zod';
import { toolAliases } from '../catalog/agent.ts';
import type { HookEvent } from '../catalog/hooks.ts';
import type { Phase } from '../catalog/workflow.ts';
import type { Copy } from '../gates/run-check.ts';
import { attempt, Refusal } from '../refusal.ts';
import type { ToolResult } from '../tools/tool.ts';
import { clip } from '../wording.ts';
import { withoutLines } from '../workspace/files/lines.ts';
import { type Exit, runCommand } from '../workspace/processes/commands.ts';
import { networkOf } from './host.ts';
import { commit, gateOf, type OpenRun } from './open.ts';

// A project's own hook commands, in Claude Code's shape.

interface HookCall {
  event: HookEvent;
  /** What a matcher is tried against: a tool's name, or a phase's id. */
  subject?: string;
  payload: Record<string, unknown>;
  /** The files that a hook may be meant to rewrite, as a formatter is. What it changes is then the run's own. */
  mayWrite?: string[];
}

interface HookVerdict {
  objection?: string;
  /** For the agent. */
  context: string[];
  /** Hooks that failed, for the user. */
  failures: string[];
}

/** The JSON with which a hook written for Claude Code may answer instead of an exit code. */
const Reply = z.object({
  continue: z.boolean().optional(),
  stopReason: z.string().optional(),
  decision: z.string().optional(),
  reason: z.string().optional(),
  hookSpecificOutput: z
    .object({ permissionDecision: z.string(), permissionDecisionReason: z.string(), additionalContext: z.string() })
    .partial()
    .optional(),
});

/** Runs the project's commands for an event in a run, and notes those that fail. Undefined if there are none. */
export async function runHooks(open: OpenRun, call: HookCall, signal: AbortSignal): Promise<HookVerdict | undefined> {
  if (hooksFor(open, call).length === 0 || open.read().read_only) return undefined;
  const verdict = await runCommands(open, call, signal);
  const { failures } = verdict;
  if (failures.length > 0)
    await commit(open, { type: 'noted', notes: failures, journal: { event: 'hook_failed', failures } });
  return verdict;
}

/** These run inside the call that starts a run, which has to answer in time. */
const openingSeconds = 15;

/** SessionStart and UserPromptSubmit, before the run is stored. If a hook objects, it does not start. */
export async function beforeRun(open: OpenRun, prompt: string, signal: AbortSignal) {
  const context: string[] = [];
  const failures: string[] = [];
  for (const event of ['SessionStart', 'UserPromptSubmit'] as const) {
    const verdict = await runCommands(open, { event, payload: { source: 'startup', prompt } }, signal, openingSeconds);
    if (verdict.objection) throw new Refusal(`${verdict.objection}\nNo run was started.`);
    context.push(...verdict.context);
    failures.push(...verdict.failures);
  }
  return { context, failures };
}

/** PreToolUse. An objection refuses the call; otherwise returns what the hooks add for the agent. */
export async function beforeTool(
  open: OpenRun,
  phase: Phase,
  tool: string,
  input: Record<string, unknown>,
  paths: string[],
  signal: AbortSignal,
) {
  const said: string[] = [];
  const named = Array.isArray(input.paths) ? input.paths.map((path) => withoutLines(String(path))) : [input.path];
  for (const path of paths.length > 0 ? paths : named) {
    const payload = toolPayload(open, phase, tool, input, path);
    const verdict = await runHooks(open, { event: 'PreToolUse', subject: tool, payload }, signal);
    if (verdict?.objection) throw new Refusal(verdict.objection);
    said.push(...(verdict?.context ?? []), ...(verdict?.failures ?? []));
  }
  return said;
}

/** PostToolUse. The call stands; an objection keeps it from completing its phase. */
export async function afterTool(
  open: OpenRun,
  phase: Phase,
  tool: string,
  input: Record<string, unknown>,
  result: ToolResult,
  signal: AbortSignal,
) {
  // A command that awaits approval has done nothing yet.
  if (result.question?.type === 'approval') return { said: [], objected: false };
  const said: string[] = [];
  const mayWrite = result.writes?.map((write) => write.path);
  const tool_response = { text: result.text, success: !result.failed };
  let objected = false;
  for (const path of mayWrite ?? [result.move?.to ?? input.path]) {
    const payload = { ...toolPayload(open, phase, tool, input, path), tool_response };
    const verdict = await runHooks(open, { event: 'PostToolUse', subject: tool, payload, mayWrite }, signal);
    if (!verdict) break;
    objected ||= verdict.objection !== undefined;
    said.push(...verdict.context, ...verdict.failures, ...(verdict.objection ? [verdict.objection] : []));
  }
  return { said, objected };
}

/** A call as hooks written for Claude Code expect it, which includes an absolute `file_path`. */
function toolPayload({ place }: OpenRun, phase: Phase, tool: string, input: Record<string, unknown>, path: unknown) {
  const file_path = typeof path === 'string' ? resolve(place.root, path) : undefined;
  return { phase_id: phase.id, agent: phase.agent, tool_name: tool, tool_input: { ...input, file_path } };
}

function hooksFor(open: OpenRun, { event, subject }: HookCall) {
  const aliases = Object.keys(toolAliases).filter((alias) => subject && toolAliases[alias]?.includes(subject));
  const isMatch = (matcher: string) =>
    [subject, ...aliases].some((name) => new RegExp(`^(?:${matcher})$`).test(name ?? ''));
  return open.setup.hooks.filter(
    (hook) => hook.event === event && (!hook.matcher || !subject || isMatch(hook.matcher)),
  );
}

/** Runs the project's commands for an event, all at once, confined like checks. */
async function runCommands(
  open: OpenRun,
  call: HookCall,
  signal: AbortSignal,
  mostSeconds = Number.POSITIVE_INFINITY,
): Promise<HookVerdict> {
  const { host, place, setup } = open;
  const stdin = JSON.stringify({ session_id: open.id, cwd: place.root, hook_event_name: call.event, ...call.payload });
  const hooks = hooksFor(open, call);
  const runAll = (readOnly: string[], copy?: Copy) =>
    Promise.all(
      hooks.map(async ({ command, timeout }) => {
        const exit = await runCommand({
          place,
          command,
          stdin,
          signal,
          readOnly,
          network: networkOf(host, place),
          copy: copy && { folder: copy.folder, mounts: copy.mounts ?? [] },
          env: {
            ...setup.config.env,
            ...copy?.env,
            CLAUDE_PROJECT_DIR: copy && !copy.mounts ? copy.folder : place.root,
          },
          timeoutMs: Math.min(timeout, mostSeconds) * 1000,
          confinement: host.settings.sandbox ? 'check' : 'none',
        });
        return verdictOf(exit, `${call.event} hook \`${command}\``, call.event);
      }),
    );
  const runWhereDue = async () =>
    open.host.store.find(open.id)?.judging
      ? (await gateOf(open)).inCopy((copy) => runAll([], copy), signal)
      : open.ledger.during(call.mayWrite ?? null, runAll);
  const verdicts = hooks.length > 0 ? await runWhereDue() : [];
  return {
    objection: verdicts.flatMap(({ objection }) => objection ?? []).join('\n') || undefined,
    context: verdicts.flatMap(({ context }) => context),
    failures: verdicts.flatMap(({ failures }) => failures),
  };
}

const shortened = (text: string) => clip(text.trim(), 2000, 'Run the hook to see it all.');

function verdictOf(exit: Exit, hook: string, event: HookEvent): HookVerdict {
  const objecting = (reason = '') => ({
    objection: `A ${event} hook objects: ${shortened(reason) || hook}`,
    context: [],
    failures: [],
  });
  if (exit.exitCode === 2) return objecting(exit.stderr);
  if (exit.exitCode !== 0) {
    const cause = exit.timedOut ? 'ran past its deadline' : `exited with ${exit.exitCode}`;
    return { context: [], failures: [`The ${hook} ${cause}. ${shortened(exit.stderr)}`.trimEnd()] };
  }
  const reply = attempt(() => Reply.parse(JSON.parse(exit.stdout)));
  const specific = reply?.hookSpecificOutput;
  if (reply?.decision === 'block') return objecting(reply.reason);
  if (reply?.continue === false) return objecting(reply.stopReason);
  // There is no way to put a hook's `ask` to a person, so it is a no.
  if (['deny', 'ask'].includes(specific?.permissionDecision ?? '')) {
    return objecting(specific?.permissionDecisionReason);
  }
  const opensRun = event === 'SessionStart' || event === 'UserPromptSubmit';
  const context = shortened(specific?.additionalContext ?? (opensRun && !reply ? exit.stdout : ''));
  return { context: context ? [context] : [], failures: [] };
}
