import { existsSync } from 'node:fs';
import { isAbsolute, join, relative, sep } from 'node:path';
import { pathToFileURL } from 'node:url';
import { inThread } from '../../workspace/processes/threads.ts';
import type { Check } from '../check.ts';
import { type Folder, openFolder } from '../toolchains/folder.ts';
import { packageFolders } from '../toolchains/package-folders.ts';
import type { Language } from '../toolchains/toolchain.ts';
import { cargo } from './cargo.ts';
import { diagnosticsIn } from './diagnostics.ts';
import { go } from './go.ts';
import { ava, bun, jest, mocha, uvu, vitest } from './javascript.ts';
import { jvmReports, readJunit } from './junit.ts';
import { pytest, unittest } from './python.ts';
import { type Counts, crashIn, type Finding, matches, type Test } from './reading.ts';
import { type Report, readReports } from './reports.ts';
import { tabledRunners } from './tabled.ts';
import { nodeTest, tap, tapSummary } from './tap.ts';

const runners = [
  nodeTest,
  vitest,
  jest,
  mocha,
  tap,
  tapSummary,
  ava,
  uvu,
  bun,
  pytest,
  unittest,
  cargo,
  go,
  ...tabledRunners,
];

/** The languages that a result's `runner` is known to exercise. */
export function languagesOf(runner: string): Language[] {
  return runner
    .split(' + ')
    .flatMap((name) => (name === 'junit' ? 'JVM' : (runners.find((each) => each.name === name)?.language ?? [])));
}

export interface Execution {
  check: Check;
  /** The project, or the copy of it, that the check ran in. */
  root: string;
  output: string;
  exitCode: number | null;
  startedAt: number;
  reports?: Report[];
}

export interface Understanding extends Partial<Counts> {
  runner?: string;
  tests: Test[];
  findings: Finding[];
  /** False if it failed and no reader could say where, so that `findings` is a guess at what matters in the output. */
  understood: boolean;
}

const workspacePrefix =
  /^(?!Total )(?:[\w@./-]+ (?:test|lint|build|typecheck)[\w:-]*|[\w@./-]+:(?:test|lint|build|typecheck)[\w:-]*):(?: |$)/;

/** pnpm, Turborepo and Bun interleave their packages' lines, each behind its package's name. */
function untangled(lines: string[]): string[] {
  const prefixes = lines.map((line) => workspacePrefix.exec(line)?.[0].trimEnd() ?? '');
  const streams = new Map<string, string[]>(prefixes.map((prefix) => [prefix, []]));
  for (const [index, prefix] of prefixes.entries()) {
    streams.get(prefix)?.push(lines[index]?.slice(prefix ? prefix.length + 1 : 0) ?? '');
  }
  return [...streams.values()].flat();
}

/** Relative paths make names and messages the same wherever the project lies. */
const relativeIn = (text: string, folder: string) =>
  text.replaceAll(`${pathToFileURL(folder).href}/`, '').replaceAll(folder + sep, '');

/** Istanbul's reports follow the last failure, and would pass for a part of its message. */
const coverageReport = /^-+\|[-|]+\nFile +\|(.*\|.*\n?)+|^=+ Coverage summary =+\n(\w+ +: .*\n)+=+$/gm;

function tidied(output: string, folder: string): string {
  const lines = relativeIn(output, folder).split(/\r?\n/);
  return untangled(lines.map((line) => line.slice(0, 1000)))
    .join('\n')
    .replace(coverageReport, '');
}

/** Makes each place relative to the project. In a workspace, tools give places relative to the member that they ran in. */
function located(findings: Finding[], { root, check }: Execution): Finding[] {
  let members: Folder[] | undefined;
  const pathOf = (file: string) => {
    if (isAbsolute(file)) return relative(root, file);
    if (existsSync(join(root, check.cwd, file))) return join(check.cwd, file);
    members ??= packageFolders(openFolder(join(root, check.cwd)));
    const [only, another] = members.filter(({ absolute }) => existsSync(join(absolute, file)));
    return join(check.cwd, only && !another ? only.path : '', file);
  };
  const files = new Set(findings.flatMap(({ file }) => file ?? []));
  const paths = new Map([...files].map((file) => [file, pathOf(file).replaceAll(sep, '/')]));
  return findings.map((finding) => (finding.file ? { ...finding, file: paths.get(finding.file) } : finding));
}

