import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { findChecks } from '../../src/checks/detect.ts';
import { configWith, manifest } from '../gates/projects.ts';
import { folderWith } from '../support/folders.ts';

async function commandsIn(files, checks = {}) {
  const found = await findChecks(folderWith(files), configWith({ checks }));
  expect(new Set(found.map(({ name }) => name)).size).toBe(found.length);
  return Object.fromEntries(found.map(({ name, command }) => [name, command]));
}

const tested = { 'package.json': manifest({ test: 'vitest' }) };

describe('Node', () => {
  test('takes each kind of check from its script', async () => {
    const scripts = { test: 'vitest', 'type-check': 'tsc', lint: 'eslint .', build: 'tsup', start: 'node .' };
    expect(await commandsIn({ 'package.json': manifest(scripts) })).toEqual({
      build: 'npm run build',
      test: 'npm test',
      types: 'npm run type-check',
      lint: 'npm run lint',
    });
  });

  test.each([
    [{ 'pnpm-lock.yaml': '' }, 'pnpm test'],
    [{ 'yarn.lock': '' }, 'yarn test'],
    [{ 'bun.lockb': '' }, 'bun run test'],
    [
      { 'package-lock.json': '', 'package.json': manifest({ test: 'x' }, { packageManager: 'pnpm@9.0.0' }) },
      'pnpm test',
    ],
  ])('uses the package manager that %j points to', async (files, test) => {
    expect(await commandsIn({ ...tested, ...files })).toEqual({ test });
  });

  test.each([
    manifest({ test: 'echo "Error: no test specified" && exit 1' }),
    manifest({ test: 7 }),
    '{ not json',
    'null',
  ])('finds no check in %s', async (text) => {
    expect(await commandsIn({ 'package.json': text })).toEqual({});
  });

  test.each([
    [{ test: 'vitest watch' }, 'vitest run'],
    [{ test: 'mocha -w --recursive', pretest: 'tsc' }, 'tsc && mocha --recursive'],
    [{ test: 'jest -u src' }, 'jest src'],
    [{ lint: 'eslint --fix .' }, 'eslint .'],
    [{ lint: 'prettier --write .' }, 'prettier --check .'],
    [{ lint: 'npm run inner', inner: 'biome check --write .' }, 'biome check .'],
  ])('neither watches nor rewrites for %j', async (scripts, text) => {
    expect(Object.values(await commandsIn({ 'package.json': manifest(scripts) }))).toEqual([
      `npm exec --no -c '${text}'`,
    ]);
  });

  test.each(['jest --watchAll=false', 'jest -w 2', 'npm test -w a'])('leaves `%s` as it is', async (script) => {
    expect(await commandsIn({ 'package.json': manifest({ test: script }) })).toEqual({ test: 'npm test' });
  });

  const workspace = (scripts) => ({
    'package.json': manifest(scripts),
    'pnpm-workspace.yaml': 'packages: ["libs/**"]',
    'libs/web/ui/package.json': manifest({ test: 'vitest', lint: 'eslint .' }),
  });

  test("a workspace's root answers for the members that it runs", async () => {
    expect(await commandsIn(workspace({ test: 'pnpm -r test', lint: 'eslint .' }))).toEqual({
      test: 'pnpm test',
      lint: 'pnpm run lint',
    });
    expect(await commandsIn(workspace({ test: 'pnpm -r --filter api test' }))).toEqual({
      test: 'pnpm test',
      'test:libs/web/ui': 'pnpm test',
      'lint:libs/web/ui': 'pnpm run lint',
    });
  });

  test('members that are samples or test beds are left to the root', async () => {
    const root = manifest({ test: 'vitest' }, { workspaces: ['examples/*'] });
    expect(await commandsIn({ 'package.json': root, 'examples/shop/package.json': tested['package.json'] })).toEqual({
      test: 'npm test',
    });
  });

  test("a workspace's members are built after those that they depend on", async () => {
    const member = (name: string, dependencies = {}) => ({
      [`packages/${name}/package.json`]: manifest({ build: 'tsc' }, { name, dependencies }),
    });
    const files = {
      'package.json': '{}',
      ...member('app', { ui: '*' }),
      ...member('ui', { zlib: '*' }),
      ...member('zlib'),
    };
    expect(Object.keys(await commandsIn(files))).toEqual([
      'build:packages/zlib',
      'build:packages/ui',
      'build:packages/app',
    ]);
  });
});

