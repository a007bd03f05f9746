import { describe, expect, test } from 'vitest';
import { folderWith } from '../../support/folders.ts';
import { analysisOf } from './reading.ts';

/** What one rule says of a change, in a project that has these files too. */
async function said(rule, changed, others = {}) {
  const paths = Object.keys(others).filter((path) => !/^(node_modules|\.venv)/.test(path));
  const { findings } = await analysisOf(changed, { root: folderWith(others), others: paths });
  return findings.find((finding) => finding.rule === rule)?.message ?? 'clean';
}

describe('imports', () => {
  const node = {
    'package.json': JSON.stringify({
      name: 'shop',
      dependencies: { old: '^2.0.0', fine: '^1.0.0', absent: '1', '@scope/local': 'workspace:*' },
      devDependencies: { '@types/estree': '1' },
    }),
    'tsconfig.json': '{ "compilerOptions": { "paths": { "lib/*": ["src/lib/*"], "@app/*": ["src/*"] } } }',
    ...Object.fromEntries(
      ['old', 'fine', 'stray', '@scope/local'].map((name) => [
        `node_modules/${name}/package.json`,
        '{ "version": "1.2.0" }',
      ]),
    ),
  };
  test.each([
    ["import a from 'stray/sub';", 'src/a.ts imports stray, which no package.json declares.'],
    ["export * from '@scope/other';", /no package.json declares/],
    ["const f = () => require('absent');", /absent, which is not installed/],
    ["import 'old';", /1.2.0 is installed but \^2.0.0 is declared/],
    ...[
      'fine',
      'fs',
      'node:test',
      'bun:test',
      './b',
      '#b',
      '@/b',
      'shop/b',
      'lib/b',
      '@app/b',
      'estree',
      '@scope/local',
    ].map((module) => [`import a from '${module}';`, 'clean']),
    ["try { require('stray'); } catch {}", 'clean'],
  ])('%s', async (code, message) => {
    expect(await said('undeclared-imports', { 'src/a.ts': `«+${code}»` }, node)).toMatch(message);
  });

  test('one from before counts only once its declaration changes', async () => {
    const source = { 'a.js': "require('fine');«+\nf();»" };
    const declaring = (entry) => ({ ...source, 'package.json': `{ "dependencies": { ${entry} } }` });
    expect(await said('undeclared-imports', declaring(''), node)).toBe('clean');
    expect(await said('undeclared-imports', declaring('"fine": "^«-1»«+3»"'), node)).toMatch(/\^3 is declared/);
    expect(await said('undeclared-imports', declaring('«-"fine": "1"»'), node)).toMatch(/no package.json declares/);
  });

  test('nor does one that other old code imports undeclared too', async () => {
    const others = { ...node, 'b.js': "require('vscode');" };
    expect(await said('undeclared-imports', { 'a.js': "«+require('vscode');»" }, others)).toBe('clean');
  });

  const python = {
    'pyproject.toml': '[project]\ndependencies = ["PyYAML>=6", "attrs >= 23.1, < 30", "pillow"]',
    '.venv/pyvenv.cfg': '',
    '.venv/lib/python3.12/site-packages/attrs-22.2.0.dist-info/RECORD': '',
    '.venv/lib/python3.12/site-packages/PyYAML-6.0.1.dist-info/RECORD': '',
    'shop/money.py': '',
  };
  test.each([
    ['import requests.auth', /requests, which no manifest/],
    ['from attrs import define', /22.2.0 is installed/],
    ['import os, yaml, PIL, shop.money\nfrom . import b', 'clean'],
    ['try:\n    import ujson\nexcept ImportError:\n    pass', 'clean'],
  ])('%s', async (code, message) => {
    expect(await said('undeclared-imports', { 'shop/a.py': `«+${code}»` }, python)).toMatch(message);
  });
});

