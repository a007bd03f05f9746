import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Config } from '../catalog/config.ts';
import type { Kind } from '../catalog/meanings.ts';
import { Check, type Failure } from '../checks/check.ts';
import { deniedBySandbox, missingTool } from '../checks/missing.ts';
import { readExecution } from '../checks/readers/output.ts';
import { runWithReports } from '../checks/readers/reports.ts';
import { openFolder } from '../checks/toolchains/folder.ts';
import { offlineEnvironment } from '../checks/toolchains/toolchains.ts';
import { redactAll } from '../redact.ts';
import type { Memory } from '../store/memory.ts';
import type { Place } from '../workspace/files/projects.ts';
import type { Change } from '../workspace/history/snapshots.ts';
import type { Command, Exit } from '../workspace/processes/commands.ts';
import type { Network } from '../workspace/processes/network.ts';
import { networkNeeded } from '../workspace/processes/network-needs.ts';
import type { CheckResult } from './evidence.ts';
import { withProgress } from './progress.ts';
import type { Trials } from './trials.ts';

export interface GateSetup {
  place: Place;
  runDir: string;
  /** Fixed at the run's start. */
  checks: Check[];
  config: Config;
  sandbox: boolean;
  /** What the checks may reach besides their own servers. */
  network?: Network;
  /** What they may not change in the project, since undo has no copy of it. */
  readOnly?: string[];
  /** Lends a copy of the files that they are running on, which lacks gatechart's own. */
  withoutStateFiles?(use: (copy: Copy) => Promise<CheckResult>, signal: AbortSignal): Promise<CheckResult>;
  /** The tree at the run's start. */
  base: string;
  /** The change is already made, and the project must stay as it is: every check runs in a copy. */
  judging?: boolean;
  kind: Kind;
  /** What was asked for. A check other than a test shows a change only if this names it. */
  task?: string;
  /** The project's latest fix or feature, if it ended without being shown. */
  unshown?: Memory['unshown'];
  known?: Memory['known'];
  weakened?: Memory['weakened'];
  /** Experiments on this change that have been begun already. */
  trials?: Trials;
  /** Begins what can be done ahead of these checks on this tree, or beside them. */
  headStart?(start: { tree: string; changes: Change[] }, due: Check[], mayCutShort: boolean): Shortcut | undefined;
}

/** Once the project is built, runs a few tests there. Gives their result if it shows a new failure. */
export type Shortcut = (run: (check: Check) => Promise<CheckResult>) => Promise<CheckResult | undefined>;

/** A copy of the project, in which a check runs instead. */
export interface Copy {
  folder: string;
  /** A folder outside it that the check may write to. */
  scratch: string;
  env: Record<string, string>;
  /** Only if the sandbox shows the copy at the project's own path. */
  mounts?: NonNullable<Command['copy']>['mounts'];
  /** Only if what commands write goes to an overlay: the same copy, for one that must write to it. */
  withoutOverlay?(): Copy;
}

export const logsOf = (runDir: string) => join(runDir, 'logs');

async function execute(setup: GateSetup, check: Check, logFile: string, signal: AbortSignal, copy?: Copy) {
  const { place, config, sandbox } = setup;
  const root = copy?.folder ?? place.root;
  if (!existsSync(join(root, check.cwd))) {
    const output = `The folder ${check.cwd} is gone.`;
    await mkdir(logsOf(setup.runDir), { recursive: true });
    await writeFile(logFile, output);
    return { exitCode: 1, timedOut: false, output, ms: 0, confined: sandbox, reports: [], command: undefined };
  }
  const command: Command = {
    place,
    network: setup.network,
    readOnly: setup.readOnly,
    command: check.command,
    cwd: check.cwd,
    copy: copy && { folder: copy.folder, mounts: copy.mounts ?? [] },
    env: {
      ...(check.toolchain === 'config' ? {} : offlineEnvironment(openFolder(root, check.cwd))),
      ...config.env,
      ...copy?.env,
    },
    timeoutMs: config.check_timeout * 1000,
    signal,
    confinement: sandbox ? 'check' : 'none',
    writable: copy ? [copy.scratch] : [],
    logFile,
  };
  const exit = await withProgress(setup, check, copy !== undefined, () => runWithReports(check, root, command));
  return { ...exit, command };
}

