import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { lostWrites } from '../../bench/faults/writes.ts';
import { folderWith } from '../support/folders.ts';
import { contentOf, findings, plan, rightFix, shop } from '../support/server.ts';
import { age, barrier, editing, gateAt, opened } from './situations.ts';

const phase = 'implementation';

describe('one run in several windows', () => {
  test('edits to one file from three processes all land', async () => {
    expect(await lostWrites(3, 15, ['--no-sandbox'])).toMatchObject({ written: 45, lost: 0 });
  });

  test("a call queues behind another process's command, while status and reading do not", async () => {
    const { project, run, act, another } = await editing();
    const [other, wait] = [(await another()).attach(run.id), barrier()];
    const command = act('run_command', { command: `${wait.command}; echo first > order.txt` });
    await wait.reached();
    const edit = other.call(phase, 'edit_file', { path: 'order.txt', old_text: 'first', new_text: 'second' });
    expect(await other.call(phase, 'read_files', { paths: ['src/bill.js'] })).toContain('split');
    expect((await other.resume()).status).toBe('running');
    wait.release();
    await Promise.all([command, edit]);
    expect(contentOf(project, 'order.txt')).toBe('second\n');
  });

  test('of two submits of one phase, and of two answers to one confirmation, only one counts', async () => {
    const { server, another } = await opened();
    const other = await another();
    const run = await server.start('orchestrate', { tier: 'complex' });
    const acceptedOf = async (name, ...args) => {
      const calls = [server, other].map(({ client }, index) =>
        client.callTool({ name, arguments: { run: run.id, ...args.at(index % args.length) } }),
      );
      return (await Promise.all(calls)).filter(({ isError }) => !isError);
    };
    expect(await acceptedOf('submit', { phase_id: 'exploration', output: findings })).toHaveLength(1);
    await run.submit('planning', plan);
    expect(await acceptedOf('resume', { answer: 'yes' }, { answer: 'No, round up' })).toHaveLength(1);
    expect(JSON.parse(await run.read()).state.answers).toHaveLength(1);
  });

  test('a queued call goes ahead when the owner dies, and what its command wrote can be undone', async () => {
    const { server, run, act, another } = await editing({}, { ownProcess: true });
    const [other, wait] = [await another(), barrier()];
    act('run_command', { command: `echo x > half.txt; ${wait.command}` }).catch(() => {});
    await wait.reached();
    const edit = other.attach(run.id).call(phase, 'edit_file', rightFix);
    await server.kill();
    await edit;
    expect((await other.call('undo', { run: run.id })).restored).toEqual(['half.txt', 'src/bill.js']);
  });

  test("cancel has stopped another process's command by the time it answers", async () => {
    const { run, another } = await editing();
    const wait = barrier();
    const command = run.refusal(phase, 'run_command', { command: `echo x > half.txt; ${wait.command}` });
    await wait.reached();
    const view = await (await another()).call('cancel', { run: run.id });
    expect(wait.isWaiting()).toBe(false);
    expect(view).toMatchObject({ status: 'cancelled', touched_files: ['half.txt'] });
    expect(await command).toContain('cancelled');
  });

  test("cancel has stopped another process's checks by the time it answers", async () => {
    const wait = barrier();
    const { run, another } = await editing(gateAt(wait));
    const finish = run.edit(phase, rightFix);
    await wait.reached();
    await (await another()).call('cancel', { run: run.id });
    expect(wait.isWaiting()).toBe(false);
    expect(await finish).toContain('Status: cancelled');
  });
});

describe('one editing run to a tree', () => {
  test('a second is refused in the same folder, below it, above it and through a link; reading is not', async () => {
    const { project, server, another } = await opened({ 'src/deep/x.js': '' });
    const link = join(folderWith(), 'link');
    symlinkSync(join(project, 'src'), link);
    const holder = await server.start('orchestrate', { project: 'src' });
    const refusals = await Promise.all([
      ...['.', 'src', 'src/deep'].map((folder) => server.refusal('coder', { task: 'More', project: folder })),
      (await another(link)).refusal('coder', { task: 'More' }),
    ]);
    for (const refusal of refusals) expect(refusal).toContain(`Run ${holder.id} (running`);
    mkdirSync(join(project, 'src2'));
    await server.start('orchestrate', { project: 'src2' });
    await server.start('ask');
    await server.start('orchestrate', { tier: 'research' });
    expect((await server.call('status')).runs).toHaveLength(4);
  });

  test('of those that start at once, exactly one gets it', async () => {
    const { server, another } = await opened();
    const servers = [server, ...(await Promise.all([another(), another()]))];
    for (let round = 0; round < 3; round++) {
      const starts = [...servers, server].map(({ client }) =>
        client.callTool({ name: 'orchestrate', arguments: { task: 'Go' } }),
      );
      const started = (await Promise.all(starts)).filter(({ isError }) => !isError);
      expect(started).toHaveLength(1);
      await server.call('cancel', { run: started[0].structuredContent.run });
    }
  });

  test('an idle holder is paused, and can be resumed once the tree is free', async () => {
    const { server, home, run } = await editing();
    age(home, run.id, 9);
    await server.refusal('orchestrate', { task: 'Next' });
    age(home, run.id, 11);
    const next = await server.start('orchestrate');
    expect(await run.status()).toMatchObject({ status: 'paused', reasons: [expect.stringContaining(next.id)] });
    expect(await run.refusal(phase, 'edit_file', rightFix)).toContain('paused');
    expect(await server.refusal('resume', { run: run.id })).toContain(`Run ${next.id}`);
    await server.call('cancel', { run: next.id });
    await run.resume();
    expect(await run.edit(phase, rightFix)).toContain('Status: verified');
  });

  test('a holder whose gate is still running is not idle, but one whose process died there is', async () => {
    const wait = barrier();
    const { server, home, run, another } = await editing(gateAt(wait), { ownProcess: true });
    run.edit(phase, rightFix).catch(() => {});
    await wait.reached();
    age(home, run.id, 11);
    const other = await another();
    expect(await other.refusal('orchestrate', { task: 'Next' })).toContain(run.id);
    await server.kill();
    await other.start('orchestrate');
  });
});

test("a run cannot read another's progress, nor a server another project's runs", async () => {
  const { server, run, act, another } = await editing();
  const question = await server.start('ask', { task: 'A private question' });
  await act('edit_file', rightFix);
  expect(await question.status()).toMatchObject({ touched_files: [], phases: [{ id: 'answer' }] });
  expect(await question.refusal(phase, 'submit')).toContain('not in phase');
  expect(await question.refusal('answer', 'read_files', { paths: [`gatechart://runs/${run.id}/diff`] })).toContain(
    "this run's",
  );

  const stranger = await another(shop());
  expect((await stranger.call('status')).runs).toEqual([]);
  for (const name of ['status', 'resume', 'cancel', 'undo']) {
    expect(await stranger.refusal(name, { run: run.id })).toContain('outside the folders');
  }
  await expect(stranger.attach(run.id).read('journal')).rejects.toThrow('outside the folders');
});
