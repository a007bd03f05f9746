import { posix } from 'node:path';
import { languagesOf } from './readers/output.ts';
import type { Result } from './result.ts';
import { type Folder, openFolder, upwards, within } from './toolchains/folder.ts';
import type { Language, Toolchain } from './toolchains/toolchain.ts';
import { toolchains } from './toolchains/toolchains.ts';
import { roleOf } from './weakening/roles.ts';

const extensions: [Language | 'other', RegExp][] = [
  ['JavaScript', /\.([cm]?[jt]sx?|vue|svelte|astro)$/],
  ['Python', /\.(pyi?|pyx)$/],
  ['Rust', /\.rs$/],
  ['Go', /\.go$/],
  ['JVM', /\.(java|kt|scala|groovy|clj)$/],
  ['other', /\.(c|cc|cpp|h|hpp|cs|rb|php|swift|m|dart|exs?|erl|hs|lua|pl|r|zig|sh|bash|ps1)$/],
];

export const languageOf = (path: string) => extensions.find(([, pattern]) => pattern.test(path))?.[0];

const testsRead = 2000;

/** A project's test checks that proved something, and its test files. */
interface Suites {
  root: string;
  checks: Result[];
  testFiles(): Promise<string[]>;
}

const toolchainOf = (check: Result) => toolchains.find(({ name }) => name === check.toolchain);

function speaks(check: Result, language: Language | 'other'): boolean {
  const own = toolchainOf(check)?.language;
  const languages = [...languagesOf(check.runner ?? ''), ...(own ? [own] : [])];
  // A command that someone wrote for this project may test anything that no known toolchain does.
  return language === 'other' ? !own : languages.length === 0 || languages.includes(language);
}

function packageOf(folder: Folder, language: Language | 'other'): { home: Folder; toolchain: Toolchain } | undefined {
  const own = toolchains.filter((toolchain) => toolchain.language === language);
  return upwards(folder).flatMap((home) =>
    own.filter((each) => each.isPackage(home)).map((toolchain) => ({ home, toolchain })),
  )[0];
}

async function reaches(suites: Suites, check: Result, path: string, language: Language | 'other'): Promise<boolean> {
  const root = openFolder(suites.root);
  const tests = async () =>
    (await suites.testFiles()).filter((test) => within(check.cwd, test) && speaks(check, languageOf(test) ?? 'other'));
  const mentioned = async (text: string, outside: string) =>
    (await tests())
      .filter((test) => !within(outside, test))
      .slice(0, testsRead)
      .some((test) => root.text(test).includes(text));
  if (!speaks(check, language)) return mentioned(posix.basename(path), path);

  const { home, toolchain } = packageOf(openFolder(suites.root, posix.dirname(path)), language) ?? {};
  if (!home || !toolchain || within(home.path, check.cwd)) return true;
  if (toolchain.includes(openFolder(suites.root, check.cwd), home, 'test')) return true;
  // A package with a test command of its own is not left to the outer one, unless the project's config says so.
  const leftToIt = !toolchainOf(check)?.language || toolchain.commands(home).test === undefined;
  const ownTests =
    language === 'Rust' ? toolchain.commands(home).test : (await tests()).some((test) => within(home.path, test));
  return (leftToIt && !!ownTests) || mentioned(`/${posix.basename(home.path)}`, home.path);
}

/** The changed files that no test check answers for: by their folder, their package or their language. */
export async function uncovered(suites: Suites, paths: string[]): Promise<string[]> {
  const around = (path: string) => suites.checks.filter(({ cwd }) => within(cwd, path));
  const withRole = (role: string) => paths.filter((path) => languageOf(path) && roleOf(path) === role);
  // Tests go along with covered source, and data and settings with either.
  const code = [withRole('source'), withRole('test')].find((files) => files.length > 0) ?? [];
  if (code.length === 0) return paths.some((path) => around(path).length > 0) ? [] : paths;

  const missed: string[] = [];
  for (const path of code) {
    let covered = false;
    for (const check of around(path)) covered ||= await reaches(suites, check, path, languageOf(path) ?? 'other');
    if (!covered) missed.push(path);
  }
  return missed;
}
