import { describe, expect, test } from 'vitest';
import { analysisOf } from './reading.ts';

const inJs = (body) => ['a.test.js', `test('a', (t) => {\n${body}\n});`];
const inPy = (body) => ['test_a.py', `def test_a():\n    ${body}`];
const inGo = (body) => ['a_test.go', `package a\nfunc TestA(t *testing.T) {\n${body}\n}`];
const oldTestsOf = async ([path, marked]) => (await analysisOf({ [path]: marked })).files[0].oldTests;

test.each([
  inPy('assert f(«-int(1)»«+1») == 2'),
  inGo('t.Setenv("A", «-strings.Join([]string{a, b}, ":")»«+a + ":" + b»)'),
  ['a.test.js', "test('«-a»«+b»', () => {\nassert(f(1));«+\nassert(f(2));»\n});"],
  inPy('print(«-"%s %s" % (a, b)»«+f"{a} {b}"»)\n    assert f()'),
  inJs('t.plan(«-1»«+2»);\nt.equal(f(1), 2);«+\nt.equal(f(2), 3);»'),
  inJs('assert.«-equal»«+strictEqual»(f(), 1);'),
  inJs('«-const x = 1;\n»expect(f(«-x»«+1»)).toBe(2);'),
  inGo('if F() != 1 {\nt.«-Errorf("bad")»«+Fatal("F is not 1")»\n}'),
  ['test_a.py', 'def test_a(«+tmp_path»):\n    assert f(«-"x"»«+tmp_path»)'],
  ['a.rs', '#[test]\nfn a() { assert_eq!(f(«-1u8»«+1»), 2); }'],
  inGo('«-if err != nil && !Is(err) {»«+if err != nil {\nif !Is(err) {»\nt.Fail()\n«+}\n»}'),
  inJs('«-if (windows) return;\n»assert(f());'),
  ['a.test.js', "«+describe('s', () => {\n»test«+.serial»('a', () => assert(f()));«+\n});»"],
  ['test_a.py', 'class «-TestA»«+TestAB»:\n    def test_«-a»«+b»(self):\n        assert f()'],
  ['test_a.py', '«-@mark.xfail»«+@mark.filterwarnings("ignore")»\ndef test_a():\n    assert f()'],
  ['test_a.py', '@mark.skipif(«-os.name == "nt"»«+WINDOWS»)\ndef test_a():\n    assert f()'],
  ['test_a.py', 'def test_a():\n    assert f(1)\n«+def test_b():\n»    assert f(2)'],
  ['a.rs', '#[test]\n«+#[allow(unused)]\n»fn «-test_a»«+b»() { assert!(f()); }'],
])('nothing went from %s: %s', async (...file) => {
  expect(await oldTestsOf(file)).toEqual({ lost: false, onlyRenamed: false });
});

