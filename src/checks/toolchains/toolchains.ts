import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, posix } from 'node:path';
import { contains } from '../../workspace/files/projects.ts';
import { withFlag } from '../declared/shell.ts';
import { elementsAt, type Folder, Strings, subfolder, upwards, valueIn, xmlIn } from './folder.ts';
import { managerOf, node } from './node.ts';
import { python } from './python.ts';
import { isMember, type Toolchain } from './toolchain.ts';

/** An adaptation that gives the commands that match a further option. */
const adding = (pattern: RegExp, flag: string) => (command: string) =>
  pattern.test(command) ? withFlag(command, flag) : command;

const holdsFile = (folder: Folder, name: RegExp): boolean =>
  folder.files.some((each) => name.test(each)) ||
  folder.folders.some((each) => !/^(\.|vendor$|node_modules$)/.test(each) && holdsFile(subfolder(folder, each), name));

/** An inner package with code but no tests, such as one that only pins tools. */
const isUntested = (folder: Folder, code: RegExp, tests: RegExp) =>
  !!folder.parent && !holdsFile(folder, tests) && holdsFile(folder, code);

const cargoSetting = (folder: Folder, key: string) => valueIn(folder, 'Cargo.toml', ...key.split('.'));

const rust: Toolchain = {
  name: 'rust',
  language: 'Rust',
  isPackage: (folder) => folder.has('Cargo.toml'),
  members: (folder) => [
    ...Strings.parse(cargoSetting(folder, 'workspace.members')),
    ...Strings.parse(cargoSetting(folder, 'workspace.exclude')).map((path) => `!${path}`),
  ],
  programs: {
    test: /^cargo (\+\S+ )?((hack )?test|nextest run|llvm-cov(?! (report|clean|show)))\b(?!.*--no-run)/,
    lint: /^cargo (\+\S+ )?(clippy|fmt|machete)\b|^rustfmt\b/,
    build: /^cargo (\+\S+ )?(build|check|test.* --no-run)\b/,
  },
  adapt: (command) => adding(/ (test|nextest run)\b(?!.*--no-run)/, '--no-fail-fast')(command.replace(' +stable', '')),
  guess(folder) {
    const flags = cargoSetting(folder, 'workspace') ? '--offline --workspace' : '--offline';
    const clippy =
      folder.has('clippy.toml', '.clippy.toml') ||
      cargoSetting(folder, 'lints.clippy') ||
      cargoSetting(folder, 'workspace.lints.clippy');
    return {
      build: `cargo build ${flags}`,
      test: `cargo test ${flags} --no-fail-fast`,
      lint: clippy ? `cargo clippy ${flags} --all-targets` : undefined,
    };
  },
  includes(outer, inner) {
    const path = posix.relative(outer.path, inner.path);
    // A workspace's path dependencies are members without being listed.
    const dependedOn =
      cargoSetting(outer, 'workspace') !== undefined && outer.text('Cargo.toml').includes(`path = "${path}"`);
    return isMember([...(rust.members?.(outer) ?? []), ...(dependedOn ? [path] : [])], path);
  },
};

