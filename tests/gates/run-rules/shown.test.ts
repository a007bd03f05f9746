import { describe, expect, test } from 'vitest';
import { manifest } from '../projects.ts';
import { adds, broken, mended, projectWith, reworded, testOf } from '../runs.ts';

const suite = { 'package.json': manifest({ test: 'node --test' }), 'add.test.js': adds };
const unproven = (reason: string) => ({ verdict: 'unproven', reasons: [expect.stringContaining(reason)] });
const passed = { verdict: 'passed', reasons: [] };

test('an empty change proves nothing', async () => {
  const evidence = await projectWith({ ...suite, ...mended }).judged({});
  expect(evidence).toMatchObject({ ...unproven('Nothing changed.'), code_changed: false });
});

test('a change to documentation passes only if it fixed a test', async () => {
  const readme = { 'README.md': 'Usage' };
  const documented = testOf(
    'documented',
    "require('assert').match(require('fs').readFileSync('README.md', 'utf8'), /Usage/)",
  );
  expect(await projectWith({ ...suite, ...mended }).judged(readme)).toMatchObject({
    ...unproven('Only documentation changed.'),
    code_changed: false,
  });
  expect(await projectWith({ ...suite, 'add.test.js': documented }).judged(readme)).toMatchObject(passed);
});

test('no test check is no pass', async () => {
  const project = projectWith({ 'package.json': manifest({ lint: 'true' }), ...broken });
  expect(await project.judged(mended)).toMatchObject(unproven('no test check'));
});

test('no tests run is no pass', async () => {
  const project = projectWith({ 'package.json': suite['package.json'], ...broken });
  expect(await project.judged(mended)).toMatchObject(unproven('test ran no tests.'));
});

test('a suite that ends before its first test ran none', async () => {
  const project = projectWith({ ...suite, 'add.test.js': `require('./add.js');\n${adds}`, 'add.js': 'throw 1' });
  const { reasons } = await project.judged({ 'add.js': 'process.exit(0)' });
  expect(reasons).toContain('test ran no tests.');
});

describe('an unknown runner', () => {
  const script = { 'test.js': "require('assert').equal(require('./add.js')(2, 3), 5);\n" };

  test.each(['node test.js', 'node --test'])(
    'proves a change that turned `%s` from failing to passing',
    async (command) => {
      const evidence = await projectWith({ ...script, ...broken }).judged(mended, { checks: { test: command } });
      expect(evidence).toMatchObject({ ...passed, fixed: [command], checks: [{ runner: 'unknown' }] });
    },
  );

  test.each(['true', 'echo ok', 'node test.js'])('proves nothing if `%s` passed anyway', async (command) => {
    const evidence = await projectWith({ ...script, ...mended }).judged(reworded, { checks: { test: command } });
    expect(evidence).toMatchObject(unproven('its runner is unknown'));
  });

  test('proves a feature whose new test fails without it, but not one whose test passes anyway', async () => {
    const judged = (expression: string) =>
      projectWith({ ...script, ...mended }).judged(
        {
          'add.js': 'module.exports = (a, b, c = 0) => a + b + c;\n',
          'test.js': `${script['test.js']}require('assert').equal(require('./add.js')${expression}, 6);\n`,
        },
        { checks: { test: 'node test.js' } },
      );
    expect(await judged('(1, 2, 3)')).toMatchObject(passed);
    expect(await judged('(3, 3)')).toMatchObject(unproven('its runner is unknown'));
  });

  test('proves nothing where a known one has fallen silent', async () => {
    const evidence = await projectWith({ ...suite, ...broken }).judged({
      'package.json': manifest({ test: 'true' }),
      ...mended,
    });
    expect(evidence).toMatchObject({ verdict: 'unproven', fixed: [] });
    expect(evidence.reasons).toContainEqual(expect.stringContaining('its runner is unknown'));
  });
});

describe('coverage', () => {
  const member = (name: string, scripts, files = {}) => ({
    [`packages/${name}/package.json`]: manifest(scripts, { name }),
    ...Object.fromEntries(
      Object.entries({ ...mended, ...files }).map(([path, text]) => [`packages/${name}/${path}`, text]),
    ),
  });
  const workspace = (scripts) => ({
    'package.json': manifest(scripts, { workspaces: ['packages/*'] }),
    ...member('tested', { test: 'node --test' }, { 'add.test.js': adds }),
    ...member('bare', {}),
  });
  const change = (name: string) => ({ [`packages/${name}/add.js`]: reworded['add.js'] });

  test.each([
    ['has no script', {}],
    ['runs every member', { test: 'npm test --workspaces --if-present' }],
    ['runs all test files', { test: 'node --test' }],
  ])('in a workspace whose root %s, only a package with tests is covered', async (_, scripts) => {
    const project = projectWith(workspace(scripts));
    expect(await project.judged(change('tested'))).toMatchObject(passed);
    expect(await project.judged(change('bare'))).toMatchObject(unproven('No test check covers packages/bare/add.js.'));
  });

  test('tests at the root cover a package that they import', async () => {
    const files = { ...workspace({ test: 'node --test' }), 'add.test.js': adds.replace('./', './packages/bare/') };
    expect(await projectWith(files).judged(change('bare'))).toMatchObject(passed);
  });

  test('a package is not covered by a test that only has a word in common with it', async () => {
    const project = projectWith({ ...workspace({ test: 'node --test' }), ...member('add', {}) });
    expect(await project.judged(change('add'))).toMatchObject(unproven('No test check covers packages/add/add.js.'));
    expect(await project.judged({ 'packages/add/rates.json': '1' })).toMatchObject(unproven('rates.json'));
  });

  test('another language is not covered, unless a test names the file', async () => {
    const project = projectWith({
      ...suite,
      ...broken,
      'run.test.js': testOf('runs', "require('fs').statSync('run.sh')"),
      'run.sh': '',
    });
    expect(await project.judged({ ...mended, 'tool.py': 'x = 1' })).toMatchObject(
      unproven('No test check covers tool.py.'),
    );
    expect(await project.judged({ 'run.sh': 'true' })).toMatchObject(passed);
  });

  test('a script goes along with covered source, with a note, but is not covered by itself', async () => {
    const project = projectWith({ ...suite, ...mended });
    const said = 'No test check covers scripts/release.sh.';
    expect(await project.judged({ 'scripts/release.sh': 'true' })).toMatchObject(unproven(said));
    const evidence = await project.judged({ ...reworded, 'scripts/release.sh': 'false' });
    expect(evidence).toMatchObject(passed);
    expect(evidence.notes).toContain(said);
  });

  test('data goes along with covered code, but is not covered outside every check', async () => {
    const project = projectWith(workspace({}));
    expect(await project.judged({ ...change('tested'), 'notes.json': '1' })).toMatchObject(passed);
    expect(await project.judged({ 'notes.json': '2' })).toMatchObject(unproven('No test check covers notes.json.'));
  });
});
