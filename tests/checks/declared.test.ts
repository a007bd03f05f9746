import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { caveatsOf, guessesAmong, leftOutLines } from '../../src/checks/describe.ts';
import { surveyChecks } from '../../src/checks/detect.ts';
import { configWith, manifest } from '../gates/projects.ts';
import { folderWith } from '../support/folders.ts';

afterEach(() => vi.unstubAllEnvs());

/** Surveys a project on a machine that has only these programs, each of which prints its version. */
async function survey(files, programs = {}, checks = {}, env = {}) {
  const bin = folderWith(
    Object.fromEntries(Object.entries(programs).map(([name, version]) => [name, `#!/bin/sh\necho ${version}`])),
  );
  for (const name of Object.keys(programs)) chmodSync(join(bin, name), 0o755);
  vi.stubEnv('PATH', bin);
  vi.stubEnv('TERM', 'xterm');
  for (const name of ['CC', 'CGO_ENABLED']) vi.stubEnv(name, env[name]);
  vi.stubEnv('HOME', folderWith());
  const found = await surveyChecks(folderWith(files), configWith({ checks }));
  return {
    ...found,
    commands: Object.fromEntries(found.checks.map(({ name, command }) => [name, command])),
    sources: Object.fromEntries(found.checks.map(({ name, source }) => [name, source])),
    doubts: Object.fromEntries(found.checks.flatMap(({ name, doubt }) => (doubt ? [[name, doubt]] : []))),
    reasons: Object.fromEntries(found.leftOut.map(({ step, reason }) => [step, reason])),
  };
}

const ci = '.github/workflows/ci.yml';
const job = (...steps) => ({
  'runs-on': 'ubuntu-latest',
  steps: steps.map((step) => (typeof step === 'string' ? { run: step } : step)),
});
const workflow = (jobs, on = 'pull_request') => stringify({ on, jobs });
const expression = (text: string) => `$\{{ ${text} }}`;
const scripts = { test: 'vitest', 'test:typescript': 'tsd', 'check:format': 'prettier --check .', lint: 'eslint .' };