/** Whether git ignores the program that a `go build` writes. */
function ignoresProgram(command: string, folder: Folder): boolean {
  const path = / \.\/(\S*\w)\/?$/.exec(command)?.[1] ?? /^module +(\S+)/m.exec(folder.text('go.mod'))?.[1];
  const name = path && posix.basename(path.replace(/\/v\d+$/, ''));
  return folder
    .text('.gitignore')
    .split('\n')
    .some((line) => line.replace(/^\//, '') === name);
}

const go: Toolchain = {
  name: 'go',
  language: 'Go',
  isPackage: (folder) => folder.has('go.mod'),
  members: (folder) =>
    (folder.has('go.work') ? folder.text('go.work').match(/(?<=^\s*(use\s+)?\.\/)\S+/gm) : null) ?? [],
  programs: {
    test: /^(go test|gotestsum)\b/,
    lint: /^(go (vet|fmt)|golangci-lint run|staticcheck|revive|golint)\b|\b(gofmt|gofumpt|goimports) -/,
    build: /^go build\b/,
  },
  // Only with -v are tests named. A build leaves its program, which tests may start, only where git ignores it.
  adapt: (command, folder) =>
    command
      .replace(/\bgo test(?!.* -v\b)/, '$& -v')
      .replace(/\bgo build(?!.* -o\b)/, ignoresProgram(command, folder) ? '$&' : '$& -o /dev/null'),
  guess: (folder) => ({
    test: isUntested(folder, /\.go$/, /_test\.go$/) ? undefined : 'go test -v ./...',
    lint: 'go vet ./...',
  }),
};

/** A Maven or Gradle wrapper, if it has its distribution already. Otherwise running it would download one. */
function wrapperOr(folder: Folder, tool: 'mvn' | 'gradle'): string {
  const [properties, home] =
    tool === 'mvn'
      ? ['.mvn/wrapper/maven-wrapper.properties', process.env.MAVEN_USER_HOME ?? join(homedir(), '.m2')]
      : ['gradle/wrapper/gradle-wrapper.properties', process.env.GRADLE_USER_HOME ?? join(homedir(), '.gradle')];
  const archive = /^distributionUrl\s*=.*\/([^/\s]+)\.(?:zip|tar\.gz)\s*$/m.exec(folder.text(properties))?.[1];
  const ready =
    archive && [archive, archive.replace(/-bin$/, '')].some((name) => existsSync(join(home, 'wrapper', 'dists', name)));
  return ready && folder.has(`${tool}w`) ? `./${tool}w` : tool;
}

const modulesOf = (folder: Folder) =>
  [[], ['profiles', 'profile']]
    .flatMap((within) => elementsAt(xmlIn(folder, 'pom.xml'), 'project', ...within, 'modules', 'module'))
    .map(({ text }) => text.trim());
const mvn = (folder: Folder) => `${wrapperOr(folder, 'mvn')} --offline --batch-mode --fail-at-end`;

const maven: Toolchain = {
  name: 'maven',
  language: 'JVM',
  isPackage: (folder) => folder.has('pom.xml'),
  members: modulesOf,
  programs: {
    test: /^mvnw?(?!.* -D(skipTests|maven\.test\.skip)(?!=false)).* (test|verify|package|install)(\s|$)/,
    lint: /^mvnw? .*\b(checkstyle|spotless|spotbugs|pmd|fmt):check\b/,
  },
  // `install` would write to the user's repository. `verify` is the phase before it.
  adapt: (command, folder) =>
    command
      .replace(/\S*mvnw?(?= )/, mvn(folder))
      .replace(/ install(?=\s|$)/, ' verify')
      .replace(/ (-U|-B|--batch-mode(?! --fail-at-end))(?=\s|$)/g, ''),
  // `test` compiles first, so a build check would only start a second JVM.
  guess: (folder) =>
    isUntested(folder, /\.(java|kt)$/, /^Test|(Tests?|TestCase|Spec)\.\w+$/) ? {} : { test: `${mvn(folder)} test` },
  includes: (outer, inner) =>
    upwards(inner).some(
      (parent) =>
        contains(outer.path, parent.path) &&
        modulesOf(parent).some((path) => posix.join(parent.path, path) === inner.path),
    ),
};

const gradleSettings = ['settings.gradle', 'settings.gradle.kts'];
const gradleTests = /^(?!.* -x test).* (\S*:)?(build|check|test\w*|\w+Tests?)(\s|$)/;

function gradleIn(folder: Folder, tests: boolean): string {
  const plain = !/multiplatform|android/.test(
    ['build.gradle', 'build.gradle.kts', 'gradle/libs.versions.toml'].map(folder.text).join(),
  );
  // Without cleanTest, an up-to-date task runs no test and writes no report. Only plain JVM builds have it.
  return `${wrapperOr(folder, 'gradle')} --offline --no-daemon --continue${tests && plain ? ' cleanTest' : ''}`;
}

const gradle: Toolchain = {
  name: 'gradle',
  language: 'JVM',
  isPackage: (folder) => folder.has('build.gradle', 'build.gradle.kts', ...gradleSettings),
  programs: {
    test: new RegExp(`(?=^gradlew? )${gradleTests.source}`),
    lint: /^gradlew? (.* )?(\S*:)?(\w+Check|detekt|checkstyle\w+|lint\w*)(\s|$)/,
  },
  adapt: (command, folder) =>
    command
      .replace(/ --(scan|no-daemon|continue)\b/g, '')
      .replace(/\S*gradlew?(?= )/, gradleIn(folder, gradleTests.test(command))),
  guess: (folder) => ({ test: `${gradleIn(folder, true)} test` }),
  includes: (outer, inner) =>
    outer.has(...gradleSettings) && (!inner.has(...gradleSettings) || inner.path.endsWith('buildSrc')),
};

const cmake: Toolchain = {
  name: 'cmake',
  isPackage: (folder) =>
    /^\s*project\s*\(/im.test(folder.text('CMakeLists.txt')) &&
    !upwards(folder).some((each) => python.isPackage(each) && each.text('pyproject.toml').includes('scikit-build')),
  programs: { lint: /^(clang-format|cppcheck)\b/ },
  guess(folder) {
    const tree = folder.folders.find((name) => folder.text(`${name}/CMakeCache.txt`) !== '') ?? 'build';
    const switches =
      folder
        .text('CMakeLists.txt')
        .match(/(?<=^\s*option\s*\(\s*)(?!\w*(DISABLE|NO)_)(\w*_)?TEST(S|ING)?(?=\s)/gim)
        ?.slice(0, 1) ?? [];

    return {
      build: `cmake -S . -B ${tree}${switches.map((name) => ` -D${name}=ON`).join('')} && cmake --build ${tree} --parallel 4`,
      test: `ctest --test-dir ${tree} --output-on-failure --output-junit "$TEST_REPORTS/ctest.xml"`,
    };
  },
  includes: () => true,
};

const ruby: Toolchain = {
  name: 'ruby',
  isPackage: (folder) => folder.has('Rakefile', '.rspec') || (folder.has('Gemfile') && folder.has('spec', 'test')),
  programs: {
    test: /^(rspec|rails test|cucumber)\b/,
    types: /^(srb tc|steep check)\b/,
    lint: /^(rubocop|standardrb|brakeman)\b/,
  },
  guess(folder) {
    const bundled = folder.has('Gemfile') ? 'bundle exec ' : '';
    const rspec = folder.has('.rspec') || folder.text('spec/spec_helper.rb').includes('RSpec');
    return {
      test: rspec ? `${bundled}rspec` : folder.has('test', 'spec') ? `TESTOPTS=-v ${bundled}rake test` : undefined,
      lint: folder.has('.rubocop.yml') ? `${bundled}rubocop` : undefined,
    };
  },
};

const phpunit = adding(/\b(phpunit|pest|paratest|artisan test)\b/, '--log-junit="$TEST_REPORTS/phpunit.xml"');

const php: Toolchain = {
  name: 'php',
  isPackage: (folder) => folder.has('composer.json'),
  programs: {
    test: /^((simple-)?phpunit|pest|paratest|artisan test|behat|phpspec)(\s|$)/,
    types: /^(phpstan|psalm)\b/,
    lint: /^(phpcs|phpmd|php-cs-fixer|pint|parallel-lint|ecs|rector|composer validate)\b/,
  },
  adapt: (command) => phpunit(command.replace(/composer exec (?:-- )?(\S+)( --(?= ))?/, '$1')),
  declared: (folder) =>
    valueIn(folder, 'composer.json', 'scripts') ? { test: 'composer test', lint: 'composer lint' } : {},
  guess: (folder) => ({
    test: folder.files.some((name) => /^phpunit.*\.xml/.test(name)) ? phpunit('phpunit') : undefined,
    types: folder.files.some((name) => /^phpstan.*\.neon/.test(name)) ? 'phpstan analyse --no-progress' : undefined,
  }),
};

const solutionIn = (folder: Folder) => folder.files.find((name) => /\.slnx?$/.test(name));

const dotnetTest = (command: string) =>
  /\bdotnet test\b/.test(command)
    ? withFlag(withFlag(command.replace(' --no-build', ''), '--no-restore'), '--logger="console;verbosity=normal"')
    : withFlag(command, '--no-restore');

const dotnet: Toolchain = {
  name: 'dotnet',
  isPackage: (folder) => folder.files.some((name) => /\.(slnx?|[cf]sproj)$/.test(name)),
  programs: { test: /^dotnet test\b/, lint: /^dotnet format\b/, build: /^dotnet build\b/ },
  adapt: dotnetTest,
  guess: (folder) => ({ test: dotnetTest(`dotnet test ${solutionIn(folder) ?? ''}`.trim()) }),
  includes: (outer) => solutionIn(outer) !== undefined,
};

const denoTest = adding(/\bdeno test\b/, '--junit-path="$TEST_REPORTS/deno.xml"');

const deno: Toolchain = {
  name: 'deno',
  language: 'JavaScript',
  // Beside a package.json, deno.json is mostly there to publish with.
  isPackage: (folder) => folder.has('deno.json', 'deno.jsonc') && !folder.has('package.json'),
  programs: { test: /^deno test\b/, types: /^deno check\b/, lint: /^deno (lint|fmt)\b/ },
  adapt: denoTest,
  declared: () => ({ test: 'deno task test', lint: 'deno task lint', types: 'deno task check' }),
  guess: () => ({ test: denoTest('deno test --allow-all --cached-only'), lint: 'deno lint' }),
  includes: () => true,
};

const elixir: Toolchain = {
  name: 'elixir',
  isPackage: (folder) => folder.has('mix.exs'),
  programs: {
    test: /^mix (test|coveralls(\.(json|html))?)(\s|$)/,
    types: /^mix dialyzer\b(?!.*--plt)/,
    lint: /^mix (format|credo)\b/,
    build: /^mix compile\b/,
  },
  guess: (folder) => ({
    test: 'mix test',
    lint: folder.has('.formatter.exs') ? 'mix format --check-formatted' : undefined,
  }),
  includes: (outer) => outer.text('mix.exs').includes('apps_path'),
};

/** Stands for any task runner or script whose programs belong to no one toolchain. */
export const make: Toolchain = {
  name: 'make',
  isPackage: () => false,
  programs: {
    test: /^(bats|prove|swift test|zig build test|(dart|flutter) test)\b/,
    lint: /^(shellcheck|typos|actionlint|swiftlint|(dart|flutter) analyze)\b/,
  },
};

export const toolchains = [node, python, rust, go, maven, gradle, cmake, ruby, php, dotnet, deno, elixir, make];

/** Keeps the toolchains, and the launchers in front of them, from fetching anything for a check that nobody wrote. */
export const offlineEnvironment = (folder: Folder) => ({
  npm_config_yes: 'false',
  npm_config_update_notifier: 'false',
  // pnpm reads its settings under npm's prefix, and npm warns about those that it does not know.
  ...(managerOf(folder) === 'pnpm' && { npm_config_manage_package_manager_versions: 'false' }),
  pnpm_config_verify_deps_before_run: 'false',
  COREPACK_ENABLE_NETWORK: '0',
  COREPACK_ENABLE_AUTO_PIN: '0',
  UV_NO_SYNC: '1',
  UV_OFFLINE: '1',
  POETRY_VIRTUALENVS_CREATE: 'false',
  CARGO_NET_OFFLINE: 'true',
  RUSTUP_AUTO_INSTALL: '0',
  GOPROXY: 'off',
  YARN_ENABLE_NETWORK: '0',
  COMPOSER_DISABLE_NETWORK: '1',
  HEX_OFFLINE: '1',
  DOTNET_CLI_TELEMETRY_OPTOUT: '1',
  TURBO_TELEMETRY_DISABLED: '1',
  // A result replayed from a task runner's cache shows nothing about these files.
  TURBO_FORCE: 'true',
  NX_SKIP_NX_CACHE: 'true',
  // Otherwise Nx hides the output of the tasks that pass.
  NX_DEFAULT_OUTPUT_STYLE: 'static',
  NX_DAEMON: 'false',
});