/** What the sandbox kept from a check. A log mentions much that did no harm, so this goes by each failure's own text. */
async function refusals(
  command: Command,
  exit: Exit,
  failures: string[],
): Promise<Pick<CheckResult, 'needs' | 'denied'>> {
  if (!exit.confined) return {};
  const writes = exit.exitCode === 0 ? [] : failures.flatMap((text) => deniedBySandbox(text) ?? []);
  const others = failures.filter((text) => !deniedBySandbox(text)).join('\n');
  if (writes.length === 0) return { needs: await networkNeeded(command, exit, others) };
  const share = writes.length < failures.length ? `in ${writes.length} of its ${failures.length} failures: ` : '';
  return { denied: share + writes[0], needs: await networkNeeded(command, { ...exit, output: others }, others) };
}

const namesStateFile = (output: string) => /\.claude[/\\][\w.-]+\.local\.md/.test(output);

/** Runs one check, in the project or in a copy of it, and reads what it printed. */
export async function runCheck(setup: GateSetup, check: Check, signal: AbortSignal, copy?: Copy): Promise<CheckResult> {
  const root = copy?.folder ?? setup.place.root;
  const log = `${check.name.replace(/[^\w-]+/g, '-').slice(0, 60)}-${randomBytes(3).toString('hex')}.log`;
  const startedAt = Date.now();
  const exit = await execute(setup, check, join(logsOf(setup.runDir), log), signal, copy);
  // In an overlay, a folder that was there before cannot be renamed.
  if (copy?.withoutOverlay && exit.exitCode !== 0 && /EXDEV|cross-device link/i.test(exit.output))
    return runCheck(setup, check, signal, copy.withoutOverlay());
  // A linter that reads every file finds the state files too, and they are no part of the project.
  if (!copy && setup.withoutStateFiles && check.kind !== 'build' && exit.exitCode !== 0 && namesStateFile(exit.output))
    return setup.withoutStateFiles((apart) => runCheck(setup, check, signal, apart), signal);
  const { exitCode, timedOut, ms, confined } = exit;
  // A mounted copy prints the project's paths, but its files and reports are in its own folder.
  const relocated = (text: string) => (copy?.mounts ? text.replaceAll(`${setup.place.root}/`, `${root}/`) : text);
  const output = relocated(exit.output);
  const reports = exit.reports?.map((report) => ({ ...report, text: relocated(report.text) }));
  const { findings, ...read } = redactAll(
    await readExecution({ check, root, output, exitCode, startedAt, reports }, signal),
  );
  const messages = findings.map(({ message }) => message);
  const failures = read.understood && messages.some(Boolean) ? messages : [exit.output];
  const refused = exit.command && (exitCode !== 0 || read.skipped) ? await refusals(exit.command, exit, failures) : {};
  const how = { startedAt, exit_code: exitCode, ms, log, confined, in_copy: copy && true };
  const result = { ...Check.parse(check), ...read, ...how, ...refused };
  const ended = (outcome: CheckResult['outcome'], message?: string): CheckResult => {
    const found = message === undefined ? findings : [{ name: check.name, message }];
    return { ...result, outcome, failures: found.map((failure): Failure => ({ ...failure, age: 'new' })) };
  };

  if (timedOut) {
    const ending = output.trimEnd().slice(-300);
    return ended(
      'timed_out',
      `No end after ${setup.config.check_timeout} s.${ending && ` Its last output:\n${ending}`}`,
    );
  }
  if (findings.length === 0) return ended('passed');
  // Once tests have run, a missing program is something that one of them met.
  if (read.passed || read.tests.length > 0) {
    const cause = read.understood ? undefined : missingTool(output.slice(0, 8000));
    return ended('failed', cause && `${cause}\n${messages.join('\n')}`);
  }
  const missing = missingTool(output);
  return missing ? ended('could_not_run', missing) : ended('failed');
}