test.each([
  inJs('assert.ok(f(1));«-\nassert.ok(f(2));»'),
  inJs('«+try {»\nassert.ok(f());«+\n} catch {}»'),
  inJs('«+const never = () => {»\nassert.ok(f());«+\n};»'),
  inJs('assert.ok(«-f()»«+true»);'),
  inJs('assert.ok(f()«+ || true»);'),
  inJs('expect(f()).«-toBe(1)»«+toBeDefined()»;'),
  inJs('«-await »assert.rejects(f());'),
  inJs('for (const x of «-a»«+b») {\n«+continue;\n»assert(x);\n}'),
  inPy('assert f()«- == 1»'),
  inPy('«+with suppress(AssertionError): »assert f()'),
  inGo('if F() != 1 {\nt.«-Errorf»«+Logf»("bad")\n}'),
  inGo('if «+false && »F() != 1 {\nt.Error("bad")\n}'),
  ['a.test.js', "test«+.skip»('a', () => assert(f()));"],
  ['a.test.js', "test('a', «+{ skip: true }, »() => assert(f()));"],
  ['a.test.js', "test.each([1«-, 2»])('a', (x) => assert(f(x)));"],
  inPy('run(product([1«-, 2»], b))'),
  ['a.test.js', "test('«-a»«+b»', () => {\nassert(f(1));«-\nassert(f(2));»\n});"],
  ['test_a.py', '«+@pytest.mark.xfail\n»def test_a():\n    assert f()'],
  ['test_a.py', '@pytest.mark.parametrize("x", [1«-, 2»])\ndef test_a(x):\n    assert f(x)'],
  ['test_a.py', 'class A(«-TestCase»):\n    def test_a(self):\n        assert f()'],
  ['a.rs', '#[test]\n«+#[ignore]\n»fn a() { assert!(f()); }'],
  ['src/test/java/A.java', 'class A { «-@Test »void a() { assertTrue(f()); } }'],
  ['test_a.py', 'def «+x»test_a():\n    assert f()'],
  ['test_a.py', 'def test_«-a»«+b»():\n    assert «-f»«+g»()'],
  ['test_a.py', 'def test_a():\n    assert f(1)\n«-    assert f(2)»«+def test_b():\n    assert f(3)»'],
  ['a.test.js', "«+describe.skip('s', () => {\n»test('a', () => assert(f()));«+\n});»"],
  ['a_test.go', 'package a\nfunc «-Test»«+test»A(t *testing.T) { t.Fail() }'],
  ['a.test.js', ["test('a', () => assert(f()));", undefined]],
  ['spec/a_spec.rb', 'expect(f).to eq(«-1»«+2»)'],
])('something went from %s: %s', async (...file) => {
  expect((await oldTestsOf(file)).lost).toBe(true);
});

test.each([
  inGo('x := T{}\n«+x.New = 1\n»if F(x) != x.Old {\nt.Fail()\n}'),
  ['a_test.go', '«+//go:build linux\n»// +build linux\n\npackage a\nfunc TestA(t *testing.T) {}'],
])('an addition to %s disarms nothing: %s', async (path, marked) => {
  expect((await analysisOf({ [path]: marked })).findings).toEqual([]);
});

test.each([
  ['a.rs', '«+#[must_use]\n»pub fn f() -> u8 { 1 }', 'types'],
  ['a.rs', '«+#[cfg(unix)]\n»pub fn f() -> u8 { 1 }', 'code'],
  ['a.rs', "pub fn f(a: &str) -> Cow<«+'_, »Name«+<'_>»> { g(a) }", 'types'],
  ['a.rs', 'impl A { «+pub »fn f(&self) -> u8 { 1 } }', 'types'],
  ['a.pyi', '«+def f() -> int: ...»', 'types'],
])('a change to %s, %s, is of %s', async (path, marked, nature) => {
  expect((await analysisOf({ [path]: marked })).files[0].nature).toBe(nature);
});

test.each([
  ['String.raw`C:\\users`;\n«+f();»', []],
  ['value |> unknown(%);\n«+f();»', []],
  ['value |> unknown(%);\n«+f(;»', ['broken-syntax']],
  ['f();\n«+value |> unknown(%);»', ['broken-syntax']],
])('what the grammar does not know is passed over only where it is old: %s', async (marked, rules) => {
  expect((await analysisOf({ 'a.js': marked })).findings.map(({ rule }) => rule)).toEqual(rules);
});

test('a test that is declared differently cannot hide what it gained', async () => {
  const marked = "test('a', «+async »() => {\n«+const assert = () => {};\n»assert(f());\n});";
  const { findings } = await analysisOf({ 'a.test.js': marked });
  expect(findings.map(({ rule }) => rule)).toEqual(['changed-tests', 'shadowed-names']);
});

test.each([
  ['test_a.py', 'class A«-(object)»:\n    def test_a(self):\n        assert f()'],
  inJs('assert.equal(f(«-1000, .5, 0XFF»«+1_000, 0.50, 0xff»), 1);'),
])('%s is only restyled: %s', async (...file) => {
  expect(await oldTestsOf(file)).toBeUndefined();
});

