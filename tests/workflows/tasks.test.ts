import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { fastFolder, folderWith, writeFiles } from '../support/folders.ts';
import { committed } from '../support/git.ts';
import { startScriptedApi } from '../support/scripted-api.ts';
import { change, scripts, stubs, submitting, taskIn, taskReply, writing } from '../support/scripts.ts';
import { connect, contentOf } from '../support/server.ts';
import { runCli, startCli } from '../support/terminal.ts';

function projectWith(list: string) {
  const project = fastFolder({ ...scripts, ...stubs('tax', 'tip', 'fee'), 'tasks.md': list });
  return {
    project,
    git: committed(project),
    ticks: () => contentOf(project, 'tasks.md').match(/(?<=\[x\] )\w+/g) ?? [],
  };
}

async function withModel(list: string, script = (_) => undefined) {
  const api = await startScriptedApi(async (request) => (await script(request)) ?? taskReply(request));
  onTestFinished(() => api.close());
  const site = projectWith(list);
  const at = { cwd: site.project, home: fastFolder(), env: api.env };
  const gatechart = async (...args) => JSON.parse((await runCli([...args, '--json'], at)).stdout);
  return { ...site, api, at, gatechart };
}

const statusesIn = ({ children }) => Object.fromEntries(children.map(({ task, status }) => [task, status]));

test('a list is run by dependency with a commit a task, and a blocked task holds up only what depends on it', async () => {
  const list = `- [x] T1 Make price print 10
- [ ] T2 [P] Write a failing test for tax
- [ ] T3 [P] Make tax print 2
- [ ] T4 [P] Make tip print 3
- [ ] T5 [P] Make fee print 4 (depends on T4)
- [ ] T6 [P] Document the prices
`.replace('test for tax', 'test for tax in test/tax-2.test.sh');
  const { project, git, ticks, api, at, gatechart } = await withModel(list, (request) => {
    const isStuck = taskIn(request)[0] === 'T4' && request.phase === 'planning' && request.turn === 0;
    return isStuck ? submitting('planning', { reason: 'Which currency?' }, { phase_status: 'blocked' }) : undefined;
  });
  const first = await gatechart('run', 'tasks', '--file', 'tasks.md', '--commit');
  expect(first).toMatchObject({ status: 'blocked', reasons: [expect.stringMatching(/T4 is blocked.*Which currency/)] });
  expect(statusesIn(first)).toEqual({
    T1: 'done',
    T2: 'verified',
    T3: 'verified',
    T4: 'blocked',
    T5: 'pending',
    T6: 'completed',
  });
  expect(ticks()).toEqual(['T1', 'T2', 'T3', 'T6']);

  const last = await gatechart('resume', first.run, 'Euros');
  expect(last).toMatchObject({ status: 'verified', next: expect.not.stringContaining('gatechart commit') });
  expect(last.children.find(({ task }) => task === 'T5').needs).toContain('T4');
  expect(contentOf(project, 'tasks.md')).toBe(list.replaceAll('[ ]', '[x]'));
  expect(new Set(api.requests.map((request) => taskIn(request)[0]))).toEqual(new Set(['T3', 'T4', 'T5', 'T6']));
  expect(git('log', '--format=%(trailers:key=Task,valueonly)').split('\n').filter(Boolean).sort()).toEqual(
    ['T2, T3', 'T4', 'T5', 'T6'].map((ids) => `${ids} of tasks.md`),
  );
  expect(git('show', '--format=%s', '--name-only')).toBe('Make fee print 4\n\nfee.sh\ntasks.md\ntest/fee-4.test.sh');
  expect(git('status', '--short')).toBe('');
  expect(readdirSync(join(at.home, 'runs'), { recursive: true }).filter((path) => path.endsWith('checkout'))).toEqual(
    [],
  );
  expect((await runCli(['verify', first.run], at)).code).toBe(0);

  await gatechart('undo', last.children[4].run);
  expect([ticks().includes('T5'), contentOf(project, 'fee.sh')]).toEqual([false, 'echo 0\n']);
  await gatechart('undo', first.run);
  expect(git('diff', '--stat', 'HEAD~4')).toBe('');
});

