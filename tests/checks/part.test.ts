import { expect, test } from 'vitest';
import { commandFor } from '../../src/checks/part.ts';
import { folderWith } from '../support/folders.ts';

const root = (more = {}) => folderWith({ 'test/a.js': '', 'test/support/env.js': '', 'tests/slow/x.py': '', ...more });
const partOf = (folder, runner, command, part) =>
  commandFor(folder, { name: 'test', kind: 'test', cwd: '.', toolchain: 'config', command, runner }, part);

const js = { paths: ['test/a.test.js'], names: ['a (b)'] };
const py = { paths: ['tests/test_a.py'], names: ['TestA', 'test_b'] };
const go = { paths: ['a/a_test.go'], names: ['TestA'] };

test.for([
  [
    'mocha',
    'mocha -r test/support --check-leaks test/',
    js,
    "mocha -r test/support --check-leaks '--grep=a \\(b\\)' test/a.test.js",
  ],
  [
    'mocha',
    "c8 --100 mocha test/support/env.js 'test/*.test.js' -g x",
    js,
    'mocha test/support/env.js -g x test/a.test.js',
  ],
  ['mocha', 'mocha test', { paths: ['test/support/b.test.js'] }, undefined],
  [
    'mocha',
    'nyc mocha',
    { paths: js.paths },
    'nyc --instrument=false --check-coverage=false --silent mocha test/a.test.js',
  ],
  [
    'node:test',
    'node --test --experimental-test-coverage test/*.js',
    { paths: js.paths },
    'node --test test/a.test.js',
  ],
  ['node:test', 'borp --coverage --check-coverage -t 9000', js, 'borp -t 9000 test/a.test.js'],
  ['node:test', 'node --test test/*.spec.js', js, undefined],
  ['node:test', 'node --test | tee log', js, undefined],
  ['node:test', 'up; node --test; down', js, undefined],
  ['vitest', 'vitest run --coverage', { paths: js.paths }, 'vitest run --coverage.enabled=false test/a.test.js'],
  [
    'pytest',
    'python -m pytest tests --ignore tests/slow --cov tests -n 4',
    py,
    "python -m pytest --ignore tests/slow --cov tests -n 4 --no-cov -n0 -k 'TestA or test_b' tests/test_a.py",
  ],
  ['pytest', 'pytest tests/slow', py, undefined],
  ['pytest', 'make test', py, undefined],
  ['unittest', 'python3 -m unittest discover -s tests', py, 'python3 -m unittest discover -s tests -k TestA -k test_b'],
  ['go', 'go test -v ./...', go, String.raw`go test -v -run \^\(TestA\)\$ ./a`],
  ['go', 'go test .', go, undefined],
  ['cargo', 'cargo test --lib', { paths: ['src/lib.rs'], names: ['a'] }, 'cargo test --lib -- a'],
  ['cargo', 'cargo test', { paths: ['tests/a.rs'] }, undefined],
])('%s: %s', ([runner, command, part, expected]) => {
  expect(partOf(root(), runner, command, part)).toBe(expected);
});

test('of a script that chains several runs, one is kept, with what prepares for it and without its linters', () => {
  const scripts = {
    pretest: 'eslint . && node generate.js',
    test: 'cross-env TZ=UTC npm run unit -- --ci && npm run zones',
    unit: 'jest --coverage',
    zones: 'jest test/zone.test',
    wrapped: 'node run-tests.js',
  };
  const folder = root({ 'package.json': JSON.stringify({ scripts }), 'node_modules/.bin/jest': '' });
  expect(partOf(folder, 'jest', 'npm test', { paths: js.paths })).toBe(
    'export PATH="$PWD/node_modules/.bin:$PATH"; node generate.js && TZ=UTC jest --ci --coverage=false test/a.test.js',
  );
  expect(partOf(folder, 'jest', 'npm run wrapped', js)).toBeUndefined();
  expect(partOf(folder, 'jest', 'npm run wrapped', { ...js, mayGuess: true })).toBe(
    'npm run wrapped -- test/a.test.js',
  );
});

test.for([
  ['npm run -s unit', 'mocha -R dot test/a.test.js'],
  ['node --run unit', 'mocha -R dot test/a.test.js'],
  ['yarn mocha:dot test/*.js', 'mocha -R dot test/a.test.js'],
  ['npm exec --no -c mocha', 'mocha test/a.test.js'],
  ['npm run unit --workspaces', undefined],
  ['npm run mocha:dot -- $FILES', undefined],
])('a script is followed however it is called: %s', ([command, expected]) => {
  const scripts = { unit: 'npm run mocha:dot "test/**/*.js"', 'mocha:dot': 'mocha -R dot' };
  expect(partOf(root({ 'package.json': JSON.stringify({ scripts }) }), 'mocha', command, { paths: js.paths })).toBe(
    expected,
  );
});