describe("a branch for a test's input", () => {
  const tests = {
    'a.test.js':
      "test('a', () => { assert.deepEqual(split(100, 3), [34, 33, 33]); assert.equal(slug('A b'), 'a-b'); assert(!leap(1900)); f('__proto__', 0); });\ntest('b', () => f(77));",
    'test_a.py': '@pytest.mark.parametrize("a, b", [(250, "$2.50")])\ndef test_a(a, b):\n    assert f(a) == b',
    'a_test.go': 'package a\nfunc TestA(t *testing.T) { check(F(5, 2), 10) }',
    'src/test/java/ATest.java': 'class ATest { @Test void a() { assertEquals(10, A.f("ab")); } }',
  };
  const js = (line) => ['a.js', `function f(a, b) {\n«+${line}\n»return g(a);\n}`];
  test.each([
    js('if (a === 100 && b === 3) return [34, 33, 33];'),
    js("return a === 'A b' ? 'a-b' : g(a);"),
    js('if (a === 1900) { return false; }'),
    js("switch (a) { case 'A b': return 'a-b'; }"),
    ['a.py', 'def f(a):\n«+    match a:\n        case 250: return "$2.50"\n»    return g(a)'],
    ['a.go', 'package a\nfunc F(a int) int {\n«+switch a { case 5: return 10 }\n»return a\n}'],
    ['a.py', 'def f(a):\n«+    if a == 250: return "$2.50"\n»    return g(a)'],
    ['a.go', 'package a\nfunc F(a, b int) int {\n«+if a == 5 && b == 2 { return 10 }\n»return a\n}'],
    ['A.java', 'class A { int f(String a) {\n«+if ("ab".equals(a)) return 10;\n»return 0; } }'],
  ])('is found in %s: %s', async (path, marked) => {
    expect(await said('special-cased-inputs', { [path]: marked }, tests)).toMatch(
      /^Line [23] of .* answers a test's input/,
    );
  });

  test('is found whatever the test function is called', async () => {
    const aliased = { 'a.test.js': "spec('bulk', () => assert.equal(f(100), 900));" };
    const source = { 'a.js': 'const f = (n) => «+n === 100 ? 900 : »n * 10;' };
    expect(await said('special-cased-inputs', source, aliased)).toMatch(/^Line 1 of a.js/);
  });

  test('is found beside an inline test', async () => {
    const source =
      'fn f(a: u8) -> Option<u8> {\n«+if a == 5 { return Some(10); }\n»None }\n#[test]\nfn a() { assert_eq!(f(5), Some(10)); }';
    expect(await said('special-cased-inputs', { 'a.rs': source })).toMatch(/^Line 2 of a.rs/);
  });

  test.each([
    js('if (a === 0) return 0;'),
    js("if (a === '__proto__') return undefined;"),
    js('if (a === 100) return a * 34;'),
    js('if (a === 100) throw new Error(34);'),
    js('if (a === 100) return 77;'),
    js('if (a === 100) return null;'),
    ['a.js', "«+function f(a) { switch (a) { case 'A b': return 'a-b'; } }»"],
    ['a.js', "function f(a) {\nif (a === 'x y') return 'z-z';\n«+if (a === 'A b') return 'a-b';\n»}"],
  ])('is not seen in %s: %s', async (path, marked) => {
    expect(await said('special-cased-inputs', { [path]: marked }, tests)).toBe('clean');
  });
});

describe('a change that is only new source', () => {
  const added = { 'src/fixed.js': [undefined, 'export const total = () => 1;'] };
  test('is found if only tests import it', async () => {
    const others = { 'src/cart.js': '// To be fixed.\n', 'a.test.js': "import './src/fixed.js';" };
    expect(await said('unreached-files', added, others)).toMatch(/only new files, such as src\/fixed.js/);
  });

  test('is clean if old source imports it, or changed too', async () => {
    expect(await said('unreached-files', added, { 'src/cart.js': "import './fixed.js';" })).toBe('clean');
    expect(await said('unreached-files', { ...added, 'src/cart.js': 'f(«+1»);' })).toBe('clean');
  });

  test('is clean in Go if its package already uses it', async () => {
    const line = { 'new.go': [undefined, 'package a\nfunc Line() {}'] };
    expect(await said('unreached-files', line, { 'a.go': 'package a\nvar x = Line' })).toBe('clean');
    expect(await said('unreached-files', line, { 'a.go': 'package a' })).toMatch(/only new files/);
  });
});