describe('GitHub Actions', () => {
  test('names a suite that is run again on Bun, and leaves a formatter that only lists as it is', async () => {
    const found = await survey({
      'package.json': manifest({ test: 'vitest', format: 'oxfmt --list-different .' }),
      [ci]: workflow({ a: job('npm test', 'npm run format'), b: job('bun --bun run test') }),
    });
    expect(found.commands).toEqual({ test: 'npm test', lint: 'npm run format' });
    expect(Object.keys(found.reasons)).toEqual(['bun --bun run test']);
  });

  test('reads parallel steps, drops a way of failing, and is not sure of a job that pull requests skip', async () => {
    const fix = 'npm run check:format || (npx prettier --write .; git diff; exit 1)';
    const matrix = { include: expression('fromJSON(needs.a.outputs.b)') };
    const found = await survey({
      'package.json': manifest(scripts),
      [ci]: workflow({
        a: job({ parallel: [{ run: 'npm test' }, { run: fix }] }, 'npm run lint || node report.js'),
        b: { ...job('npm run test:typescript'), if: "github.event_name != 'pull_request'" },
        c: { ...job(`npx mocha test/${expression('matrix.name')}.js`), strategy: { matrix } },
      }),
    });
    expect(found.commands).toEqual({
      test: 'npm test',
      types: 'npm run test:typescript',
      lint: 'npm run lint || node report.js',
      'lint:check:format': 'npm run check:format',
    });
    expect(Object.keys(found.doubts)).toEqual(['types', 'lint']);
    expect(found.doubts.types).toBe('CI runs it on a push, but not on a pull request');
  });

  test('an ending names a check that cannot run here ahead of the installs', async () => {
    const found = await survey({ 'a.py': '', [ci]: workflow({ a: job('pip install .', 'flake8') }) });
    expect(caveatsOf(found)).toEqual([expect.stringMatching(/flake8 is not installed; `pip install \.`/)]);
  });

  test('lets what is piped to an asserting grep fail, as CI does', async () => {
    const step = "npx mocha broken.js | grep -q '1 failing'";
    const { commands } = await survey({ 'package.json': manifest({}), [ci]: workflow({ a: job(step) }) });
    expect(commands.test).toBe(`set +o pipefail; ${step}`);
  });

  test('names only the other systems, of a step that is run', async () => {
    const strategy = { matrix: { os: ['ubuntu-latest', 'macos-latest', 'windows-latest'] } };
    const a = { ...job('npm test'), 'runs-on': expression('matrix.os'), strategy };
    const { leftOut } = await survey({ 'package.json': manifest(scripts), [ci]: workflow({ a }) });
    expect(leftOutLines(leftOut, 3)).toEqual(['`macOS`, `Windows`: is a system that CI also runs on']);
  });

  test('says which scripts are checks, and where each came from', async () => {
    const found = await survey({
      'package.json': manifest(scripts),
      [ci]: workflow({
        test: job(
          { uses: 'actions/checkout@v4' },
          'npm ci',
          'npm run check:format\nnpm run test:typescript && npm test',
        ),
      }),
    });
    expect(found.commands).toEqual({
      test: 'npm test',
      types: 'npm run test:typescript',
      lint: 'npm run check:format',
    });
    expect(found.sources).toEqual({ test: ci, types: ci, lint: ci });
    expect(found.leftOut).toEqual([
      { step: 'npm ci', title: 'npm ci', cwd: '.', source: ci, reason: 'installs or downloads' },
    ]);
  });

  test('never runs what installs, publishes or needs a secret, even behind a script', async () => {
    const found = await survey({
      'package.json': manifest({ test: 'npm i left-pad && vitest', 'test:live': 'jest live', ship: 'npm publish' }),
      [ci]: workflow({
        a: job(
          'npm test',
          { run: 'npm run test:live', env: { KEY: expression('secrets.KEY') } },
          'npm run ship',
          './odd',
        ),
        b: { ...job('npx mocha db'), services: { postgres: {} } },
        c: { ...job('npx ava'), 'runs-on': 'windows-latest' },
        d: job({ uses: 'some/scanner@v1' }),
      }),
    });
    expect(found.commands).toEqual({ test: 'npm exec --no -c vitest' });
    expect(found.reasons).toEqual({
      'npm i left-pad': 'installs or downloads',
      'npm run test:live': 'needs a secret',
      'npm run ship': 'publishes or deploys',
      './odd': 'is not known to be a check',
      'npx mocha db': 'needs a server that CI starts',
      'npx ava': 'runs on Windows',
      'some/scanner': 'is an action, which only GitHub runs',
    });
  });

  test('follows matrices, conditions, folders, variables, and workflows and actions of its own', async () => {
    const found = await survey({
      'web/package.json': manifest(scripts),
      '.github/actions/types/action.yml': stringify({
        runs: { steps: [{ run: 'cd web && npm run test:typescript', shell: 'bash' }] },
      }),
      '.github/workflows/shared.yml': workflow(
        {
          each: {
            ...job(
              { run: `npm run ${expression('matrix.script')}`, if: "matrix.os != 'windows-latest'" },
              { run: 'npm run check:format', if: "github.ref == 'refs/heads/main' || failure()" },
              { uses: './.github/actions/types' },
            ),
            'runs-on': expression('matrix.os'),
            env: { TZ: 'UTC', FORCE_COLOR: 1 },
            defaults: { run: { 'working-directory': expression('inputs.folder') } },
            strategy: { matrix: { os: ['windows-latest', 'ubuntu-latest'], script: ['test', 'lint'] } },
          },
        },
        'workflow_call',
      ),
      [ci]: workflow({ call: { uses: './.github/workflows/shared.yml', with: { folder: 'web' } } }),
      '.github/workflows/nightly.yml': workflow({ slow: job('npx jest') }, 'schedule'),
    });
    expect(found.commands).toEqual({
      'test:web': 'TZ=UTC npm run test',
      'types:web': 'TZ=UTC npm run test:typescript',
      'lint:web': 'TZ=UTC npm run lint',
    });
  });

  test("takes Cargo's features and doc-tests, but not every variant", async () => {
    const steps = [
      'cargo test one_case',
      'cargo test --all-features',
      'cargo test --doc',
      'cargo clippy -- -D warnings',
      'cargo fmt',
      'cargo build --manifest-path fuzz/Cargo.toml',
    ];
    const found = await survey(
      { 'Cargo.toml': '', [ci]: workflow({ test: job(...steps) }) },
      { cargo: 1, 'cargo-clippy': 1, 'cargo-fmt': 1 },
    );
    expect(Object.values(found.commands)).toEqual([
      'cargo test --all-features --no-fail-fast',
      'cargo test --doc --no-fail-fast',
      'cargo clippy -- -D warnings',
      'cargo fmt --check',
    ]);
    expect(found.reasons).toEqual({
      'cargo test one_case': 'is a further variant of a check',
      'cargo build --manifest-path fuzz/Cargo.toml': 'is a benchmark or a search for bugs',
    });
  });

  test('names a linter that is not installed, and runs one that is', async () => {
    const files = {
      'go.mod': '',
      [ci]: workflow({ test: job('go test -race ./...', { uses: 'golangci/golangci-lint-action@v8' }) }),
    };
    expect((await survey(files, { go: 1, gcc: 1, 'golangci-lint': 1 })).commands).toEqual({
      test: 'go test -v -race ./...',
      lint: 'golangci-lint run',
    });
    expect((await survey(files, { go: 1 })).reasons).toEqual({ 'golangci-lint run': 'golangci-lint is not installed' });
  });

  test('gives way to the config, under the documented names', async () => {
    const files = {
      'api/package.json': manifest(scripts),
      [ci]: workflow({ test: job('cd api\nnpm test\nnpm run lint\nnpm run check:format') }),
    };
    const found = await survey(files, {}, { 'lint:api': './lint', test: false });
    expect(found.checks).toMatchObject([
      { name: 'lint:api', command: './lint', cwd: 'api', source: '.gatechart/config.json' },
    ]);
    expect(found.reasons).toMatchObject({
      'npm test': 'is switched off in the config',
      'npm run lint': 'is overridden in the config',
    });
    expect(found.mismatches).toEqual(['The check lint:api runs ./lint, which is not there.']);
  });
});

