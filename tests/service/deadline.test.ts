import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describe, expect, onTestFinished, test } from 'vitest';
import { limits } from '../../src/limits.ts';
import { createHost, finishWork, perform, present } from '../../src/service/index.ts';
import { withLock } from '../../src/store/locks.ts';
import { isAlive } from '../../src/workspace/files/owners.ts';
import { folderWith } from '../support/folders.ts';
import { cli, contentOf, environment, rightFix, shop, shopTests } from '../support/server.ts';
import { barrier, configured, eventually, opened } from './situations.ts';

const patient = { callMs: 600_000, graceMs: 600_000 };
Object.assign(limits, patient);
const phase_id = 'implementation';

/** The service in this process, where a call's forty seconds can be cut short. */
function service(files = {}) {
  const [project, home] = [shop({ ...configured(), ...files }), folderWith()];
  const host = createHost({ folders: [project], home, sandbox: false, driver: 'client' });
  onTestFinished(() => finishWork(host));
  const call = (name, args = {}, signal = new AbortController().signal) =>
    perform(host, name, args, { signal }).then(present);
  async function hurried(name, args, graceMs = patient.graceMs) {
    Object.assign(limits, { callMs: 50, graceMs });
    return call(name, args).finally(() => Object.assign(limits, patient));
  }
  const start = async () => (await call('orchestrate', { task: 'Fix split', tier: 'trivial' })).run;
  return { project, home, host, call, hurried, start };
}

describe('work that outlasts its call', () => {
  test('a command and an edit queued behind it go on, and status delivers both results until the client acts', async () => {
    const { call, hurried, start } = service();
    const [run, wait] = [await start(), barrier()];
    expect(await hurried('run_command', { run, phase_id, command: `${wait.command}; echo late` })).toContain(
      'still running',
    );
    expect(await hurried('edit_file', { run, phase_id, ...rightFix })).toContain('still running');
    expect(await call('status', { run })).toMatchObject({ status: 'running', active: [], messages: undefined });

    const waiting = call('status', { run, wait: 600 });
    wait.release();
    const messages = ['run_command: Exit code 0.\nlate', expect.stringContaining('cents % people')];
    expect(await waiting).toMatchObject({ active: [{ phase_id }], messages });
    expect((await call('status', { run })).messages).toEqual(messages);
    expect(await call('search', { run, phase_id, pattern: 'split' })).not.toContain('late');
    expect((await call('status', { run })).messages).toBeUndefined();
  });

  test('a client that stops waiting, and never calls status, gets the result with its next reply', async () => {
    const { host, call, start } = service();
    const [run, wait, patience] = [await start(), barrier(), new AbortController()];
    const abandoned = call('run_command', { run, phase_id, command: `${wait.command}; echo late` }, patience.signal);
    await wait.reached();
    patience.abort();
    await abandoned;
    wait.release();
    await finishWork(host);
    expect(await call('search', { run, phase_id, pattern: 'split' })).toContain(
      'From an earlier call: run_command: Exit code 0.\nlate',
    );
    expect(await call('search', { run, phase_id, pattern: 'split' })).not.toContain('late');
  });

  test("a slow hook's objection is delivered too", async () => {
    const wait = barrier();
    const hook = { type: 'command', command: `${wait.command}; echo Not today >&2; exit 2` };
    const { call, hurried, start } = service({
      '.gatechart/hooks.json': JSON.stringify({ hooks: { PreToolUse: [{ hooks: [hook] }] } }),
    });
    const run = await start();
    expect(await hurried('edit_file', { run, phase_id, ...rightFix })).toContain('still running');
    wait.release();
    expect((await call('status', { run, wait: 600 })).messages).toEqual([expect.stringContaining('Not today')]);
  });

  test('a start answers during the baseline, and status and resume during the gate', async () => {
    const [baseline, gate] = [barrier(), barrier()];
    const command = `if grep -q 'cents % people' src/bill.js; then ${gate.command}; else ${baseline.command}; fi; ${shopTests}`;
    const { call, hurried } = service(configured({ checks: { test: command } }));
    const atWork = { status: 'running', active: [], next: expect.stringContaining('wait: 40') };
    const first = await hurried('orchestrate', { task: 'Fix split', tier: 'trivial' });
    const { run } = first;
    expect(first).toMatchObject(atWork);
    baseline.release();
    expect((await call('status', { run, wait: 600 })).active).toHaveLength(1);

    expect(await hurried('edit_file', { run, phase_id, ...rightFix, phase_status: 'completed' })).toContain('wait: 40');
    await gate.reached();
    expect(await hurried('status', { run, wait: 3600 })).toMatchObject(atWork);
    expect(await hurried('resume', { run })).toMatchObject(atWork);
    gate.release();
    expect((await call('status', { run, wait: 600 })).status).toBe('verified');
  });

  test.each([
    ['cancel', 'turn', 'cancelled'],
    ['undo', 'gate', 'cancelled'],
    ['resume', 'state', 'running'],
  ])('%s answers while the %s lock is stuck, and finishes afterwards', async (name, lock, status) => {
    const { project, home, host, call, hurried, start } = service();
    const run = await start();
    await call('edit_file', { run, phase_id, ...rightFix });
    expect(await withLock(join(home, 'runs', run), lock, () => hurried(name, { run }, 0))).toContain('still at work');
    await finishWork(host);
    expect(await call('status', { run })).toMatchObject({
      status,
      notes: [expect.stringContaining('sandbox is off'), expect.stringMatching(`${name}.*has finished`)],
    });
    expect(contentOf(project, rightFix.path).includes(rightFix.new_text)).toBe(name !== 'undo');
  });

  test('a start that is held up before its run exists answers, and the run appears', async () => {
    const { home, call, hurried, start } = service();
    await call('cancel', { run: await start() });
    const reply = await withLock(join(home, 'holds'), 'all', () => hurried('orchestrate', { task: 'Held up' }, 0));
    expect(reply).toContain('still starting');
    await eventually(async () => (await call('status')).runs[0]?.task).toBe('Held up');
  });
});

