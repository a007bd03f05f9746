import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { writeFiles } from '../support/folders.ts';
import { connect, contentOf, findings, shop } from '../support/server.ts';

const topics = ['structure', 'conventions', 'anti-patterns', 'build-ci', 'architecture', 'testing'];
const guide = (overview) => ({
  overview,
  architecture: 'One module',
  conventions: 'Whole cents',
  anti_patterns: 'None',
  key_files: 'src/bill.js',
});

async function dive(server, overview, args = {}) {
  const run = await server.start('deep_dive', { task: undefined, ...args });
  expect(run.first.active.map(({ phase_id }) => phase_id)).toEqual(topics);
  const replies = await Promise.all(topics.map((topic) => run.submit(topic, findings)));
  expect(replies.join()).toContain('Phase: synthesis');
  expect(await run.submit('synthesis', guide(overview))).toContain('Status: completed');
  return run;
}

test('six explorers and a synthesis write the report', async () => {
  const project = shop();
  const server = await connect(project);
  const { first } = await dive(server, 'A tiny shop', { focus: 'src' });
  const briefs = first.active.map(({ brief }) => brief).join();
  expect(briefs.match(/## Skill: exploration-strategy/g)).toHaveLength(1);
  expect(briefs).toContain('focus: src');

  const report = contentOf(project, '.claude/deep-dive.local.md');
  expect(parse(report.split(/^---$/m)[1])).toMatchObject({
    scope: 'focused',
    focus_path: 'src',
    phase: 'complete',
    agent_count: 6,
  });
  expect(report).toContain('## Overview\n\nA tiny shop');
  expect(await server.read('gatechart://state/deep-dive.local.md')).toBe(report);
});

test('an explorer cannot hand in a blank share', async () => {
  const run = await (await connect(shop())).start('deep_dive');
  expect(await run.refusal('testing', 'submit', { output: { summary: ' ', files: [] } })).toContain(
    'testing still owes summary',
  );
});

test('a current report stands, a stale one is redone, and a refresh keeps the old copy', async () => {
  const project = shop();
  const server = await connect(project);
  await dive(server, 'First');
  expect(await server.call('deep_dive')).toMatchObject({
    status: 'completed',
    notes: [expect.stringContaining('refresh')],
  });
  await dive(server, 'Second', { refresh: true });
  writeFiles(project, { 'src/tax.js': '' });
  await dive(server, 'Third');
  const copies = readdirSync(join(project, '.claude')).sort();
  expect(copies.map((name) => contentOf(project, `.claude/${name}`).match(/Overview\n\n(\w+)/)[1])).toEqual([
    'Third',
    'First',
    'Second',
  ]);
});

test('use_deep_dive feeds it to a later run, and says which files have changed since', async () => {
  const project = shop();
  const server = await connect(project);
  await dive(server, 'A tiny shop');
  writeFiles(project, { 'src/tax.js': '' });
  const { first } = await server.start('orchestrate', { tier: 'implementation', use_deep_dive: true });
  expect(first.active[0].brief).toMatch(/Changed since this was written.*src\/tax.js[\s\S]*A tiny shop/);
  expect(contentOf(project, '.claude/orchestration.local.md')).toMatch(/available: true\s+using: true\s+scope: "full"/);
});
