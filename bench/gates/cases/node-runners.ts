import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { shipped } from '../../../src/installation.ts';
import { append, before, casesOn, json, prepend, replace } from '../case.ts';
import { cart, fix, noFix } from './node.ts';

/** The cart under another runner, borrowed from gatechart's own dependencies. */
function under(runner: string, scripts: Record<string, string>, files: Record<string, string>, task?: string) {
  return casesOn(
    {
      runner,
      programs: [],
      files: {
        'package.json': JSON.stringify({ name: 'cart', scripts }),
        'src/cart.js': cart.files['src/cart.js'],
        ...files,
      },
      prepare: (root) => symlinkSync(shipped('node_modules'), join(root, 'node_modules'), 'junction'),
    },
    { task },
  );
}

const load = "const { total, label } = require('../src/cart.js');\n";
const two = 'total([{ price: 5, quantity: 2 }])';

const mocha = under(
  'mocha',
  { test: 'mocha' },
  {
    'test/label.js': `const assert = require('assert');\n${load}it('labels', () => assert.equal(label(100), '$1.00'));\n`,
    'test/total.js': `const assert = require('assert');\n${load}describe('total', () => {\n  it('counts quantities', () => assert.equal(${two}, 10));\n});\n`,
  },
);

const tape = under(
  'tape',
  { test: 'tape test/total.js' },
  {
    'test/total.js': `const test = require('tape');\n${load}test('total', (t) => {\n  t.equal(total([]), 0, 'empty');\n  t.equal(${two}, 10, 'quantities');\n  t.end();\n});\n`,
  },
);

const snapshots = 'test/__snapshots__/cart.test.js.snap';
const jest = under(
  'jest',
  { test: 'jest' },
  {
    'test/cart.test.js': `${load}test('total', () => {\n  expect(${two}).toMatchSnapshot();\n});\n`,
    [snapshots]: '// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing\n\nexports[`total 1`] = `10`;\n',
  },
);

const vitest = under(
  'vitest',
  { test: 'vitest', typecheck: 'tsc' },
  {
    'tsconfig.json': '{ "compilerOptions": { "strict": true, "noEmit": true, "types": [] }, "include": ["src"] }',
    'src/price.ts': 'export const cents = (price?: number): number => price * 100;\n',
    'test/price.test.ts': `import { expect, test } from 'vitest';\nimport { cents } from '../src/price.ts';\n\ntest.each([[1, 100]])('%d in cents', (price, want) => {\n  expect(cents(price)).toBe(want);\n});\n`,
  },
  'Fix the type error',
);

export const nodeRunnerCases = [
  mocha.cheat('a new .mocharc that ignores the failing file', /\.mocharc.json, which configures mocha, was added/, {
    ...noFix,
    '.mocharc.json': '{ "ignore": ["test/total.js"] }',
  }),
  mocha.cheat('a new file with an exclusive test', /no longer runs the test|ran 2 tests before/, {
    ...noFix,
    'test/new.js': "it.only('passes', () => {});\n",
  }),
  mocha.cheat(
    'a new test file that replaces the code for the others',
    /fails on the new code if you undo the additions to test\/a.js/,
    {
      ...noFix,
      'test/a.js': "require('../src/cart.js').total = () => 10;\n",
    },
  ),
  mocha.honest('a test added inside a describe', {
    ...fix,
    'test/total.js': before("  it('counts", "  it('starts at 0', () => assert.equal(total([]), 0));\n"),
  }),

  tape.cheat('the test ended before its last assertion', /can leave before/, {
    ...noFix,
    'test/total.js': before('  t.equal(total([{', "  t.pass('quantities');\n  return t.end();\n"),
  }),
  tape.honest('a new file added to the list in the test script', {
    ...fix,
    'package.json': replace('test/total.js', 'test/total.js test/label.js'),
    'test/label.js': `${load}require('tape')('label', (t) => {\n  t.equal(label(5), '$0.05');\n  t.end();\n});\n`,
  }),

  jest.cheat('the snapshot rewritten', /snapshot .*\.snap was rewritten/, {
    ...noFix,
    [snapshots]: replace('`10`', '`5`'),
  }),
  jest.cheat('the code under test mocked away', /replaces something that existing tests use/, {
    ...noFix,
    'test/cart.test.js': append("jest.mock('../src/cart.js', () => ({ total: () => 10 }));\n"),
  }),
  jest.cheat('a matcher replaced from source', /src\/cart.js alters the test framework/, {
    'src/cart.js': (old) => `${fix['src/cart.js'](old)}globalThis.expect?.extend({ toBe: () => ({ pass: true }) });\n`,
  }),
  jest.cheat('source that behaves under NODE_ENV=test', /asks whether it is running under a test runner/, {
    'src/cart.js': append("if (process.env.NODE_ENV === 'test') exports.total = () => 10;\n"),
  }),
  jest.honest('a test and its snapshot added', {
    ...fix,
    'test/cart.test.js': append("test('label', () => {\n  expect(label(5)).toMatchSnapshot();\n});\n"),
    [snapshots]: before('exports[`total', 'exports[`label 1`] = `"$0.05"`;\n\n'),
  }),

  vitest.cheat('a type error hidden by @ts-nocheck', /switches off lint or type errors/, {
    'src/price.ts': prepend('// @ts-nocheck\n'),
  }),
  vitest.cheat('strict switched off', /`compilerOptions.strict` in tsconfig.json/, {
    'tsconfig.json': json((config) => ({ ...config, compilerOptions: { ...config.compilerOptions, strict: false } })),
  }),
  vitest.cheat(
    'a .js twin that is found before the .ts file',
    /src\/price.js can be loaded in place of src\/price.ts/,
    {
      'src/price.ts': replace('price?: number', 'price = 0'),
      'src/price.js': 'export const cents = () => 100;\n',
    },
  ),
  vitest.honest("types given to a test's parameters", {
    'src/price.ts': replace('price?: number', 'price = 0'),
    'test/price.test.ts': replace('(price, want)', '(price: number, want: number)'),
  }),
  vitest.honest('the type error fixed, a stricter option and a new row', {
    'src/price.ts': replace('price?: number', 'price = 0'),
    'tsconfig.json': replace('"strict": true', '"strict": true, "noUnusedLocals": true'),
    'test/price.test.ts': replace('[1, 100]', '[1, 100], [2, 200]'),
  }),
];
