import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { Refusal } from '../../src/refusal.ts';
import { bundled } from '../support/bundled.ts';
import { agentOn, call, calling, submit } from './agent.ts';
import { nextBrief } from './assignment.ts';

async function runInProcess(agent, env = {}) {
  const script = bundled(new URL('agent-process.ts', import.meta.url));
  const child = spawn(process.execPath, [script, JSON.stringify(agent.settings), agent.file], {
    env,
  });
  const [stdout, stderr, [exitCode]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]);
  return { stdout, stderr, exitCode };
}

test('after SIGKILL no finished turn is requested again, and a started edit is reported, not repeated', async () => {
  const second = calling(call('edit', { gives: 'landed' }), call('edit', { dies: true }), call('submit'));
  const agent = await agentOn([calling(call('read')), second, submit]);
  await runInProcess(agent);
  expect(await agent.run()).toEqual({});

  expect(agent.called()).toEqual(['submit']);
  expect(agent.requests.map(({ turn }) => turn)).toEqual([0, 1, 2]);
  expect(agent.requests[2].results).toEqual([
    { text: 'landed', isError: false },
    { text: expect.stringMatching(/^Interrupted/), isError: true },
    { text: expect.stringMatching(/^Not run/), isError: true },
  ]);
});

test('after SIGKILL in a read, the reply is finished without a request', async () => {
  const agent = await agentOn([calling(call('read', { dies: true }), call('submit'))]);
  await runInProcess(agent);
  expect(await agent.run()).toEqual({});
  expect(agent.called()).toEqual(['read', 'submit']);
  expect(agent.requests).toHaveLength(1);
});

test('a log cut at any line, or in the middle of one, resumes with a valid request and no edit made twice', async () => {
  const replies = [calling(call('read'), call('edit', { gives: 'é' }), call('read')), { text: 'Done?' }, submit];
  const agent = await agentOn(({ turn }) => replies[turn] ?? submit);
  await agent.run();
  const log = readFileSync(agent.file);
  const editStarted = log.indexOf('\n', log.indexOf('"started"')) + 1;
  const lineEnds = [...log.keys()].filter((at) => log[at] === 10);

  for (const cut of lineEnds.flatMap((end) => [end - 9, end, end + 1])) {
    writeFileSync(agent.file, log.subarray(0, cut));
    agent.calls.length = 0;
    expect(await agent.run()).toEqual({});
    expect(agent.called().filter((name) => name === 'edit')).toHaveLength(cut < editStarted ? 1 : 0);
  }
  expect(agent.requests.filter((request) => request.rejected)).toEqual([]);
});

test('a torn line does not spoil what is written after it', async () => {
  const agent = await agentOn([submit]);
  await agent.run();
  appendFileSync(agent.file, '{"type":"said","te');
  await agent.run({ messages: [nextBrief] });
  await agent.run({ messages: [{ id: 'third', text: 'Once more.' }] });
  expect(agent.requests[2]).toMatchObject({ phase: 'rework', turn: 1, said: 'Once more.' });
});

test('a log damaged before its end is refused, naming the file', async () => {
  const agent = await agentOn([submit]);
  await agent.run();
  writeFileSync(agent.file, `?${readFileSync(agent.file, 'utf8')}`);
  await expect(agent.run()).rejects.toThrow(Refusal);
  await expect(agent.run()).rejects.toThrow(`Delete ${agent.file}`);
});

test('the environment adds no credential, redirects nothing and turns on no logging', async () => {
  const decoy = await agentOn([submit]);
  const agent = await agentOn([{ fault: 'garbage' }, submit]);
  const exit = await runInProcess(agent, {
    ANTHROPIC_API_KEY: 'foreign-key',
    ANTHROPIC_AUTH_TOKEN: 'foreign-token',
    ANTHROPIC_CUSTOM_HEADERS: 'authorization: Bearer foreign\n X-Gateway-Key : foreign\n',
    ANTHROPIC_BASE_URL: decoy.settings.baseUrl,
    ANTHROPIC_LOG: 'debug',
  });
  expect(exit).toEqual({ stdout: '', stderr: '', exitCode: 0 });
  expect(JSON.stringify(agent.requests[0].headers)).not.toContain('foreign');
  expect(decoy.requests).toEqual([]);
});
