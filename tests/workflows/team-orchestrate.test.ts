import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { writeFiles } from '../support/folders.ts';
import {
  connect,
  contentOf,
  heldChecks,
  rightFix,
  shop,
  startImplementing,
  statuses,
  wrongFix,
} from '../support/server.ts';

const objection = {
  verdict: 'needs_changes',
  findings: [{ file: 'src/bill.js', line: 4, message: 'One diner pays it all' }],
};
const frontMatter = (project) => parse(contentOf(project, '.claude/team-orchestration.local.md').split(/^---$/m)[1]);

test('the checks run while the client reviews', async () => {
  const project = shop({ ...heldChecks('go'), '.gitignore': 'go\n' });
  const run = await startImplementing(await connect(project), 'team_orchestrate');
  expect(await run.edit('implementation', rightFix)).toContain('Phase: review');
  expect(statuses(await run.status())).toMatchObject({ review: 'in_progress', verification: 'in_progress' });
  expect(frontMatter(project)).toMatchObject({
    mode: 'parallel',
    parallel_groups: { review_verification: { status: 'in_progress' } },
  });

  writeFiles(project, { go: '' });
  await expect.poll(async () => statuses(await run.status()).verification, { timeout: 60_000 }).toBe('completed');
  expect((await run.status()).status).toBe('running');
  expect(await run.submit('review', { verdict: 'approved' })).toContain('Status: verified');
  expect(frontMatter(project).parallel_groups.review_verification).toMatchObject({
    status: 'passed',
    review: { status: 'passed' },
    verification: { status: 'passed' },
  });
});

test('findings from both are merged, and both run again after a change', async () => {
  const run = await startImplementing(await connect(shop()), 'team_orchestrate');
  await run.edit('implementation', wrongFix);
  expect(await run.submit('review', objection)).toMatch(
    /^Phase: implementation[\s\S]*One diner pays it all[\s\S]*\[new\] nobody pays over/,
  );
  expect(await run.edit('implementation', { ...rightFix, old_text: wrongFix.new_text })).toContain('Phase: review');
  expect(await run.submit('review', { verdict: 'approved' })).toContain('Status: verified');
});

test('a change after the gate has passed voids it', async () => {
  const project = shop();
  const run = await startImplementing(await connect(project), 'team_orchestrate');
  await run.edit('implementation', rightFix);
  await expect.poll(async () => statuses(await run.status()).verification, { timeout: 60_000 }).toBe('completed');
  writeFiles(project, { 'src/bill.js': contentOf(project, 'src/bill.js').replace('? 1 : 0', '? 2 : 0') });
  expect(await run.submit('review', { verdict: 'approved' })).toContain('Phase: review');
  expect(await run.submit('review', { verdict: 'approved' })).toMatch(
    /^Phase: implementation[\s\S]*\[new\] nobody pays over/,
  );
});

test("the plan's team decision puts them in sequence", async () => {
  const project = shop();
  const run = await startImplementing(await connect(project), 'team_orchestrate', { planned: { team: 'sequential' } });
  await run.edit('implementation', rightFix);
  expect(statuses(await run.status())).toMatchObject({ review: 'in_progress', verification: 'pending' });
  expect(frontMatter(project).mode).toBe('sequential');
  await run.submit('review', objection);
  await run.edit('implementation', { path: 'src/bill.js', old_text: 'Splits', new_text: 'Divides' });
  expect(statuses(await run.status())).toMatchObject({ review: 'in_progress', verification: 'pending' });
  expect(await run.submit('review', { verdict: 'approved' })).toContain('Status: verified');
});

test('a trivial fix skips the review here too', async () => {
  const run = await (await connect(shop())).start('team_orchestrate', { tier: 'trivial' });
  expect(await run.edit('implementation', rightFix)).toMatch(/Status: verified[\s\S]*review: skipped/);
});
