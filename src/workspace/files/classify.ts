// What a file is, going by its project-relative path alone.

import { posix } from 'node:path';
import picomatch from 'picomatch';
import { oncePerObject } from '../../collections.ts';

const extensions: ['JavaScript' | 'Python' | 'Rust' | 'Go' | 'JVM' | 'other', RegExp][] = [
  ['JavaScript', /\.([cm]?[jt]sx?|vue|svelte|astro)$/],
  ['Python', /\.(pyi?|pyx)$/],
  ['Rust', /\.rs$/],
  ['Go', /\.go$/],
  ['JVM', /\.(java|kt|scala|groovy|clj)$/],
  ['other', /\.(c|cc|cpp|h|hpp|cs|rb|php|swift|m|dart|exs?|erl|hs|lua|pl|r|zig|sh|bash|bats|ps1)$/],
];

/** Defined for any source code, whether or not the gate can parse it. */
export const languageOf = (path: string) => extensions.find(([, pattern]) => pattern.test(path))?.[0];

/** What a settings file steers. A `linter` matters only where some check may run it. */
interface Tool {
  name: string;
  linter: boolean;
}

const script = String.raw`\.([cm]?[jt]s|jsonc?|ya?ml)`;

const runners = {
  gatechart: String.raw`\.gatechart/(config\.json|hooks\.json|(machines|agents|skills)/.+)`,
  jest: String.raw`jest(\.[\w-]+)?\.config(\.[\w-]+)?${script}`,
  vitest: String.raw`vite(st)?(\.[\w-]+)?\.(config|workspace|projects)(\.[\w-]+)?${script}`,
  mocha: String.raw`\.mocharc(${script})?|mocha\.opts`,
  'the test runner': String.raw`(ava|playwright|cypress|node)\.config${script}|karma\.conf${script}|jasmine${script}|\.taprc`,
  coverage: String.raw`\.(nyc|c8)rc(${script})?|(nyc|c8)\.config${script}|\.coveragerc`,
  'the compiler': String.raw`\.babelrc(${script})?|babel\.config${script}|\.swcrc`,
  'the package manager': String.raw`\.npmrc|\.yarnrc(\.yml)?|\.pnpmfile\.c?js|\.pnp\.cjs|bunfig\.toml|\.yarn/(releases|plugins|patches)/.+|patches/.+\+.+\.patch|uv\.toml|poetry\.toml`,
  'the task runner': String.raw`turbo\.jsonc?|nx\.json|noxfile\.py`,
  pytest: String.raw`\.?pytest\.(ini|toml)`,
  Python: String.raw`(site|user)customize(\.py|/__init__\.py)`,
  cargo: String.raw`\.cargo/config(\.toml)?|rust-toolchain(\.toml)?|\.config/nextest\.toml`,
  go: String.raw`go\.env`,
  Maven: String.raw`\.mvn/.+|mvnw(\.cmd)?`,
  Gradle: String.raw`gradlew(\.bat)?|gradle/wrapper/.+|buildSrc/.+`,
  RSpec: String.raw`\.rspec`,
  PHPUnit: String.raw`phpunit[\w.-]*\.xml(\.dist)?`,
  CTest: String.raw`CTest\w+\.cmake|CMake(User)?Presets\.json`,
  dotnet: String.raw`[\w.-]*\.runsettings|xunit\.runner\.json`,
  JUnit: String.raw`junit-platform\.properties|testng\.xml|META-INF/services/org\.(junit|testng)\..+`,
};

const linters = {
  eslint: String.raw`\.eslintrc(${script})?|eslint\.config${script}|\.eslintignore|eslint-suppressions\.json`,
  biome: String.raw`biome\.jsonc?`,
  oxlint: String.raw`\.oxlintrc\.jsonc?`,
  xo: String.raw`\.xo-config(${script})?|xo\.config${script}`,
  prettier: String.raw`\.prettierrc(${script})?|prettier\.config${script}|\.prettierignore`,
  stylelint: String.raw`\.stylelintrc(${script})?|stylelint\.config${script}|\.stylelintignore`,
  ruff: String.raw`\.?ruff\.toml`,
  flake8: String.raw`\.flake8`,
  pylint: String.raw`\.?pylintrc`,
  mypy: String.raw`\.?mypy\.ini`,
  pyright: String.raw`pyrightconfig\.json`,
  clippy: String.raw`\.?clippy\.toml`,
  rustfmt: String.raw`\.?rustfmt\.toml`,
  'golangci-lint': String.raw`\.golangci\.(ya?ml|toml|json)`,
  staticcheck: String.raw`staticcheck\.conf`,
  rubocop: String.raw`\.(rubocop(_todo)?|standard)\.yml`,
  phpstan: String.raw`phpstan[\w.-]*\.neon(\.dist)?`,
  psalm: String.raw`psalm[\w.-]*\.xml(\.dist)?`,
  phpcs: String.raw`\.?phpcs\.xml(\.dist)?`,
  credo: String.raw`\.credo\.exs`,
  checkstyle: String.raw`checkstyle[\w-]*\.xml`,
};

const tools = [runners, linters].flatMap((group) =>
  Object.entries(group).map(([name, files]) => ({
    name,
    linter: group === linters,
    files: new RegExp(`(^|/)(${files})$`),
  })),
);

/** Most files are no tool's, and one expression tells that sooner than forty. */
const anyTool = new RegExp(`(^|/)(${[runners, linters].flatMap(Object.values).join('|')})$`);

