import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { agentOn, call, calling, submit } from './agent.ts';

const edit = calling(call('edit', { content: 'x'.repeat(400) }));

describe('passing trouble', () => {
  test.each([408, 429, 500, 529])('a %i is retried, and costs nothing', async (status) => {
    const agent = await agentOn([{ error: { status } }, { fault: 'hang up' }, submit]);
    expect(await agent.run()).toEqual({});
    expect(agent.spent).toHaveLength(1);
  });

  test.each([
    ['overloaded', {}],
    ['drop', {}],
    ['cut short', {}],
    ['garbage', {}],
    ['stall', { silenceMs: 1000 }],
    ['endless', { replyMs: 1000 }],
  ])('a stream that fails (%s) is paid for, not acted on, and asked for again', async (fault, allowance) => {
    const agent = await agentOn([{ ...edit, fault }, submit]);
    expect(await agent.run({}, allowance)).toEqual({});
    expect(agent.called()).toEqual(['submit']);
    expect(agent.requests[1].body).toEqual(agent.requests[0].body);
    expect(agent.spent[0].cache_write_tokens).toBeGreaterThan(0);
    expect(agent.spent[0].output_tokens).toBeGreaterThan(100);
  });

  test('a server that never answers is given up on', async () => {
    const agent = await agentOn([{ delayMs: 600_000 }]);
    expect((await agent.run({}, { silenceMs: 50, retries: 1 })).paused).toMatch(/2 times in a row.*timed out/);
  });

  test('no retry is made before retry-after', async () => {
    let limitedUntil: number;
    const agent = await agentOn(() => {
      limitedUntil ??= Date.now() + 250;
      return Date.now() < limitedUntil ? { error: { status: 429, headers: { 'retry-after': '0.3' } } } : submit;
    });
    expect(await agent.run()).toEqual({});
    expect(agent.requests).toHaveLength(2);
  });

  test.each(['3600', new Date(Date.now() + 7_200_000).toUTCString()])(
    'a long retry-after pauses instead (%#)',
    async (wait) => {
      const agent = await agentOn([{ error: { status: 429, headers: { 'retry-after': wait } } }]);
      expect((await agent.run()).paused).toMatch(/wait of \d{2,3} min.*Resume after/);
      expect(agent.requests).toHaveLength(1);
    },
  );

  test('a long outage pauses, and a resume goes on from the last finished turn', async () => {
    const agent = await agentOn([edit, ...Array(7).fill({ error: { status: 529, message: 'Overloaded' } }), submit]);
    expect((await agent.run()).paused).toMatch(/7 times in a row.*Overloaded.*resume/);
    expect(await agent.run()).toEqual({});
    expect(agent.called()).toEqual(['edit', 'submit']);
  });

  test('scattered failures do not add up to an outage', async () => {
    const failure = { error: { status: 500 } };
    const agent = await agentOn([failure, edit, failure, edit, failure, submit]);
    expect(await agent.run({}, { retries: 1 })).toEqual({});
  });
});

describe('trouble that needs the user pauses at once, with the remedy', () => {
  test('a wrong key', async () => {
    const agent = await agentOn([submit]);
    const { key } = agent.settings;
    agent.settings.key = 'sk-ant-another-made-up-key';
    expect((await agent.run()).paused).toMatch(/key was refused.*GATECHART_API_KEY/);
    agent.settings.key = key;
    expect(await agent.run()).toEqual({});
    expect(agent.requests).toHaveLength(2);
  });

  test('an unknown model', async () => {
    const agent = await agentOn([submit]);
    expect((await agent.run({ model: 'claude-sonet' })).paused).toMatch(/claude-sonet was not found.*config.json/);
    expect(await agent.run()).toEqual({});
  });

  test.each([
    [{ status: 400, message: 'Your credit balance is too low to access the Anthropic API.' }, /Add credit/],
    [{ status: 402 }, /Add credit/],
    [{ status: 429, code: 'enforced_spend_limit_reached' }, /raise its limit/],
    [{ status: 403, message: 'Data retention is off' }, /retention is off.*claude-opus-5-5 does not/],
    [{ status: 500, headers: { 'x-should-retry': 'false' } }, /refused a request/],
    [{ status: 400, message: 'messages.0: no good' }, /refused the brief.*no good/],
  ])('%j', async (error, remedy) => {
    const agent = await agentOn([{ error }]);
    expect((await agent.run({ model: 'claude-opus-5-6' })).paused).toMatch(remedy);
    expect(agent.requests).toHaveLength(1);
  });

  test('a base URL that is not one', async () => {
    const agent = await agentOn([submit]);
    agent.settings.baseUrl = 'not a url';
    expect((await agent.run()).paused).toMatch(/No request could be made.*ANTHROPIC_BASE_URL/);
  });
});

describe('an abort', () => {
  test.each([
    ['before the answer', { delayMs: 600_000 }],
    ['mid-stream', { ...edit, fault: 'stall' }],
    ['while waiting to retry', { error: { status: 529 } }],
  ])('%s closes the request and rejects with its reason', async (_when, reply) => {
    const agent = await agentOn([reply]);
    const controller = new AbortController();
    const running = agent.run({ signal: controller.signal }, { firstWaitMs: 600_000 });
    await vi.waitUntil(() => agent.requests[0], { timeout: 60_000, interval: 100 });
    controller.abort('cancelled');
    await expect(running).rejects.toBe('cancelled');
    const { signal } = agent.requests[0];
    if (!signal.aborted) await once(signal, 'abort');
    expect(agent.calls).toEqual([]);
    expect(agent.requests).toHaveLength(1);
  });

  test('before the start makes no request', async () => {
    const agent = await agentOn([submit]);
    await expect(agent.run({ signal: AbortSignal.abort('cancelled') })).rejects.toBe('cancelled');
    expect(agent.requests).toEqual([]);
  });
});

describe('the key', () => {
  const key = 'sk-ant-made-up-0123456789';

  test('reaches no log, tool, model or message, whoever echoes it', async () => {
    const echo = { thinking: false, text: `It is ${key}`, calls: [call('edit', { content: key })] };
    const agent = await agentOn([echo, { error: { status: 401, message: `${'.'.repeat(380)} ${key}` } }], { key });
    const { paused } = await agent.run({
      system: `Use ${key}`,
      messages: [{ id: 'brief', text: `Try ${key}` }],
      call: async () => ({ text: `KEY=${key}`, isError: false, done: false }),
    });
    expect(agent.requests[1].results[0].text).toBe('KEY=[redacted:API_KEY]');
    const everything = [paused, readFileSync(agent.file, 'utf8'), agent.calls, agent.requests.map(({ body }) => body)];
    expect(JSON.stringify(everything)).not.toContain('sk-ant');
  });

  test('is not quoted when it cannot go in a header', async () => {
    const agent = await agentOn([submit]);
    agent.settings.key = `${key}\nmore`;
    const { paused } = await agent.run();
    expect(paused).toContain('No request could be made');
    expect(paused).not.toContain('sk-ant');
  });

  test('is left alone when it is only a placeholder word', async () => {
    const agent = await agentOn([calling(call('read', { gives: 'npm test' })), submit], { key: 'test' });
    await agent.run();
    expect(agent.requests[1].results[0].text).toBe('npm test');
  });
});