test('a baseline that is in the way of the first edit goes on in a copy, and status says what it waits for', async () => {
  const wait = barrier();
  const checks = { test: `grep -q 'cents % people' src/bill.js || { ${wait.command}; }; ${shopTests}` };
  const { server } = await opened(configured({ checks, baseline_wait: 0 }));
  const run = await server.start('orchestrate', { tier: 'implementation' });
  await wait.reached();
  await run.submit('exploration', { summary: 'Found', files: [rightFix.path] });
  expect(await run.submit('planning', { steps: ['Fix'], files: [rightFix.path] })).toContain('Phase: implementation');
  expect(await run.edit(phase_id, rightFix)).toContain('Phase: review');
  const ending = run.submit('review', { verdict: 'approved' });
  await eventually(async () => (await run.status()).next).toMatch(/^Running test in a copy \(\d+ s so far/);
  wait.release();
  expect(await ending).toMatch(/Status: verified[\s\S]*Now passing:\n- no cent goes missing/);
});

test('the server of a `gatechart call` stays until its baseline is done, and then goes', async () => {
  const wait = barrier();
  const [project, home] = [shop(configured({ checks: { test: `${wait.command}; ${shopTests}` } })), folderWith()];
  const gatechart = async (...args) =>
    (
      await promisify(execFile)(process.execPath, [cli, ...args, '--no-sandbox'], {
        cwd: project,
        env: environment(home),
      })
    ).stdout;
  const { run } = JSON.parse(await gatechart('call', 'orchestrate', '{"task": "Fix split", "tier": "implementation"}'));
  await wait.reached();
  const { owner } = createHost({ home }).store.read(run).jobs.baseline;
  expect(isAlive(owner)).toBe(true);
  wait.release();
  await eventually(() => isAlive(owner)).toBe(false);
  expect(createHost({ home }).store.read(run)).toMatchObject({ jobs: {}, baseline: { checks: [{ failed: 1 }] } });
});
