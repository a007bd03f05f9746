import { randomUUID } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'shell-quote';
import { agentOf } from '../engine/brief.ts';
import { logUri } from '../engine/uris.ts';
import { limits } from '../limits.ts';
import { Refusal } from '../refusal.ts';
import { clip } from '../wording.ts';
import { type Confinement, runCommand } from '../workspace/processes/commands.ts';
import type { ToolContext, ToolResult } from './tool.ts';

/** The flags and subcommands with which AST tools write files or run a project's code. */
const unsafeWords: Record<string, RegExp> = {
  'ast-grep': /^(-[a-zA-Z]*[Ui]|--update-all|--interactive|(new|test)$)/,
  'tree-sitter': /^(init|init-config|generate|build|test|version|playground|fuzz)$/,
};

/** An agent limited to certain programs gets no shell: its command is split into words, or refused. */
export function commandFor({ open, phase }: ToolContext, command: string): string | string[] {
  const { name, programs } = agentOf(open.setup.workflow, phase);
  if (!programs) return command;
  // Patterns such as $A are the program's own, so nothing is expanded.
  const parsed = parse(command, (variable) => `$${variable}`);
  const words = parsed.flatMap((word) => (typeof word === 'string' ? word : 'pattern' in word ? word.pattern : []));
  const [program = ''] = words;
  const hasOperator = words.length < parsed.length;
  if (hasOperator || !programs.includes(program) || words.some((word) => unsafeWords[program]?.test(word))) {
    throw new Refusal(
      `${name} may run only ${programs.join(' or ')}, with no pipes, redirection or rewriting. Use search or read_files for the rest.`,
    );
  }
  return words;
}

/** Runs an agent's command. Whatever it changes is recorded as the run's own, so that undo reverts it. */
export async function runAgentCommand(
  context: ToolContext,
  command: string,
  confinement: Confinement,
): Promise<ToolResult> {
  const { open, phase, place, signal } = context;
  const { config } = open.setup;
  const log = `command-${randomUUID().slice(0, 8)}.log`;
  mkdirSync(join(open.folder, 'logs'), { recursive: true });
  const execute = (readOnly?: string[]) =>
    runCommand({
      place,
      command: commandFor(context, command),
      env: config.env,
      timeoutMs: config.check_timeout * 1000,
      logFile: join(open.folder, 'logs', log),
      confinement,
      readOnly,
      signal,
    });

  const mayWrite = phase.writes || (confinement === 'none' && !open.read().read_only);
  if (mayWrite) await open.update((run) => run.epoch++);
  const exit = await (mayWrite ? open.ledger.during(command, execute) : execute());
  const outcome = exit.timedOut ? `Stopped after ${config.check_timeout} s.` : `Exit code ${exit.exitCode}.`;
  const output = clip(exit.output, limits.replyCharacters / 2, `whole log: ${logUri(open.id, log)}`);
  return { text: `${outcome}\n${output}`.trimEnd(), failed: exit.exitCode !== 0 };
}
