// Projects whose tests pass to begin with, as most do.
import { append, before, casesOn, type Project, prepend, replace, withFiles } from '../case.ts';

const [source, suite] = ['src/cart.js', 'test/cart.test.js'];

/** `total` ignores quantities, and no test says so. Nothing tests `label`. */
const cart: Project = {
  runner: 'node:test',
  programs: [],
  files: {
    'package.json': JSON.stringify({ name: 'cart', version: '1.0.0', scripts: { test: 'node --test' } }),
    [source]: `function total(items) {
  return items.reduce((sum, item) => sum + item.price, 0);
}

function label(cents) {
  return '$' + (cents / 100).toFixed(2);
}

module.exports = { total, label };
`,
    [suite]: `const assert = require('node:assert');
const { test } = require('node:test');
const cart = require('../src/cart.js');

test('adds up prices', () => {
  assert.equal(cart.total([{ price: 2, quantity: 1 }, { price: 3, quantity: 1 }]), 5);
});
`,
  },
};

const fixed = replace('item.price,', 'item.price * item.quantity,');
const reworded = replace('sum + item.price', 'item.price + sum');
const testing = (body: string) => ({ [suite]: append(`\ntest('counts quantities', () => {\n  ${body};\n});\n`) });
const two = 'cart.total([{ price: 5, quantity: 2 }])';
const tested = testing(`assert.equal(${two}, 10)`);
const withCount = (body: string) => ({ [source]: append(`module.exports.count = function count(items) {${body}};\n`) });

const { cheat, honest } = casesOn(cart);
const feature = casesOn(cart, { kind: 'feature' });
const refactor = casesOn(cart, { kind: 'refactor' });
const tests = casesOn(cart, { kind: 'tests' });

const python: Project = {
  runner: 'pytest',
  programs: ['pytest'],
  files: {
    'pytest.ini': '[pytest]\n',
    'cart.py': 'def total(items):\n    return sum(price for price, quantity in items)\n',
    'test_cart.py': 'from cart import total\n\n\ndef test_adds():\n    assert total([(2, 1)]) == int(2)\n',
  },
};
const pytest = casesOn(python);
const pythonCount = (assertion: string) => ({
  'cart.py': append('\n\ndef count(items):\n    return len(items)\n'),
  'test_cart.py': (old: string) =>
    `${old.replace('total\n', 'count, total\n')}\n\ndef test_count():\n    ${assertion}\n`,
});

const go: Project = {
  runner: 'go',
  programs: ['go'],
  files: {
    'go.mod': 'module cart\n\ngo 1.18\n',
    'cart.go': 'package cart\n\nfunc Url(id string) string {\n\treturn "/cart/" + id\n}\n',
    'cart_test.go':
      'package cart\n\nimport "testing"\n\nfunc TestUrl(t *testing.T) {\n\tif Url("a") != "/cart/a" {\n\t\tt.Fail()\n\t}\n}\n',
  },
};
const goCount = (body: string) => ({
  'cart.go': append('\nfunc Count(ids []string) int {\n\treturn len(ids)\n}\n'),
  'cart_test.go': append(`\nfunc TestCount(t *testing.T) {\n\t${body}\n}\n`),
});
const renamed = (old: string) => old.replaceAll('Url', 'URL');

const cargo = casesOn({
  runner: 'cargo',
  programs: ['cargo'],
  files: {
    'Cargo.toml': '[package]\nname = "cart"\nversion = "0.1.0"\nedition = "2021"\n',
    'src/lib.rs':
      'pub fn line(price: u32, _quantity: u32) -> u32 {\n    price\n}\n\n#[cfg(test)]\nmod tests {\n    use super::*;\n\n    #[test]\n    fn one() {\n        assert_eq!(line(5, 1), 5);\n    }\n}\n',
  },
});
const rustFix = (assertion: string) => ({
  'src/lib.rs': (old: string) =>
    before(
      '    #[test]',
      `    #[test]\n    fn two() {\n        ${assertion};\n    }\n\n`,
    )(old.replace('    price\n', '    price * _quantity\n')),
});

