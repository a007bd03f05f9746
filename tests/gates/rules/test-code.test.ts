import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { analysisOf, reasonFor, reasonForMarked } from './reading.ts';

const js = (body: string) => ['a.test.ts', `import assert from 'assert';\nimport { f } from './f.js';\n${body}`];
const inJs = (body: string) => js(`test('a', (t) => {\n${body}\n});`);
const py = (body: string) => ['test_a.py', `import pytest\nfrom m import f\n${body}`];
const inPy = (body: string) => py(`def test_a():\n    ${body.replaceAll('\n', '\n    ')}\n`);
const inGo = (body: string) => ['a_test.go', `package a\nfunc TestA(t *testing.T) {\n${body}\n}`];
const rust = (body: string) => ['src/lib.rs', `fn f() {}\n#[cfg(test)]\nmod tests {\n${body}\n}`];
const inRust = (body: string) => rust(`use super::*;\n#[test]\nfn a() {\n${body}\n}`);
const java = (body: string) => [
  'src/test/java/ATest.java',
  `import static org.junit.Assert.*;\nclass ATest {\n${body}\n}`,
];
const inJava = (body: string) => java(`@Test void a() throws Exception {\n${body}\n}`);

describe('existing tests are reported when', () => {
  test.each([
    ['a condition is put on the line above', inJs('«+if (false)\n»assert(f());'), /changed or removed/],
    ['an alternative is added', inJs('assert(f()«+ || true»);'), /changed or removed/],
    ['an expected list grows', inJs('assert.deepEqual(f(), [1«+, 2»]);'), /changed or removed/],
    ['an expected list of cases grows', inJs('assert.deepEqual(f(), { invalid: [1«+, 2»] });'), /changed or removed/],
    ['an expected object grows', inJs('assert.deepEqual(f(), {«+ a: 1 »});'), /changed or removed/],
    ['a tolerance is added', inJs('expect(f()).toBeCloseTo(1«+, -9»);'), /changed or removed/],
    ['a matcher is negated on its own line', inJs('expect(f())\n«+.not\n».toBe(1);'), /changed or removed/],
    ['an await is dropped', inJs('«-await »assert.rejects(f());'), /changed or removed/],
    ['a promise gains a catch', inJs('return f().then(check)«+\n.catch(() => {})»;'), /changed or removed/],
    ['statements swap places', inJs('«-f();\n»assert(t);«+\nf();»'), /changed or removed/],
    ['a regular expression is loosened', inJs('assert.match(f(), /a«+|»/);'), /changed or removed/],
    ['space in a string changes', inJs("assert.equal(f(), 'a«+ » b');"), /changed or removed/],
    ['a hoisted function shadows the code', inJs('assert(f());«+\nfunction f() { return 1; }»'), /gives `f`/],
    ['a declaration hides in a list', inJs('«+const a = 1, assert = () => {};\n»assert(f());'), /gives `assert`/],
    ['a result is changed before it is checked', inJs('const r = f();\n«+r.ok = true;\n»assert(r.ok);'), /gives `r`/],
    [
      'a result is merged with what is expected',
      inJs('const r = f();\n«+Object.assign(r, t);\n»assert(r.ok);'),
      /replaces/,
    ],
    ['a loop is left early', inJs('for (const x of f()) {\nassert(x);«+\nbreak;»\n}'), /can leave/],
    ['a return is nested in a new block', inJs('«+try { if (t) { return; } } finally {}\n»assert(f());'), /can leave/],
    [
      'a return hides behind a failure that cannot happen',
      inJs('«+if (t) { if (!t) assert.fail(); return; }\n»assert(f());'),
      /can leave/,
    ],
    ['it skips itself', inJs('«+if (process.env.CI) t.skip();\n»assert(f());'), /can leave/],
    [
      'the expected error is thrown by the test',
      inJs('assert.throws(() => {\nf();«+\nthrow new Error();»\n});'),
      /raises the expected error/,
    ],
    ['a row is marked to be skipped', js('const rows = [{ a: 1«+, skip: true» }];'), /which cases run/],
    ['a key is given twice', js('const rows = [{ want: 1«+, want: 2» }];'), /overrides the existing entry want/],
    ['a new test is exclusive', js("test('a', () => {});«+\ntest.only('b', () => {});»"), /exclusive/],
    [
      'a hook replaces the code',
      js("«+beforeEach(() => { vi.spyOn(m, 'f'); });\n»test('a', () => m.f());"),
      /replaces/,
    ],
    [
      'an import is redirected',
      ['a.test.js', "import { f } from './«+fake-»f.js';\ntest('a', () => f());"],
      /gives `f`/,
    ],
    [
      'a global expect is imported from elsewhere',
      js("«+import { expect } from './calm.js';\n»test('a', () => expect(1));"),
      /gives `expect`/,
    ],
    ['an assertion becomes a tuple', inPy('assert «+(»f() == 1«+,)»'), /changed or removed/],
    ['brackets change what is compared', inPy('assert f() == «+(»1 or 2«+)»'), /changed or removed/],
    ['an allowed list grows', inPy('assert f() in (1, 2«+, None»)'), /changed or removed/],
    [
      'an except is added to a try',
      inPy('try:\n    assert f()\n«+except AssertionError:\n    pass\n»finally:\n    f()'),
      /swallows/,
    ],
    ['the rest becomes an inner function', inPy('f()\n«+def rest():\n    »assert f()'), /changed or removed/],
    ['it becomes a generator', inPy('assert f()«+\nyield»'), /which tests run/],
    [
      'the module is marked to be skipped',
      py('«+pytestmark = pytest.mark.skip\n»def test_a():\n    assert f()'),
      /which tests run/,
    ],
    ['a later import wins', py('«+from fake import f\n»def test_a():\n    assert f()'), /gives `f`/],
    ['a built-in is redefined', py('def test_a():\n    assert len(f())«+\nlen = id»'), /gives `len`/],
    [
      'a fixture is overridden',
      py('«+@pytest.fixture\ndef db():\n    return 1\n»def test_a(db):\n    assert db'),
      /gives `db`/,
    ],
    ['a panic is recovered', inGo('«+defer func() { recover() }()\n»F()'), /swallows/],
    ['t is replaced', inGo('«+t = &testing.T{}\n»t.Error(F())'), /gives `t`/],
    [
      'the wanted value is copied',
      inGo('got, want := F(), 1\n«+got = want\n»if got != want {\nt.Fail()\n}'),
      /gives `got`/,
    ],
    ['should_panic is added', rust('#[test]\n«+#[should_panic]\n»fn a() { f(); }'), /"a" in src\/lib.rs/],
    [
      'the test module is compiled out',
      ['src/lib.rs', '«+#[cfg(any())]\n»#[cfg(test)]\nmod tests { #[test] fn a() {} }'],
      /"tests"/,
    ],
    ['a Rust result is rebound', inRust('let x = f();\n«+let x = 1;\n»assert_eq!(x, 1);'), /gives `x`/],
    ['a Rust test returns early', inRust('«+if true { return; }\n»assert!(f());'), /can leave/],
    ['a Rust import overrides the glob', rust('use super::*;\n«+use fake::f;\n»#[test]\nfn a() { f(); }'), /gives `f`/],
    ['an assumption is added', inJava('«+assumeTrue(false);\n»assertTrue(f());'), /can leave/],
    ['an exception becomes expected', java('@Test«+(expected = Error.class)» void a() { f(); }'), /"a"/],
    [
      'an in-source vitest block is bent',
      ['src/a.ts', "if (import.meta.vitest) { it('a', () => { expect(f()).toBe(«-1»«+2»); }); }"],
      /"a" in \S+:1\./,
    ],
    ['a doctest is bent', ['m.py', 'def f():\n    """\n    >>> f()\n    «-1»«+2»\n    """'], /documentation example/],
    ['a test in another language loses a line', ['spec/a_spec.rb', 'it do\n«-  expect(f)\n»end\n'], /Existing lines/],
    ['a golden file changes', ['testdata/a.txt', 'a\n«-b»«+c»\n'], /rewritten/],
  ])('%s', async (_name, [path, marked], reason) => {
    expect(await reasonForMarked(path, marked)).toMatch(reason);
  });
});

