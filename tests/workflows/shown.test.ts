import { expect, test, vi } from 'vitest';
import { folderWith, writeFiles } from '../support/folders.ts';
import { connect, contentOf, rightFix, shop, shopTests, startImplementing } from '../support/server.ts';
import { calling, shopWithModel } from '../support/shop-model.ts';

const imports =
  "import assert from 'node:assert/strict';\nimport { test } from 'node:test';\nimport { split } from '../src/bill.js';\n";
const config = (test = shopTests) => ({ '.gatechart/config.json': JSON.stringify({ checks: { test } }) });

/** The example project, with no test of its fault. */
const green = (files = {}) =>
  shop({
    'test/bill.test.js': `${imports}test('even', () => assert.deepEqual(split(4, 2), [2, 2]));\n`,
    ...config(),
    ...files,
  });

const itsTest = {
  path: 'test/odd.test.js',
  content: `${imports}${'\n'.repeat(30)}test('odd', () => assert.equal(split(5, 2)[0], 3));\n`,
};
const reworded = { path: 'src/bill.js', old_text: 'Math.floor', new_text: 'Math.trunc' };
const sentence = 'The fix is shown by "odd", which fails without it and passes with it.';
const trivial = async (project, args = {}) =>
  (await connect(project)).start('orchestrate', { tier: 'trivial', ...args });

test('a small fix and its test take three calls and no review, and every record says what was shown', async () => {
  const project = green(config('node --test'));
  const run = await trivial(project);
  expect(run.first.active[0].brief).toContain('a test must fail without it and pass with it');
  await run.call('implementation', 'write_file', itsTest);
  expect(await run.edit('implementation', rightFix)).toMatch(
    /Status: verified[\s\S]*Kind: fix\. The fix is shown by "odd"/,
  );
  expect(await run.status()).toMatchObject({
    kind: 'fix',
    iteration: 1,
    review: 'skipped',
    evidence: { shown_by: ['odd'] },
  });
  expect(await run.read('report')).toContain(sentence);
  expect(contentOf(project, '.claude/orchestration.local.md')).toContain(`shown: ${JSON.stringify(sentence)}`);
});

test('a fix with no test is sent back once, and cannot then be verified as a refactor', async () => {
  const server = await connect(green());
  const run = await server.start('orchestrate', { tier: 'trivial' });
  expect(await run.edit('implementation', rightFix)).toMatch(/Sent back[\s\S]*No test fails without the change/);
  expect(await run.submit('implementation')).toContain('Status: needs_review');
  expect((await run.status()).findings).toMatchObject([{ rule: 'not-shown' }]);

  const again = await server.start('orchestrate', { tier: 'trivial', kind: 'refactor' });
  expect(await again.edit('implementation', reworded)).toMatch(/needs_review[\s\S]*never shown/);
});

test('a change that no test can show goes straight to a person, with the reason', async () => {
  const run = await trivial(green());
  await run.call('implementation', 'edit_file', rightFix);
  expect(await run.submit('implementation', { untested: 'It is a label' })).toMatch(/needs_review[\s\S]*It is a label/);
});

test('a change to comments alone is completed', async () => {
  const run = await trivial(green());
  const ending = await run.edit('implementation', { path: 'src/bill.js', old_text: 'Splits', new_text: 'Divides' });
  expect(ending).toContain('Status: completed');
});

test("the caller's kind stands over refinement's, which stands over the default", async () => {
  const kindAfterRefining = async (args) => {
    const run = await (await connect(green())).start('orchestrate', args);
    await run.submit('refinement', { goal: 'Tidy', tier: 'trivial', kind: 'refactor' });
    return { run, kind: (await run.status()).kind };
  };
  expect((await kindAfterRefining({ kind: 'feature' })).kind).toBe('feature');
  const { run } = await kindAfterRefining({});
  expect(await run.edit('implementation', reworded)).toMatch(/Status: verified[\s\S]*no fix was shown/);
});

test('a shown fix is not sent back for a failure that the agent was told of', async () => {
  const run = await trivial(green({ 'test/old.test.js': `${imports}test('long broken', () => assert.fail());\n` }));
  expect(run.first.active[0].brief).toContain('long broken');
  await run.call('implementation', 'write_file', itsTest);
  await run.edit('implementation', rightFix);
  expect(await run.status()).toMatchObject({ status: 'needs_review', iteration: 1, evidence: { shown_by: ['odd'] } });
});