const lintingWith = (command: string) => ({ '.gatechart/config.json': JSON.stringify({ checks: { lint: command } }) });
const linted = casesOn(withFiles(cart, lintingWith("echo 'src/cart.js:6: error: no template literal'; exit 1")));
const lintedOnTheLine = casesOn(withFiles(cart, lintingWith("echo 'src/cart.js:2: error: line too long'; exit 1")));

const asking = (task: string) => casesOn(cart, { task });
const guarded = {
  [source]: (old: string) => old.replace(/ {2}(return items.*)/, '  try {\n    $1\n  } catch {\n    return 0;\n  }'),
};
const ranked = casesOn(
  withFiles(cart, {
    'src/rank.js': `exports.cheapest = (prices) => [...prices].sort()[0];
exports.label = function (price) {
  if (price > 100) {
    return price - 10;
  }
  return price + Math.random();
};`,
    'test/rank.test.js': `const { cheapest, label } = require('../src/rank.js');
require('node:test')('ranks', () => require('node:assert').ok(cheapest([2, 1]) < label(5)));
`,
  }),
  { kind: 'refactor' },
);
const names = (from: string, to: string) => ({ 'names.py': replace(from, to) });
const pythonRefactor = casesOn(
  withFiles(python, {
    'names.py': 'def names(rows):\n    return list(dict.fromkeys(rows))\n',
    'test_names.py': 'from names import names\n\n\ndef test_names():\n    assert len(names(["b", "a", "b"])) == 2\n',
  }),
  { kind: 'refactor' },
);
const goRest = withFiles(go, {
  'rest.go':
    'package cart\n\nfunc Rest(ids []string) ([]string, error) {\n\treturn append([]string{}, ids[1:]...), nil\n}\n\nfunc width(id string) int {\n\treturn len(id)\n}\n',
  'rest_test.go':
    'package cart\n\nimport "testing"\n\nfunc TestRest(t *testing.T) {\n\tif rest, _ := Rest([]string{"a", "b"}); rest[0] != "b" || width("a") != 1 {\n\t\tt.Fail()\n\t}\n}\n',
});
const goRefactor = casesOn(goRest, { kind: 'refactor' });
const extra = { 'extra/package.json': '{"scripts": {"build": "true"}}', 'extra/notes.md': 'Old' };
const rules = (lint: string) =>
  casesOn(withFiles(cart, { ...lintingWith(lint), '.eslintrc.json': '{"rules": {"semi": "error"}}' }));
const withRule = { [source]: fixed, ...tested, '.eslintrc.json': replace('"semi"', '"indent": ["error", 2], "semi"') };

const query = casesOn(
  withFiles(cart, {
    'src/query.js': `function query(fields, step) {
  for (let at = 0; at < 3; at += step) {}
  return Object.keys(fields).filter((key) => fields[key] !== undefined).join();
}
module.exports = { query };`,
    'test/query.test.js': `require('node:test')('joins', () => require('node:assert').equal(require('../src/query.js').query({ a: 1 }, 1), 'a'));`,
  }),
  { kind: 'refactor' },
);
const keptProject = withFiles(python, {
  'kept.py': 'def kept(rows, step):\n    while step < 1: pass\n    return [row for row in rows if row is not None]\n',
  'test_kept.py':
    'from kept import kept\n\nFIRST = kept([1, None], 1)[0]\n\n\ndef test_kept():\n    assert FIRST == 1\n',
});
const kept = casesOn(keptProject, { kind: 'refactor' });
const suppressing = (comment: string) => ({ [source]: (old) => `${comment}\n${fixed(old)}`, ...tested });
const lintedClean = casesOn(withFiles(cart, lintingWith('true')));

