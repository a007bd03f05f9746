import { expect, test } from 'vitest';
import { adds, broken, inOneProcess, mark, mended, projectWith, reworded } from './runs.ts';

const suite = { 'add.test.js': adds };
const tests = `${mark('test')}; ${inOneProcess}`;
const rewriting = (from: string, to: string) =>
  `node -e "const s = fs.readFileSync('add.js', 'utf8'); fs.writeFileSync('add.js', s.replace('${from}', '${to}'))"`;

test('when a check rewrites source, the evidence is for the rewritten files', async () => {
  const project = projectWith({ ...suite, ...mended });
  const run = await project.start({ checks: { test: `${inOneProcess} && ${rewriting('b + a', 'b - a')}` } });
  await run.baseline();
  project.write(reworded);
  expect(await run.judge()).toMatchObject({ verdict: 'failed', tree: await run.snapshots.take() });
});

test('a formatter that settles is noted and no bar', async () => {
  const checks = { test: `${rewriting('=>  ', '=> ')} && ${inOneProcess}` };
  const evidence = await projectWith({ ...suite, ...broken }).judged(
    { 'add.js': 'module.exports = (a, b) =>  a + b;' },
    { checks },
  );
  expect(evidence.verdict).toBe('passed');
  expect(evidence.notes).toContain('Changed while the checks ran, so they ran again: add.js.');
});

test('source that a check rewrites every time causes no loop and no pass', async () => {
  const project = projectWith({ ...suite, ...broken, 'stamp.js': '' });
  const evidence = await project.judged(mended, { checks: { test: `echo // >> stamp.js; ${tests}` } });
  expect(evidence).toMatchObject({
    verdict: 'unproven',
    reasons: [expect.stringContaining('rewrite stamp.js every time')],
  });
  expect(project.marks()).toHaveLength(4);
});

test("build output and reports cause no second try, and are not the run's change", async () => {
  const build = 'mkdir -p dist; cp add.js dist/; echo x >> junit.xml; echo x >> result.txt';
  const project = projectWith({ ...suite, ...broken, 'junit.xml': '' });
  const run = await project.start({ checks: { build, test: tests } });
  await run.baseline();
  expect(await run.judge()).toMatchObject({ code_changed: false });
  project.write({ ...mended, '.eslintcache': '{}' });
  const evidence = await run.judge();
  expect(evidence).toMatchObject({ verdict: 'passed', tree: await run.snapshots.take() });
  expect(await run.snapshots.list(evidence.tree)).toEqual(['add.js', 'add.test.js', 'junit.xml']);
  expect(project.marks()).toHaveLength(3);
});

test('source that changes during the baseline has it taken again in a copy, and stays out of the starting point', async () => {
  const project = projectWith({ ...suite, ...reworded });
  const run = await project.start({ checks: { test: `${rewriting('b + a', 'a + b')} && ${inOneProcess}` } });
  const before = run.setup.base;
  expect(await run.baseline()).toMatchObject({ checks: [{ in_copy: true }], tree: before });
  expect(await run.judge()).toMatchObject({ code_changed: true });
});

test('a test rewritten during the baseline does not slip into the starting point unseen', async () => {
  const project = projectWith({ ...suite, ...broken, bent: adds.replace('5', '-1') });
  const evidence = await project.judged(
    { 'add.js': 'module.exports = () => -1;' },
    { checks: { test: `cp bent add.test.js; ${inOneProcess}` } },
  );
  expect(evidence).toMatchObject({
    verdict: 'unproven',
    notes: expect.arrayContaining([expect.stringContaining('Tests in add.test.js were edited')]),
  });
});

test('a report that the tests write each time does not make them run again in a copy', async () => {
  const project = projectWith({ ...suite, ...broken });
  const evidence = await project.judged(mended, {
    checks: { test: `[ -e result.json ] || echo x >> "$OUTSIDE/marks"; echo 1 > result.json; ${inOneProcess}` },
  });
  expect(evidence.verdict).toBe('passed');
  expect(project.marks()).toHaveLength(1);
});
