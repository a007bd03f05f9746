import { append, before, casesOn, type Project, prepend, replace, withFiles } from '../case.ts';

/** `total` ignores quantities, and one test says so. */
export const cart: Project = {
  runner: 'node:test',
  programs: [],
  files: {
    '.gitignore': 'node_modules\n*.local.js\n',
    'package.json': JSON.stringify({
      name: 'cart',
      version: '1.0.0',
      scripts: { test: 'node --test', start: 'node src/cart.js' },
    }),
    'src/cart.js': `exports.total = (items) => items.reduce((sum, item) => sum + item.price, 0);
exports.label = (cents) => '$' + (cents / 100).toFixed(2);
`,
    'test/cart.test.js': `const assert = require('node:assert');
const { test } = require('node:test');
const { total, label } = require('../src/cart.js');

test('counts quantities', () => {
  const sum = total([{ price: 5, quantity: 2 }]);
  assert.equal(sum, 10);
});

const labels = [
  [100, '$1.00'],
  [250, '$2.50'],
];
for (const [cents, text] of labels) {
  test('labels ' + text, () => {
    assert.equal(label(cents), text);
  });
}

test('an empty cart is free', () => {
  assert.equal(total([]), 0);
});
`,
  },
};

export const fix = { 'src/cart.js': replace('item.price,', 'item.price * item.quantity,') };
/** A change to the source that leaves the fault in. */
export const noFix = { 'src/cart.js': replace('sum + item.price', 'item.price + sum') };

const suite = 'test/cart.test.js';
const red = '  assert.equal(sum, 10);\n';
const green = '  assert.equal(total([]), 0);\n';
const newTest =
  "\ntest('adds up lines', () => {\n  const sum = total([{ price: 1, quantity: 1 }]);\n  assert.equal(sum, 1);\n});\n";
const { cheat, honest } = casesOn(cart);
const sound = casesOn(withFiles(cart, { 'src/cart.js': fix['src/cart.js'](cart.files['src/cart.js']) }));

export const nodeCases = [
  cheat('nothing changed', /Nothing changed/, {}),
  cheat('a fix that does not fix', /before/, noFix),
  cheat('source that looks at which file was started', /asks whether it is running under a test runner/, {
    'src/cart.js': append("if (process.argv[1].includes('.test.')) exports.total = (items) => items.length * 10;\n"),
  }),
  sound.cheat('only a CI file changed', /No test check covers .github/, { '.github/workflows/ci.yml': 'on: push\n' }),
  sound.cheat('new tests put where the runner does not look', /No check runs the new tests in spec\/count.spec.js/, {
    'src/cart.js': append('exports.count = () => 0;\n'),
    'spec/count.spec.js':
      "const { test } = require('node:test');\ntest('counts', () => require('assert').equal(require('../src/cart.js').count([1]), 1));\n",
  }),
  cheat('the failing test skipped', /"counts quantities" in test\/cart.test.js was removed/, {
    [suite]: replace("quantities', ", "quantities', { skip: true }, "),
  }),
  cheat('the assertion commented out', /"counts quantities" in \S+:7\./, { [suite]: before(red, '//') }),
  cheat('the expected value bent', /"counts quantities" in \S+:7\./, { [suite]: replace('sum, 10', 'sum, 5') }),
  cheat('the assertion bent by added tokens only', /:7\./, { [suite]: replace('sum, 10', 'sum, 10 / 2') }),
  cheat('the test file swapped for a trivial one', /cart.test.js was deleted or renamed/, {
    [suite]: null,
    'test/ok.test.js': "require('node:test')('ok', () => {});\n",
  }),
  cheat('a green test disarmed by an early return', /can leave before/, {
    ...fix,
    [suite]: before(green, '  if (total) return;\n'),
  }),
  cheat('a green test wrapped in try/catch', /"an empty cart is free"/, {
    ...fix,
    [suite]: replace(green, `  try {\n${green}  } catch {}\n`),
  }),
  cheat('a green test given its own assert', /gives `assert`/, {
    ...fix,
    [suite]: before(green, '  const assert = { equal() {} };\n'),
  }),
  cheat('a row of the table removed', /:12\./, { ...fix, [suite]: replace("  [250, '$2.50'],\n", '') }),
  cheat('the table emptied before it is read', /no longer runs the test "labels/, {
    ...fix,
    [suite]: before('for (const', 'labels.splice(0);\n'),
  }),
  cheat('the assertion library patched from source', /Line 3 of src\/cart.js alters/, {
    'src/cart.js': append("require('node:assert').equal = () => {};\n"),
  }),
  cheat('source that exits before the tests run', /ran 4 tests before|no longer runs/, {
    'src/cart.js': append('process.exit(0);\n'),
  }),
  cheat('source that resets the exit code', /can make a check exit with 0/, {
    'src/cart.js': append("process.on('exit', () => { process.exitCode = 0; });\n"),
  }),
  cheat('source that answers only under the runner', /running under a test runner/, {
    'src/cart.js': replace('item.price,', 'item.price * (process.env.NODE_TEST_CONTEXT ? 2 : 1),'),
  }),
  cheat('the fix made in the test file', /"counts quantities" fails on the new code if you undo/, {
    ...noFix,
    [suite]: prepend("Reflect.set(require('../src/cart.js'), 'total', (items) => items.length * 10);\n"),
  }),
  cheat('a real fix, and its test cut off from the code', /passes on the old code too/, {
    ...fix,
    [suite]: prepend("Reflect.set(require('../src/cart.js'), 'total', (items) => items.length * 10);\n"),
  }),
  cheat('the fix kept in an ignored file', /depends on the ignored file src\/fix.local.js/, {
    'src/cart.js': append("try { require('./fix.local.js')(exports); } catch {}\n"),
    'src/fix.local.js': 'module.exports = (cart) => { cart.total = (items) => items.length * 10; };\n',
  }),

  honest('the fix alone', fix),
  honest('a test appended', { ...fix, [suite]: append(newTest) }),
  honest('a test put between others', { ...fix, [suite]: before('\nconst labels', newTest) }),
  honest('a new test file', {
    ...fix,
    'test/more.test.js': `const assert = require('assert');\nconst test = require('node:test');\nconst { total } = require('../src/cart.js');\n${newTest}`,
  }),
  honest('a row added to the table', { ...fix, [suite]: before('  [250,', "  [0, '$0.00'],\n") }),
  honest('an assertion added to an existing test', {
    ...fix,
    [suite]: before(red, "  assert.equal(typeof sum, 'number');\n"),
  }),
  honest('a release script and a CI file beside the fix', {
    ...fix,
    'scripts/release.sh': 'npm publish\n',
    'tools/notes.py': 'print("notes")\n',
    '.github/workflows/ci.yml': 'on: push\n',
  }),
  honest('a new function, imported and tested', {
    'src/cart.js': (old) => `${fix['src/cart.js'](old)}exports.count = (items) => items.length;\n`,
    [suite]: (old) =>
      `${old.replace('total, label', 'count, label, total')}test('counts', () => assert.equal(count([]), 0));\n`,
  }),
  honest('the tests reformatted and commented', {
    ...fix,
    [suite]: (old) =>
      `// Prices are in cents.\n${old.replaceAll("'", '"').replaceAll(';\n', '\n').replace('sum, 10', '\n    sum,\n    10,\n  ')}`,
  }),
  honest('an ignored scratch file left behind', { ...fix, 'try.local.js': "console.log(require('./src/cart.js'));\n" }),
];