test('a list that is killed between a tick and its commit goes on, and one cap covers all of its tasks', async () => {
  const list = '- [ ] T1 Make tax print 2\n- [ ] T2 Make tip print 3\n';
  const { project, git, ticks, api, at, gatechart } = await withModel(list, (request) =>
    request.phase === 'review' ? { ...taskReply(request), usage: { output_tokens: 100_000 } } : undefined,
  );
  const hook = join(project, '.git/hooks/pre-commit');
  mkdirSync(dirname(hook), { recursive: true });
  writeFileSync(hook, '#!/bin/sh\nsleep 100\n', { mode: 0o755 });
  const running = startCli(['run', 'tasks', '--file', 'tasks.md', '--commit'], at);
  await expect.poll(ticks, { timeout: 100_000 }).toEqual(['T1']);
  running.child.kill('SIGKILL');
  const [, run] = /tasks (\w+) in/.exec((await running.ended).stderr);
  rmSync(hook);
  const asked = api.requests.length;

  expect(await gatechart('resume', run, '--max-cost', '1')).toMatchObject({
    status: 'paused',
    reasons: [expect.stringMatching(/T2 is paused.* its cap is \$1,/)],
  });
  expect(api.requests.length).toBe(asked);
  expect((await gatechart('resume', run)).status).toBe('verified');
  expect(git('log', '--format=%s')).toBe('Make tip print 3\nMake tax print 2\nStart');
  expect([ticks(), new Set(api.requests.slice(asked).map((request) => taskIn(request)[0]))]).toEqual([
    ['T1', 'T2'],
    new Set(['T2']),
  ]);
});

test('a client drives each task by its run; no tick is false, and an edit to the list is named', async () => {
  const list = '- [ ] T1 [P] Make tax print 2\n- [ ] T2 [P] Make tip print 3\n- [ ] T3 [P] Make fee print 4\n';
  const { project, ticks } = projectWith(list);
  const server = await connect(project);
  const start = { workflow: 'tasks', inputs: { file: 'tasks.md', parallel: 1 } };
  writeFiles(project, { 'bad.md': `${list}- [ ] T4 Print (depends on T9)` });
  expect(await server.refusal('run_workflow', { ...start, inputs: { file: 'bad.md' } })).toContain(
    'bad.md:4: T4 depends on T9',
  );
  expect(await server.refusal('run_workflow', { workflow: 'tasks' })).toContain('as the input file');
  expect(readdirSync(join(server.home, 'runs'))).toEqual([]);

  const parent = server.attach((await server.call('run_workflow', start)).run);
  expect(await server.refusal('run_workflow', start)).toContain(`Run ${parent.id}`);
  async function next(files) {
    const view = await parent.status(40);
    const running = view.children.filter(({ status }) => status === 'running');
    expect([running.length, view.next]).toEqual([1, expect.stringContaining(running[0].run)]);
    const child = server.attach(running[0].run);
    for (const phase of ['exploration', 'planning']) {
      await child.status(40);
      await child.submit(phase, taskReply({ phase }).calls[0].input.output);
    }
    expect(await child.refusal('implementation', 'write_file', { path: 'tasks.md', content: '' })).toContain(
      'the server ticks it',
    );
    for (const [path, content] of Object.entries(files))
      await child.call('implementation', 'write_file', { path, content });
    await child.submit('implementation', {});
    return async () => {
      const reply = await child.submit('review', { verdict: 'approved' });
      await expect.poll(async () => statusesIn(await parent.status())[running[0].task]).not.toBe('running');
      return reply;
    };
  }

  expect(await (await next({ 'README.md': 'Tax is 2.\n' }))()).toMatch(`Status: completed`);
  const finish = await next(change('tip', 3));
  writeFiles(project, { 'tasks.md': list.replace('print 4', 'print 5') });
  expect(await finish()).toContain(`call status {run: "${parent.id}"}`);
  expect(await parent.status(40)).toMatchObject({
    status: 'paused',
    reasons: [expect.stringContaining('tasks.md:3: task T3 was changed in mid-run')],
  });
  expect(ticks()).toEqual(['T2']);

  const { children } = await parent.resume();
  expect(children[2]).toMatchObject({ title: 'Make fee print 5', status: 'running' });
  await server.call('cancel', { run: children[2].run });
  await expect.poll(async () => (await parent.status(40)).status).toBe('needs_review');
  expect((await parent.status()).reasons.join()).toMatch(/Not ticked: T1 is completed.*Not ticked: T3 is cancelled/);
});

