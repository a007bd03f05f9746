import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, writeFiles } from '../support/folders.ts';
import { connect, contentOf } from '../support/server.ts';
import { calling, shopWithModel } from '../support/shop-model.ts';

// whole-store.json is every file that the first release left after six runs, each in a project of its own. Each run
// mended add.js, overwrote the ignored notes.local, and ran `mv old.txt new.txt`. Never regenerate it: if a test here
// fails, the change needs a default or a migration.
const stored = JSON.parse(readFileSync(new URL('format-1/whole-store.json', import.meta.url), 'utf8'));

const before = {
  'add.js': 'module.exports = (a, b) => a - b;\n',
  'notes.local': 'Ignored, and written by the user.\n',
  'old.txt': 'Kept since the start.\n',
};
const after = {
  'add.js': 'module.exports = (a, b) => a + b;\n',
  'notes.local': 'Written by the run.\n',
  'new.txt': 'Kept since the start.\n',
};
const changed = ['add.js', 'new.txt', 'notes.local', 'old.txt'];

/** Unpacks the store and its projects somewhere new, and starts today's server on one of them. */
async function reopen(name, options = {}) {
  const top = folderWith();
  const projectOf = (each) => join(top, 'projects', each);
  const keyOf = (_, each) => createHash('sha256').update(projectOf(each)).digest('hex').slice(0, 16);
  const relocated = (path) => path.replace(/<(\w+)>/, keyOf);
  for (const folder of stored.folders) mkdirSync(join(top, relocated(folder)), { recursive: true });
  for (const { paths, text, base64 } of stored.files) {
    const content = text?.replaceAll('<top>', top) ?? Buffer.from(base64, 'base64');
    writeFiles(top, Object.fromEntries(paths.map((path) => [relocated(path), content])));
  }
  const project = projectOf(name);
  const server = await connect(project, { home: join(top, 'store'), ...options });
  const run = server.attach(stored.runs[name]);
  const present = () => changed.filter((path) => existsSync(join(project, path)));
  const files = () => Object.fromEntries(present().map((path) => [path, contentOf(project, path)]));
  async function expectUndo() {
    expect((await server.call('undo', { run: run.id })).restored).toEqual(changed);
    expect(files()).toEqual(before);
  }
  return { project, server, run, files, expectUndo };
}

async function expectVerified(run) {
  expect(await run.status(40)).toMatchObject({ status: 'verified', evidence: { fixed: ['adds'] } });
}

async function finish(run) {
  await run.submit('implementation', { summary: 'add adds.' });
  await run.submit('review', { verdict: 'approved' });
  await expectVerified(run);
}

test('an ended run has its evidence, diff and logs, and can be undone and redone', async () => {
  const { server, run, files, expectUndo } = await reopen('ended');
  expect((await server.call('status')).runs).toMatchObject([{ run: run.id, status: 'verified' }]);
  await expectVerified(run);
  const evidence = JSON.parse(await run.read('evidence'));
  expect(evidence).toMatchObject({ stale: false, checks: [{ name: 'test', passed: 1 }] });
  expect(await server.read(evidence.checks[0].log)).toContain('ok 1 - adds');
  expect(await run.read('diff')).toContain(`-${before['add.js']}+${after['add.js']}`);
  expect(await run.read('report')).toContain('add adds.');
  const { page } = JSON.parse(await server.call('run_view', { part: 'run', run: run.id }));
  expect(page.baseline).toMatchObject([{ name: 'test', failed: 1 }]);
  await expectUndo();
  await server.call('undo', { run: run.id, redo: true });
  expect(files()).toEqual(after);
});

test("an ended run's undo still spares what the user has changed since", async () => {
  const { project, server, run, files } = await reopen('ended');
  writeFiles(project, { 'notes.local': 'Mine again.\n' });
  expect(await server.refusal('undo', { run: run.id })).toContain('notes.local');
  expect(files()).toEqual({ ...after, 'notes.local': 'Mine again.\n' });
});

test('an undone run can be redone, and undone again', async () => {
  const { server, run, files, expectUndo } = await reopen('undone');
  expect(files()).toEqual(before);
  expect(await server.call('undo', { run: run.id, redo: true })).toMatchObject({ status: 'verified' });
  expect(files()).toEqual(after);
  await expectUndo();
});

test('a live run can be undone as it stands', async () => {
  await (await reopen('live')).expectUndo();
});

test('a live run goes on to verified, and undo covers what both builds changed', async () => {
  const { project, server, run, files } = await reopen('live');
  expect((await run.resume()).active).toMatchObject([{ phase_id: 'implementation' }]);
  await run.call('implementation', 'edit_file', { path: 'add.js', old_text: 'a + b', new_text: 'b + a' });
  await run.call('implementation', 'run_command', { command: 'mv new.txt newer.txt' });
  await finish(run);
  await server.call('undo', { run: run.id });
  expect(files()).toEqual(before);
  expect(existsSync(join(project, 'newer.txt'))).toBe(false);
});

test('a waiting run takes its answer and goes on', async () => {
  const { run, expectUndo } = await reopen('waiting');
  expect(await run.status()).toMatchObject({ status: 'waiting', question: { message: 'Keep the name add?' } });
  expect((await run.resume('Keep it')).active[0].brief).toContain('Keep it');
  await finish(run);
  await expectUndo();
});

test("a run that waits for approval runs the command on a person's word", async () => {
  const { server, run, expectUndo } = await reopen('approval', { capabilities: { elicitation: {} } });
  server.client.fallbackRequestHandler = async () => ({ action: 'accept', content: { answer: true } });
  expect((await run.status(40)).messages.join()).toMatch(/Exit code 0.\s+allowed/);
  await expectUndo();
});

test("an api run whose server was killed goes on with its agent's conversation", async () => {
  const handIn = calling('submit', { phase_id: 'implementation', output: { summary: 'add adds.' } });
  const { api, env } = await shopWithModel(({ phase }) => (phase === 'implementation' ? handIn : undefined));
  const { run, expectUndo } = await reopen('interrupted', { env });
  expect(await run.status()).toMatchObject({ status: 'paused', usage: { loid: { turns: 3 } } });
  await run.resume();
  await expectVerified(run);
  expect(JSON.stringify(api.requests[0].body.messages)).toContain('mv old.txt new.txt');
  await expectUndo();
});
