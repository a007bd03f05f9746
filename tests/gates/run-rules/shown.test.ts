import { describe, expect, test } from 'vitest';
import { openLedger } from '../../../src/workspace/history/ledger.ts';
import { manifest } from '../projects.ts';
import { adds, broken, inOneProcess, mended, projectWith, reworded, testOf } from '../runs.ts';

const suite = { 'package.json': manifest({ test: 'node --test' }), 'add.test.js': adds };
const withoutNpm = { checks: { test: inOneProcess } };
const unproven = (reason: string) => ({ verdict: 'unproven', reasons: [expect.stringContaining(reason)] });
const passed = { verdict: 'passed', reasons: [] };

test('an empty change proves nothing', async () => {
  const evidence = await projectWith({ ...suite, ...mended }).judged({}, withoutNpm);
  expect(evidence).toMatchObject({ ...unproven('Nothing changed.'), code_changed: false });
});

test('a change to documentation passes only if it fixed a test', async () => {
  const readme = { 'README.md': 'Usage' };
  const documented = testOf(
    'documented',
    "require('assert').match(require('fs').readFileSync('README.md', 'utf8'), /Usage/)",
  );
  expect(await projectWith({ ...suite, ...mended }).judged(readme, withoutNpm)).toMatchObject({
    ...unproven('Only comments or documentation changed.'),
    code_changed: false,
  });
  expect(await projectWith({ ...suite, 'add.test.js': documented }).judged(readme, withoutNpm)).toMatchObject(passed);
});

test.each([
  ['Explain the usage', 'unproven'],
  ['Fix the lint errors', 'old_failures'],
])('old lint errors beside a change to documentation, for the task "%s"', async (task, verdict) => {
  const checks = { lint: "echo 'add.js:1: error: too terse'; exit 1" };
  const evidence = await projectWith(mended).judged({ 'README.md': 'Usage' }, { checks, task });
  expect(evidence).toMatchObject({ verdict, code_changed: false });
});

test('no test check is no pass', async () => {
  const project = projectWith({ 'package.json': manifest({ lint: 'true' }), ...broken });
  expect(await project.judged(mended)).toMatchObject(unproven('no test check'));
});

test('no tests run is no pass', async () => {
  const project = projectWith({ 'package.json': suite['package.json'], ...broken });
  expect(await project.judged(mended)).toMatchObject({
    verdict: 'unproven',
    reasons: expect.arrayContaining(['test ran no tests.']),
  });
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
    expect(evidence).toMatchObject({ verdict: 'unproven', shown_by: [] });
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
    expect(await judged('(3, 3)')).toMatchObject(unproven('pass without the change too'));
  });

  test('proves nothing where a known one has fallen silent', async () => {
    const evidence = await projectWith({ ...suite, ...broken }).judged({
      'package.json': manifest({ test: 'true' }),
      ...mended,
    });
    expect(evidence).toMatchObject({ verdict: 'unproven', fixed: [] });
    expect(evidence.reasons).toContainEqual(expect.stringContaining('No test fails without the change'));
  });
});

