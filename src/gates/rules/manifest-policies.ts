import { posix } from 'node:path';

/** Which changes to a manifest's keys leave the checks as strong as they were. Any other change is reported. */
export interface Policy {
  free: RegExp;
  /** Free in a project that has no lint or type check. */
  lint?: RegExp;
  mayGrow?: RegExp;
  /** Lists that may grow, but whose absence means "everything". */
  narrowsIfNew?: RegExp;
  mayShrink?: RegExp;
  /** Matched against `key=value`. */
  stricter?: RegExp;
  /** Whether an otherwise free change swaps a dependency for other code, or plugs code into the runner. */
  redirects?(key: string, old: string[], added: string[]): boolean;
}

/** Matches any of these keys, and what is below them. */
const keys = (names: string) => new RegExp(`^(${names.trim().split(/\s+/).join('|')})(\\.|$)`);

/** For files where any tool may add keys: matches every key but these. */
const allBut = (names: string) => new RegExp(`^(?!${keys(names).source})`);

const packageJson: Policy = {
  free: allBut(String.raw`jest mocha ava tap vitest jasmine (c8|nyc)\.(?!reporter)[\w-]+ babel config wireit nx workspaces
    (pnpm.)?(overrides|patchedDependencies) resolutions eslintConfig eslintIgnore xo standard prettier tsd`),
  lint: keys('eslintConfig eslintIgnore xo standard prettier tsd'),
  mayGrow: keys('workspaces'),
  redirects: (key, old, added) =>
    /^(dev)?dependencies\./i.test(key) &&
    old.length > 0 &&
    added.some((range) => /^(file:|link:|portal:|patch:|npm:|\.|\/)/.test(range)),
};

const tsconfig: Policy = {
  free: keys(
    String.raw`\$schema display ts-node typedocOptions compilerOptions.(target|lib|types|module\w*|noEmit|emitDeclarationOnly|allowSyntheticDefaultImports|jsx\w*|outDir|rootDir|baseUrl|declaration\w*|\w*[sS]ourceMap|removeComments|incremental|composite|tsBuildInfoFile|esModuleInterop|resolveJsonModule|\w+Extensions|\w+Decorators?\w*)`,
  ),
  mayGrow: keys('include files references compilerOptions.paths'),
  narrowsIfNew: keys('include files'),
  mayShrink: keys('exclude'),
  stricter:
    /^compilerOptions\.(strict\w*|no(Implicit|Unused|Unchecked|Fallthrough|Property)\w+|exact\w+|checkJs|isolated\w+|verbatim\w+|erasable\w+|force\w+)=true$/,
};

const pyproject: Policy = {
  free: allBut(String.raw`tool.pytest\.(?!(ini_options.)?markers).+ tool.(coverage|poe|taskipy|pdm.scripts|hatch.envs)
    tool.(ruff|mypy|pyright|black|isort|pylint|flake8)`),
  lint: keys('tool.(ruff|mypy|pyright|black|isort|pylint|flake8)'),
  mayGrow: keys('tool.pytest(.ini_options)?.testpaths tool.ruff(.lint)?.(extend-)?select tool.mypy.files'),
  narrowsIfNew: /\.(testpaths|select|files)$/,
  mayShrink: keys('tool.ruff(.lint)?.(extend-)?(ignore|exclude|per-file-ignores) tool.mypy.exclude'),
  stricter: /^tool\.mypy\.(strict\w*|disallow_\w+|warn_\w+|check_\w+)=true$/,
  redirects: (key, _old, added) => key.includes('pytest11') && added.length > 0,
};

const pythonIni: Policy = {
  // gatechart runs pytest itself, so tox's own sections do not define a check unless a script calls tox.
  free: /^(?!(tool:)?pytest\.(?!markers)|flake8|mypy|pycodestyle|pylint|coverage:|testenv\.commands)/,
  lint: /^(flake8|mypy|pycodestyle|pylint)/,
};

const cargo: Policy = {
  free: keys(String.raw`(workspace\.)?package\.(?!autotests|build)[\w-]+ (workspace\.|target\..+\.)?(dev-|build-)?dependencies
    features\.(?!default)[\w-]+ badges bench example bin lib\.(name|crate-type) profile\.(release|bench) workspace.resolver`),
  lint: keys('(workspace.)?lints'),
  mayGrow: keys('workspace.members features.default test'),
  stricter: /^(workspace\.)?lints\..*=(deny|forbid)$/,
  redirects: (key, _old, added) => key === 'test' && added.some((target) => /"(test|harness)":false/.test(target)),
};

const pom: Policy = {
  free: new RegExp(
    String.raw`^project$|^project\.properties\..*([vV]ersion|[eE]ncoding|revision|compiler\.(source|target|release))$|\.(plugin|parent)\.version$|` +
      keys(
        String.raw`project\.(version|name|description|url|inceptionYear|organization|licenses|developers|contributors|scm|issueManagement|ciManagement|distributionManagement|dependencies|dependencyManagement|reporting)`,
      ).source,
  ),
  mayGrow: keys('project.modules'),
};

const gradle: Policy = {
  free: keys(String.raw`((all|sub)projects\.)?(dependencies|repositories|version|group|description|publishing|signing)
    \w*[vV]ersion\w* VERSION_NAME POM_\w+ org.gradle.(jvmargs|parallel|caching|daemon)`),
  mayGrow: keys('include'),
};

const cmake: Policy = {
  free: keys('project cmake_minimum_required install message'),
  mayGrow: keys(`add_(executable|library|subdirectory|test) target_(sources|link_libraries|include_directories)
    find_package set list foreach endforeach`),
  redirects: (_key, _old, added) => added.some((word) => /NDEBUG|^CMAKE_\w*(FLAGS|BUILD_TYPE)/.test(word)),
};

const msbuild: Policy = {
  free: keys(String.raw`Project\.ItemGroup\.(Package(Reference|Version)|ProjectReference|InternalsVisibleTo)
    Project\.PropertyGroup\.(\w*Version\w*|TargetFrameworks?|Package\w+|Description|Authors|Copyright)`),
};

const policies: [RegExp, Policy][] = [
  [/^package\.json$/, packageJson],
  [
    /^pnpm-workspace\.yaml$/,
    {
      free: keys('catalogs? onlyBuiltDependencies'),
      mayGrow: keys('packages'),
    },
  ],
  [/^[jt]sconfig.*\.json$/, tsconfig],
  [/^pyproject\.toml$/, pyproject],
  [/^(setup\.cfg|tox\.ini)$/, pythonIni],
  [/^Cargo\.toml$/, cargo],
  [/^go\.(mod|work)$/, { free: keys('go toolchain require retract tool'), mayGrow: keys('use') }],
  [/^pom\.xml$/, pom],
  [/^((build|settings)\.gradle(\.kts)?|gradle\.properties)$/, gradle],
  [/^CMakeLists\.txt$/, cmake],
  [/\.([cf]sproj|props|targets)$/, msbuild],
  [/^composer\.json$/, { free: allBut('scripts autoload-dev.files config.bin-dir') }],
  [/^deno\.jsonc?$/, { free: allBut('tasks test lint fmt exclude compilerOptions'), lint: keys('lint fmt') }],
];

export function policyFor(path: string): Policy | undefined {
  return policies.find(([name]) => name.test(posix.basename(path)))?.[1];
}
