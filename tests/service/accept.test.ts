import { expect, test } from 'vitest';
import { writeFiles } from '../support/folders.ts';
import { needs } from '../support/programs.ts';
import { contentOf, rightFix } from '../support/server.ts';
import { runCli, startCli } from '../support/terminal.ts';
import { acceptingAll, answering, fixTax, inRepository, newPrice, opened, withForms } from './situations.ts';

test('only a person accepts a finding, having seen its lines, and for that content alone', async () => {
  const { server, begin, project, at } = await inRepository({}, withForms);
  const replies = [{ action: 'cancel' }, { action: 'accept', content: {} }];
  const forms = answering(server, (form, count) => replies[count - 1] ?? acceptingAll(form));
  const run = await begin();
  expect(await run.edit('implementation', newPrice)).toContain(`in the form that resume {run: "${run.id}"} shows`);
  expect(forms).toEqual([]);
  for (const word of [{ answer: 'yes' }, { confirmed: true }])
    expect(await server.refusal('resume', { run: run.id, ...word })).toContain('no answer that you pass accepts');
  expect((await runCli(['accept', run.id], at, 'y\n')).stderr).toContain('Only a person');

  for (const _ of replies) {
    const { status, next } = await run.resume();
    expect(status).toBe('needs_review');
    expect(next).toMatch(/findings: with `GATECHART_HOME=\S+ .*accept \w+` in a terminal/);
  }
  expect(forms[0].message).toContain('-[ $(price) = 10 ]\n+[ $(price) = 12 ]');

  const accepted = { 'test/price.test.sh': contentOf(project, 'test/price.test.sh') };
  writeFiles(project, { 'test/price.test.sh': 'true\n' });
  expect(await server.refusal('resume', { run: run.id })).toContain('test/price.test.sh changed after');
  writeFiles(project, accepted);
  expect(await run.resume()).toMatchObject({ status: 'accepted', findings: [{ accepted: true }] });
  expect(await run.read('report')).toMatch(/Not accepted by .*\n- Accepted by \S+ in the client's form at .*price/);
  expect(await runCli(['verify', run.id], at)).toMatchObject({ code: 0, stdout: expect.stringContaining('accepted') });
  writeFiles(project, { 'test/price.test.sh': 'true\n' });
  expect((await runCli(['verify', run.id], at)).code).toBe(1);
});

needs('script')('later runs inherit a finding about a test, and accepting it settles it in each', async () => {
  const { begin, at } = await inRepository();
  const first = await begin();
  await first.edit('implementation', newPrice);
  const second = await begin();
  await fixTax(second);
  const { findings } = await first.status();
  expect(await second.status()).toMatchObject({ status: 'needs_review', findings: findings.map(({ id }) => ({ id })) });

  const terminal = startCli(['accept', second.id], { ...at, tty: true });
  for (const _ of findings) await terminal.replyTo('Accept it?', 'y\n');
  expect(await terminal.ended).toMatchObject({ code: 0, stdout: expect.stringContaining('+[ $(price) = 12 ]') });
  expect([(await first.status()).status, (await second.status()).status]).toEqual(['accepted', 'accepted']);
  expect(await fixTax(await begin(), 3)).toContain('Status: verified');
});

test.each([
  ['committed', ['commit', '-qam', 'Raise the price']],
  ['reverted', ['checkout', '.']],
])('a finding is not inherited once its change is %s', async (_, command) => {
  const { begin, git } = await inRepository();
  await (await begin()).edit('implementation', newPrice);
  git(...command);
  expect(await fixTax(await begin())).toContain('Status: verified');
});

test('a finding outlives an undo that leaves its file', async () => {
  const { begin, server, project } = await inRepository();
  const first = await begin();
  writeFiles(project, { 'test/price.test.sh': 'true\n' });
  await fixTax(first);
  await server.call('undo', { run: first.id });
  expect(await fixTax(await begin())).toContain(`Still open from run ${first.id}`);
});

test('an acceptance does not cover another change that leads to the same content', async () => {
  const { project, git, begin, server } = await inRepository({}, withForms);
  answering(server, acceptingAll);
  const first = await begin();
  await first.edit('implementation', newPrice);
  await first.resume();
  for (const { path } of newPrice.edits) writeFiles(project, { [path]: contentOf(project, path).replace('12', '15') });
  git('commit', '-qam', 'Fifteen');
  const edits = newPrice.edits.map((edit) => ({ ...edit, old_text: '15' }));
  expect(await (await begin()).edit('implementation', { edits })).toContain('Status: needs_review');
});

test('an accepted old failure stays known until it changes or passes', async () => {
  const old = (expected) => ({
    'test/old.test.js': `import assert from 'node:assert';\nimport { test } from 'node:test';\ntest('old', () => assert.equal(1, ${expected}));\n`,
  });
  const { server, project } = await opened(old(2), withForms);
  const forms = answering(server, acceptingAll);
  const source = { [rightFix.path]: contentOf(project, rightFix.path) };
  async function fixWith(files) {
    writeFiles(project, { ...source, ...files });
    const run = await server.start('orchestrate', { tier: 'trivial' });
    await run.edit('implementation', rightFix);
    return run.status();
  }

  const first = await fixWith({});
  expect(first.findings).toMatchObject([{ rule: 'old-failures' }]);
  expect((await server.call('resume', { run: first.run })).status).toBe('accepted');
  expect(forms[0].message).toMatch(/\nold: .*1 == 2/);
  expect(await fixWith({})).toMatchObject({
    status: 'verified',
    notes: expect.arrayContaining([expect.stringMatching(/known.*old/)]),
  });
  expect((await fixWith(old(3))).status).toBe('needs_review');
  expect((await fixWith({ ...old(2), 'NOTES.md': 'It fails as it did at first.\n' })).status).toBe('needs_review');
});