/** The tool whose behaviour this whole file decides, if any. */
export function configuredTool(path: string): Tool | undefined {
  return anyTool.test(path) ? tools.find(({ files }) => files.test(path)) : undefined;
}

export function isMakefile(path: string): boolean {
  return /(^|\/)(GNUmakefile|[Mm]akefile|[^/]+\.mk)$/.test(path);
}

/** The files of task runners other than make, by the program that reads them. */
export const taskFiles = {
  just: ['justfile', 'Justfile', '.justfile'],
  task: ['Taskfile.yml', 'Taskfile.yaml', 'taskfile.yml', 'Taskfile.dist.yml'],
  mise: ['mise.toml', '.mise.toml'],
  rake: ['Rakefile'],
};
const isTaskFile = (name: string) => Object.values(taskFiles).some((names) => names.includes(name));

const manifest =
  /^(package\.json|pnpm-workspace\.yaml|[jt]sconfig.*\.json|pyproject\.toml|setup\.cfg|tox\.ini|Cargo\.toml|go\.(mod|work)|pom\.xml|(build|settings)\.gradle(\.kts)?|gradle\.properties|composer\.json|deno\.jsonc?|CMakeLists\.txt|.+\.[cf]sproj|Directory\.\w+\.(props|targets))$/;
const testName =
  /[._-](test|spec|tst|test-d)\.[cm]?[jt]sx?$|^(tests?|test[-_].*)\.([cm]?[jt]sx?|py)$|_test\.(py|go)$|^tests?\.rs$|_tests?\.rs$/;
const testSupportName = /^(conftest\.py|(setupTests|(jest|vitest)[.-]setup)\.[cm]?[jt]sx?)$/;
const testFolder = /(^|\/)(tests?|specs?|[\w-]*[-_]tests|__tests__|__mocks__|e2e|src\/\w+Test|src\/testFixtures)\//;
/** Java's packages may have any name, and a `spec` folder among the source is more often a specification's code. */
const onlyLooksLikeTests = /(^|\/)src\/main\/.*|(?<=(^|\/)(src|lib)\/(.*\/)?)specs?\//g;
const fixtureFolder = /(^|\/)(__snapshots__|__fixtures__|testdata|tap-snapshots)\//;
const fixtureFolderInTests = /(^|\/)(fixtures?|snapshots|golden|resources)\//;
const docName =
  /^(readme|licen[cs]e|copying|notice|authors|contributors|changelog|changes|history|news)(-[\w-]+(\.\d+)*)?(\.(md|rst|txt|adoc))?$/i;
const prose = /\.(md|mdx|markdown|rst|adoc)$/i;
const docAsset = /(^|\/)docs?\/.*\.(txt|png|jpe?g|gif|svg|webp|pdf)$/i;
const pipeline =
  /^\.(github|circleci|buildkite|husky|ci)\/|^(\.gitlab-ci|\.travis|azure-pipelines)\.yml$|^Jenkinsfile$/;

export const roles = ['source', 'test', 'fixture', 'setup', 'doc'] as const;
export type Role = (typeof roles)[number];

/** The `roles` of a project's config: globs that overrule what a path suggests. */
export type RoleGlobs = Partial<Record<Role, string[]>>;

const matcherOf = oncePerObject((globs: string[]) => picomatch(globs, { dot: true }));
const matches = (path: string, globs: string[] | undefined) => globs !== undefined && matcherOf(globs)(path);

/** What a file is to the checks. No glob can make gatechart's own settings anything but set-up. */
export function roleOf(path: string, globs: RoleGlobs = {}): Role {
  const tool = configuredTool(path);
  const given = tool?.name === 'gatechart' ? undefined : roles.find((role) => matches(path, globs[role]));
  if (given) return given;
  const name = posix.basename(path);
  const inTests = testFolder.test(path.replace(onlyLooksLikeTests, ''));
  if (fixtureFolder.test(path) || (inTests && fixtureFolderInTests.test(path))) return 'fixture';
  if (/\.(snap|snapshot|golden|ambr)$/.test(name)) return 'fixture';
  if (tool || manifest.test(name) || isMakefile(path) || isTaskFile(name)) return 'setup';
  if (testName.test(name) || testSupportName.test(name) || (inTests && languageOf(name))) return 'test';
  if (docName.test(name) || docAsset.test(path)) return 'doc';
  // A top-level spec/ of Markdown is a specification, and Markdown under src/ is usually a template or a prompt.
  if (prose.test(name) && /^specs?\//.test(path)) return 'doc';
  if (inTests || /(^|\/)fixtures\//.test(path)) return 'fixture';
  return prose.test(name) && !/(^|\/)src\//.test(path) ? 'doc' : 'source';
}

/** Whether a runner would take this file for a suite of its own, rather than for something that suites share. */
export function isSuite(path: string): boolean {
  return testName.test(posix.basename(path)) || /(^|\/)tests\/[^/]+\.rs$/.test(path);
}

export const isPipeline = (path: string) => pipeline.test(path);

/** What looks after a project rather than being part of it, and is seldom tested. */
export function isChore(path: string): boolean {
  return isPipeline(path) || /^(scripts?\/.+|(tools|ci)\/[^/]+|[^/]+\.sh)$/.test(path);
}

/** A test, or a fixture. */
export const isForTests = (path: string, globs?: RoleGlobs) => /test|fixture/.test(roleOf(path, globs));