/**
 * A test can print what looks like any runner's report. So only the runners that were started are read, as the command
 * and its launchers' echoes name them; and the one that spoke last, since a runner sums up after its tests have ended.
 */
function suitesIn(output: string, folder: Folder, { check, root, startedAt, reports = [] }: Execution) {
  const echoes = output.match(/^(> |\$ |\S+ \S+\$ |\S+: commands\S+> |nox > )\S.*/gm) ?? [];
  const started = [check.command, ...echoes, /^make\b/.test(check.command) ? folder.text('Makefile') : ''].join('\n');
  const named = runners.filter(({ program }) => program.test(started));
  const heard = runners.flatMap((runner) => {
    const at = matches(output, runner.summary).at(-1)?.index;
    const printed = at === undefined ? undefined : runner.read(output, folder);
    const own = reports.filter((report) => report.runner === runner.name);
    const reading = own.length > 0 ? readReports(own, join(root, check.cwd), printed) : printed;
    return reading ? [{ runner, at: at ?? -1, reading }] : [];
  });
  const last = heard.toSorted((a, b) => b.at - a.at)[0]?.runner;
  const jvm = /\b(mvnw?|gradlew?)\b/.test(started) || /\bBUILD (SUCCESS|FAIL)/.test(output);
  const written = reports.flatMap(({ runner, text }) =>
    runner === 'xml' ? { xml: relativeIn(text, folder.absolute), module: '' } : [],
  );
  const junit = readJunit([...(jvm ? jvmReports(folder, startedAt) : []), ...written], folder);
  if (junit && !jvm) return [{ runner: 'JUnit XML', ...junit }];
  // Many runners can speak TAP.
  const lastCounts = !junit && (named.length === 0 || last === tap);
  const suites = heard
    .filter(({ runner }) => named.includes(runner) || (runner === last && lastCounts))
    .map(({ runner, reading }) => ({ runner: runner.name, ...reading }));
  return junit ? [...suites, { runner: 'junit', ...junit }] : suites;
}

/** Reads counts, test names and failures from what a check printed. */
export function readOutput(execution: Execution): Understanding {
  const { check, exitCode } = execution;
  const folder = join(execution.root, check.cwd);
  const output = tidied(execution.output, folder);
  const suites = check.kind === 'test' ? suitesIn(output, openFolder(folder), execution) : [];
  const sum = (key: keyof Counts) => suites.reduce((sum, suite) => sum + suite[key], 0);
  const counts = suites.length > 0 ? { passed: sum('passed'), failed: sum('failed'), skipped: sum('skipped') } : {};

  // A test script may lint or compile first, and in Go one package may fail to compile while another fails a test.
  const findings = [...suites.flatMap((suite) => suite.findings), ...(exitCode === 0 ? [] : diagnosticsIn(output))];
  const failed = exitCode !== 0 || sum('failed') > 0;
  const understood = !failed || findings.length > 0;
  if (!understood) findings.push({ name: check.name, ...crashIn(output) });
  return {
    ...(check.kind === 'test' ? { runner: suites.map((suite) => suite.runner).join(' + ') || 'unknown' } : {}),
    ...counts,
    tests: suites.flatMap((suite) => suite.tests),
    findings: located(findings, execution),
    understood,
  };
}

const readInThread = inThread<typeof readOutput>('output');

/** `readOutput`, in a thread of its own where there is enough to hold the server up. */
export async function readExecution(execution: Execution, signal: AbortSignal): Promise<Understanding> {
  const size = (execution.reports ?? []).reduce((sum, { text }) => sum + text.length, execution.output.length);
  const hasXmlReports = /^(maven|gradle)$/.test(execution.check.toolchain);
  return size > 100_000 || hasXmlReports ? readInThread(execution, signal) : readOutput(execution);
}
