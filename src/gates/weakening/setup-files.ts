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
  checkstyle: String.raw`checkstyle[\w-]*\.xml`,
};

const tools = [runners, linters].flatMap((group) =>
  Object.entries(group).map(([name, files]) => ({
    name,
    linter: group === linters,
    files: new RegExp(`(^|/)(${files})$`),
  })),
);

/** The tool whose behaviour this whole file decides, if any. */
export function configuredTool(path: string): Tool | undefined {
  return tools.find(({ files }) => files.test(path));
}

export function isMakefile(path: string): boolean {
  return /(^|\/)(GNUmakefile|[Mm]akefile|[^/]+\.mk)$/.test(path);
}
