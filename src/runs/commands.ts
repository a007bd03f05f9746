import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { parse } from 'shell-quote';
import type { Phase } from '../catalog/workflow.ts';
import { agentOf, mayHaveShell } from '../engine/brief.ts';
import { hasWritten } from '../engine/chart.ts';
import { describeEvidence } from '../engine/outputs.ts';
import { logUri } from '../engine/uris.ts';
import { limits } from '../limits.ts';
import { refusePlaceholders } from '../redact.ts';
import { Refusal } from '../refusal.ts';
import type { ToolResult } from '../tools/tool.ts';
import { clip } from '../wording.ts';
import { type Confinement, runCommand } from '../workspace/processes/commands.ts';
import { lookupFailed } from '../workspace/processes/network-needs.ts';
import { sandboxProblem } from '../workspace/processes/sandbox.ts';
import { awaitBaseline, commit, type OpenRun, until, withGate } from './open.ts';

// What an agent can have the server run: a command of its own, or the project's checks.

interface Request {
  command: string;
  /** The agent asks to run it outside the sandbox. */
  unsandboxed?: boolean;
  /** A person has said that it may. */
  approved?: boolean;
}

/** Runs an agent's command, or asks for the approval that it needs. What it changes is recorded, so that undo reverts it. */
export async function runAgentCommand(
  open: OpenRun,
  phase: Phase,
  request: Request,
  signal: AbortSignal,
): Promise<ToolResult> {
  refusePlaceholders(request.command);
  // A command that this agent may not run is refused before anyone is asked to approve it.
  const command = limitedTo(open, phase, request.command);
  const isConfined = open.host.settings.sandbox && !request.approved;
  if (isConfined && request.unsandboxed && !phase.writes) {
    throw new Refusal(`${phase.id} is a read-only phase, so its commands stay in the sandbox. Leave out unsandboxed.`);
  }
  const problem = isConfined && (await sandboxProblem());
  if (problem || (isConfined && request.unsandboxed)) {
    const message = `Run this command once, outside the sandbox? Undo cannot bring back large files, or any outside the project.${problem ? ` ${problem}` : ''}\n${request.command}`;
    return { text: 'The command has not run yet.', question: { type: 'approval', message, command: request.command } };
  }

  const { config } = open.setup;
  const confinement: Confinement = !isConfined ? 'none' : phase.writes ? 'write' : 'read';
  const log = `command-${randomUUID().slice(0, 8)}.log`;
  const execute = (readOnly?: string[]) =>
    runCommand({
      place: open.place,
      command,
      env: { ...(isConfined && noRetries), ...config.env },
      timeoutMs: config.check_timeout * 1000,
      logFile: join(open.folder, 'logs', log),
      confinement,
      approved: request.approved,
      readOnly,
      signal,
    });
  const mayWrite = phase.writes || (!isConfined && !open.read().read_only);
  if (mayWrite) await commit(open, { type: 'commandStarted' });
  const exit = await (mayWrite ? open.ledger.during(filesWrittenBy(request.command), execute) : execute());
  const outcome = exit.timedOut ? `Stopped after ${config.check_timeout} s.` : `Exit code ${exit.exitCode}.`;
  const output = clip(exit.output, limits.replyCharacters, `whole log: ${logUri(open.id, log)}`);
  const lacksNetwork = exit.confined && phase.writes && exit.exitCode !== 0 && lookupFailed.test(exit.output);
  const wayOn = lacksNetwork
    ? '[The sandbox has no network. To ask the user, repeat this with unsandboxed: true.]'
    : '';
  return { text: `${outcome}\n${output}${wayOn}`.trimEnd(), failed: exit.exitCode !== 0 };
}

/** With no network, package managers would try again and again, for minutes. */
const noRetries = { npm_config_fetch_retries: '0', PIP_RETRIES: '0', UV_HTTP_RETRIES: '0', CARGO_NET_RETRY: '0' };

const writingProgram = /^(cp|mv|ln|touch|tee|chmod|truncate|patch)$/;
const writingFlag = /^(-i|-w|-o|--write|--fix|--in-place|--output)\b/;

/** The words of a command that plainly name a file to write: after `>`, or beside `cp`, `sed -i`, `--write` and the like. */
function filesWrittenBy(command: string): string[] {
  const redirected = [...command.matchAll(/>\s*["']?([^\s"';&|)]+)/g)].map(([, path = '']) => path);
  const steps = command.split(/[;&|\n]/).map((step) => step.match(/[^\s"'=]+/g) ?? []);
  const writing = steps.filter(
    ([program = '', ...rest]) => writingProgram.test(program) || rest.some((word) => writingFlag.test(word)),
  );
  return [...redirected, ...writing.flat()];
}

/** The flags and subcommands with which these programs write files, read any file or run a project's code. */
const unsafeWords: Record<string, RegExp> = {
  'ast-grep': /^(-[a-zA-Z]*[Ui]|--update-all|--interactive|(new|test)$)/,
  'tree-sitter': /^(init|init-config|generate|build|test|version|playground|fuzz)$/,
  git: /^--(output|contents)(=|$)/,
};

/** An agent limited to certain programs gets no shell: its command is split into words, or refused. */
function limitedTo({ host, setup }: OpenRun, phase: Phase, command: string): string | string[] {
  const { name, programs } = agentOf(setup.workflow, phase);
  if (!programs || (host.settings.sandbox && mayHaveShell(setup.workflow, phase))) return command;
  // Patterns such as $A are the program's own, so nothing is expanded.
  const parsed = parse(command, (variable) => `$${variable}`);
  const words = parsed.flatMap((word) => (typeof word === 'string' ? word : 'pattern' in word ? word.pattern : []));
  const [program = '', subcommand = ''] = words;
  const isAllowed = programs.some((entry) => {
    const [allowed, ...subcommands] = entry.match(/[^()|]+/g) ?? [];
    return allowed === program && (subcommands.length === 0 || subcommands.includes(subcommand));
  });
  const hasOperator = words.length < parsed.length;
  if (hasOperator || !isAllowed || words.some((word) => unsafeWords[program]?.test(word))) {
    throw new Refusal(
      `${name} may run only ${programs.join(' or ')}, with no pipes, redirection or rewriting. Use search or read_files for the rest.`,
    );
  }
  return words;
}

/** The checks on the files as they are. Before any edit that is the baseline, if it is still to be taken. */
export async function runChecks(open: OpenRun, signal: AbortSignal): Promise<ToolResult> {
  const run = open.read();
  const isWriting = hasWritten(open.setup.workflow, run);
  if (!isWriting || (typeof run.baseline === 'string' && run.epoch === 0)) {
    await commit(open, { type: 'baselineWanted' });
    const { baseline } = await until(open, (latest) => latest.baseline !== 'pending', signal);
    if (typeof baseline !== 'string' && (baseline.checks.length > 0 || !isWriting)) {
      return { text: `Before any change:\n${describeEvidence(run, baseline)}` };
    }
    if (!isWriting) return { text: 'The checks could not be run before the change.', failed: true };
  }
  const latest = await awaitBaseline(open, signal);
  const evidence = await withGate(open, (gate) => gate.check({ epoch: run.epoch }, signal), signal);
  return { text: describeEvidence(latest, evidence), failed: evidence.verdict === 'failed' };
}