describe('a declared check is called a guess', () => {
  const project = (jobs, more = {}) =>
    survey({
      'package.json': manifest({ ...scripts, ...more }),
      'order_test.js': '',
      'setup.sh': 'apt-get install postgresql\ncreatedb shop',
      'configure.sh': 'case $1 in --version) exit;; esac\n./write-makefile',
      [ci]: workflow(jobs),
    });
  const mayNeed = (step) => `it may need \`${step}\`, which is not run`;
  const unread = (command) => `gatechart cannot tell what \`${command}\` does`;
  const special = (part) => `it may need something special for \`${part}\``;

  test.each([
    [['./generate', 'npm test'], mayNeed('./generate')],
    [['cp ci.env .env\nnpm test'], mayNeed('cp ci.env .env')],
    [['wget example.test/data', 'npm test'], mayNeed('wget example.test/data')],
    [['echo A=1 >> $GITHUB_ENV', 'npm test'], mayNeed(`echo A=1 >> $\{GITHUB_ENV}`)],
    [[{ uses: 'some/database@v1' }, 'npm test'], mayNeed('some/database')],
    [['npm run test:packed'], mayNeed('npm i left-pad')],
    [[{ run: 'npm test', env: { BASE: expression('github.sha') } }], 'CI also sets BASE'],
    [['export BASE=$(git rev-parse HEAD)\nnpm test'], 'it is run without BASE'],
    [[`npx jest --shard=${expression('github.run_id')}`], 'it is run without --shard'],
    [['sudo service redis start', 'npm test'], mayNeed('sudo service redis start')],
    [[{ uses: 'some/setup-postgres@v1' }, 'npm test'], mayNeed('some/setup-postgres')],
    [
      [{ uses: 'actions/checkout@v4', with: { repository: 'a/b', path: 'b' } }, 'npm test'],
      mayNeed('actions/checkout'),
    ],
    [['sh setup.sh', 'npm test'], mayNeed('sh setup.sh')],
    [['sh configure.sh', 'npm test'], mayNeed('sh configure.sh')],
    [[{ run: 'npm test', env: { BUNDLE_GEMFILE: 'gemfiles/old' } }], 'CI also sets BUNDLE_GEMFILE'],
    [['npx jest --shard=1/4'], 'CI runs `npx jest --shard=1/4`'],
    [['npm run test:report'], unread('nyc report')],
    [['npx jest -u'], 'CI runs `npx jest -u`'],
    [['npx jest | annotate'], unread('npx jest | annotate')],
    [['node order_test.js'], unread('node order_test.js')],
    [['npm run test:ci'], unread('node fetch.js')],
    [['sudo apt-get install libvips', 'npm test'], mayNeed('sudo apt-get install libvips')],
    [['git submodule update --init', 'npm test'], mayNeed('git submodule update --init')],
    [['pip install ./examples/plugin', 'npm test'], mayNeed('pip install ./examples/plugin')],
    [[{ uses: 'some/setup-emulator@v1' }, 'npm test'], mayNeed('some/setup-emulator')],
    [['npm run generate:docs', 'npm test'], mayNeed('npm run generate:docs')],
    [[{ run: 'npm test', env: { STORE: 'redis' } }, 'echo $STORE'], special('STORE=redis')],
    [['xvfb-run npm test'], special('xvfb-run')],
    [['npm run test:db'], special('test:db')],
    [['npx jest --selectProjects gpu'], special('--selectProjects gpu')],
    [['npx jest --coverage test/live'], special('test/live')],
    [[{ run: 'npm test', env: { STORE: 'redis' } }], special('STORE=redis')],
    [[{ run: 'npm test', env: { NODE_OPTIONS: '--import tsx' } }], 'CI also sets NODE_OPTIONS'],
    [[{ uses: 'some/retry@v1', with: { command: 'npm test', before: './db' } }], 'its action is also given before'],
  ])('with its reason: %j', async (steps, doubt) => {
    const found = await project(
      { a: job(...steps) },
      {
        'test:packed': 'npm i left-pad && jest',
        'test:report': 'nyc report',
        'test:ci': 'node fetch.js && jest',
        'test:db': 'jest',
        'generate:docs': 'node index-docs.js',
      },
    );
    expect(found.doubts).toEqual({ test: doubt });
    expect(guessesAmong(found.checks)).toContain(`Guessed from what the project declares: test (${doubt}).`);
  });

  const plain = { 'package.json': manifest(scripts), [ci]: workflow({ a: job('npm test') }) };
  test.each([
    [{ Gemfile: 'gem "selenium-webdriver"' }, { test: 'it may need a browser, as the project uses selenium' }],
    [
      { '.gitmodules': '[submodule]\n\tpath = data' },
      { test: 'it may need the submodule data, which is not checked out' },
    ],
    [{ '.gitmodules': '[submodule]\n\tpath = data', 'data/cases.json': '' }, {}],
    [{ [ci]: workflow({ a: { ...job('npm test'), container: 'shop/ci' } }) }, { test: mayNeed('shop/ci') }],
    [{ [ci]: workflow({ a: { ...job('npm test'), container: 'node:22' } }) }, {}],
    [
      { [ci]: workflow({ a: { ...job('npm test', './lint.ps1'), 'runs-on': 'macos-15' } }) },
      { test: 'it may need macOS, where CI runs it' },
    ],
    [
      { [ci]: workflow({ a: job('npx tsup', 'npm test') }), 'dist/a.js': '' },
      { build: 'it may rewrite dist, which is not ignored' },
    ],
    [
      { [ci]: workflow({ a: job('npx eslint .', 'sh test.sh') }), 'test.sh': 'npx eslint .\nnpx jest' },
      { test: 'another check runs `npx eslint .` too' },
    ],
    [
      {
        [ci]: workflow({ a: job('npm test', 'pre-commit run') }),
        '.pre-commit-config.yaml': stringify({
          repos: [{ hooks: [{ id: 'js', entry: 'npx eslint', language: 'system' }] }],
        }),
      },
      { lint: 'pre-commit may give it fewer files' },
    ],
  ])('for what else the project holds: %j', async (files, doubts) => {
    expect((await survey({ ...plain, ...files })).doubts).toEqual(doubts);
  });

  test('until a run shows that it had what it needs', async () => {
    const { checks } = await project({
      a: job('./generate', 'npm test'),
      b: job('npx eslint --fix .', 'node order_test.js'),
    });
    const guessesAfter = (outcome, passed) =>
      guessesAmong(
        checks,
        checks.map(({ name }) => ({ name, outcome, passed })),
      ).join();
    expect(guessesAfter('passed', 3)).toBe(
      'Guessed from what the project declares: lint (CI runs `npx eslint --fix .`).',
    );
    expect(guessesAfter('passed', 0)).toContain('./generate');
    expect(guessesAfter('failed', 3)).toContain('./generate');
  });

  test.each([
    'npx jest --ci --coverage',
    'go test -race -coverprofile=c.out ./...',
    'cargo test --workspace --all-features --target x86_64-unknown-linux-gnu',
    'TZ=UTC python -m pytest -v --cov app tests/',
  ])('but `%s` is certain', async (command) => {
    const found = await survey({ [ci]: workflow({ a: job(command) }) }, { go: 1, gcc: 1, cargo: 1 });
    expect(found.checks).toMatchObject([{ source: ci, doubt: undefined }]);
  });

  test("if it is the project's own and CI does not run it", async () => {
    expect((await project({ a: job('npm run lint') })).doubts.test).toBe('CI is not seen to run it');
  });

  test('if tox would run it in an environment of its own', async () => {
    const ini =
      '[tox]\nenvlist = py312-books,py\n[testenv]\ncommands = pytest a\n[testenv:py312-books]\ncommands = pytest b';
    expect((await survey({ 'tox.ini': ini })).doubts).toEqual({
      test: 'it may need what tox.ini sets up for it',
    });
  });

  test.each([
    [
      'after installing and looking',
      { a: job('npm ci', 'node -v', 'npm audit', 'npm ls', 'git diff', 'npm run clean', 'npm test') },
    ],
    ["on another step's word", { a: job({ run: 'npm test', if: "steps.diff.outputs.any == 'true'" }) }],
    ['for a later step', { a: job('npm test', './generate') }],
    ["for another job's step", { a: job('./generate'), b: job('npm test') }],
    ['if another job runs it plainly', { a: job('./generate', 'npm test'), b: job('npm test') }],
    ['if it only lints', { a: job('npm test', './generate', 'npm run lint') }],
  ])('but not %s', async (_, jobs) => {
    const found = await project(jobs, { clean: 'rimraf dist' });
    expect(found.commands.test).toBe('npm test');
    expect(found.doubts).toEqual({});
  });
});

