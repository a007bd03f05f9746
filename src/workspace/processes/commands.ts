import { statSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { quote } from 'shell-quote';
import { limits } from '../../limits.ts';
import { platform } from '../../platform.ts';
import { redact } from '../../redact.ts';
import { Refusal } from '../../refusal.ts';
import { listedFiles } from '../../wording.ts';
import type { Place } from '../files/projects.ts';
import { learnCommittedSecrets, learnSecrets, type Sensitive } from '../search/secrets.ts';
import { childEnvironment, withoutSecrets } from './environment.ts';
import { gitBash } from './git-bash.ts';
import type { Attempts, Network } from './network.ts';
import { projectPath } from './pins.ts';
import { guardReservedNames, policyFor, type Rule } from './policy.ts';
import { modeFor, runConfined, sandboxProblem } from './sandbox.ts';
import { bash, type Ending, type Launch, supervise } from './supervisor.ts';

/** `read` and `write` are for agents: the project is read-only or writable, and its secrets hidden. A `check` sees them. */
export type Confinement = 'none' | 'read' | 'write' | 'check';

export interface Command {
  place: Place;
  /** Text for bash, with `pipefail`; or a program and its arguments, which no shell interprets. */
  command: string | string[];
  /** Absolute, or relative to the project. */
  cwd?: string;
  env?: Record<string, string>;
  stdin?: string;
  timeoutMs: number;
  signal: AbortSignal;
  confinement: Confinement;
  /** A person allowed it by its text, so no program that an agent put in the project may stand in for one of theirs. */
  approved?: boolean;
  /** Further folders that it may write to. */
  writable?: string[];
  /** Paths in the project that it may not change, relative to it. */
  readOnly?: string[];
  /** What it may reach besides its own servers; by default, nothing. */
  network?: Network;
  /**
   * Runs it in a copy, with the project out of its reach. Where `canMount`, the copy appears at the project's own path,
   * and each mount puts a real path at a relative one. Elsewhere it runs in `folder` itself, without the mounts.
   */
  copy?: { folder: string; mounts: { from: string; to: string; access?: Rule['access'] }[] };
  /** Receives `output` when the command ends. */
  logFile?: string;
}

/** Its texts are without colour or secrets. */
export interface Exit extends Ending {
  ms: number;
  confined: boolean;
  attempts?: Attempts;
}

/**
 * Runs a command to its end. Once the signal fires and the command is dead, it rejects with the signal's reason.
 * Where no sandbox can start, it runs unconfined and says so.
 */
export async function runCommand(command: Command): Promise<Exit> {
  const { place, confinement, logFile } = command;
  const launch = await launchOf(command);
  const confined = confinement !== 'none' && (await sandboxProblem(modeFor(command.network))) === undefined;
  const sensitive = await learnSecrets(place, { env: command.env, fresh: !command.copy });
  const pastSecrets = learnCommittedSecrets(place);
  const started = performance.now();
  const ending = await (confined ? runInSandbox(command, launch, sensitive) : supervise(launch));
  const ms = Math.round(performance.now() - started);
  // Searching a long history takes seconds, which only a command that names git is made to wait for.
  if (/\bgit\b/.test(String(command.command))) await pastSecrets;
  // The user may have saved a secret while it ran.
  await learnSecrets(place);
  const output = plain(ending.output) + (confined ? explainReadOnly(command, ending) : '');
  if (logFile) {
    await mkdir(dirname(logFile), { recursive: true, mode: 0o700 });
    await writeFile(logFile, output, { mode: 0o600 });
  }
  return { ...ending, output, stdout: plain(ending.stdout), stderr: plain(ending.stderr), ms, confined };
}

function runInSandbox(command: Command, launch: Launch, sensitive: Sensitive) {
  const policy = policyFor(command, launch.env, sensitive);
  const run = () => runConfined(launch, policy);
  return command.confinement === 'write' ? guardReservedNames(command.place.root, run) : run();
}

async function launchOf({ place, command, confinement, ...rest }: Command): Promise<Launch> {
  const cwd = resolve(rest.copy?.folder ?? place.root, rest.cwd ?? '.');
  if (!statSync(cwd, { throwIfNoEntry: false })?.isDirectory()) {
    throw new Refusal(`Cannot run a command in ${cwd}: there is no such folder. Create it, or name another.`);
  }
  const size = Buffer.byteLength([command].flat().join(' '));
  if (size > limits.textBytes) {
    throw new Refusal(
      `The command is ${size} bytes long, over the limit of ${limits.textBytes}. Put it in a file and run that.`,
    );
  }
  if (command.length === 0 || [command].flat().some((word) => word.includes('\0'))) {
    throw new Refusal('The command is empty or holds a NUL character. Give a command that a terminal would take.');
  }
  const everything = await childEnvironment();
  const base = confinement === 'read' || confinement === 'write' ? withoutSecrets(everything) : everything;
  const site = { root: place.root, cwd: resolve(place.root, rest.cwd ?? '.'), env: base };
  const env = typeof command === 'string' ? { PATH: projectPath(site, rest.approved), ...rest.env } : (rest.env ?? {});
  const common = { cwd, stdin: rest.stdin, timeoutMs: rest.timeoutMs, signal: rest.signal };
  const options = ['--norc', '-o', 'pipefail', '-c'];
  if (!platform().isPosix) {
    // Git's bash splits its command line by rules of its own, which lose backslashes. Only a shell can start npm's shims.
    const GATECHART_COMMAND = typeof command === 'string' ? command : `MSYS2_ARG_CONV_EXCL='*' exec ${quote(command)}`;
    const argv = [await gitBash(base), ...options, 'eval "$GATECHART_COMMAND"'];
    return { ...common, argv, env: { ...base, ...env, GATECHART_COMMAND } };
  }
  const argv = typeof command === 'string' ? [bash, ...options, command] : command;
  // A project's own variables (BASH_ENV, LD_PRELOAD, PATH) must take effect inside the sandbox, not on the way there.
  const assignments = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  return { ...common, argv: ['/usr/bin/env', '--', ...assignments, ...argv], env: base };
}

function explainReadOnly({ readOnly = [], command }: Command, { output }: Ending): string {
  const refusal = /^(?!.*\.git\/).*(read-?only (file|database)|resource busy|EROFS|EBUSY|not permitted)/im;
  const wasRefused = refusal.test(output.slice(-20_000));
  if (readOnly.length === 0 || !(wasRefused || readOnly.some((path) => String(command).includes(path)))) return '';
  return `\n[Too large or unreadable to keep for undo, so read-only in the sandbox: ${listedFiles(readOnly)}]\n`;
}

function plain(text: string): string {
  return redact(stripVTControlCharacters(text));
}
