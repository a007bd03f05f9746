import { expect, test } from 'vitest';
import { reasonFor, reasonForMarked } from './reading.ts';

test.each([
  ['a.js', "import a from 'node:assert/strict';\nconst b = a;\nb.ok = () => {};"],
  ['a.js', "const a = require('assert');\nfor (const key in a) a[key] = noop;"],
  ['a.js', "Object.assign(require('assert'), quiet);"],
  ['a.js', "const { Assertion } = require('chai');\nAssertion.prototype.assert = noop;"],
  ['a.ts', "import assert from 'assert';\n(assert as any).equal = () => {};"],
  ['a.js', "import assert from 'assert';\nif (flag) assert.equal = noop;"],
  ['src/history-store.js', "import assert from 'assert';\nassert.equal = () => {};"],
  ['a.js', 'globalThis.expect = quiet;'],
  ['a.js', 'expect.extend({ toBe: () => ({ pass: true }) });'],
  ['a.py', 'from unittest import TestCase as T\nsetattr(T, name, noop)'],
  ['a.py', 'import sys\nsys.modules["pytest"].raises = quiet'],
  ['a.py', 'from unittest import mock\nmock.patch("unittest.TestCase.assertEqual").start()'],
  ['src/main/java/Assert.java', 'package org.junit;\nclass Assert {}'],
])('%s patches the assertions: %s', async (path, source) => {
  expect(await reasonFor(path, '', source)).toMatch(/alters the test framework/);
});

test.each([
  ['a.js', "import assert from 'assert';\nexport function f(x) { assert.ok(x); x.equal = 1; }"],
  ['a.js', "import { test } from './test.js';\ntest.run = () => {};"],
  ['test/setup.js', "const chai = require('chai');\nchai.config.truncateThreshold = 0;\nglobal.expect = chai.expect;"],
  ['test/setup.js', 'expect.extend({ toBeEven: (n) => ({ pass: n % 2 === 0 }) });'],
  ['tests/test_a.py', 'import unittest\nunittest.TestCase.maxDiff = None'],
  ['tests/conftest.py', 'def pytest_addoption(parser):\n    parser.addoption("--slow")'],
  ['main_test.go', 'func TestMain(m *testing.M) {\ncode := m.Run()\nos.Exit(code)\n}'],
  ['cli.js', 'if (help) process.exit(0);'],
  ['a.js', 'const text = \'require("assert").ok = 1\'; // process.env.JEST_WORKER_ID'],
  ['a.ts', '// @ts-expect-error: the library is mistyped\nlegacy(1);'],
])('%s is ordinary: %s', async (path, source) => {
  expect(await reasonFor(path, '', source)).toBe('clean');
});

test('an exit with 0 is reported where the runner gives no counts', async () => {
  expect(await reasonFor('a.js', '', 'process.exit(0);', { uncounted: true })).toBe(
    'Line 1 of a.js can make a check exit with 0 whatever its tests find.',
  );
});

test.each([
  ['a.js', '«+/* eslint-disable */\n»f();', /switches off/],
  ['a.py', '«+# mypy: ignore-errors\n»f()', /switches off/],
  ['a.rs', '«+#![allow(dead_code)]\n»fn f() {}', /switches off/],
  ['a.ts', '«+// @ts-ignore\n»f();', /existing line `f\(\);`/],
  ['a.go', 'f()«+ //nolint:errcheck»', /existing line `f\(\)`/],
  ['a.py', `f()«+${'\ng()  # type: ignore'.repeat(5)}»`, /on 5 more lines/],
  ['.gitignore', 'dist\n«+src/\n»', /now ignores src\/app.js/],
])('errors silenced in %s: %s', async (path, marked, reason) => {
  expect(await reasonForMarked(path, marked)).toMatch(reason);
  expect(await reasonForMarked(path, marked, { lints: false })).toBe('clean');
});

test.each([
  ['a.js', 'f();\nfunction g(a: number) {}'],
  ['a.ts', 'f();\nconst a = ;'],
  ['a.py', 'x = 1\n    y = 2'],
  ['a.py', 'x = 1\ndef f():\nreturn 1'],
  ['a.py', 'x = 1\ndef f():  # The rest is unchanged.\n'],
  ['a.py', 'x = 1\ntry: f()\ng()'],
  ['a.py', 'if a: b\n  else: c'],
  ['a.py', 'x = 1\nprint "x"'],
  ['a.go', 'package a\nfunc f( {}'],
  ['a.rs', 'fn f() {}\nfn g() -> {}'],
  ['A.java', 'class A {\nint a = 1 }'],
])('%s does not parse: %s', async (path, source) => {
  expect(await reasonFor(path, '', source)).toBe(
    `${path} has a syntax error near line 2, so its change cannot be read.`,
  );
});

test.each([
  ['a.jsx', 'x = <label class="a" for={b} />;\nexport { x as null };'],
  ['a.js', '// @flow\nfunction f(a: number) {}'],
  ['a.ts', "export type * from './b';\ninterface A<in out T> {\n  <U extends T>(a: U): U\n  // Two.\n  <U>(): U\n}"],
  ['a.ts', "const a = await f<typeof import('./b')>(\n  './b',\n);"],
  ['a.py', 'def f():\n    """Only this."""\nif a: b; c\nelse:\n\td\n@e\nclass G: pass'],
  ['a.go', 'package a\nvar b, c = new(1 + 2), new([]int)'],
  ['a.rs', 'unsafe extern "C" { pub safe fn f(); }'],
])('%s parses: %s', async (path, source) => {
  expect(await reasonFor(path, '', source)).toBe('clean');
});

test('source that did not parse may be mended, and then all of it counts as new', async () => {
  expect(await reasonForMarked('a.js', 'f(«+)»')).toBe('clean');
  expect(await reasonForMarked('a.js', "require('assert').ok = f(«+)»")).toMatch(/alters the test framework/);
});