test.each([
  ['indented keys', '[tox]\n  envlist = py,lint\n[testenv:lint]\n  deps = flake8\n  commands =\n    flake8 app'],
  ['a tab before the sign', '[tox]\nenv_list\t= py,lint\n[testenv:lint]\ncommands\t: flake8 app'],
  ['comments', '[tox]\nenvlist =\n  py # not old\n# off\n  lint\n[testenv:lint] # a\ncommands = flake8 \\\n  app # b'],
  ['no-break spaces', '[tox]\nenvlist\u00a0= py,lint\n[testenv:lint]\ncommands = flake8\u00a0app'],
  ['quoted values', '[tox]\nenvlist = "py,lint"\n[testenv:lint]\ncommands = "flake8 app"'],
  ['commands_pre', '[tox]\nenvlist = py,lint\n[testenv:lint]\ncommands_pre = flake8 app\ncommands = echo done'],
])('tox.ini is read with %s', async (_, ini) => {
  const found = await survey({ 'tox.ini': `${ini}\n[testenv]\ncommands = pytest` }, { flake8: 1 });
  expect(found.commands).toEqual({ test: 'python3 -m pytest -rfEp', lint: 'flake8 app' });
});

test('a project that CI checks out into a folder is read as though it were at the top', async () => {
  const checkout = { uses: 'actions/checkout@v4', with: { path: 'src/shop' } };
  const a = job(checkout, { run: 'npx jest', 'working-directory': 'src/shop' });
  expect((await survey({ [ci]: workflow({ a }) })).checks).toMatchObject([{ command: 'npx jest', cwd: '.' }]);
});

test('Ruff is kept from fixing where its settings say to', async () => {
  const files = { 'ruff.toml': 'fix = true', [ci]: workflow({ a: job('ruff check .') }) };
  expect((await survey(files, { ruff: 1 })).commands).toEqual({ lint: 'ruff check . --no-fix' });
});

test('GitLab CI', async () => {
  const pipeline = {
    '.base': { before_script: ['pip install -e .'] },
    unit: { extends: '.base', script: ['python -m pytest --doctest-modules --cov=app --junitxml=out.xml'] },
    style: { script: ['black .', 'flake8 --exit-zero'] },
    pages: { script: 'mypy .', allow_failure: true },
  };
  const found = await survey(
    { 'setup.py': '', '.gitlab-ci.yml': stringify(pipeline) },
    { black: 1, mypy: 1, flake8: 1 },
  );
  expect(found.commands).toEqual({ test: 'python3 -m pytest --doctest-modules -rfEp', lint: 'black . --check' });
  expect(found.reasons).toEqual({
    'pip install -e .': 'installs or downloads',
    'mypy .': 'may fail in CI too',
    'flake8 --exit-zero': 'may fail in CI too',
  });
});

test("GitLab's includes, defaults and references are followed, and those from elsewhere named", async () => {
  const found = await survey({
    'package.json': manifest({ test: 'vitest', lint: 'eslint .' }),
    '.gitlab-ci.yml': stringify({
      include: ['/ci/*.yml', { template: 'Jobs/SAST.yml' }, { project: 'a/b', file: 'c.yml' }],
    }),
    'ci/test.yml':
      'include: { local: ci/more/base.yml }\nunit:\n  script:\n    - !reference [.base, script]\n    - npm test',
    'ci/more/base.yml': stringify({
      default: { before_script: ['npm ci'] },
      '.base': { script: ['npm run lint'] },
      nightly: { script: 'npx jest slow', only: ['schedules'] },
    }),
  });
  expect(found.commands).toEqual({ test: 'npm test', lint: 'npm run lint' });
  expect(found.reasons).toEqual({
    'npm ci': 'installs or downloads',
    'npx jest slow': 'has a condition that a pull request may not meet',
    'Jobs/SAST.yml': 'is declared in another repository',
    'a/b': 'is declared in another repository',
  });
});

test("other services' CI is named as unread", async () => {
  const files = [
    '.circleci/config.yml',
    '.buildkite/pipeline.yml',
    'azure-pipelines.yml',
    '.travis.yml',
    'Jenkinsfile',
  ];
  const found = await survey({
    ...Object.fromEntries([...files, '.gitlab-ci.yml'].map((file) => [file, ''])),
    [ci]: workflow({ a: job('npx jest') }),
  });
  expect(found.reasons).toEqual({
    ...Object.fromEntries(files.map((file) => [file.split('/')[0], 'is CI that gatechart does not read'])),
    '.gitlab-ci.yml': "gives way to GitHub's workflows",
  });
});

test.each(['tox -m check', 'nox -t check'])('`%s` is named, as what it selects is not read', async (call) => {
  const files = {
    'tox.ini': '[testenv]\ncommands = pytest',
    'noxfile.py': '@nox.session\ndef tests(s):\n    s.run("pytest")\n',
  };
  expect((await survey({ ...files, [ci]: workflow({ a: job(call) }) })).reasons).toEqual({
    [call]: 'is not known to be a check',
  });
});

test("a step's TOXENV chooses the environment", async () => {
  const found = await survey({
    'tox.ini': '[testenv]\ncommands = pytest a\n[testenv:unit]\ncommands = pytest b',
    [ci]: workflow({ a: job({ run: 'tox', env: { TOXENV: 'unit' } }) }),
  });
  expect(found.commands).toEqual({ test: 'python3 -m pytest b -rfEp' });
});