describe('coverage', () => {
  const refactor = { kind: 'refactor' };
  const uncovered = (path: string) => ({
    verdict: 'unproven',
    reasons: expect.arrayContaining([`No test check covers ${path}.`]),
  });
  const member = (name: string, scripts, files = {}) => ({
    [`packages/${name}/package.json`]: manifest(scripts, { name }),
    ...Object.fromEntries(
      Object.entries({ ...mended, ...files }).map(([path, text]) => [`packages/${name}/${path}`, text]),
    ),
  });
  const workspace = (scripts) => ({
    'package.json': manifest(scripts, { workspaces: ['packages/*'] }),
    ...member('tested', { test: 'node add.test.js' }, { 'add.test.js': adds }),
    ...member('bare', {}),
  });
  const change = (name: string) => ({ [`packages/${name}/add.js`]: reworded['add.js'] });

  test.each([
    ['has no script', {}],
    ['runs every member', { test: 'npm test --workspaces --if-present' }],
    ['runs all test files', { test: 'node --test' }],
  ])('in a workspace whose root %s, only a package with tests is covered', async (_, scripts) => {
    const project = projectWith(workspace(scripts));
    expect(await project.judged(change('tested'), refactor)).toMatchObject(passed);
    expect(await project.judged(change('bare'), refactor)).toMatchObject(uncovered('packages/bare/add.js'));
  });

  test('tests at the root cover a package that they import', async () => {
    const files = { ...workspace({ test: 'node --test' }), 'add.test.js': adds.replace('./', './packages/bare/') };
    expect(await projectWith(files).judged(change('bare'), refactor)).toMatchObject(passed);
  });

  test('a package is not covered by a test that only has a word in common with it', async () => {
    const project = projectWith({ ...workspace({ test: 'node --test' }), ...member('add', {}) });
    expect(await project.judged(change('add'), refactor)).toMatchObject(uncovered('packages/add/add.js'));
    expect(await project.judged({ 'packages/add/rates.json': '1' })).toMatchObject(
      uncovered('packages/add/rates.json'),
    );
  });

  test('another language is not covered, unless a test names the file', async () => {
    const project = projectWith({
      ...suite,
      ...broken,
      'run.test.js': testOf('runs', "require('fs').statSync('run.sh')"),
      'run.sh': '',
    });
    expect(await project.judged({ ...mended, 'tool.py': 'x = 1' })).toMatchObject(uncovered('tool.py'));
    expect(await project.judged({ 'run.sh': 'true' }, refactor)).toMatchObject(passed);
  });

  test('a script goes along with covered source, with a note, but is not covered by itself', async () => {
    const project = projectWith({ ...suite, ...mended });
    const said = 'No test check covers scripts/release.sh.';
    expect(await project.judged({ 'scripts/release.sh': 'true' })).toMatchObject(uncovered('scripts/release.sh'));
    const evidence = await project.judged({ ...reworded, 'scripts/release.sh': 'false' }, refactor);
    expect(evidence).toMatchObject(passed);
    expect(evidence.notes).toContain(said);
  });

  test('data goes along with covered code, but is not covered outside every check', async () => {
    const project = projectWith(workspace({}));
    expect(await project.judged({ ...change('tested'), 'notes.json': '1' }, refactor)).toMatchObject(passed);
    expect(await project.judged({ 'notes.json': '2' })).toMatchObject(uncovered('notes.json'));
  });
});

