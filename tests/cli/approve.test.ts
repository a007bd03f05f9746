import { expect, test } from 'vitest';
import { awaitingApproval, awaitingPermission } from '../support/approval.ts';
import { folderWith } from '../support/folders.ts';
import { needs } from '../support/programs.ts';
import { calling, shopWithModel } from '../support/shop-model.ts';
import { runCli, startCli } from '../support/terminal.ts';
import { post, startUi } from '../support/ui.ts';

const onTerminal = needs('script');

test('nothing that works without a terminal grants an approval', async () => {
  const { at, server, run, question, hasRun } = await awaitingApproval();
  const decision = { run: run.id, question: question.id, allow: true };
  expect(await runCli(['approve', run.id], at, 'y\n')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Only a person'),
  });
  await server.refusal('run_view_decide', decision);
  await server.refusal('run_view', { part: 'decide', ...decision });
  await server.refusal('resume', { run: run.id, answer: 'yes' });

  const { address } = await startUi(at);
  expect(await (await post(address, 'decide', decision)).text()).toContain('This page cannot approve');
  const { page } = await (await post(address, 'run_view', { part: 'run', run: run.id })).json();
  const answered = await post(address, 'decide', { run: run.id, asked: page.asked, answer: 'yes' });
  expect(await answered.text()).toContain('Only the user can approve');
  expect((await run.status()).status).toBe('waiting');
  expect(hasRun()).toBe(false);
});

onTerminal('a page whose token came from the environment cannot approve, even from a terminal', async () => {
  const { at, run, question } = await awaitingApproval();
  const { address } = await startUi({ ...at, tty: true, env: { GATECHART_TOKEN: 'written-down' } });
  expect(address).toContain('#token=written-down');
  expect((await post(address, 'decide', { run: run.id, question: question.id, allow: true })).status).toBe(400);
  expect((await run.status()).status).toBe('waiting');
});

test("the page's calls need the token and its own origin, and do not reach the agents' tools", async () => {
  const { address } = await startUi({ cwd: folderWith({ 'a.txt': '' }), home: folderWith() });
  const statusOf = async (headers) => (await post(address, 'run_view', { part: 'runs' }, headers)).status;
  expect(await statusOf({})).toBe(200);
  expect(await statusOf({ authorization: 'Bearer wrong' })).toBe(401);
  expect(await statusOf({ origin: 'https://example.com' })).toBe(403);
  expect(await (await post(address, 'read_files', { paths: ['a.txt'] })).text()).toContain('has no call');
  expect((await fetch(address)).headers.get('content-security-policy')).toContain("frame-ancestors 'none'");
});

onTerminal('approve shows the exact command, and stays until it has run', async () => {
  const { at, run, hasRun } = await awaitingApproval(' #\x1b[2K\rls');
  const approving = startCli(['approve', run.id], { ...at, cwd: folderWith(), tty: true });
  await approving.replyTo('[y/N]', 'y\n');
  const { code, stdout } = await approving.ended;
  expect([code, hasRun()]).toEqual([0, true]);
  expect(stdout).toContain('300)" #<U+001B>[2K<U+000D>ls');
  expect(stdout).not.toContain('#\x1b');
  expect(await run.status()).toMatchObject({
    status: 'running',
    messages: [expect.stringContaining('The user allowed')],
  });
});

onTerminal('a yes that was typed before the question does not count, and Enter declines', async () => {
  const { at, run, hasRun } = await awaitingApproval();
  const approving = startCli(['approve', run.id], { ...at, tty: true });
  approving.child.stdin.write('y\n');
  await approving.replyTo('[y/N]', '\n');
  expect((await approving.ended).stdout).toContain('did not allow');
  expect([(await run.status()).status, hasRun()]).toEqual(['running', false]);
});

onTerminal('a permission is put as one for the project, by show and by approve', async () => {
  const { at, run } = await awaitingPermission();
  const { stdout } = await runCli(['show', run.id], at);
  expect(stdout).toMatch(/Asks for a permission in this project\n {2}The tests need port 5432.*\n {2}Checks in this/);
  expect(stdout).toContain(`gatechart approve ${run.id}`);
  const approving = startCli(['approve', run.id], { ...at, tty: true });
  await approving.shows('Allow it for this project? [y/N]');
  for (const part of [at.cwd, 'port 5432', 'could then reach it']) expect(approving.output.stdout).toContain(part);
  expect(approving.output.stdout).not.toContain('sandbox');
});

const installing = ({ phase, turn }) =>
  turn === 0 ? calling('run_command', { phase_id: phase, command: 'echo installed', unsandboxed: true }) : undefined;
const trivial = ['run', 'orchestrate', 'Mend split', '--tier', 'trivial'];

onTerminal('a run in a terminal asks for the approval itself', async () => {
  const at = await shopWithModel(installing);
  const running = startCli(trivial, { ...at, tty: true });
  await running.replyTo('[y/N]', 'yes\n');
  expect((await running.ended).code).toBe(0);
  expect(at.api.requests[1].said).toContain('The user allowed `echo installed`');
});

onTerminal('approve spends nothing, and leaves an api run ready for whoever has the key', async () => {
  const at = await shopWithModel(installing);
  const { code, stdout } = await runCli([...trivial, '--json'], at);
  const { run } = JSON.parse(stdout);
  expect(code).toBe(6);
  const approving = startCli(['approve', run], { ...at, tty: true });
  await approving.replyTo('[y/N]', 'y\n');
  await approving.ended;
  expect(at.api.requests).toHaveLength(1);
  expect((await runCli(['show', run], at)).stdout).toMatch(/^running/);
  expect((await runCli(['resume', run], at)).code).toBe(0);
});
