import { readFileSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { contentOf, rightFix, wrongFix } from '../support/server.ts';
import { acceptingAll, age, answering, opened, runFile, withForms } from './situations.ts';

/** For each status, what each of `calls` leads to. */
const table = {
  running: ['running', 'running', 'refused', 'cancelled', 'cancelled'],
  waiting: ['waiting', 'waiting', 'running', 'cancelled', 'cancelled'],
  paused: ['paused', 'running', 'refused', 'cancelled', 'cancelled'],
  blocked: ['blocked', 'refused', 'running', 'cancelled', 'cancelled'],
  verified: ['verified', 'refused', 'refused', 'verified', 'cancelled'],
  needs_review: ['needs_review', 'needs_review', 'refused', 'needs_review', 'cancelled'],
  accepted: ['accepted', 'refused', 'refused', 'accepted', 'cancelled'],
  completed: ['completed', 'refused', 'refused', 'completed', 'cancelled'],
  failed: ['failed', 'refused', 'refused', 'failed', 'cancelled'],
  cancelled: ['cancelled', 'refused', 'refused', 'cancelled', 'cancelled'],
};

const calls = [['status'], ['resume'], ['resume', { answer: 'Go on' }], ['cancel'], ['undo']];
const phase = 'implementation';
const write = (run, args = {}) => run.call(phase, 'write_file', { path: 'NOTES.md', content: 'Notes\n', ...args });

const waysTo = {
  running: (run) => write(run),
  async waiting(run) {
    await write(run);
    await run.call(phase, 'ask_user', { question: 'Who pays the odd cent?' });
  },
  async paused(run, { server, home }) {
    await write(run);
    age(home, run.id, 11);
    await server.call('cancel', { run: (await server.start('orchestrate')).id });
  },
  async blocked(run) {
    await write(run);
    await run.call(phase, 'submit', { phase_status: 'blocked', output: { reason: 'No rule for odd cents.' } });
  },
  verified: (run) => run.edit(phase, rightFix),
  async needs_review(run) {
    await run.call(phase, 'delete_file', { path: 'test/bill.test.js' });
    await run.submit(phase, { untested: 'There are no tests left' });
  },
  async accepted(run, place) {
    await waysTo.needs_review(run);
    if ((await run.status()).status === 'running') await run.submit('review', { verdict: 'approved' });
    const person = await place.another(place.project, withForms);
    answering(person, acceptingAll);
    await person.call('resume', { run: run.id });
  },
  completed: (run) => write(run, { phase_status: 'completed' }),
  failed: (run) => run.edit(phase, wrongFix),
  async cancelled(run, { server }) {
    await write(run);
    await server.call('cancel', { run: run.id });
  },
};

test.each(Object.keys(waysTo))('each control call on a run that is %s does what the table says', async (status) => {
  const passes = status === 'completed' ? { 'test/bill.test.js': "import 'node:test';\n" } : {};
  const place = await opened(passes);
  const { server, home, project } = place;
  const source = contentOf(project, rightFix.path);
  const run = await server.start('orchestrate', { tier: 'trivial', max_iterations: 1 });
  await waysTo[status](run, place);
  if ((await run.status()).active[0]?.phase_id === 'review') await run.submit('review', { verdict: 'approved' });
  const document = readFileSync(runFile(home, run.id), 'utf8');

  const outcomes = [];
  for (const [name, args] of calls) {
    writeFileSync(runFile(home, run.id), document);
    const reply = await server.client.callTool({ name, arguments: { run: run.id, ...args } });
    outcomes.push(reply.isError ? 'refused' : reply.structuredContent.status);
    if (!reply.isError) continue;
    expect(reply.content[0].text).toMatch(/Call resume (again|with)|Start a new run/);
    expect(readFileSync(runFile(home, run.id), 'utf8')).toBe(document);
  }
  expect(outcomes).toEqual(table[status]);
  expect(contentOf(project, rightFix.path)).toBe(source);
  expect((await server.call('undo', { run: run.id, dry_run: true })).changed_by_others).toEqual([]);
});
