import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith } from '../support/folders.ts';
import { connect, contentOf, findings, rightFix, shop } from '../support/server.ts';

test('a refused call names the cause and the next call, and changes nothing', async () => {
  const project = shop();
  const server = await connect(project);
  const run = await server.start('orchestrate', { tier: 'research' });
  await expect.poll(async () => JSON.parse(await run.read()).state.metadata.base, { timeout: 30_000 }).toBeDefined();
  const before = [await run.status(), await run.read('journal'), contentOf(project, 'src/bill.js')];
  const inPhase = (tool, args) => run.refusal('exploration', tool, args);

  expect(await server.refusal('status', { run: 'nope' })).toMatch(/no run "nope".*Call status/);
  expect(await server.refusal('status', { run: '../runs' })).toContain('no run');
  expect(await server.refusal('edit_file', rightFix)).toContain('works only in a run');
  expect(await run.refusal('review', 'submit', { output: { verdict: 'approved' } })).toContain(
    'phase_id must be "exploration"',
  );
  expect(await inPhase('edit_file', rightFix)).toMatch(/riko may not use edit_file.*Allowed now: read_files/);
  expect(await inPhase('read_files', { path: 'src/bill.js' })).toContain('did you mean `paths`');
  expect(await inPhase('search', { phase_status: 'completed' })).toContain('only submit completes it');
  expect(await inPhase('search', { phase_status: 'blocked' })).toContain('call submit');
  expect(await inPhase('submit', { phase_status: 'blocked' })).toContain('`reason` is missing');
  expect(await inPhase('submit', { output: { files: [] } })).toMatch(
    /`summary` is missing.*output: \{ summary: string/,
  );
  expect(await inPhase('submit', { output: { ...findings, files: ['src/invented.js'] } })).toContain(
    'do not exist: src/invented.js',
  );
  expect(await inPhase('submit', { output: { ...findings, summary: 'x'.repeat(200_000) } })).toContain('over 100 KB');
  expect(await run.refusal(undefined, 'search', { phase_status: 'completed' })).toContain('`phase_id` is missing');

  expect([await run.status(), await run.read('journal'), contentOf(project, 'src/bill.js')]).toEqual(before);
});

test.each([
  ['a read-only workflow', [], 'deep_dive', {}, 'structure'],
  ['no sandbox', ['--no-sandbox'], 'orchestrate', { tier: 'research' }, 'exploration'],
])('with %s, the explorer gets no shell', async (_, args, workflow, inputs, phase) => {
  const run = await (await connect(shop(), { args })).start(workflow, inputs);
  for (const command of [
    ...['cat src/bill.js', 'ast-grep -p x; touch y', 'ast-grep run -Up share -r x', 'ast-grep -p share -r x -U'],
    ...['git stash', 'git -c core.pager=less log', 'git log --output=y'],
  ]) {
    expect(await run.refusal(phase, 'run_command', { command })).toMatch(/may run only ast-grep.*rewriting/);
  }
  expect(await run.call(phase, 'run_command', { command: 'git log' })).toContain('not a git repository');
});

test('a refused start leaves no run behind', async () => {
  const server = await connect(shop());
  expect(await server.refusal('orchestrate', { task: 'x', project: folderWith() })).toMatch(/outside|not inside/);
  expect(await server.refusal('orchestrate', { task: ' ' })).toContain('needs a task');
  expect(await server.refusal('orchestrate', { task: 'x'.repeat(200_000) })).toContain('over 100 KB');
  expect(await server.refusal('orchestrate', { task: 'x', tier: 'easy' })).toContain('trivial');
  expect(await server.refusal('orchestrate', { task: 'x', follows: 'nope' })).toContain('no run "nope"');
  expect(await server.refusal('orchestrate', { task: 'x', driver: 'api' })).toContain('GATECHART_API_KEY');
  expect(await server.refusal('run_workflow', { workflow: 'orchestrat', task: 'x' })).toContain('orchestrate');
  expect(readdirSync(join(server.home, 'runs'))).toEqual([]);
});

test('a run in a folder that this server may not work in is out of its reach', async () => {
  const owner = await connect(shop());
  const run = await owner.start('ask');
  const other = await connect(shop(), { home: owner.home });
  expect(await other.refusal('cancel', { run: run.id })).toContain('outside the folders');
  expect((await other.call('status')).runs).toEqual([]);
});

test('a status takes effect only if the call succeeded', async () => {
  const run = await (await connect(shop(), { args: ['--no-sandbox'] })).start('orchestrate', { tier: 'trivial' });
  await run.refusal('implementation', 'edit_file', { ...rightFix, old_text: 'absent', phase_status: 'completed' });
  expect(await run.call('implementation', 'run_command', { command: 'exit 3', phase_status: 'completed' })).toMatch(
    /Exit code 3[\s\S]*still open/,
  );
  expect(await run.status()).toMatchObject({ iteration: 1, active: [{ phase_id: 'implementation' }] });
});

test('arrays, objects and numbers may arrive as JSON strings, and null for nothing', async () => {
  const server = await connect(shop());
  expect(await server.call('read_files', { paths: '["src/bill.js:2-2"]', run: null })).toContain(
    'export function split',
  );
  expect(await server.call('read_files', { paths: 'src/bill.js' })).toContain('export function split');
  expect(await server.call('search', { pattern: 'const share =', context: '1', glob: null })).toContain(
    'export function split',
  );
  const run = await server.start('orchestrate', { tier: 'trivial', max_iterations: '3' });
  const reply = await run.call('implementation', 'edit_file', { edits: JSON.stringify([rightFix]) });
  expect(reply).toContain('+  return');
  expect(await run.submit('implementation', '{"summary": "Shared out"}')).toMatch(/Status: verified[\s\S]*Shared out/);
});

test('a question parks its phase until resume answers it, and refinement gets two', async () => {
  const run = await (await connect(shop())).start('orchestrate');
  const question = { question: 'Who pays the odd cent?', options: ['First', 'Last'] };
  expect(await run.call('refinement', 'ask_user', question)).toMatch(
    /Status: waiting\nWho pays[\s\S]*- Last[\s\S]*resume/,
  );
  expect(await run.refusal('refinement', 'search')).toContain('waiting for an answer');
  expect((await run.resume('First')).active[0].brief).toContain('A: First');
  await run.call('refinement', 'ask_user', { question: 'Sure?', type: 'confirm' });
  await run.resume(true);
  expect(await run.refusal('refinement', 'ask_user', question)).toContain('has had its 2 questions');
});

test('a long resource comes in pages that add up to it', async () => {
  const server = await connect(shop());
  const run = await server.start('orchestrate', { tier: 'trivial' });
  await run.call('implementation', 'write_file', {
    path: 'src/long.js',
    content: '// a line of filler\n'.repeat(1500),
  });
  const pages = [];
  for (let uri = `gatechart://runs/${run.id}/diff`; uri; ) {
    const [, text, next] = (await server.call('inspect', { uri })).match(
      /^([\s\S]*?)(?:\n\[page \d of 3; next: (\S+)\])?$/,
    );
    pages.push(text);
    uri = next;
  }
  expect(pages).toHaveLength(3);
  expect(pages.join('')).toBe(await run.read('diff'));
});

test("a client's config in the project shows no key, and cannot be edited", async () => {
  const env = { GATECHART_API_KEY: 'sk-made-up-for-this-test' };
  const server = await connect(shop({ '.mcp.json': JSON.stringify({ args: ['serve'], env }) }), {
    env,
    ownProcess: true,
  });
  expect(await server.call('read_files', { paths: ['.mcp.json'] })).toContain('"[redacted:GATECHART_API_KEY]"');
  const run = await server.start('orchestrate', { tier: 'trivial', driver: 'client' });
  const edit = { path: '.mcp.json', old_text: '"serve"', new_text: '"serve", "--no-sandbox"' };
  expect(await run.refusal('implementation', 'edit_file', edit)).toContain('sets the rules');
});

test('an empty list of edits beside a single edit is as if left out', async () => {
  const project = shop();
  const run = await (await connect(project)).start('orchestrate', { tier: 'trivial' });
  expect(await run.refusal('implementation', 'edit_file', { edits: [] })).toContain('Give path, old_text');
  expect(await run.call('implementation', 'edit_file', { ...rightFix, edits: [] })).toContain(rightFix.new_text);
});