describe('a script that calls others', () => {
  test.each([
    [
      { test: 'npm run lint && vitest', lint: 'eslint .' },
      { test: 'npm exec --no -c vitest', lint: 'npm run lint' },
    ],
    [
      { test: 'run-s test:*', 'test:lint': 'xo', 'test:unit': 'ava' },
      { test: 'npm run test:unit', lint: 'npm run test:lint' },
    ],
    [
      { pretest: 'eslint .', test: 'node gen.js && jest' },
      { test: "npm exec --no -c 'node gen.js && jest'", lint: "npm exec --no -c 'eslint .'" },
    ],
    [
      { test: 'standard && node check.js' },
      { test: "npm exec --no -c 'node check.js'", lint: 'npm exec --no -c standard' },
    ],
    [
      { test: 'run-p test:**', 'test:lint': 'xo', 'test:unit': 'ava' },
      { test: 'npm run test:unit', lint: 'npm run test:lint' },
    ],
    [{ test: 'node scripts/download-data.js && jest' }, { test: 'npm exec --no -c jest' }],
    [
      { test: 'pnpm run /^test:/', 'test:lint': 'xo', 'test:unit': 'ava' },
      { test: 'npm run test:unit', lint: 'npm run test:lint' },
    ],
    [{ test: 'tsc && mocha' }, { test: 'npm test' }],
    [{ test: 'npm run check', check: './all' }, { test: 'npm test' }],
    [{ test: 'npm test' }, { test: 'npm test' }],
  ])('runs each check once, and the tests whatever lint says: %j', async (scripts, commands) => {
    expect((await survey({ 'package.json': manifest(scripts) })).commands).toEqual(commands);
  });
});

describe('task runners', () => {
  const tools = { mypy: 1, flake8: 1, go: 1, gcc: 1 };
  const python = { test: 'python3 -m pytest tests -rfEp', types: 'mypy app tools', lint: 'flake8 app' };
  const go = { test: 'go test -v -race ./...', lint: 'go vet ./...' };

  test.each([
    [
      'tox.ini',
      '[tox]\nenvlist = py{311,312},lint,types\n[testenv]\ncommands =\n  !types: pytest {posargs:tests}\n  types: mypy app tools\n[testenv:lint]\ncommands = flake8 app',
    ],
    [
      'pyproject.toml',
      '[tool.tox]\nenv_list = ["py", "qa"]\nenv_run_base.commands = [["pytest", "tests"]]\nenv.qa.commands = [["mypy", "app", "tools"], ["flake8", "app"]]',
    ],
    [
      'noxfile.py',
      '@nox.session(python=["3.11"])\ndef tests(session):\n    session.install(".")\n    session.run("pytest", "tests", *session.posargs)\n\n@nox.session\ndef qa(s):\n    s.run(\n        "mypy", "app", "tools",\n    )\n    s.run("flake8", "app")\n',
    ],
    [
      'pyproject.toml',
      '[tool.hatch.envs.default.scripts]\ntest = "pytest {args:tests}"\nlint = ["flake8 app"]\n[tool.hatch.envs.types.scripts]\ncheck = "mypy app tools"',
    ],
  ])("%s has its commands run in the project's environment", async (file, text) => {
    const found = await survey({ [file]: text }, tools);
    expect(found.commands).toEqual(python);
    expect(found.sources).toEqual({ test: file, types: file, lint: file });
  });

  test.each([
    ['justfile', 'flags := "-race"\nlint:\n  go vet ./...\ntest: lint\n  go test {{flags}} ./...'],
    [
      'Taskfile.yml',
      stringify({ tasks: { lint: 'go vet ./...', test: { deps: ['lint'], cmds: ['go test -race ./...'] } } }),
    ],
    ['mise.toml', '[tasks]\nlint = "go vet ./..."\ntest.run = "go test -race ./..."'],
    [
      'Makefile',
      'FLAGS = -race\ntools:\n\tgo install x@v1\nlint: tools\n\t@go vet ./...\ntest: tools\n\tgo test $(FLAGS) ./...',
    ],
  ])('%s is read where it cannot be called', async (file, text) => {
    expect((await survey({ 'go.mod': '', [file]: text }, tools)).commands).toEqual(go);
  });

  test('tox is not called for an environment whose commands cannot be read', async () => {
    const found = await survey({ 'tox.ini': '[testenv:lint]', [ci]: workflow({ a: job('tox -e lint') }) }, { tox: 1 });
    expect(found.commands).toEqual({});
    expect(found.reasons).toEqual({ 'tox lint': 'is not known to be a check' });
  });

  test('and called where it can', async () => {
    const found = await survey({ 'go.mod': '', justfile: 'test:\n  go test ./...' }, { ...tools, just: 1 });
    expect(found.commands).toEqual({ test: 'just test', lint: 'go vet ./...' });
    expect(found.sources).toEqual({ test: 'justfile', lint: 'guess' });
  });
});

describe("pre-commit's pin", () => {
  const files = {
    'ruff.toml': '',
    'setup.py': '',
    '.pre-commit-config.yaml': stringify({ repos: [{ rev: 'v0.6.9', hooks: [{ id: 'ruff', args: ['--fix'] }] }] }),
  };

  test('is met by that version', async () => {
    expect((await survey(files, { ruff: 'ruff 0.6.9' })).commands).toEqual({ lint: 'ruff check --no-fix' });
  });

  test('is named where another is installed, and no guess runs it either', async () => {
    const found = await survey(files, { ruff: 'ruff 0.14.0' });
    expect(found.commands).toEqual({});
    expect(Object.values(found.reasons)).toEqual(['pre-commit pins ruff 0.6.9, but 0.14.0 is installed']);
  });

  test('is met by the copy that pre-commit installed', async () => {
    const cache = folderWith({ 'repo1/py_env-python3/lib/python3.11/site-packages/ruff-0.6.9.dist-info/METADATA': '' });
    vi.stubEnv('PRE_COMMIT_HOME', cache);
    expect((await survey(files, { ruff: 'ruff 0.14.0' })).commands.lint).toContain(
      `${cache}/repo1/py_env-python3/bin/ruff`,
    );
  });
});