describe('Python', () => {
  const plain = { 'tests/test_a.py': 'def test_a(): pass' };
  const classy = { 'tests/test_a.py': 'import unittest\nclass A(unittest.TestCase): pass' };

  test.each([
    [plain, 'python3 -m pytest -rfEp'],
    [classy, 'python3 -m unittest discover -v -s tests'],
    [{ ...classy, 'tests/__init__.py': '' }, 'python3 -m unittest discover -v'],
    [{ ...classy, 'requirements-dev.txt': 'pytest' }, 'python3 -m pytest -rfEp'],
    [{ 'tests/unit/test_a.py': classy['tests/test_a.py'], 'setup.py': '' }, 'python3 -m pytest -rfEp'],
    [{ ...classy, '.venv/pyvenv.cfg': 'home', '.venv/bin/pytest': '' }, '.venv/bin/python -m pytest -rfEp'],
    [{ ...plain, '.conda/conda-meta/history': '', '.conda/bin/python': '' }, '.conda/bin/python -m pytest -rfEp'],
    [{ ...plain, 'env/conda-meta/history': '', 'env/bin/R': '' }, 'python3 -m pytest -rfEp'],
    [{ ...plain, 'uv.lock': '' }, 'python3 -m pytest -rfEp'],
    [{ ...plain, 'poetry.lock': '' }, 'poetry run python -m pytest -rfEp'],
  ])('picks the runner and interpreter for %j', async (files, test) => {
    expect(await commandsIn(files)).toEqual({ test });
  });

  test("runs ruff and mypy where they are configured, from the workspace's environment", async () => {
    const files = {
      '.venv/pyvenv.cfg': 'home',
      '.venv/bin/ruff': '',
      'api/pyproject.toml': '[tool.ruff.lint]\n[tool.mypy]\nfiles = ["app"]',
    };
    expect(await commandsIn(files)).toEqual({ 'types:api': 'mypy', 'lint:api': '../.venv/bin/ruff check --no-fix' });
  });
});

test('a Cargo workspace is one set of checks, and a crate outside it another', async () => {
  const files = {
    'Cargo.toml': '[workspace]\nmembers = ["crates/*"]\nexclude = ["crates/apart"]',
    'crates/a/Cargo.toml': '',
    'crates/apart/Cargo.toml': '',
  };
  expect(await commandsIn(files)).toEqual({
    build: 'cargo build --offline --workspace',
    test: 'cargo test --offline --workspace --no-fail-fast',
    'build:crates/apart': 'cargo build --offline',
    'test:crates/apart': 'cargo test --offline --no-fail-fast',
  });
});

test('each Go module has its own checks', async () => {
  const files = { 'go.work': 'use (\n\t./a/b/c\n)', 'go.mod': '', 'a/b/c/go.mod': '' };
  expect(Object.keys(await commandsIn(files))).toEqual(['test', 'lint', 'test:a/b/c', 'lint:a/b/c']);
});

test('Maven and Gradle modules are left to their root', async () => {
  const maven = { 'pom.xml': '<project><modules><module>a</module></modules></project>', 'a/pom.xml': '' };
  expect(await commandsIn(maven)).toEqual({ test: 'mvn --offline --batch-mode --fail-at-end test' });
  expect(Object.keys(await commandsIn({ 'settings.gradle.kts': '', 'a/build.gradle.kts': '' }))).toEqual(['test']);
});

test('a wrapper is used only if it need not download', async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  const files = {
    'build.gradle': '',
    gradlew: '',
    'gradle/wrapper/gradle-wrapper.properties': 'distributionUrl=https\\://example.com/gradle-8.5-bin.zip\n',
  };
  vi.stubEnv('GRADLE_USER_HOME', folderWith());
  expect((await commandsIn(files)).test).toMatch(/^gradle --offline/);
  vi.stubEnv('GRADLE_USER_HOME', folderWith({ 'wrapper/dists/gradle-8.5-bin/x/gradle-8.5-bin.zip.ok': '' }));
  expect((await commandsIn(files)).test).toMatch(/^\.\/gradlew --offline/);
});

test('Make is used where nothing else finds tests', async () => {
  const Makefile = 'test := no\nall: app\n\tcc\ncheck lint: all\n\t./run';
  expect(await commandsIn({ Makefile })).toEqual({ build: 'make all', test: 'make check', lint: 'make lint' });
  expect(await commandsIn({ Makefile, ...tested })).toEqual({ test: 'npm test' });
});

describe('several toolchains', () => {
  const files = {
    ...tested,
    'test_a.py': '',
    'services/api/go.mod': '',
    'examples/shop/package.json': tested['package.json'],
    '_examples/basic/go.mod': '',
    'node_modules/a/package.json': tested['package.json'],
  };

  test('are all found, samples and dependencies aside', async () => {
    expect(Object.keys(await commandsIn(files))).toEqual([
      'test:node',
      'test:python',
      'test:services/api',
      'lint:services/api',
    ]);
  });

  test('are overridden by kind', async () => {
    expect(await commandsIn(files, { test: './all', lint: false, audit: './audit' })).toEqual({
      test: './all',
      audit: './audit',
    });
  });

  test('or by name, which keeps the folder', async () => {
    const checks = { 'test:python': false, 'test:services/api': 'go test -race ./...', audit: './audit' };
    expect(await findChecks(folderWith(files), configWith({ checks }))).toMatchObject([
      { name: 'test:node' },
      { name: 'lint:services/api' },
      { kind: 'test', command: 'go test -race ./...', cwd: 'services/api', toolchain: 'config' },
      { kind: 'other', cwd: '.' },
    ]);
  });
});