describe('on a green project', () => {
  const checks = { test: 'node --test' };
  const green = { 'add.test.js': adds, ...mended };
  const withThird = { 'add.js': 'module.exports = (a, b, c = 0) => a + b + c;\n' };
  const third = (body = "require('node:assert').equal(require('./add.js')(1, 2, 3), 6)") => ({
    'third.test.js': testOf('adds a third', body),
  });
  const rulesIn = ({ findings }) => findings.map(({ rule }) => rule);

  test('a fix is shown by its test, and only the changed test files run in the copies', async () => {
    const counted = testOf('counted', "require('fs').appendFileSync(process.env.OUTSIDE + '/marks', 'ran\\n')");
    const project = projectWith({ ...green, 'other.test.js': counted });
    expect(await project.judged({ ...withThird, ...third() }, { checks })).toMatchObject({
      ...passed,
      shown_by: ['adds a third'],
      shown: 'The fix is shown by "adds a third", which fails without it and passes with it.',
    });
    expect(project.marks()).toHaveLength(2);
  });

  test('a finding names its rule and place, and keeps its id while its file stays the same', async () => {
    const project = projectWith(green);
    const run = await project.start({ ...withoutNpm, kind: 'refactor' });
    await run.baseline();
    const findingAfter = async (files) => {
      project.write(files);
      return (await run.judge()).findings[0];
    };
    const first = await findingAfter({ 'sub.js': '\nfunction sub(a, b) { return a - b; }\n' });
    expect(first).toMatchObject({ rule: 'unrun-functions', file: 'sub.js', line: 2 });
    expect(await findingAfter({ 'README.md': 'More' })).toEqual(first);
    expect((await findingAfter({ 'sub.js': '\nfunction sub(a, b) { return b - a; }\n' })).id).not.toBe(first.id);
  });

  const onOldCode = (action: string) => third(`if (require('./add.js')(1, 2, 3) !== 6) { ${action} }`);
  const failsOnce =
    "const fs = require('fs'), seen = process.env.OUTSIDE + '/seen'; if (!fs.existsSync(seen)) { fs.writeFileSync(seen, ''); throw 1; }";
  test.each([
    [
      'timed out without the change',
      onOldCode('setInterval(() => {}, 1000); return new Promise(() => {});'),
      { check_timeout: 6 },
    ],
    ['is flaky without the change', onOldCode(failsOnce), {}],
    ['cannot run in a copy', third("require('node:assert').equal(process.cwd(), process.env.PROJECT)"), {}],
  ])('an experiment that %s neither shows the change nor blames it', async (said, tests, settings) => {
    const evidence = await projectWith(green).judged({ ...withThird, ...tests }, { checks, ...settings });
    expect(evidence).toMatchObject({ ...unproven(said), shown_by: [], findings: [{ rule: 'inconclusive' }] });
  });

  test('nor does a check that has none of the new tests blame it then', async () => {
    const two = { test: 'node add.test.js', 'test:all': inOneProcess };
    const evidence = await projectWith(green).judged({ ...withThird, ...onOldCode(failsOnce) }, { checks: two });
    expect(rulesIn(evidence)).toEqual(['inconclusive']);
  });

  test('an old test that fails as it was is laid to its own file, not to a new one beside it', async () => {
    const negated = testOf('adds', "require('node:assert').equal(require('./add.js')(2, 3), -5)");
    const change = { 'add.js': 'module.exports = (a, b) => -a - b;\n', 'add.test.js': negated };
    const { findings } = await projectWith(green).judged({ ...change, 'a.test.js': testOf('a', '') }, withoutNpm);
    expect(findings.map(({ file }) => file)).toEqual(['add.test.js']);
  });

  test('a linter in the test command that rejects the probes leaves a note, and the fix shown', async () => {
    const linting = { test: '! grep -q gatechart add.js && node --test' };
    const evidence = await projectWith(green).judged({ ...withThird, ...third() }, { checks: linting });
    expect(evidence).toMatchObject({ ...passed, shown_by: ['adds a third'] });
    expect(evidence.notes).toContainEqual(expect.stringContaining('could not be measured'));
  });

  test('tests that read what a build writes are run on each version built afresh', async () => {
    const built = (text: string) => text.replace('./add.js', './dist/add.js');
    const project = projectWith({ ...mended, 'add.test.js': built(adds), '.gitignore': 'dist' });
    const changes = { ...withThird, 'third.test.js': built(third()['third.test.js']) };
    const evidence = await project.judged(changes, { checks: { ...checks, build: 'mkdir -p dist; cp add.js dist' } });
    expect(evidence).toMatchObject({ ...passed, shown_by: ['adds a third'] });
  });

  test('a check other than a test shows a fix only if the task names it', async () => {
    const judged = (task: string) =>
      projectWith(green).judged(reworded, { checks: { test: inOneProcess, lint: 'grep -q "b + a" add.js' }, task });
    expect(await judged('Fix the lint error')).toMatchObject({ ...passed, shown_by: ['lint'] });
    expect(rulesIn(await judged('Negative numbers add up wrongly'))).toEqual(['not-shown']);
  });

  test('a test that failed by chance before the run shows nothing', async () => {
    const project = projectWith({ ...green, ...third(failsOnce) });
    expect(await project.judged(reworded, { checks })).toMatchObject({ ...unproven('is flaky'), shown_by: [] });
  });

  test('a refactor that an old test no longer fits is not said to be shown', async () => {
    const changes = { 'add.js': 'module.exports = (a, b) => a * b;', 'add.test.js': adds.replace('5', '6') };
    const evidence = await projectWith(green).judged(changes, { checks, kind: 'refactor' });
    expect(evidence).toMatchObject({
      verdict: 'unproven',
      shown_by: [],
      shown: expect.stringContaining('is not shown'),
    });
  });

  test('an edit that something put back is named', async () => {
    const project = projectWith(green);
    const run = await project.start(withoutNpm);
    await run.baseline();
    await openLedger(run.setup.place, run.setup.runDir).apply([
      { path: 'add.js', content: Buffer.from(withThird['add.js']) },
    ]);
    project.write(mended);
    expect((await run.judge()).reasons).toContainEqual(expect.stringContaining("The run's edit to add.js is gone"));
  });
});

test('a finding about each of many files is told for the first few', async () => {
  const modules = (value) =>
    Object.fromEntries(Array.from({ length: 50 }, (_, n) => [`m${n}.js`, `exports.f = () => ${value} + ${n};`]));
  const { findings, verdict } = await projectWith({ ...suite, ...broken, ...modules(1) }).judged(
    {
      ...mended,
      ...modules(200),
    },
    withoutNpm,
  );
  expect(verdict).toBe('unproven');
  expect(findings).toHaveLength(21);
  expect(findings.at(-1).message).toMatch(/^No test runs .* There are 29 more like it\.$/);
});
