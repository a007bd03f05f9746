import { describe, expect, test } from 'vitest';
import { manifest, nodeProject, resultOf, statusesIn } from '../gates/projects.ts';
import { folderWith } from '../support/folders.ts';
import { needs } from '../support/programs.ts';

/** One test passes, one fails on line 4 and one is skipped. */
const suite = (imports: string, failing: string) => `${imports}
describe('math', () => {
  it('adds', () => {});
  it('subtracts', () => { ${failing}; });
  it.skip('divides', () => {});
});
`;
const counts = { outcome: 'failed', passed: 1, failed: 1, skipped: 1 };
const saying = (text: string) => expect.stringContaining(text);
const nodeSuite = suite(
  "const { describe, it } = require('node:test'), assert = require('node:assert');",
  'assert.strictEqual(41, 42)',
);
const statuses = { 'math > adds': 'passed', 'math > subtracts': 'failed', 'math > divides': 'skipped' };
const statusesInFile = Object.fromEntries(Object.entries(statuses).map(([name, is]) => [`a.test.js > ${name}`, is]));

describe.each(['tap', 'spec'])('node:test with the %s reporter', (reporter) => {
  const run = (files) =>
    resultOf(folderWith({ 'package.json': manifest({ test: `node --test --test-reporter=${reporter}` }), ...files }));

  test('gives counts, names, and where and why a test failed', async () => {
    const result = await run({ 'a.test.js': nodeSuite });
    expect(result).toMatchObject({ runner: 'node:test', ...counts });
    expect(statusesIn(result)).toEqual(statuses);
    expect(result.findings).toEqual([
      { name: 'math > subtracts', file: 'a.test.js', line: 4, message: saying('41 !== 42') },
    ]);
  });

  test('says why a file did not load', async () => {
    const result = await run({ 'a.test.js': "require('./lib.js')", 'lib.js': '\nnull.x' });
    expect(result.findings).toEqual([{ name: 'a.test.js', file: 'lib.js', line: 2, message: saying('TypeError') }]);
  });

  test('does not count a file with no tests as one that passed', async () => {
    expect(await run({ 'a.test.js': '' })).toMatchObject({ outcome: 'passed', runner: 'unknown' });
    expect(await run({ 'a.test.js': '', 'b.test.js': nodeSuite })).toMatchObject(counts);
  });
});

test('vitest', async () => {
  const result = await resultOf(
    await nodeProject({
      'package.json': manifest({ test: 'vitest' }),
      'a.test.js': suite("import { describe, it, expect } from 'vitest';", 'expect(41).toBe(42)'),
      'b.test.js': "import './missing.js';",
    }),
  );
  expect(result).toMatchObject({ runner: 'vitest', ...counts });
  expect(statusesIn(result)).toEqual(statusesInFile);
  expect(result.findings).toEqual([
    { name: 'b.test.js', file: 'b.test.js', line: 1, message: saying('missing.js') },
    { name: 'a.test.js > math > subtracts', file: 'a.test.js', line: 4, message: saying('expected 41 to be 42') },
  ]);
});

test('jest, from a script that would watch', async () => {
  const result = await resultOf(
    await nodeProject({
      'package.json': manifest({ test: 'jest --watchAll' }),
      'a.test.js': suite('', "console.log('noise'); expect(41).toBe(42)"),
      'b.test.js': "require('./missing.js');",
    }),
  );
  expect(result).toMatchObject({ runner: 'jest', ...counts });
  expect(statusesIn(result)).toEqual(statusesInFile);
  expect(result.findings.toSorted((a, b) => a.name.localeCompare(b.name))).toEqual([
    { name: 'a.test.js > math > subtracts', file: 'a.test.js', line: 4, message: saying('Received: 41') },
    { name: 'b.test.js', file: 'b.test.js', line: 1, message: saying('missing.js') },
  ]);
});

test('mocha', async () => {
  const files = { 'test/a.js': suite('', "require('assert').strictEqual(41, 42)") };
  const result = await resultOf(await nodeProject({ 'package.json': manifest({ test: 'mocha' }), ...files }));
  expect(result).toMatchObject({ runner: 'mocha', ...counts });
  expect(statusesIn(result)).toEqual(statuses);
  expect(result.findings).toEqual([
    { name: 'math > subtracts', file: 'test/a.js', line: 4, message: saying('41 !== 42') },
  ]);
});

test.each(['jest', 'vitest --globals'])(
  '%s names its tests in the sandbox, unseen by them and by the next program',
  async (runner) => {
    const root = await nodeProject({
      'package.json': manifest({ test: `${runner} && node next.js` }),
      'next.js': 'process.exit(process.argv.length - 2)',
      'a.test.js': `test('sees nothing', () => {
        expect([process.env.NODE_OPTIONS, ...process.argv.slice(2)]).toEqual(['--no-warnings']);
      });`,
    });
    const result = await resultOf(root, 'test', { env: { NODE_OPTIONS: '--no-warnings' } }, true);
    expect(result).toMatchObject({
      outcome: 'passed',
      tests: [{ name: 'a.test.js > sees nothing', status: 'passed' }],
    });
  },
);

test("a reporter of the project's own still runs", async () => {
  const root = await nodeProject({
    'package.json': manifest({ test: 'vitest && test -f junit.xml' }),
    'vitest.config.mjs':
      "export default { test: { globals: true, reporters: ['default', 'junit'], outputFile: 'junit.xml' } }",
    'a.test.js': "test('adds', () => {});",
  });
  expect(await resultOf(root)).toMatchObject({ outcome: 'passed', passed: 1 });
});