test('a pinned version that is not installed is named', async () => {
  expect((await survey({ '.nvmrc': 'v22\n' }, { node: 'v14.21.3' })).mismatches).toEqual([
    '.nvmrc pins node 22, which is not installed: commands run on 14.21.3.',
  ]);
  expect((await survey({ '.nvmrc': 'v22\n' }, { node: 'v22.1.0' })).mismatches).toEqual([]);
});

test.each([
  ['package.json', '{\n"scripts": {\n"test": "vitest",\n}}', 4],
  ['pyproject.toml', '[project]\nname = "a"\nversion = \n', 3],
  ['pom.xml', '<project>\n<modules>\n</project>', 3],
  [ci, 'on: push\njobs:\n  a: b: c\n', 3],
])('%s is named with its line if it does not parse', async (file, text, line) => {
  expect((await survey({ [file]: text })).problems).toEqual([
    expect.stringMatching(new RegExp(`^${file} does not parse.* line ${line}: \\w`)),
  ]);
});

test('a CMake project is not taken for the Gradle file in a folder of it', async () => {
  const found = await survey({ 'CMakeLists.txt': 'project(a)\noption(A_TEST "" OFF)', 'support/build.gradle': '' });
  expect(found.checks.slice(0, 2)).toMatchObject([
    { name: 'build', command: expect.stringContaining('-DA_TEST=ON'), source: 'guess' },
    { name: 'test', command: expect.stringMatching(/^ctest/) },
  ]);
});

test("each of Nx's targets is a check, over every project", async () => {
  const found = await survey({ 'package.json': manifest({ test: 'nx affected --targets=lint,test' }) });
  expect(found.commands).toEqual({
    test: "npm exec --no -c 'nx run-many --targets=test'",
    lint: "npm exec --no -c 'nx run-many --targets=lint'",
  });
});

test('a suite whose rule is in an included Makefile is not lost when its target is taken apart', async () => {
  const Makefile = 'include shared.mk\ntest: tools shared-test\ntools:\n\tgo install x@v1';
  const found = await survey({ Makefile, [ci]: workflow({ a: job('make test') }) });
  expect(found.commands).toEqual({ test: 'make shared-test' });
});

test('an included Makefile that is in the project is read', async () => {
  const files = {
    Makefile: 'include shared.mk',
    'shared.mk': 'test:\n\tnpm publish',
    [ci]: workflow({ a: job('make test') }),
  };
  expect(await survey(files)).toMatchObject({ checks: [], reasons: { 'make test': 'publishes or deploys' } });
});

test('a command that is run is still named where CI gives it a server or another system', async () => {
  const jobs = {
    a: job('npx jest'),
    b: { ...job('npx jest'), services: { db: {} } },
    c: { ...job('npx jest'), 'runs-on': 'macos-15' },
  };
  const { checks, leftOut } = await survey({ [ci]: workflow(jobs) });
  expect(checks).toHaveLength(1);
  expect(leftOut.map(({ reason }) => reason)).toEqual([
    'needs a server that CI starts',
    'is a system that CI also runs on',
  ]);
});

test('what prepares for a suite that is left out is not taken for the suite', async () => {
  const Makefile = 'patch:\n\t./instrument\ntest-root: patch\n\tsudo ./suite';
  const found = await survey({ Makefile, [ci]: workflow({ a: job('make test-root') }) });
  expect(found).toMatchObject({ checks: [], reasons: { 'make test-root': 'needs root' } });
});

test("each workspace's build is run, as the tests may need them all", async () => {
  const builds = ['npm run build --workspace=a', 'npm run build --workspace=b'];
  const found = await survey({ 'package.json': manifest({}), [ci]: workflow({ a: job(...builds) }) });
  expect(Object.values(found.commands)).toEqual(builds);
});

test("a script is run once, whatever a matrix's other rows set for it", async () => {
  const rows = {
    ...job({ run: 'sh test.sh', shell: expression('matrix.shell') }),
    env: { MODE: expression('matrix.mode') },
    strategy: { matrix: { mode: ['a', 'b'], shell: ['bash'] } },
  };
  const found = await survey({ 'test.sh': 'npx jest\nnpx playwright test || true', [ci]: workflow({ rows }) });
  expect(found.commands).toEqual({ test: 'MODE=a sh test.sh' });
  expect(found.reasons).toEqual({ 'MODE=b sh test.sh': 'is a further variant of a check' });
});

test("npm's own options are not passed to a script that is taken apart", async () => {
  const files = {
    'package.json': manifest({ test: 'jest --watch' }),
    [ci]: workflow({ a: job('npm test --silent -- -i') }),
  };
  expect((await survey(files)).commands).toEqual({ test: "npm exec --no -c 'jest -i'" });
});

test('a step that is left out whole is listed once, by its name', async () => {
  const node = expression('matrix.node');
  const steps = [
    { name: 'Pick Node', run: `./pick ${node}\ndirname x` },
    `npm i node@${node}`,
    'if npm ls nyc; then\n  npm run cover\nelse\n  npm test\nfi',
    './generate && npm run lint',
  ];
  const a = { ...job(...steps), strategy: { matrix: { node: [18, 20, 22] } } };
  const found = await survey({ 'package.json': manifest(scripts), [ci]: workflow({ a }) });
  expect(leftOutLines(found.leftOut, Infinity)).toEqual([
    '`Pick Node`, `if npm ls nyc; then npm run cover else npm test fi`, `./generate`: is not known to be a check',
    `\`npm i node@${node}\`: installs or downloads`,
  ]);
  expect(found.doubts.test).toBe('CI runs it only on a condition');
});

test('steps that begin alike are each named', async () => {
  const found = await survey({ [ci]: workflow({ a: job('make -C out html', 'make -C out distcheck') }) });
  expect(Object.keys(found.reasons)).toEqual(['make -C out html', 'make -C out distcheck']);
});