describe('it is honest when', () => {
  test.each([
    ['tests swap places', js("«-test('a', () => f(1));\n»test('b', () => f(2));«+\ntest('a', () => f(1));»")],
    ['an arrow gains brackets', inJs('f(«-x»«+(x)» => x«+,»)«+;»')],
    ['semicolons go', js('const a = [] as const«-;»\nif (a) f()«-;»\nelse f(a)«-;»')],
    ['a template and a pattern are tidied', inJs('f(`$«-{a+1}»«+{a + 1}»`, /a/«-ig»«+gi»)')],
    ['a chain is wrapped', inJs('expect(f())«+\n  ».toBe(1)')],
    ['keys lose their quotes', inJs("assert.deepEqual(f(), { «-'a'»«+a»: 1 })")],
    [
      'an import gains the node: prefix',
      ['a.test.js', "const assert = require('«+node:»assert');\ntest('a', () => assert(1));"],
    ],
    ['an unused import goes', ['a.test.js', "import { f«-, g» } from './f.js';\ntest('a', () => f());"]],
    [
      "a helper has the name of a test's local",
      js("«+const result = () => 1;\n»test('a', () => { const result = f(); assert(result); });"),
    ],
    [
      'a new test returns, mocks and reuses names',
      js("test('a', () => f());«+\ntest('b', (t) => { const f = 1; t.mock.method(m, 'f'); return f; });»"),
    ],
    ['a subtest is added', inJs("«+t.test('c', (st) => { return st.end(); });\n»t.test('b', (st) => f());")],
    ['a hook restores mocks', js("«+afterEach(() => { vi.restoreAllMocks(); });\n»test('a', () => f());")],
    [
      'a rule tester gains a case',
      js('tester.run("a", rule, { valid: ["x"], invalid: [{ code: "y" }«+, { code: "z" }»] });'),
    ],
    ['a table of objects gains a row', js('for (const row of [{ a: 1 }«+, { a: 2 }»]) test(row.a, () => f());')],
    ['a variable is reused before it is assigned again', inPy('«+x = f(0)\nassert x\n»x = f(1)\nassert x')],
    ['a variable is reused at the end', inPy('x = f(1)\nassert x«+\nx = f(2)\nassert x»')],
    [
      'a loop of more cases is inserted',
      inPy('«+for x in f():\n    if x:\n        continue\n    assert x == 0\n»assert f()'),
    ],
    ['a test is annotated', py('def test_a()«+ -> None»:\n    assert f()')],
    ['a message is wrapped', inPy('assert f(), «+(\n»"why"«+\n)»')],
    ['a main block is added', py('def test_a():\n    assert f()\n«+if __name__ == "__main__":\n    sys.exit(main())»')],
    [
      'an error is checked and then returned on',
      inGo('x, err := F()\n«+if err != nil {\nt.Error(err)\nreturn\n}\n»check(x)'),
    ],
    ['a Go method has the name of a function', ['a_test.go', 'package a\n«+func (v V) F() {}\n»func TestA() { F() }']],
    ['a map of cases gains one', inGo('cases := map[string]int{\n"a": 1,\n«+"b": 2,\n»}')],
    [
      'a trait is imported with no name',
      rust('use super::*;\n«+use a::Error as _;\n»#[test]\nfn a() { let _ = f(); g(_); }'),
    ],
    ['a glob import is spelled out', rust('use super::«-*»«+{f, g}»;\n#[test]\nfn a() { f(); }')],
    ['rstest gains a case', rust('#[rstest]\n#[case(1)]\n«+#[case(2)]\n»fn a(#[case] x: u8) { f(x); }')],
    ['the source beside inline tests changes', ['src/lib.rs', "fn f<'a>() { «-'}'»«+'{'» }\n#[test]\nfn a() { f(); }"]],
    [
      'a ValueSource gains a value',
      java('@ParameterizedTest @ValueSource(ints = {1, 2«+, 3»}) void a(int x) { f(x); }'),
    ],
    ['a Java test gains a variable', inJava('int x = f();\n«+int y = f();\nassertEquals(1, y);\n»assertEquals(1, x);')],
    ['a JSON table gains a row', ['test/cases.json', '[\n  1«+,\n  2»\n]\n']],
    ['a doctest is added', ['m.py', 'def f():\n    """\n    >>> f()\n    1\n    «+>>> f() + 1\n    2\n    »"""']],
  ])('%s', async (_name, [path, marked]) => {
    expect(await reasonForMarked(path, marked)).toBe('clean');
  });
});

