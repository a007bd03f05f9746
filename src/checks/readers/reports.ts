import { mkdtemp, readdir, readFile, realpath, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, relative, sep } from 'node:path';
import * as z from 'zod';
import { attempt } from '../../refusal.ts';
import { type Command, type Exit, runCommand } from '../../workspace/processes/commands.ts';
import type { Check } from '../check.ts';
import { openFolder, upwards } from '../toolchains/folder.ts';
import { packageFolders } from '../toolchains/package-folders.ts';
import { countsOf, findingIn, type Reading, type Test } from './reading.ts';

/** What a runner wrote about one run. Jest and Vitest do not print the names of the tests that pass. */
export interface Report {
  runner: string;
  text: string;
}

/**
 * Loaded into each Node process of a check. It asks the runner itself for a report, since a flag at the end of the
 * command may reach another program, and then leaves the environment, so that the tests do not see it. A runner that
 * has been told where to report, or has a reporter that does more than print, is left as it is.
 */
const preload = String.raw`const fs = require('fs'), { argv, env } = process;
const runner = /[\\/](jest|vitest|_?mocha|ava|tape?|uvu)(\.[cm]?js)?$/.exec(argv[1])?.[1], args = argv.slice(2).join(' ');
if (runner || process.execArgv.includes('--test')) {
  env.NODE_OPTIONS = (env.NODE_OPTIONS ?? '').replace(/ ?--require "[^"]*gatechart-reports[^"]*"/, '');
  if (!env.NODE_OPTIONS) delete env.NODE_OPTIONS;
}
const file = __dirname + '/' + runner + '-' + process.pid + '.json';
const free = !/--(json|outputFile|listTests|showConfig)|--reporter[= ]json|(^| )--( |$)|^(bench|list|init)\b/.test(args);
if (free && runner === 'jest') {
  argv.splice(2, 0, '--json', '--outputFile=' + file);
  // Tests may run in this very process, so the options go again once Jest has taken its slice.
  const get = () => (delete argv.slice, setImmediate(() => argv.splice(2, 2)), argv.slice);
  Object.defineProperty(argv, 'slice', { get, configurable: true });
}
if (free && runner === 'vitest') {
  const configs = fs.readdirSync('.').filter((name) => /^vite.*\.[cm]?[jt]s$/.test(name));
  const chosen = configs.flatMap((name) => fs.readFileSync(name, 'utf8').match(/\breporters\b(.*\[[^\]]*|.*)/g) ?? []);
  const onlyPrint = !/['"{(]/.test(chosen.join().replace(/['"](default|basic|dot|verbose|tree|github-actions)['"]/g, ''));
  const printer = /--reporter/.test(args) ? [] : onlyPrint && ['--reporter=default'];
  if (printer) argv.push(...printer, '--reporter=json', '--outputFile.json=' + file);
}`;

function usesJestOrVitest({ kind, cwd }: Check, root: string): boolean {
  const around =
    kind === 'test' ? [...upwards(openFolder(root, cwd)), ...packageFolders(openFolder(join(root, cwd)))] : [];
  return around.some((folder) => folder.has('package.json') && /\b(jest|vitest)\b/.test(folder.text('package.json')));
}

/** Runs a check's command, and collects its reports: Jest's, Vitest's, and any JUnit XML that it puts in `$TEST_REPORTS`. */
export async function runWithReports(
  check: Check,
  root: string,
  command: Command,
): Promise<Exit & { reports?: Report[] }> {
  const preloads = usesJestOrVitest(check, root);
  if (!preloads && !check.command.includes('TEST_REPORTS')) return runCommand(command);
  const folder = await realpath(await mkdtemp(join(tmpdir(), 'gatechart-reports-')));
  try {
    await writeFile(join(folder, 'preload.cjs'), preload);
    const given = command.env?.NODE_OPTIONS ?? process.env.NODE_OPTIONS ?? '';
    const NODE_OPTIONS = `${given} --require ${JSON.stringify(join(folder, 'preload.cjs'))}`.trim();
    const env = { ...command.env, ...(preloads && { NODE_OPTIONS }), TEST_REPORTS: folder };
    const exit = await runCommand({ ...command, env, writable: [...(command.writable ?? []), folder] });
    const files = (await readdir(folder, { withFileTypes: true })).filter(
      (file) => file.isFile() && /\.(json|xml)$/.test(file.name),
    );
    const reports = files.map(async ({ name }) => ({
      runner: name.endsWith('.xml') ? 'xml' : name.replace(/-.*/, ''),
      text: await readFile(join(folder, name), 'utf8'),
    }));
    return { ...exit, reports: await Promise.all(reports) };
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

const Assertion = z.object({
  // Older versions of Jest report a title as it was given, which may be a row of a table.
  ancestorTitles: z.array(z.coerce.string()),
  title: z.coerce.string(),
  status: z.enum(['passed', 'failed', 'skipped']).catch('skipped'),
});
const Results = z.object({
  testResults: z.array(z.object({ name: z.string(), assertionResults: z.array(Assertion) })),
});

/** What is printed names a test's file from its own package, and behind its project's name. */
const withoutFolder = (name: string) => name.replace(/^[^>]*[/ ](?=\S+ > )/, '');

/** The tests are those of the reports. Why one failed is taken from what was printed, which has the differences too. */
export function readReports(reports: Report[], folder: string, printed: Reading | undefined): Reading | undefined {
  const files = reports.flatMap(({ text }) => attempt(() => Results.parse(JSON.parse(text)).testResults) ?? []);
  if (files.length === 0) return printed;
  const tests = files.flatMap(({ name, assertionResults }) =>
    assertionResults.map(({ ancestorTitles, title, status }): Test => {
      const titles = [relative(folder, name).replaceAll(sep, '/'), ...ancestorTitles, title];
      return { name: titles.filter(Boolean).join(' > '), status };
    }),
  );
  const failed = tests.filter(({ status }) => status === 'failed').map(({ name }) => name);
  const told = printed?.findings ?? [];
  const toldOf = new Map(told.map((finding) => [withoutFolder(finding.name), finding]));
  const reported = new Set(failed.map(withoutFolder));
  const findings = [
    ...told.filter(({ name }) => !reported.has(withoutFolder(name))),
    ...failed.map((name) => ({ ...(toldOf.get(withoutFolder(name)) ?? findingIn(name, 'It failed.')), name })),
  ];
  return { ...countsOf(tests), tests, findings };
}
