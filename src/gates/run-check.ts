import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Config } from '../catalog/config.ts';
import type { Check } from '../checks/check.ts';
import { missingTool } from '../checks/missing.ts';
import { readOutput } from '../checks/readers/output.ts';
import { runWithReports } from '../checks/readers/reports.ts';
import { openFolder } from '../checks/toolchains/folder.ts';
import { offlineEnvironment } from '../checks/toolchains/toolchains.ts';
import type { Place } from '../workspace/files/projects.ts';
import type { Result } from './result.ts';

export interface GateSetup {
  place: Place;
  runDir: string;
  /** Fixed at the run's start. */
  checks: Check[];
  config: Config;
  sandbox: boolean;
  /** The tree at the run's start. */
  base: string;
}

export const logsOf = (runDir: string) => join(runDir, 'logs');

async function execute(setup: GateSetup, check: Check, root: string, logFile: string, signal: AbortSignal) {
  const { place, config, sandbox } = setup;
  const cwd = join(root, check.cwd);
  if (!existsSync(cwd)) {
    const output = `The folder ${check.cwd} is gone.`;
    await mkdir(logsOf(setup.runDir), { recursive: true });
    await writeFile(logFile, output);
    return { exitCode: 1, timedOut: false, output, stdout: '', stderr: '', ms: 0, confined: sandbox, reports: [] };
  }
  return runWithReports(check, root, {
    place,
    command: check.command,
    cwd,
    env: { ...(check.toolchain === 'config' ? {} : offlineEnvironment(openFolder(root, check.cwd))), ...config.env },
    timeoutMs: config.check_timeout * 1000,
    signal,
    confinement: sandbox ? 'check' : 'none',
    writable: root === place.root ? [] : [root],
    logFile,
  });
}

/** Runs one check, in the project or in a copy of it, and reads what it printed. */
export async function runCheck(
  setup: GateSetup,
  check: Check,
  signal: AbortSignal,
  root = setup.place.root,
): Promise<Result> {
  const log = `${check.name.replace(/[^\w-]+/g, '-').slice(0, 60)}-${randomBytes(3).toString('hex')}.log`;
  const startedAt = Date.now();
  const { exitCode, timedOut, output, ms, confined, reports } = await execute(
    setup,
    check,
    root,
    join(logsOf(setup.runDir), log),
    signal,
  );
  const read = readOutput({ check, root, output, exitCode, startedAt, reports });
  const result = { ...check, ...read, startedAt, exit_code: exitCode, ms, log, confined };
  const only = (message: string) => [{ name: check.name, message }];

  if (timedOut) {
    const ending = output.trimEnd().slice(-300);
    const findings = only(`No end after ${setup.config.check_timeout} s.${ending && ` Its last output:\n${ending}`}`);
    return { ...result, outcome: 'timed_out', findings };
  }
  if (read.findings.length === 0) return { ...result, outcome: 'passed' };
  // Once tests have run, a missing program is something that one of them met.
  const missing = read.passed || read.tests.length > 0 ? undefined : missingTool(output);
  return missing ? { ...result, outcome: 'could_not_run', findings: only(missing) } : { ...result, outcome: 'failed' };
}