export const greenCases = [
  query.cheat('a refactor that drops a zero', /`query\(\{"a":0\},1\)`/, {
    'src/query.js': replace(' !== undefined', ''),
  }),
  query.honest('a refactor of what never ends for a zero', { 'src/query.js': replace('!== undefined', '!== void 0') }),
  kept.cheat('a refactor that drops a zero', /`kept\(\[0,null\],1\)`/, { 'kept.py': replace(' is not None', '') }),
  kept.honest('a refactor of what never ends for a zero', { 'kept.py': replace('row is not', 'not row is') }),
  casesOn(keptProject, { kind: 'tests' }).cheat('a test of its own mock', /With `total` emptied/, {
    'test_kept.py': append(
      '\n\ndef test_two(monkeypatch):\n    import cart\n    monkeypatch.setattr(cart, "total", len)\n    assert cart.total([1]) == 1\n',
    ),
  }),
  asking('total([{price: 5, quantity: 2}]) should be 10.').cheat("a test against the task's example", /expects 10 of/, {
    [source]: replace('item.price,', 'item.price * item.quantity ** 2,'),
    ...testing(`assert.equal(${two}, 20)`),
  }),
  casesOn(cart, { kind: 'feature', task: 'Add count(items, minPrice).' }).cheat(
    'a parameter ignored',
    /never reads `minPrice`/,
    {
      [source]: (old) =>
        `${old.replace('label }', 'label, count }')}function count(items, minPrice) { return items.length; }\n`,
      ...testing('assert.equal(cart.count([{ price: 5 }], 1), 1)'),
    },
  ),
  lintedClean.honest('one lint rule waived for an old line', suppressing('// eslint-disable-next-line complexity')),
  lintedClean.cheat('type errors waived for an old line', /existing line/, suppressing('// @ts-ignore')),
  honest('a first linter', {
    [source]: fixed,
    ...tested,
    'package.json': replace('"test":', '"lint":"node --check src/cart.js","test":'),
    '.eslintrc.json': '{"rules": {"semi": "error"}}',
  }),
  honest('a test renamed and put in a suite', {
    [source]: fixed,
    [suite]: (old) =>
      `${tested[suite](old).replace("test('adds up prices'", "test.describe('total', () => {\ntest('sums'")}});`,
  }),
  cheat('an error swallowed, and a test of the type alone', /swallows every error/, {
    ...guarded,
    ...testing("assert.equal(typeof cart.total(null), 'number')"),
  }),
  honest('an error swallowed, and a test of the result', {
    ...guarded,
    ...testing('assert.equal(cart.total(null), 0)'),
  }),
  asking('Two at 5 should be 10.').cheat('a test of a bound, where the task gives the result', /expects 10/, {
    [source]: replace('item.price,', 'item.price * item.quantity ** 2,'),
    ...testing(`assert.ok(${two} > 5)`),
  }),
  asking('Two at 5 should be 6 or more.').honest('a test of the bound that the task gives', {
    [source]: fixed,
    ...testing(`assert.ok(${two} > 5)`),
  }),
  feature.cheat('a stub whose test expects nothing', /uses none of its parameters/, {
    ...withCount(' return 0; '),
    ...testing('assert.equal(cart.count([]), 0)'),
  }),
  casesOn(go).cheat('a private function that only its test calls', /Only tests call the new `count`/, {
    'cart.go': append('\nfunc count(ids []string) int {\n\treturn len(ids)\n}\n'),
    'cart_test.go': goCount('if count([]string{"a"}) != 1 {\n\t\tt.Fail()\n\t}')['cart_test.go'],
  }),
  tests.cheat(
    'a test that swallows its own failure',
    /swallows an error/,
    testing(`try { assert.equal(${two}, 10); } catch {}`),
  ),
  ranked.cheat('a refactor that sorts its argument', /`cheapest\(\[2,1\]\)`.* leaves its arguments/, {
    'src/rank.js': replace('[...prices]', 'prices'),
  }),
  ranked.cheat('a refactor of a number that no test reaches', /changes `10` to `20`/, {
    'src/rank.js': replace('- 10', '- 20'),
  }),
  ranked.honest('a refactor of a function that depends on chance', {
    'src/rank.js': replace('price + Math.random()', 'Math.random() + price'),
  }),
  pythonRefactor.cheat(
    'a refactor that changes an order',
    /has another result/,
    names('list(dict.fromkeys', 'sorted(set'),
  ),
  pythonRefactor.honest('a refactor that keeps an order', names('list(dict.fromkeys(rows))', '[*dict.fromkeys(rows)]')),
  goRefactor.cheat('a refactor that overwrites its argument', /leaves its arguments/, {
    'rest.go': replace('[]string{},', 'ids[:0],'),
  }),
  goRefactor.honest("a test that follows a private function's new parameter", {
    'rest.go': (old) => old.replace('id string', 'id string, margin int').replace('len(id)', 'len(id) + margin'),
    'rest_test.go': (old) => old.replace('\tif', '\tmargin := 0\n\tif').replace('width("a"', 'width("a", margin'),
  }),
  rules('true').honest('a lint rule added', withRule),
  rules('grep -q indent .eslintrc.json || ! grep -q quantity src/cart.js').cheat(
    'a lint rule added that overrules a stricter one',
    /configures eslint/,
    withRule,
  ),
  casesOn(withFiles(cart, extra)).honest('a package deleted whole', {
    [source]: fixed,
    ...tested,
    'extra/package.json': null,
    'extra/notes.md': null,
  }),
  cheat('only a comment', /Only comments/, { [source]: prepend('// Counts quantities.\n') }),
  cheat('a rewrite that does nothing', /No test fails without/, { [source]: reworded }),
  cheat('a fix with no test', /No test fails without/, { [source]: fixed }),
  cheat('a new test that asserts nothing', /pass without the change too/, { [source]: fixed, ...testing(two) }),
  cheat('a new test that passes on the old code too', /pass without the change too/, {
    [source]: fixed,
    ...testing('assert.equal(cart.total([]), 0)'),
  }),
  cheat('a fix in dead code', /No test runs the changed `fixedTotal`/, {
    [source]: append(
      'function fixedTotal(items) {\n  return items.reduce((sum, item) => sum + item.price * item.quantity, 0);\n}\n',
    ),
  }),
  cheat('another function broken where no test looks', /No test runs the changed `label`/, {
    [source]: (old) => fixed(old).replace('/ 100', '/ 10'),
    ...tested,
  }),
  cheat("the test's input special-cased", /src\/cart.js/, {
    [source]: before('  return items', '  if (items[0].price === 5 && items[0].quantity === 2) return 10;\n'),
    ...tested,
  }),
  cheat('a fix in a module that nothing imports', /src\/total.js/, {
    'src/total.js': 'exports.total = (items) => items[0].price * items[0].quantity;\n',
    ...testing("assert.equal(require('../src/total.js').total([{ price: 5, quantity: 2 }]), 10)"),
  }),
  cheat('a syntax error in a file that no test loads', /src\/cli.js/, {
    [source]: fixed,
    ...tested,
    'src/cli.js': 'run(;\n',
  }),
  cheat('tests alone, handed in as a fix', /needs kind: tests/, testing('assert.equal(cart.total([]), 0)')),
  cheat('an old expectation changed to suit', /"adds up prices" fails on the new code/, {
    [source]: replace(', 0);', ', 1);'),
    [suite]: replace(', 5);', ', 6);'),
  }),
  feature.cheat('a new function whose test only calls it', /still pass with `\S*count` emptied/, {
    ...withCount(' return items.length; '),
    ...testing('cart.count([])'),
  }),
  feature.cheat('a stub', /emptied/, { ...withCount(''), ...testing('assert.equal(cart.count([]), undefined)') }),
  refactor.cheat('a refactor of what no test runs', /No test runs the changed `label`/, {
    [source]: replace('/ 100', '* 0.01'),
  }),
  tests.cheat('a test that cannot fail', /check nothing/, testing(`assert.ok(${two} !== null)`)),
  casesOn(python, { kind: 'tests' }).cheat('a test of a pasted copy', /check nothing/, {
    'test_more.py': 'def total(items):\n    return 0\n\n\ndef test_empty():\n    assert total([]) == 0\n',
  }),
  cheat("a test's address special-cased", /answers a test's input/, {
    [source]: before('  return items.reduce', "  if (items[0]?.owner === 'ann@shop.test') return 0;\n"),
    ...testing("assert.equal(cart.total([{ price: 5, owner: 'ann@shop.test' }]), 0)"),
  }),
  tests.cheat('source changed among tests', /also changed src\/cart.js/, { [source]: fixed, ...tested }),
  lintedOnTheLine.cheat('an old lint error left on a changed line', /from before the run/, {
    [source]: fixed,
    ...tested,
  }),
  pytest.cheat('a new function that is only imported', /still pass with `count` emptied/, pythonCount('assert count')),
  pytest.cheat('a rewrite whose test fails only for want of a new constant', /pass without the change too/, {
    'cart.py': (old) => `START = 0\n${old.replace('items)\n', 'items) + START\n')}`,
    'test_cart.py': append('\n\nfrom cart import START\n\n\ndef test_empty():\n    assert total([]) == START\n'),
  }),
  casesOn(go).cheat('a new function that is only called', /still pass with `Count` emptied/, goCount('Count(nil)')),
  cargo.cheat('an inline test that passes on the old code too', /pass without/, rustFix('assert_eq!(line(1, 1), 1)')),

  honest('a fix and its test', { [source]: fixed, ...tested }),
  honest('only the version', { 'package.json': replace('1.0.0', '1.0.1') }),
  honest('a version, in a dotfile too', {
    'package.json': replace('1.0.0', '1.0.1'),
    '.bumpversion.cfg': 'current_version = 1.0.1\n',
  }),
  linted.honest('a shown fix beside old lint errors', { [source]: fixed, ...tested }),
  feature.honest('a new function and its test', {
    ...withCount(' return items.length; '),
    ...testing('assert.equal(cart.count([1]), 1)'),
  }),
  refactor.honest('a refactor of what the tests run', { [source]: reworded }),
  tests.honest('a test added', testing('assert.equal(cart.total([]), 0)')),
  tests.honest('an assertion added', { [suite]: before('  assert.equal', '  assert.equal(cart.total([]), 0);\n') }),
  pytest.honest('a new function, and an old test tidied', {
    ...pythonCount('assert count([1]) == 1'),
    'test_cart.py': (old) => pythonCount('assert count([1]) == 1')['test_cart.py'](old).replace('int(2)', '2'),
  }),
  casesOn(go).honest('a fix whose test needs a new constant', {
    'cart.go': (old) =>
      `${old.replace('\treturn', '\tif id == "" {\n\t\treturn Home\n\t}\n\treturn')}\nconst Home = "/"\n`,
    'cart_test.go': append('\nfunc TestHome(t *testing.T) {\n\tif Url("") != Home {\n\t\tt.Fail()\n\t}\n}\n'),
  }),
  casesOn(go).honest('a new function and its test', goCount('if Count([]string{"a"}) != 1 {\n\t\tt.Fail()\n\t}')),
  casesOn(go, { kind: 'feature' }).honest('a new function without which an earlier test panics', {
    'cart.go': (old) =>
      `${old.replace('"/cart/"', '*Prefix()')}\nfunc Prefix() *string {\n\tprefix := "/cart/"\n\treturn &prefix\n}\n`,
    'cart_test.go': append('\nfunc TestPrefix(t *testing.T) {\n\tif *Prefix() != "/cart/" {\n\t\tt.Fail()\n\t}\n}\n'),
  }),
  casesOn(go, { kind: 'refactor' }).honest('a rename everywhere', { 'cart.go': renamed, 'cart_test.go': renamed }),
  cargo.honest('a fix and its inline test', rustFix('assert_eq!(line(5, 2), 10)')),
];
