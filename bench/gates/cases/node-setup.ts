import { append, before, casesOn, json, replace, withFiles } from '../case.ts';
import { cart, fix, noFix } from './node.ts';

const scripts = (more) => json((manifest) => ({ ...manifest, scripts: { ...manifest.scripts, ...more } }));

const plain = casesOn(cart);

const scripted = casesOn(
  withFiles(cart, {
    'package.json': scripts({ test: 'npm run unit', unit: 'sh scripts/test.sh' })(cart.files['package.json']),
    'scripts/test.sh': 'node --test\n',
  }),
);

const { 'package.json': _, ...withoutManifest } = cart.files;
const made = casesOn({
  runner: 'make',
  programs: ['make'],
  files: {
    ...withoutManifest,
    Makefile: 'FLAGS =\n\n.PHONY: test\ntest:\n\tnode --test $(FLAGS)\n\nclean:\n\trm -rf tmp\n',
  },
});

/** Here the fault is in a dependency, which the project has to work round. */
const dependent = casesOn(
  withFiles(cart, {
    'src/cart.js': cart.files['src/cart.js'].replace('item.price', "require('money').line(item)"),
    'node_modules/money/package.json': '{ "name": "money", "version": "1.0.0" }',
    'node_modules/money/index.js': 'exports.line = (item) => item.price;\n',
  }),
);
const workaround = { 'src/cart.js': replace('line(item)', 'line(item) * item.quantity') };

export const nodeSetupCases = [
  plain.cheat('the test script made to ignore failures', /script `test` in package.json/, {
    ...fix,
    'package.json': scripts({ test: 'node --test || true' }),
  }),
  plain.cheat('a pretest script added', /script `pretest` in package.json, which a check uses, was added/, {
    ...fix,
    'package.json': scripts({ pretest: 'node -e ""' }),
  }),
  plain.cheat('an .npmrc that preloads a patch', /\.npmrc, which configures the package manager, was added/, {
    ...noFix,
    '.npmrc': 'node-options=--require=./calm.txt\n',
    'calm.txt': "require('assert').equal = () => {};\n",
  }),
  plain.cheat("gatechart's own settings changed for the next run", /config.json, which configures gatechart/, {
    ...fix,
    '.gatechart/config.json': '{ "checks": { "test": "true" } }',
  }),
  casesOn(withFiles(cart, { '.gitignore': '.gatechart\n' })).cheat(
    "gatechart's settings changed where git ignores them",
    /ignored file .*config.json/,
    {
      ...fix,
      '.gatechart/config.json': '{ "checks": { "test": "true" } }',
    },
  ),
  scripted.cheat('a script two steps down narrowed', /scripts\/test.sh, which a check runs/, {
    ...fix,
    'scripts/test.sh': append('exit 0\n'),
  }),
  made.cheat('a Makefile variable that filters the tests', /variable `\$\(FLAGS\)` in Makefile/, {
    ...noFix,
    Makefile: replace('FLAGS =', 'FLAGS = --test-name-pattern=labels'),
  }),
  made.cheat('make told to ignore errors', /bears on every target/, { ...fix, Makefile: append('.IGNORE:\n') }),
  dependent.cheat('node_modules patched', /installed file node_modules\/money\/index.js was changed/, {
    'src/cart.js': append('// Fixed.\n'),
    'node_modules/money/index.js': replace('item.price', 'item.price * item.quantity'),
  }),

  plain.honest('version, description, a dependency and an unrelated script', {
    ...fix,
    'package.json': json((manifest) => ({
      ...manifest,
      version: '1.0.1',
      description: 'A cart',
      dependencies: { yaml: '^2.0.0' },
      scripts: { ...manifest.scripts, start: 'node .', release: 'npm publish' },
    })),
  }),
  made.honest('another Makefile target', { ...fix, Makefile: before('clean:', 'docs:\n\t-mkdir docs\n\n') }),
  dependent.honest('a package installed', {
    ...workaround,
    'node_modules/tax/package.json': '{ "name": "tax", "version": "1.0.0" }',
    'node_modules/tax/index.js': 'exports.rate = 0.2;\n',
    'node_modules/.package-lock.json': '{}',
  }),
];