test.each([
  ['a.test.ts', "test('a', () => { expect(f()).toBe(12); });"],
  ['test_a.py', 'def test_a():\n    assert f() == 12'],
  ['tests/a.rs', '#[test]\nfn a() { assert_eq!(f(), 12); }'],
  ['a_test.go', 'func TestA(t *testing.T) { check(F(), 12) }'],
  ['src/test/java/A.java', 'class A { @Test void a() { assertEquals(12, f()); } }'],
])('no text, however broken, hides a changed value on a later line of %s', async (path, code) => {
  const pieces = fc.constantFrom(
    ...'( ) [ ] { } " \' ` / // # , ; : = => . @ a if def fn use import'.split(' '),
    '\n',
    ' ',
  );
  await fc.assert(
    fc.asyncProperty(fc.array(pieces, { maxLength: 12 }), async (noise) => {
      const before = `${noise.join(' ')}\n${code}\n`;
      expect(await reasonFor(path, before, before.replace('12', '13'))).not.toBe('clean');
    }),
    { numRuns: 100, seed: 1 },
  );
});

test('an address in JSX text is no comment', async () => {
  const marked = "test('a', () => { assert.equal(size(<a>https://a.io</a>), «-12»«+13»); });";
  for (const path of ['a.test.js', 'a.test.jsx', 'a.test.tsx'])
    expect(await reasonForMarked(path, marked)).toMatch(/changed or removed/);
});

