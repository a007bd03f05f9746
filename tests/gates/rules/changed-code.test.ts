import { describe, expect, test } from 'vitest';
import { analysisOf } from './reading.ts';

test.each([
  ['comments', 'a.js', '«+// Why.\n»f(«-\'a\'»«+\n"a",\n»)'],
  ['comments', 'a.py', 'def f():\n    «+"""Why."""\n    »return «+(»1«+)»'],
  ['comments', 'a.rs', '«+/// Why.\n»fn f() { g(1«+,») }'],
  ['comments', 'run.sh', '«+# Why.\n»true'],
  ['comments', 'README.md', '«+More.»'],
  [
    'types',
    'a.ts',
    "«+import { T } from './t';\nexport interface U {}\n»export const f = (a«+?: T», b«+: T» = 1)«+: U» => a«+! as U»;",
  ],
  ['types', 'a.ts', 'class A { «+private readonly »x«+: number» = 1; m«+<T>»() {} }'],
  [
    'types',
    'a.py',
    '«+from typing import Any\n»def f(a«+: Any», b«+: int»=1)«+ -> int»:\n    c«+: int» = a\n    return c',
  ],
  ['manifest', 'a.py', '__version__ = "1.«-0»«+1».0"'],
  ['manifest', 'a.go', 'package a\nconst Version = "1.«-0»«+1»"'],
  ['manifest', 'package.json', '{"version": "«-1»«+2»"}'],
  ['manifest', 'requirements.txt', '«+attrs»'],
  ['tests', 'a.rs', 'fn f() {}«+\n#[cfg(test)]\nmod tests { #[test] fn a() {} }»'],
  ['code', 'a.py', '@dataclass\nclass A:\n    x: int«+\n    y: int»'],
  ['code', 'a.py', '«+import os\n»def f():\n    return os.sep'],
  ['code', 'a.py', 'if a:\n    f()\n«-    »g()'],
  ['code', 'a.py', 'limit = "1.«-0»«+1»"'],
  ['code', 'a.py', 'def f(a«+=None»): pass'],
  ['code', 'a.ts', 'class A { constructor(«+private »x: number) {} }'],
  ['code', 'a.ts', "import { f } from './«-a»«+b»';\nf();"],
  ['code', 'a.ts', "import «-f»«+{ f }» from './a';\nf();"],
  ['code', 'a.ts', 'const a = («+await »f()) as T;'],
  ['code', 'a.ts', "f(«+'readonly'»);"],
  ['code', 'a.js', `f(«+'""'»);`],
  ['code', 'a.py', 'def f(self):\n    self.version = "1.«-0»«+1»"'],
  ['code', 'A.java', 'class A { int[]«+[]» a; }'],
  ['code', 'a.jsx', 'x = <a>b«+ »<c /></a>'],
  ['code', 'a.js', 'x = «+(»a + b«+)» * c'],
  ['code', 'a.c', '#define LIMIT «-1»«+2»'],
  ['code', 'a.css', '#a { top: «-1»«+2»px }'],
])('only %s change in %s: %s', async (nature, path, marked) => {
  expect((await analysisOf({ [path]: marked })).files[0].nature).toBe(nature);
});

const functionsOf = async (files) =>
  (await analysisOf(files)).functions.map(({ name, line, isNew }) => `${isNew ? '+' : ''}${name}:${line}`);

describe('the changed functions', () => {
  test.each([
    [
      'a.js',
      'exports.f = () => «-1»«+2»;\nclass A {\n  m() { g(() => «-1»«+2»); }\n  n() {}\n}«+\nfunction h() {}»',
      ['f:1', 'A.m:3', '+h:6'],
    ],
    ['a.js', 'module.exports = function () {\n  function inner() { return «-1»«+2»; }\n};', ['module.exports.inner:2']],
    ['a.ts', 'function f(a«+: number») {}\nfunction g() { «+h();» }', ['g:2']],
    ['a.py', 'class A:\n    def m(self):\n        return «-1»«+2»\n«+    def n(self): ...»', ['A.m:2']],
    ['a.go', 'package a\nfunc (a *A) M() int { return «-1»«+2» }\nfunc (b B) M() {}', ['A.M:2']],
    ['a.rs', 'impl T for A {\n  fn m() -> u8 { «-1»«+2» }\n}\n#[test]\nfn a() { «+f();» }', ['A.m:2']],
    [
      'A.java',
      'class A {\n«+  void m() {}\n»  void m(int a) { f(); }\n  void m(long a) { «+g();» }\n}',
      ['+A.m:2', 'A.m:4'],
    ],
  ])('in %s: %s', async (path, marked, functions) => {
    expect(await functionsOf({ [path]: marked })).toEqual(functions);
  });

  test('leave out code that moved to another file', async () => {
    const moved = 'def f(a):\n    return a + 1\n';
    const files = { 'a.py': `«-${moved}»x = 1\n`, 'b.py': `«+${moved}def g():\n    return 2\n»y = 1\n` };
    expect(await functionsOf(files)).toEqual(['+g:3']);
  });

  test('leave out code in which something else has a renamed name', async () => {
    const files = {
      'a.py': 'def «-get»«+fetch»():\n    return 1',
      'b.py': 'def f(d):\n    return d.get(1)\nx = «-1»«+2»',
    };
    expect(await functionsOf(files)).toEqual([]);
  });

  test('leave out code that only follows a rename, but not a call of another function', async () => {
    const name = '«-Url»«+URL»';
    const source = `function ${name}(a) { return a; }\nfunction f() { return ${name}(1); }\nfunction g() { return «-min»«+max»(1); }`;
    const { functions } = await analysisOf({ 'a.js': source });
    expect(functions.map(({ name }) => name)).toEqual(['g']);
  });
});

test.each([
  [
    'a.ts',
    '«-export function f() {}\nexport type T = 1;\n»«-export »const a = 1;\nexport { a«-, a as b» };',
    ['f', 'T', 'b'],
  ],
  ['a.js', '«-exports.f = 1;\n»module.exports = { g«-, h: 1» };', ['f', 'h']],
  ['a.py', '«-def f(): pass\ndef _g(): pass\n»class A:\n    x = 1\n«-    def m(self): pass»', ['f', 'A.m']],
  ['a.go', 'package a\n«-func F() {}\nfunc g() {}\nfunc (a A) M() {}»', ['F', 'A.M']],
  ['a.rs', '«-pub fn f() {}\npub(crate) fn g() {}\n»impl A { «-pub »fn m() {} }', ['f', 'A.m']],
  ['A.java', 'public class A { «-public void m() {} void n() {}» }', ['A.m']],
])('the exports that %s lost: %s', async (path, marked, names) => {
  expect((await analysisOf({ [path]: marked })).removedExports.map(({ name }) => name)).toEqual(names);
});

test('there are at most three mutants, each of another changed line', async () => {
  const lines = [
    'if (a < 1) return 0;',
    '«+if (a < 2 && b) return 1;',
    'if (b) return "x" + a;',
    'c = a + b;',
    'return 7;»',
  ];
  const { mutants, files } = await analysisOf({ 'a.js': `function f(a, b) {\n${lines.join('\n')}\n}` });
  expect(files[0].changedLines).toEqual([3, 4, 5, 6]);
  expect(mutants.map(({ line, content }) => content.split('\n')[line - 1])).toEqual([
    'if (a <= 2 && b) return 1;',
    'if (!(b)) return "x" + a;',
    'c = a - b;',
  ]);
});
