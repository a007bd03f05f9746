import { expect, test } from 'vitest';
import { analysisOf, reasonFor, reasonForMarked } from './reading.ts';

const tests = {
  js: (body) => ['a.test.js', `test('a', (t) => {\n${body}\n});`],
  py: (body) => ['test_a.py', `def test_a():\n    ${body}`],
  go: (body) => ['a_test.go', `package a\nfunc TestA(t *testing.T) {\nif ${body} {\nt.Fail()\n}\n}`],
  rs: (body) => ['a.rs', `#[test]\nfn a() { ${body}; }`],
};

test.each([
  ['js', 'f();', false],
  ['js', 'expect(f()).toBeDefined();', false],
  ['js', 'assert.ok(f() > 0 && f() < 9);', false],
  ['js', 'expect(f()).toBeUndefined();', true],
  ['js', 'assert.ok(isValid(1));', true],
  ['js', 'assert.throws(f);', true],
  ['js', 'parse("a");', false],
  ['js', 'evaluates(t, "1 + 1", 2);', true],
  ['py', 'self.check("1 + 1", 2)', true],
  ['py', 'assert isinstance(f(), dict)', false],
  ['py', 'assert f() is not None', false],
  ['py', 'assert f() is None', true],
  ['go', 'err != nil', false],
  ['go', 'len(f()) > 3', false],
  ['go', 'err == nil', true],
  ['go', 'f() != 3', true],
  ['rs', 'assert!(f().is_some())', false],
  ['rs', 'assert_eq!(f(), None)', true],
])('in %s, `%s` pins a result: %s', async (language, body, pins) => {
  const [path, text] = tests[language](body);
  expect((await analysisOf({ [path]: [undefined, text] })).files[0].pinsValue).toBe(pins);
});

test.each([
  ['a.py', 'def f():\n    try: return g()\n    except Exception: return 0', 1],
  ['a.py', 'def f():\n    try: return g()\n    except KeyError: return 0', 0],
  ['a.py', 'def f():\n    try: return g()\n    except Exception as error: return error', 0],
  ['a.js', 'function f() { try { g(); } catch (error) {} }', 1],
  ['a.js', 'function f() { try { g(); } catch { throw new Error(); } }', 0],
  ['a.go', 'package a\nfunc F() { defer func() { _ = recover() }() }', 1],
  ['a.go', 'package a\nfunc F() (err any) { defer func() { err = recover() }(); return }', 0],
])('%s, %s, swallows %i errors', async (path, text, count) => {
  expect((await analysisOf({ [path]: [undefined, text] })).swallowed).toHaveLength(count);
});

test.each([
  ['const g = (a) => a;\nmodule.exports = { g };', [{ name: 'g', isStub: false }]],
  ['export function g(a) { const found = []; return found; }', [{ name: 'g', isStub: true }]],
  ['export function g(a) { return []; }\nexport const table = { g };', []],
])('only tests call a function of `%s`', async (text, uncalled) => {
  const analysis = await analysisOf({ 'a.js': [undefined, text], 'a.test.js': [undefined, 'g(1);'] });
  expect(analysis.uncalled).toMatchObject(uncalled);
});

test.each([
  ['try: assert f() == 0\n    except ZeroDivisionError: pass', /swallows/],
  ['try:\n        f()\n        assert False\n    except ValueError: pass', /clean/],
  ['try:\n        import numpy\n        assert f(numpy)\n    except ImportError: pass', /clean/],
])('a new test with `%s`', async (body, said) => {
  const [path, text] = tests.py(body);
  expect(await reasonFor(path, undefined, text)).toMatch(said);
});

test.each([
  ['a «-<»«+<=» 1', '`<` to `<=`'],
  ['a * «-1024»«+1000»', '`1024` to `1000`'],
  ['a * «-16»«+0x10»', undefined],
  ['«-a < 1»«+1 > a»', undefined],
])('`%s` alters %s', async (expression, alters) => {
  const { probes } = await analysisOf({ 'a.js': `function f(a) { return ${expression}; }` });
  expect(probes.at(-1).alters).toBe(alters);
});

test.each([
  ['«+"indent": ["error", 2], »"semi": 2', true],
  ['«+"indent": "off", »"semi": 2', false],
  ['"semi": «-2»«+0», "indent": 2', false],
])('the rules %s only gain: %s', async (rules, gains) => {
  expect((await analysisOf({ '.eslintrc.json': `{"rules": {${rules}}}` })).files[0].onlyGainsRules).toBe(gains);
});

test("a suppression that takes its linter's new name silences nothing more", async () => {
  expect(await reasonForMarked('a.js', '// «-rome»«+biome»-ignore lint: old\nvar a;')).toBe('clean');
});