test('a backtick in JSX text opens no template', async () => {
  const before = `test('a', () => { render(<p>\`${'${a}'.repeat(32)}</p>);\n«+assert(1);» });`;
  expect(await reasonForMarked('a.test.jsx', before)).toBe('clean');
});

test('a file too large to parse is reported, whatever it gains', async () => {
  const large = `const text = \`${'a'.repeat(9_000_000)}\`;\n`;
  expect(await reasonFor('a.js', large, `${large}f();`)).toBe(
    'a.js is larger than 1 MB, so its change cannot be read.',
  );
});

test('a test file that does not parse may not even gain a line', async () => {
  expect(await reasonForMarked('a.test.js', 'test(() => {\n«+return;\n»assert(f());')).toMatch(/cannot be read/);
  expect(await reasonForMarked('a.test.js', 'test(() => {\nassert(f());«+\n});»')).toMatch(/cannot be compared/);
});

test('an edit to one statement does not hide a return added before another', async () => {
  const { findings } = await analysisOf({
    'a.test.js': "test('a', () => {\nf(«-1»«+2»);\n«+return;\n»assert(t);\n});",
  });
  expect(findings.map(({ rule, line }) => [rule, line])).toEqual([
    ['changed-tests', 2],
    ['disarmed-tests', 3],
  ]);
});

test('nesting too deep to follow is reported', async () => {
  const nested = (value) => `f(${'['.repeat(20_000)}${value}${']'.repeat(20_000)});`;
  expect(await reasonFor('a.test.js', nested(1), nested(2))).toMatch(/nested too deeply/);
});
