import { posix } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { languagesOf } from '../../checks/readers/output.ts';
import { type Folder, openFolder, upwards } from '../../checks/toolchains/folder.ts';
import type { Language, Toolchain } from '../../checks/toolchains/toolchain.ts';
import { toolchains } from '../../checks/toolchains/toolchains.ts';
import { listed } from '../../wording.ts';
import { isPipeline, languageOf, type RoleGlobs, roleOf } from '../../workspace/files/classify.ts';
import { contains } from '../../workspace/files/projects.ts';
import type { CheckResult, Remark } from '../evidence.ts';
import type { FileFacts } from '../rules/analysis.ts';
import type { Submission } from '../submission.ts';
import { isAncillary } from './unrun-functions.ts';

const testsRead = 2000;

/** A project's files, and those of its test checks that ran tests. */
interface Suites {
  root: string;
  checks: CheckResult[];
  files: string[];
  roles?: RoleGlobs;
}

const toolchainOf = (check: CheckResult) => toolchains.find(({ name }) => name === check.toolchain);

function languagesTestedBy(check: CheckResult): Language[] {
  const own = toolchainOf(check)?.language;
  return [...(own ? [own] : []), ...languagesOf(check.runner ?? '')];
}

function speaks(check: CheckResult, language: Language | 'other'): boolean {
  const languages = languagesTestedBy(check);
  // A command that someone wrote for this project may test anything that no known toolchain does.
  if (language === 'other') return !toolchainOf(check)?.language;
  return languages.length === 0 || languages.includes(language);
}

function packageOf(folder: Folder, language: Language | 'other'): { home: Folder; toolchain: Toolchain } | undefined {
  const own = toolchains.filter((toolchain) => toolchain.language === language);
  return upwards(folder).flatMap((home) =>
    own.filter((each) => each.isPackage(home)).map((toolchain) => ({ home, toolchain })),
  )[0];
}

/** How a test outside a package would refer to it: by its path, as a sibling, or by its name, scoped or not. */
function referencesTo({ path }: Folder): RegExp {
  const [whole, name] = [path, posix.basename(path)].map((text) => text.replace(/[^\w/]/g, '\\$&'));
  return new RegExp(`(${whole}|(\\.\\./|@[\\w-]+/|(require\\(|from )['"]|(import|from) )${name})(?![\\w-])`);
}

function reaches(suites: Suites, check: CheckResult, path: string): boolean {
  // Data belongs to the package around it.
  const language = languageOf(path) ?? (isPipeline(path) ? undefined : languagesTestedBy(check)[0]) ?? 'other';
  const root = openFolder(suites.root);
  const tests = () =>
    suites.files.filter(
      (test) =>
        contains(check.cwd, test) &&
        roleOf(test, suites.roles) === 'test' &&
        speaks(check, languageOf(test) ?? 'other'),
    );
  const testedFromOutside = (inner: string, refers: (text: string) => boolean) =>
    tests()
      .filter((test) => !contains(inner, test))
      .slice(0, testsRead)
      .some((test) => refers(root.text(test)));
  if (!speaks(check, language)) return testedFromOutside(path, (text) => text.includes(posix.basename(path)));

  const { home, toolchain } = packageOf(openFolder(suites.root, posix.dirname(path)), language) ?? {};
  if (!home || !toolchain || contains(home.path, check.cwd)) return true;
  if (toolchain.includes?.(openFolder(suites.root, check.cwd), home, 'test')) return true;
  // A package with a test command of its own is not left to the outer one, unless someone wrote that for the project.
  const ownTests = toolchain.declared?.(home).test ?? toolchain.guess?.(home).test;
  const leftToIt = !toolchainOf(check)?.language || /\.ya?ml$/.test(check.source ?? '') || !ownTests;
  // Rust's tests sit in its source files.
  if (leftToIt && (language === 'Rust' || tests().some((test) => contains(home.path, test)))) return true;
  const reference = referencesTo(home);
  return testedFromOutside(home.path, (text) => reference.test(text));
}

/** The changed files that no test check answers for: by their folder, their package or their language. */
async function uncovered(suites: Suites, paths: string[]): Promise<string[]> {
  const withRole = (role: string) => paths.filter((path) => languageOf(path) && roleOf(path, suites.roles) === role);
  // Tests go along with covered source, and data and settings with anything that is covered.
  const code = [withRole('source'), withRole('test')].find((files) => files.length > 0);
  const missed: string[] = [];
  // Files of one folder and type share an answer, unless a test has to name the file.
  const coveredKinds = new Set<string>();
  for (const path of code ?? paths) {
    const kind = `${posix.dirname(path)}/*${posix.extname(path)}`;
    if (coveredKinds.has(kind)) continue;
    // Each answer reads the disk, and the server must go on answering meanwhile.
    await setImmediate();
    const covered = suites.checks.find((check) => contains(check.cwd, path) && reaches(suites, check, path));
    if (covered && speaks(covered, languageOf(path) ?? 'other')) coveredKinds.add(kind);
    if (covered && !code) return [];
    if (!covered) missed.push(path);
  }
  return missed;
}

/** Some test check that ran tests answers for each changed file. A script beside covered source is only noted. */
export async function uncoveredFiles(submission: Submission, changed: FileFacts[]): Promise<Remark[]> {
  const { place, config, round, after, snapshots } = submission;
  const idle = after.filter(({ outcome, passed }) => outcome === 'passed' && passed === 0);
  const checks = after.filter((result) => !idle.includes(result));
  const files = await snapshots.list(round.tree);
  const outside = await uncovered(
    { root: place.root, roles: config.roles, checks, files },
    changed.map(({ path }) => path),
  );
  const hasCoveredSource = changed.some(
    ({ path, role }) => role === 'source' && languageOf(path) && !outside.includes(path),
  );
  const chores = hasCoveredSource ? outside.filter(isAncillary) : [];
  const missed = outside.filter((path) => !chores.includes(path));
  const named = (paths: string[], note: boolean) =>
    paths.length > 0 && checks.length > 0
      ? [{ rule: 'uncovered-files', message: `No test check covers ${listed(paths)}.`, note }]
      : [];
  return [
    // A suite with nothing in it matters only where the change is.
    ...idle
      .filter(({ cwd }) => missed.some((path) => contains(cwd, path)))
      .map(({ name }) => ({ rule: 'no-tests-ran', message: `${name} ran no tests.` })),
    ...named(missed, false),
    ...named(chores, true),
  ];
}