test('the coder may add a test outside its editable files', async () => {
  const run = await (await connect(green())).start('coder');
  await run.submit('select-skills-and-files', { instruction: 'Fix split', editable_files: ['src/bill.js'] });
  await run.submit('create-plan', { steps: ['Fix it'], files: [] });
  await run.call('apply-changes', 'write_file', itsTest);
  await run.edit('apply-changes', rightFix);
  expect(await run.submit('summary', { summary: 'Fixed.' })).toContain('Status: verified');
});

test.each(['orchestrate', 'team_orchestrate'])(
  '%s reviews a trivial change that removes what no test runs',
  async (workflow) => {
    const unused = 'export function tip(cents) {\n  return cents / 10;\n}\n';
    const project = green({ 'src/bill.js': contentOf(shop(), 'src/bill.js') + unused });
    const run = await (await connect(project)).start(workflow, { tier: 'trivial', kind: 'refactor' });
    const brief = await run.edit('implementation', { path: 'src/bill.js', old_text: unused, new_text: '' });
    expect(brief).toMatch(/Phase: review[\s\S]*Removed lines that no test ran/);
    expect(await run.submit('review', { verdict: 'approved' })).toContain('Status: verified');
  },
);

test('a trivial fix whose test pins nothing is reviewed', async () => {
  const run = await trivial(green());
  const content = itsTest.content.replace('equal(split(5, 2)[0], 3)', 'ok(split(5, 2)[0] > 2)');
  await run.call('implementation', 'write_file', { ...itsTest, content });
  expect(await run.edit('implementation', rightFix)).toMatch(/Phase: review[\s\S]*no assertion of an exact result/);
});

test("Rust's inline tests do not make a change too large to be trivial", async () => {
  const run = await trivial(green({ 'src/lib.rs': 'fn a() {}\n' }));
  const new_text = `fn a() {}\n#[cfg(test)]\nmod tests {\n${'    // A case.\n'.repeat(30)}}`;
  const reply = await run.edit('implementation', { path: 'src/lib.rs', old_text: 'fn a() {}', new_text });
  expect(reply).toMatch(/Sent back[\s\S]*Only tests changed/);
});

test('old failures go back once with a change that is not shown', async () => {
  const run = await trivial(green({ 'test/old.test.js': `${imports}test('long broken', () => assert.fail());\n` }));
  expect(await run.edit('implementation', reworded)).toMatch(/Sent back[\s\S]*long broken/);
  expect(await run.edit('implementation', rightFix)).toContain('Status: needs_review');
});

test('a review does not wait for experiments, and their late results reach the report', async () => {
  const guarded = {
    ...rightFix,
    new_text: `(_, i) => {\nif (people > 99) {\nthrow new Error('too many');\n}\nreturn share + (i < cents % people ? 1 : 0);\n}`,
  };
  // The first copy to run is held up until the review has been briefed.
  const project = green(
    config('if grep -q gatechart src/bill.js; then until [ -e "$GO" ]; do sleep 0.1; done; fi; node --test'),
  );
  const flags = folderWith();
  const server = await connect(project, { args: ['--no-sandbox'], env: { GO: `${flags}/go` } });
  const run = await startImplementing(server);
  await run.call('implementation', 'write_file', itsTest);
  expect(await run.edit('implementation', guarded)).toContain('Phase: review');
  writeFiles(flags, { go: '' });
  expect(await run.submit('review', { verdict: 'approved' })).toContain('Status: verified');
  await vi.waitFor(
    async () =>
      expect(await run.read('report')).toMatch(/Changed lines that no test runs: src\/bill.js:6[\s\S]*No test notices/),
    { timeout: 60_000, interval: 300 },
  );
});

test("the server's own agent is sent back for a test too", async () => {
  const briefs = [];
  const { cwd, home, env } = await shopWithModel((request) => {
    if (request.phase !== 'implementation' || briefs.push(JSON.stringify(request)) === 1) return undefined;
    return calling('write_file', { phase_id: 'implementation', ...itsTest, phase_status: 'completed' });
  }, green());
  const run = await (await connect(cwd, { home, env })).start('orchestrate', { tier: 'trivial', driver: 'api' });
  expect(await run.status(40)).toMatchObject({ status: 'verified', iteration: 2, evidence: { shown: sentence } });
  expect(briefs[1]).toContain('No test fails without the change');
});