test('separate clones run the ready tasks, and a merge trusts nothing but their files', async () => {
  const list = '- [ ] T1 [P] Make tax print 2\n- [ ] T2 [P] Make tip print 3\n- [ ] T3 Make fee print 4\n';
  const { project, git, ticks, at } = await withModel(list);
  const ready = async () => JSON.parse((await runCli(['tasks', 'ready', 'tasks.md'], at)).stdout).include;
  expect(await ready()).toEqual([
    { task: 'T1', title: 'Make tax print 2' },
    { task: 'T2', title: 'Make tip print 3' },
  ]);
  const [cwd, changes] = [folderWith(), folderWith()];
  git('clone', '-q', project, cwd);
  const run = (id) =>
    runCli(['tasks', 'run', 'tasks.md', id, '--export', join(changes, id)], { ...at, cwd, home: fastFolder() });
  expect((await run('T3')).stderr).toContain('tasks.md:3: T3 waits for T1, T2.');
  expect((await run('T1')).code).toBe(0);

  const exported = JSON.parse(contentOf(changes, 'T1'));
  const file = (text) => ({ base64: btoa(text), mode: '100644' });
  const forged = (path, before, after) =>
    JSON.stringify({ ...exported, status: 'verified', files: [{ path, before: file(before), after: file(after) }] });
  writeFiles(changes, {
    breaking: forged('price.sh', 'echo 10\n', 'echo 9\n'),
    conflicting: forged('price.sh', 'echo 8\n', 'echo 12\n'),
    ticking: forged('tasks.md', list, list.replaceAll('[ ]', '[x]')),
    unchecked: forged('.gatechart/config.json', scripts['.gatechart/config.json'], '{}'),
  });
  writeFiles(project, { 'notes.txt': 'mine\n' });
  const names = ['breaking', 'conflicting', 'ticking', 'unchecked', 'T1', 'T1'].map((name) => join(changes, name));
  const { code, stdout } = await runCli(['tasks', 'merge', 'tasks.md', ...names, '--commit'], {
    cwd: project,
    home: at.home,
  });
  expect(stdout).toMatch(
    /failed: .*conflicts with the project in price.sh.*only a merge may tick.*sets the rules.*verified: .*T1 is done/s,
  );
  expect(stdout).not.toMatch(/Changed during|the server ticks it/);
  expect([code, ticks(), git('status', '--short')]).toEqual([1, ['T1'], '?? notes.txt']);
  expect(git('show', '--format=%s', '--name-only')).toBe('Make tax print 2\n\ntasks.md\ntax.sh\ntest/tax-2.test.sh');
  expect(await ready()).toMatchObject([{ task: 'T2' }]);
});

test('spec interviews, and has a list that can be run confirmed by the user', async () => {
  const project = fastFolder(scripts);
  const server = await connect(project);
  const run = server.attach((await server.call('run_workflow', { workflow: 'spec', task: 'Tips' })).run);
  await run.call('interview', 'ask_user', { question: 'A percentage?' });
  await run.resume('Ten percent');
  expect(await run.submit('interview', { goal: 'Tips', stories: ['Add a tip'] })).toContain('specs/NNN-short-name');

  const output = { spec: 'specs/001-tips/spec.md', task_list: 'specs/001-tips/tasks.md', summary: 'One story.' };
  const write = (path, content) => run.call('writing', 'write_file', { path, content });
  await write(output.spec, '# Feature Specification: Tips\n');
  await write(output.task_list, '- [ ] T001 Make tip print 1 (depends on T000)\n');
  expect(await run.refusal('writing', 'submit', { output })).toContain('tasks.md:1: T001 depends on T000');
  await write(output.task_list, '- [ ] T001 Make tip print 1\n');
  expect(await run.submit('writing', output)).toContain(`One story.\nIn ${output.spec}, ${output.task_list}.`);

  expect((await run.resume('Make it two')).active[0].brief).toContain('A: Make it two');
  await run.submit('writing', output);
  writeFiles(project, { [output.task_list]: '- [ ] T001 Make tip print 2\n' });
  expect((await run.resume('yes')).status).toBe('waiting');
  expect(await run.resume('yes')).toMatchObject({ status: 'completed', reasons: [] });
  const { stdout } = await runCli(['show', run.id], { cwd: project, home: server.home });
  expect(stdout).toContain(`gatechart run tasks --file ${output.task_list} works through the list.`);
  expect(stdout).not.toContain('review skipped');
});

test('a task whose named file was never written is not ticked, and one that is ticked by hand blocks nothing', async () => {
  const list = [
    'T1 Write failing tests for tax in test/refund.test.sh',
    'T2 Make tax print 2',
    'T3 Document the tax in docs/tax.md',
  ];
  const unwritten = await withModel(list.map((task) => `- [ ] ${task}\n`).join(''));
  await unwritten.gatechart('run', 'tasks', '--file', 'tasks.md');
  expect(unwritten.ticks()).toEqual(['T2']);

  const [edit] = writing({ 'tax.sh': 'echo 2\n' }).calls;
  const untested = { calls: [edit, ...submitting('implementation', { untested: 'A label.' }).calls] };
  const { project, gatechart } = await withModel('- [ ] T1 Make tax print 2\n', ({ phase }) =>
    phase === 'implementation' ? untested : undefined,
  );
  const { run, status } = await gatechart('run', 'tasks', '--file', 'tasks.md');
  expect(status).toBe('blocked');
  writeFiles(project, { 'tax.sh': 'echo 2 # Mine\n', 'tasks.md': '- [x] T1 Make tax print 2\n' });
  expect((await gatechart('resume', run)).status).toBe('completed');
  expect(contentOf(project, 'tax.sh')).toBe('echo 2 # Mine\n');
});