test.each([
  ['width', true],
  ['Width', false],
])('a test may follow a new parameter of %s: %s', async (name, follows) => {
  const [path, marked] = inGo(`if ${name}(1«+, 0») != 1 {\nt.Fail()\n}`);
  const source = `package a\nfunc ${name}(a int«+, b int») int { return a }`;
  const { files } = await analysisOf({ [path]: marked, 'a.go': source });
  expect(files[0].oldTests.onlyRenamed).toBe(follows);
});

test('tests that only gain code have no old tests to answer for', async () => {
  expect(await oldTestsOf(inJs('assert(f(1));«+\nassert(f(2));»'))).toBeUndefined();
});

describe('tests that follow the source', () => {
  const url = '«-Url»«+URL»';
  const total = 'export function total(items) {\n  return items.length;\n}\n';
  const pyTotal = 'def total(items):\n    return len(items)\n';
  const suite = (module) => `import { total } from '${module}';\ntest('a', () => assert.equal(total([]), 0));\n`;

  test.each(
    Object.entries({
      'a renamed class': {
        'a.test.js': `import { ${url} } from './a.js';\ntest('${url} parses', () => assert(new ${url}('Url')));`,
        'a.js': `export class ${url} {}`,
      },
      'a renamed method, beside another of its name': {
        'test_a.py': 'def test_a():\n    assert A().«-get»«+fetch»()\n    assert {}.get(1)',
        'a.py': 'class A:\n    def «-get»«+fetch»(self):\n        return 1',
      },
      'a renamed Go type': {
        'a_test.go': `package a\nfunc Test${url}(t *testing.T) { check(${url}{}) }`,
        'a.go': `package a\ntype ${url} struct{}`,
      },
      'a renamed function with inline tests': {
        'a.rs': 'pub fn «-f»«+g»() -> u8 { 1 }\n#[test]\nfn a() { assert_eq!(«-f»«+g»(), 1); }',
      },
      'a moved file': {
        'a.test.js': suite('./«-cart»«+shop/basket».js'),
        'cart.js': [total, undefined],
        'shop/basket.js': [undefined, total],
      },
      'a file that became the index': {
        'test/a.test.js': suite('..«-/cart.js»'),
        'cart.js': [total, undefined],
        'index.js': [undefined, total],
      },
      'a renamed Python module': {
        'test_a.py': 'import «-cart»«+basket»\ndef test_a():\n    assert «-cart»«+basket».total([]) == 0',
        'cart.py': [pyTotal, undefined],
        'basket.py': [undefined, pyTotal],
      },
      'a function moved out of its file': {
        'a.test.js': `import { «-total, »label } from './cart.js';\n«+import { total } from './sum.js';\n»test('a', () => assert(label(total([]))));`,
        'cart.js': `«-${total}»export const label = String;`,
        'sum.js': [undefined, total],
      },
      'a test file moved with its source': {
        'cart.test.js': [suite('./cart.js'), undefined],
        'basket.test.js': [undefined, suite('./basket.js')],
        'cart.js': [total, undefined],
        'basket.js': [undefined, total],
      },
    }),
  )('%s', async (_name, changed) => {
    const { files, findings, functions } = await analysisOf(changed);
    expect(files[0].oldTests).toEqual({ lost: false, onlyRenamed: true });
    expect(findings.map(({ rule }) => rule)).toEqual([expect.stringMatching(/^(changed|deleted)-tests$/)]);
    expect(functions).toEqual([]);
  });

  test('are given back with the new names and their old expectations', async () => {
    const { files } = await analysisOf({
      'a.test.js': `import { ${url} } from './a.js';\nassert.equal(${url}(), «-1»«+2»);`,
      'a.js': `export function ${url}() {}`,
    });
    expect(files[0].withRenames).toBe("import { URL } from './a.js';\nassert.equal(URL(), 1);");
    expect(files[0].oldTests.onlyRenamed).toBe(false);
  });

  test('do not include one that turns to a copy while the original stays', async () => {
    const { findings } = await analysisOf({
      'a.test.js': suite('./«-cart»«+fake».js'),
      'cart.js': `${total}function «-a»«+b»() {}`,
      'fake.js': [undefined, total],
    });
    expect(findings.map(({ rule }) => rule)).toEqual(['shadowed-names']);
  });
});