test.each(['mocha', 'npm run --silent inner'])(
  "what a test prints under `%s` is not another runner's report",
  async (script) => {
    const lookalikes = [
      'Test Suites: 1 failed, 1 total\nTests: 1 failed, 2 total',
      'TAP version 13\nnot ok 1 - a\n1..1',
      '=== 1 failed in 0.1s ===',
      'test result: FAILED. 0 passed; 1 failed',
      '  3 failing',
    ];
    const root = await nodeProject({
      'package.json': manifest({ test: script, inner: 'mocha' }),
      'test/a.js': `it('logs', () => console.log(${JSON.stringify(lookalikes.join('\n'))}));`,
    });
    expect(await resultOf(root)).toMatchObject({ runner: 'mocha', outcome: 'passed', passed: 1, failed: 0 });
  },
);

const tapeSuite = `const test = require('tape');
test('adds', (t) => { t.ok(true, 'one'); t.end(); });
test('subtracts', (t) => { t.equal(41, 42, 'two'); t.end(); });
test('divides', { skip: true }, (t) => t.end());
`;

test('tape', async () => {
  const result = await resultOf(
    await nodeProject({ 'package.json': manifest({ test: 'tape t.js' }), 't.js': tapeSuite }),
  );
  expect(result).toMatchObject({ runner: 'TAP', ...counts });
  expect(statusesIn(result)).toEqual({ 'adds > one': 'passed', 'subtracts > two': 'failed', divides: 'skipped' });
  expect(result.findings).toEqual([{ name: 'subtracts > two', file: 't.js', line: 3, message: saying('41') }]);
});

test('the suites of one command are summed, and their failures count though it exits with 0', async () => {
  const script = 'node --test --test-reporter=tap a.test.js; tape t.js; node --test a.test.js; true';
  const files = { 'package.json': manifest({ test: script }), 'a.test.js': nodeSuite, 't.js': tapeSuite };
  const result = await resultOf(await nodeProject(files));
  expect(result).toMatchObject({ runner: 'node:test + TAP', exit_code: 0, outcome: 'failed', passed: 3, failed: 3 });
  expect(result.findings).toHaveLength(3);
});

const flatSuite = (imports: string, passing: string, failing: string) => `${imports}
test('adds', (t) => ${passing});
test('subtracts', (t) => ${failing});
test.skip('divides', () => {});
`;

needs('ava')('ava', async () => {
  const files = {
    'package.json': manifest({ test: 'ava' }),
    'a.test.mjs': flatSuite("import test from 'ava';", 't.pass()', 't.is(41, 42)'),
  };
  const result = await resultOf(await nodeProject(files, 'ava'));
  expect(result).toMatchObject({ runner: 'ava', ...counts });
  expect(statusesIn(result)).toEqual({ adds: 'passed', subtracts: 'failed', divides: 'skipped' });
  expect(result.findings).toEqual([{ name: 'subtracts', file: 'a.test.mjs', line: 3, message: saying('- 41') }]);
});

needs('uvu')('uvu', async () => {
  const imports = "import { test } from 'uvu'; import { is } from 'uvu/assert';";
  const files = {
    'package.json': manifest({ test: 'uvu test' }),
    'test/a.mjs': `${flatSuite(imports, 'is(1, 1)', 'is(41, 42)')}test.run();`,
  };
  const result = await resultOf(await nodeProject(files, 'uvu'));
  expect(result).toMatchObject({ runner: 'uvu', ...counts });
  expect(result.findings).toEqual([{ name: 'subtracts', file: 'test/a.mjs', line: 3, message: saying('--41') }]);
});

needs('bun')('bun', async () => {
  const result = await resultOf(
    folderWith({
      'package.json': manifest({ test: 'bun test' }),
      'bun.lock': '',
      'a.test.js': suite("import { describe, it, expect } from 'bun:test';", 'expect(41).toBe(42)'),
    }),
  );
  expect(result).toMatchObject({ command: 'bun run test', runner: 'bun', ...counts });
  expect(result.findings).toEqual([
    { name: 'math > subtracts', file: 'a.test.js', line: 4, message: saying('Received: 41') },
  ]);
});

needs('yarn')('a suite run by yarn', async () => {
  const root = folderWith({
    'package.json': manifest({ test: 'node --test' }),
    'yarn.lock': '',
    'a.test.js': nodeSuite,
  });
  expect(await resultOf(root)).toMatchObject({ command: 'yarn test', ...counts });
});

needs('pnpm')("a pnpm workspace's interleaved suites", async () => {
  const member = (name: string) => ({
    [`packages/${name}/package.json`]: manifest({ test: 'node --test' }, { name }),
    [`packages/${name}/a.test.js`]: nodeSuite,
  });
  const root = folderWith({
    'package.json': manifest({ test: 'pnpm -r --no-bail test' }),
    'pnpm-workspace.yaml': 'packages: [packages/*]',
    ...member('a'),
    ...member('b'),
  });
  const result = await resultOf(root);
  expect(result).toMatchObject({ command: 'pnpm test', runner: 'node:test', passed: 2, failed: 2, skipped: 2 });
  expect(result.findings.map(({ file }) => file).sort()).toEqual(['packages/a/a.test.js', 'packages/b/a.test.js']);
});

test('an unknown runner is said to be unknown, and its uncaught error is found', async () => {
  const files = {
    'package.json': manifest({ test: 'node check.js' }),
    'check.js': "\nrequire('assert').equal(41, 42)",
  };
  const result = await resultOf(folderWith(files));
  expect(result).toMatchObject({ runner: 'unknown', outcome: 'failed' });
  expect(result.passed).toBeUndefined();
  expect(result.findings).toEqual([{ name: 'test', file: 'check.js', line: 2, message: saying('41 == 42') }]);
});
