import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { awaitingPermission } from '../support/approval.ts';
import { inTurn, startScriptedApi } from '../support/scripted-api.ts';
import { connect, shop } from '../support/server.ts';

const accept = (answer, rest = {}) => ({ action: 'accept', content: { answer, ...rest } });

/** A client whose user answers each form with `reply`. */
async function withUser(reply, options = {}) {
  const project = shop();
  const server = await connect(project, { capabilities: { elicitation: {} }, ...options });
  const forms = [];
  server.client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
    forms.push(params);
    return reply(forms.length);
  });
  return { ...server, project, forms };
}

async function upToPlan(server) {
  const run = await server.start('orchestrate', { tier: 'complex' });
  await run.submit('exploration', { summary: 'It is in split.', files: ['src/bill.js'] });
  return { ...run, plan: () => run.submit('planning', { steps: ['Spread the rest'], files: ['src/bill.js'] }) };
}

/** A run that is waiting for an answer, left by a client with no forms. */
async function leftWaiting(server) {
  const run = await (await connect(server.project, { home: server.home })).start('orchestrate');
  expect(await run.call('refinement', 'ask_user', { question: 'Who pays?' })).toContain('then call resume');
  return server.attach(run.id);
}

test.each([
  [{ type: 'text' }, { type: 'string' }, accept('The host'), 'The host'],
  [{ options: ['first', 'last'] }, { enum: ['first', 'last'] }, accept('last'), 'last'],
  [{ type: 'confirm' }, { type: 'boolean' }, accept(true), 'yes'],
  [{ type: 'confirm' }, { type: 'boolean' }, { action: 'decline' }, 'no'],
])('ask_user %o is answered within its own call', async (question, field, reply, answer) => {
  const server = await withUser(() => reply);
  const run = await server.start('orchestrate');
  const result = await run.call('refinement', 'ask_user', { question: 'Who pays?', ...question });

  expect(server.forms).toMatchObject([{ message: 'Who pays?', requestedSchema: { properties: { answer: field } } }]);
  expect(result).toContain(`The user answered: ${answer}`);
  expect(result).not.toContain('waiting');
  expect(JSON.parse(await run.read())).toMatchObject({ status: 'running', state: { answers: [{ answer }] } });
});

test('a plan is corrected and then confirmed, from the calls that submit it', async () => {
  const server = await withUser((count) => accept(count > 1, count === 1 ? { correction: 'Keep the signature' } : {}));
  const run = await upToPlan(server);
  expect(await run.plan()).toMatch(/Phase: planning.*Keep the signature/s);
  expect(await run.plan()).toContain('Phase: implementation');
});

test.each([
  ['cancels, as headless clients do', () => ({ action: 'cancel' })],
  ['fails', () => Promise.reject(new Error('No terminal'))],
  ['accepts with nothing filled in', () => ({ action: 'accept' })],
])('when the client %s, the question is asked once and left to resume', async (_, reply) => {
  const server = await withUser(reply);
  const run = await upToPlan(server);
  expect(await run.plan()).toMatch(/Status: waiting.*then call resume/s);
  expect(await run.status(10)).toMatchObject({ status: 'waiting', next: expect.stringContaining('resume') });
  expect(server.forms).toHaveLength(1);
  expect((await run.resume('yes')).active).toMatchObject([{ phase_id: 'implementation' }]);
});

test('resume with no answer shows a dismissed form again', async () => {
  const server = await withUser((count) => (count === 1 ? { action: 'cancel' } : accept('The host')));
  const run = await leftWaiting(server);
  expect((await run.status()).status).toBe('waiting');
  expect((await run.resume()).active[0].brief).toContain('The host');
});

test('a call returns while the user thinks, and the late answer counts', async () => {
  let answer;
  const server = await withUser(() => new Promise((resolve) => (answer = resolve)));
  const run = await leftWaiting(server);
  for (const _ of [1, 2]) expect((await run.status(1)).next).toContain('in a dialog');
  expect(server.forms).toHaveLength(1);

  answer(accept('The host'));
  await vi.waitFor(async () => expect(JSON.parse(await run.read()).status).toBe('running'), 30_000);
  expect((await run.status()).active[0].brief).toContain('The host');
});

test('an answer by another route takes the form away', async () => {
  const server = await withUser(() => new Promise(() => {}));
  // The SDK's client ignores the cancellation of request 0, so the protocol's own message is what is checked.
  const cancelled = vi.fn();
  server.client.removeNotificationHandler('notifications/cancelled');
  server.client.fallbackNotificationHandler = async ({ method }) => cancelled(method);
  const run = await leftWaiting(server);
  await run.status();
  expect((await run.resume('The host')).status).toBe('running');
  await vi.waitFor(() => expect(cancelled).toHaveBeenCalledWith('notifications/cancelled'), 30_000);
});

test("an api agent's question reaches the user from the call that started the run", async () => {
  const api = await startScriptedApi(
    inTurn(
      { calls: [{ name: 'ask_user', input: { phase_id: 'answer', question: 'Which bill?' } }] },
      { calls: [{ name: 'submit', input: { phase_id: 'answer', output: { summary: 'It floors.' } } }] },
    ),
  );
  onTestFinished(api.close);
  const env = api.env;
  const server = await withUser(() => accept('The dinner'), { env });
  expect((await server.start('ask')).first.status).toBe('completed');
  expect(api.requests.at(-1).said).toContain('The dinner');
});

describe('running a command outside the sandbox', () => {
  async function request(reply) {
    const server = await withUser(() => reply);
    const run = await server.start('orchestrate', { tier: 'trivial' });
    const command = 'echo done && echo > ran.txt # \u202e';
    const result = await run.call('implementation', 'run_command', { command, unsandboxed: true });
    expect(server.forms[0].message).toContain('echo done && echo > ran.txt # <U+202E>');
    return { server, run, result, hasRun: () => existsSync(join(server.project, 'ran.txt')) };
  }

  test('happens once the user allows it, and the call gives its output', async () => {
    const { result, hasRun } = await request(accept(true));
    expect(result).toContain('Exit code 0.\ndone');
    expect(hasRun()).toBe(true);
  });

  test.each([accept(false), { action: 'decline', content: { answer: true } }])('is refused by %o', async (reply) => {
    const { result, hasRun } = await request(reply);
    expect(result).toContain('did not allow');
    expect(hasRun()).toBe(false);
  });

  test.each([{ action: 'cancel' }, { action: 'accept' }, accept('yes')])(
    'still needs a person after %o, whatever the model says',
    async (reply) => {
      const { server, run, hasRun } = await request(reply);
      expect(await server.refusal('resume', { run: run.id, answer: 'yes' })).toContain('Only the user');
      expect((await run.status()).question.type).toBe('approval');
      expect(hasRun()).toBe(false);
    },
  );
});

test("a permission's form has its whole message, and its box is for the project and unticked", async () => {
  const { at, run } = await awaitingPermission();
  const server = await withUser(() => ({ action: 'cancel' }), { home: at.home, args: ['--project', at.cwd] });
  expect((await server.attach(run.id).status(40)).status).toBe('waiting');
  expect(server.forms).toMatchObject([
    {
      message: expect.stringMatching(/port 5432.*\n.*could then reach it/),
      requestedSchema: { properties: { answer: { title: 'Allow it for this project', default: false } } },
    },
  ]);
});
