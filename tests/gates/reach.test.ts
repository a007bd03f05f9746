import { expect, test } from 'vitest';
import { canAffect } from '../../src/checks/affected.ts';
import { folderWith } from '../support/folders.ts';
import { needs } from '../support/programs.ts';
import { manifest } from './projects.ts';
import { adds, broken, mended, projectWith, testOf } from './runs.ts';

const library = { 'package.json': manifest({ test: 'node --test add.test.js' }), 'add.test.js': adds, ...broken };
const website = {
  'website/package.json': manifest({ build: 'docusaurus build' }, { name: 'site' }),
  'website/a.js': '',
};

test('an uninstalled docs site does not hold up a fix beside it', async () => {
  const evidence = await projectWith({ ...library, ...website }).judged(mended);
  expect(evidence.verdict).toBe('passed');
  expect(evidence.notes).toContainEqual(expect.stringMatching(/cannot affect.*build:website/));
});

test('it does hold up a change to itself', async () => {
  const evidence = await projectWith({ ...library, ...website }).judged({ ...mended, 'website/a.js': 'go();' });
  expect(evidence.reasons).toContainEqual(expect.stringContaining('build:website could not run'));
});

test('nor does a guess at a package that uses the change, if that never could run', async () => {
  const user = { 'user/package.json': manifest({}, { name: 'user', dependencies: { a: 'file:..', typescript: '5' } }) };
  const evidence = await projectWith({ ...library, ...user, 'user/tsconfig.json': '{}' }).judged(mended);
  expect(evidence.verdict).toBe('passed');
  expect(evidence.notes).toContainEqual(expect.stringMatching(/guesses.*types:user/));
});

test('a new failure counts, wherever the change is', async () => {
  const reader = {
    'app/package.json': manifest({ test: 'node --test' }, { name: 'app' }),
    'app/a.test.js': testOf('subtracts', "require('node:assert').equal(require('../add.js')(3, 2), 1)"),
  };
  expect((await projectWith({ ...library, ...reader }).judged(mended)).verdict).toBe('failed');
});

test.each([
  ['main.go', '.', 'node', false],
  ['main.go', '.', 'go', true],
  ['main.go', 'tools', 'go', true],
  ['main.go', 'apart', 'go', false],
  ['native/a.c', '.', 'python', true],
  ['ui/a.ts', 'app', 'node', true],
  ['app/a.ts', 'ui', 'node', false],
  ['data.json', '.', 'node', true],
  ['main.go', 'ui', 'config', true],
])('whether %s can affect the tests in %s, of %s, is %s', (path, cwd, toolchain, affects) => {
  const root = folderWith({
    'go.mod': '',
    'tools/go.mod': 'replace example.com/m => ../',
    'apart/go.mod': '',
    'ui/package.json': manifest({}, { name: 'ui' }),
    'app/package.json': manifest({}, { name: 'app', dependencies: { ui: '*' } }),
  });
  expect(canAffect(root, [path], { name: 'test', kind: 'test', command: '', cwd, toolchain })).toBe(affects);
});

needs('bwrap')("a write that the sandbox refuses is the sandbox's doing, and no old failure", async () => {
  const saves = testOf('saves', "require('node:fs').writeFileSync('/usr/gatechart-test', '')");
  const evidence = await projectWith({ ...library, 'add.test.js': adds + saves }).judged(mended, { sandbox: true });
  expect(evidence.verdict).toBe('unproven');
  expect(evidence.reasons).toEqual(['test fails in the sandbox, which refused it something: saves.']);
  expect(evidence.notes).toContainEqual(
    expect.stringMatching(/sandbox refused test a write .*\/usr\/gatechart-test.*--no-sandbox/),
  );
});