test("make's pattern rules are followed", async () => {
  const files = {
    'Cargo.toml': '',
    Makefile: 'test-%:\n\tcargo test --features $*',
    [ci]: workflow({ a: job('make test-full') }),
  };
  expect((await survey(files, { cargo: 1 })).commands).toEqual({ test: 'make test-full' });
});

test("jobs that need another job's files, or a nightly compiler, are left out", async () => {
  const jobs = {
    packed: job({ uses: 'actions/download-artifact@v4' }, 'npx attw package.tgz'),
    odd: job('rustup default nightly', 'cargo test --lib'),
  };
  expect((await survey({ [ci]: workflow(jobs) }, { cargo: 1 })).reasons).toMatchObject({
    'npx attw package.tgz': 'needs what another job built',
    'cargo test --lib': 'is for another platform or compiler',
  });
});

test('a step keeps the folder that it makes, and loses what CI fetches or pipes it to', async () => {
  const steps = [
    'mkdir -p /tmp/out\ngo test -coverprofile=/tmp/out/c ./... | tparse',
    './shellcheck a.sh',
    'npx --yes jshint .',
  ];
  const found = await survey(
    { 'go.mod': '', [ci]: workflow({ a: job(...steps), deploy: job('go build .') }) },
    { go: 1, shellcheck: 1 },
  );
  expect(found.commands).toEqual({ test: 'mkdir -p /tmp/out && go test -v -coverprofile=/tmp/out/c ./...' });
  expect(found.reasons).toEqual({
    './shellcheck a.sh': './shellcheck is not installed',
    'npx --yes jshint .': 'installs or downloads',
    'go build .': 'its job publishes or deploys',
  });
});

test("a sample's suite, and a script that resets files, are no checks", async () => {
  const found = await survey({
    'package.json': manifest({ test: 'vitest', 'test:samples': 'cd examples/a && npm i && npm test' }),
    'examples/a/package.json': manifest({ test: 'jest' }),
    'test_old.sh': 'git checkout main lib\nnpx mocha',
    [ci]: workflow({ a: job('npm test', 'npm run test:samples', 'cd examples/a && npm test', 'sh test_old.sh') }),
  });
  expect(found.commands).toEqual({ test: 'npm test' });
  expect(found.reasons).toMatchObject({
    'npm test': 'is in a sample with its own dependencies',
    'sh test_old.sh': 'rewrites files',
  });
});

test('a Makefile whose targets all need each other is still read', async () => {
  const names = Array.from({ length: 16 }, (_, index) => `part${index}`);
  const Makefile = ['test', ...names].map((name) => `${name}: ${names.join(' ')}\n\t./run ${name}`).join('\n');
  expect((await survey({ Makefile })).commands).toEqual({ test: 'make test' });
});

test.each(['check.js', 'types.js'])('a test script that runs %s is a test check', async (file) => {
  expect((await survey({ 'package.json': manifest({ test: `node ${file}` }), [file]: '' })).commands).toEqual({
    test: 'npm test',
  });
});

test('a script that hatch lacks is not taken for a program', async () => {
  const files = { 'pyproject.toml': '[tool.hatch.envs.docs]\n', 'tests/test_a.py': 'import unittest\n' };
  expect((await survey(files, { python3: '3.12' })).commands).toEqual({ test: expect.stringContaining('python3 -m') });
});

test("a task's further words reach its command, and a formatter in an assignment is a check", async () => {
  const files = { 'pyproject.toml': '[tool.poe.tasks]\nformat = "docstrfmt docs"\n', 'go.mod': 'module a\n' };
  const a = job('poe format --check', 'OUT="$(gofmt -l -d ./)"; test -z "$OUT"');
  const { commands } = await survey({ ...files, [ci]: workflow({ a }) }, { gofmt: '1', go: '1' });
  expect(Object.values(commands)).toEqual(
    expect.arrayContaining(['docstrfmt docs --check', 'gofmt -l . | (! grep .)']),
  );
});

test('a script that installs compilers, or only starts a server, is no check', async () => {
  const found = await survey({
    'package.json': manifest({ types: 'dtslint test', test: 'node server.js &' }),
    [ci]: workflow({ a: job('npm run types', 'npm test') }),
  });
  expect(found.checks).toEqual([]);
});

describe('Go', () => {
  const tools = { go: 1, gofmt: 1, staticcheck: 1, revive: 1 };
  const module = (files, ...steps) => ({
    'go.mod': 'module example.com/shop/v2\n',
    [ci]: workflow({ a: job(...steps) }),
    ...files,
  });

  test.each([
    'test:\n\t./gen && go fmt . && go test',
    'test: gen\n\tgofmt -w .\n\tgo test\ngen:\n\t./gen',
    'test: build\n\tgo test\nbuild:\n\t./gen && go fmt . && go build',
  ])('a generator is not run without the formatter that follows it: %j', async (Makefile) => {
    const { commands, reasons } = await survey({ 'go.mod': '', Makefile }, tools);
    expect(commands.test).toBe('go test -v');
    expect(Object.values(commands).join()).not.toMatch(/gen|make/);
    expect(Object.keys(reasons).join()).toContain('gen');
  });

  test("a prerequisite's rule is found by a title that holds a variable", async () => {
    const Makefile = 'BIN = $(shell go env GOPATH)\nlint: $(BIN)/x\n\tstaticcheck ./...\n$(BIN)/x:\n\tgo install x@v1';
    const { commands, reasons } = await survey(module({ Makefile }, 'make lint'), tools);
    expect(commands.lint).toBe('staticcheck ./...');
    expect(Object.entries(reasons)).toEqual([[`make $\{shell go env GOPATH}/x`, 'installs or downloads']]);
  });

  test.each([
    ['$(addprefix bin/,a)', `gatechart cannot tell what the prerequisite \`$\{addprefix bin/,a}\` is`],
    ['$(wildcard *.go)', undefined],
  ])('a prerequisite %s leaves the doubt: %s', async (need, doubt) => {
    const found = await survey(module({ Makefile: `lint: ${need}\n\tgo vet ./...` }, 'make lint'), tools);
    expect([found.commands.lint, found.doubts.lint]).toEqual(['make lint', doubt]);
  });

  test.each([
    [{ gcc: 1 }, {}, 'go test -v -race ./...', undefined],
    [{ gcc: 1 }, { CGO_ENABLED: '0' }, 'go test -v ./...', 'it is run without -race, which needs cgo'],
    [{}, {}, 'go test -v ./...', 'it is run without -race, which needs cgo'],
  ])('-race is kept only where cgo works: %j %j', async (compiler, env, command, doubt) => {
    const found = await survey(module({}, 'go test -race ./...'), { ...tools, ...compiler }, {}, env);
    expect([found.commands.test, found.doubts.test]).toEqual([command, doubt]);
  });

  test('what one step builds is there for the next', async () => {
    const Makefile = 'test-a:\n\tgo build\n\t./a.sh\ntest-b:\n\t./b.sh';
    const files = module({ Makefile, '.gitignore': '/shop\n' }, 'go build .', 'make test-a test-b');
    expect((await survey(files, tools)).commands).toEqual({ build: 'go build .', test: 'make test-a test-b' });
    expect((await survey({ ...files, '.gitignore': '' }, tools)).commands.build).toBe('go build -o /dev/null .');
  });

  test.each([
    ['go install', 'it may need `go install`, which is not run'],
    ['go install example.com/revive@v1', undefined],
  ])('a linter after `%s` has the doubt: %s', async (install, doubt) => {
    expect((await survey(module({}, install, 'revive ./...'), tools)).doubts.lint).toBe(doubt);
  });
});

