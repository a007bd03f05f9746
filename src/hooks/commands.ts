import * as z from 'zod';
import { toolAliases } from '../catalog/agent.ts';
import type { HookEvent } from '../catalog/hooks.ts';
import type { Setup } from '../engine/setup.ts';
import { clip } from '../wording.ts';
import type { Place } from '../workspace/files/projects.ts';
import type { Ledger } from '../workspace/history/ledger.ts';
import { type Exit, runCommand } from '../workspace/processes/commands.ts';
import type { Network } from '../workspace/processes/network.ts';

export interface HookSite {
  id: string;
  place: Place;
  sandbox: boolean;
  ledger: Ledger;
  network(): Network;
  setup: Pick<Setup, 'hooks' | 'config'>;
}

export interface HookCall {
  event: HookEvent;
  /** What a matcher is tried against: a tool's name, or a phase's id. */
  subject?: string;
  payload: Record<string, unknown>;
  /** The files that a hook may be meant to rewrite, as a formatter is. What it changes is then the run's own. */
  mayWrite?: string[];
}

export interface HookVerdict {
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

export function hooksFor(site: HookSite, { event, subject }: HookCall) {
  const aliases = Object.keys(toolAliases).filter((alias) => subject && toolAliases[alias]?.includes(subject));
  const isMatch = (matcher: string) =>
    [subject, ...aliases].some((name) => new RegExp(`^(?:${matcher})$`).test(name ?? ''));
  return site.setup.hooks.filter(
    (hook) => hook.event === event && (!hook.matcher || !subject || isMatch(hook.matcher)),
  );
}

/** Runs the project's commands for an event, all at once, confined like checks. */
export async function runHookCommands(site: HookSite, call: HookCall, signal: AbortSignal): Promise<HookVerdict> {
  const { place, setup } = site;
  const stdin = JSON.stringify({ session_id: site.id, cwd: place.root, hook_event_name: call.event, ...call.payload });
  const hooks = hooksFor(site, call);
  const runAll = (readOnly: string[]) =>
    Promise.all(
      hooks.map(async ({ command, timeout }) => {
        const exit = await runCommand({
          place,
          command,
          stdin,
          signal,
          readOnly,
          network: site.network(),
          env: { ...setup.config.env, CLAUDE_PROJECT_DIR: place.root },
          timeoutMs: timeout * 1000,
          confinement: site.sandbox ? 'check' : 'none',
        });
        return verdictOf(exit, `${call.event} hook \`${command}\``, call.event);
      }),
    );
  const verdicts = hooks.length > 0 ? await site.ledger.during(call.mayWrite?.join(' ') ?? null, runAll) : [];
  return {
    objection: verdicts.flatMap(({ objection }) => objection ?? []).join('\n') || undefined,
    context: verdicts.flatMap(({ context }) => context),
    failures: verdicts.flatMap(({ failures }) => failures),
  };
}

const shortened = (text: string) => clip(text.trim(), 2000, 'cut');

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
  const reply = replyIn(exit.stdout);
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

function replyIn(stdout: string) {
  try {
    return Reply.parse(JSON.parse(stdout));
  } catch {
    return undefined;
  }
}