test.each(['composer bin phpstan install', 'composer --working-dir tools update', 'npm --prefix web install'])(
  '`%s` is an install',
  async (install) => {
    const found = await survey({ Makefile: `lint:\n\t${install}`, [ci]: workflow({ a: job('make lint') }) });
    expect(found).toMatchObject({ checks: [], reasons: { 'make lint': 'installs or downloads' } });
  },
);

test('a file that the build makes for the tests is not taken for the suite', async () => {
  const Makefile = 'TOOL = test/tool\nall: $(TOOL)\n\tcc a.c\ntest: $(TOOL)\n\t./suite\n$(TOOL):\n\tcc tool.c';
  expect((await survey({ Makefile })).commands).toEqual({ build: 'make all', test: 'make test' });
});

test('`uv run` is not left to make an environment', async () => {
  const files = {
    'uv.lock': '',
    Makefile: 'test:\n\tuv run --group dev tools/data.py\n\tuv run pytest',
    [ci]: workflow({ a: job('uv run make test') }),
  };
  expect((await survey(files)).commands).toEqual({ test: 'python3 tools/data.py && python3 -m pytest -rfEp' });
  expect((await survey({ ...files, '.venv/pyvenv.cfg': 'home' })).commands).toEqual({ test: 'uv run make test' });
});

test.each([
  ["github.event_name != 'pull_request' || github.event.pull_request.changed_files > 0", true],
  ["env.READY == 'yes'", true],
  ['!env.SKIPPED', true],
  ["env.MODE == 'slow'", false],
])('a step on the condition %s is run: %s', async (condition, isRun) => {
  const a = job({ run: 'npx jest', if: condition, env: { MODE: 'fast' } });
  expect((await survey({ [ci]: workflow({ a }) })).checks).toHaveLength(Number(isRun));
});

test("only a job's tests are said to need its server", async () => {
  const a = { ...job('npx jest', 'npx eslint .', './odd'), services: { db: {} } };
  const { commands, doubts, reasons } = await survey({ [ci]: workflow({ a }) });
  expect([commands, doubts]).toEqual([{ lint: 'npx eslint .' }, {}]);
  expect(reasons).toEqual({ 'npx jest': 'needs a server that CI starts', './odd': 'is not known to be a check' });
});

test("CI's usual target is not another platform", async () => {
  const a = job('cargo build --target=x86_64-unknown-linux-gnu');
  expect((await survey({ [ci]: workflow({ a }) }, { cargo: 1 })).commands).toEqual({ build: 'cargo build' });
});

test('follows concurrently, with its options and what it passes on', async () => {
  const a = job('concurrently --prefix none "npm:lint" "npm:test -- --coverage"');
  const { commands } = await survey({ 'package.json': manifest(scripts), [ci]: workflow({ a }) });
  expect(commands).toEqual({ test: 'npm test -- --coverage', lint: 'npm run lint' });
});

test("follows poe's sequences", async () => {
  const tasks = '[tool.poe.tasks]\nstyle = "flake8"\nunit = [{ cmd = "pytest" }]\ntest = ["style", "unit"]';
  const { commands } = await survey({ 'pyproject.toml': tasks, [ci]: workflow({ a: job('poe test') }) }, { flake8: 1 });
  expect(commands).toEqual({ test: 'python3 -m pytest -rfEp', lint: 'flake8' });
});

test('names the same suite under a coverage tool', async () => {
  const found = await survey({
    'package.json': manifest({ test: 'mocha', cover: 'c8 mocha' }),
    [ci]: workflow({ a: job('npm test', 'npm run cover') }),
  });
  expect(found.reasons).toEqual({ 'npm run cover': 'is a further variant of a check' });
});

test.each([
  { 'go.mod': '', 'tools/go.mod': '', 'tools/pins.go': '' },
  { 'pom.xml': '', 'demo-app/pom.xml': '', 'demo-app/src/main/java/A.java': '' },
  {
    'pom.xml': '<project><profiles><profile><modules><module>a</module></modules></profile></profiles></project>',
    'a/pom.xml': '',
  },
])('guesses no suite for an inner package without tests, or under a profile: %j', async (files) => {
  const { checks } = await survey(files);
  expect(checks.filter(({ kind }) => kind === 'test').map(({ cwd }) => cwd)).toEqual(['.']);
});

test('does not guess at a program whose hook is left out', async () => {
  const hooks = stringify({ repos: [{ rev: 'v1', hooks: [{ id: 'mypy' }] }] });
  const found = await survey({ 'setup.cfg': '[mypy]', '.pre-commit-config.yaml': hooks }, { mypy: 1 });
  expect(found).toMatchObject({ checks: [], reasons: { 'pre-commit:mypy': "needs pre-commit's own environment" } });
});
