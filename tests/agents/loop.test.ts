import { describe, expect, test } from 'vitest';
import { addUsage, grantFor } from '../../src/agents/usage.ts';
import { agentOn, call, calling, submit } from './agent.ts';
import { brief, nextBrief } from './assignment.ts';

const read = calling(call('read'));
const search = { type: 'server_tool_use', id: 'srvtoolu_1', name: 'web_search', input: { query: 'sum' } };
const found = { type: 'web_search_tool_result', tool_use_id: 'srvtoolu_1', content: [] };

describe('a conversation', () => {
  test('runs the calls of each reply and hands back their results until one is done', async () => {
    const agent = await agentOn([calling(call('read', { gives: 'a + b' })), calling(call('edit')), submit]);
    expect(await agent.run()).toEqual({});
    expect(agent.called()).toEqual(['read', 'edit', 'submit']);
    expect(agent.requests[0].said).toBe(brief.text);
    expect(agent.requests[1].results).toEqual([{ text: 'a + b', isError: false }]);
    expect(agent.requests).toHaveLength(3);
  });

  test('repeats the previous request exactly, across nudges, discards and phases, and reads it from the cache', async () => {
    const agent = await agentOn([read, { text: 'Done.' }, { stop: 'max_tokens' }, submit, read, submit]);
    await agent.run();
    await agent.run({ messages: [nextBrief] });

    expect(agent.requests).toHaveLength(6);
    for (const [index, { body }] of agent.requests.slice(1).entries()) {
      const previous = agent.requests[index].body;
      expect({ ...body, messages: body.messages.slice(0, previous.messages.length) }).toEqual(previous);
      const { cache_read_tokens, cache_write_tokens } = agent.spent[index];
      expect(agent.spent[index + 1].cache_read_tokens).toBe(cache_read_tokens + cache_write_tokens);
    }
    expect(agent.spent[1].cache_read_tokens).toBeGreaterThan(0);
  });

  test('shares its cached system prompt with the same agent in another region', async () => {
    const agent = await agentOn([submit]);
    await agent.run();
    await agent.run({ file: `${agent.file}.other`, messages: [nextBrief] });
    expect(agent.spent[1].cache_read_tokens).toBeGreaterThan(0);
  });

  test('hears each message once', async () => {
    const agent = await agentOn([submit]);
    await agent.run();
    await agent.run({ messages: [brief, { id: 'answer', text: 'The user says: yes.' }] });
    expect(agent.requests[1].said).toBe('The user says: yes.');
  });

  test('sends thinking and unknown blocks back unchanged', async () => {
    const blocks = [
      { type: 'redacted_thinking', data: 'opaque' },
      { type: 'hologram', depth: { z: 1, a: [null] } },
    ];
    const agent = await agentOn([{ ...read, thinking: 'Hm, ünïcode 🙂\n', blocks, text: 'Reading.' }, submit]);
    await agent.run();
    expect(agent.requests[1].body.messages[1].content).toEqual(agent.requests[0].reply.content);
  });

  test('sends nothing that the API refuses: empty text, empty errors, half a surrogate pair', async () => {
    const calls = [call('edit', { gives: 'cut' }), call('edit')];
    const agent = await agentOn([{ text: '', calls }, submit]);
    const texts = ['cut at 🙂'.slice(0, -1), '', 'ok'];
    await agent.run({ call: async (name) => ({ text: texts.shift(), isError: true, done: name === 'submit' }) });
    expect(agent.requests.map((request) => request.rejected)).toEqual([undefined, undefined]);
  });

  test('has the web only when assigned it, and pays for searches', async () => {
    const usage = { server_tool_use: { web_search_requests: 50 } };
    const agent = await agentOn([submit, { ...submit, blocks: [search, found], usage }]);
    await agent.run();
    await agent.run({ file: `${agent.file}.other`, web: true });
    expect(agent.requests[0].tools).toEqual(['read', 'edit', 'submit']);
    expect(agent.requests[1].tools).toEqual(['read', 'edit', 'submit', 'web_search', 'web_fetch']);
    expect(agent.spent[1].dollars).toBeCloseTo(0.5, 1);
  });
});

describe('stop reasons', () => {
  test.each(['end_turn', 'stop_sequence'])('%s with the phase open gets a nudge', async (stop) => {
    const agent = await agentOn([{ text: 'All done!', stop }, submit]);
    expect(await agent.run()).toEqual({});
    expect(agent.requests[1].said).toContain('still open');
  });

  test('a model that only talks is paused with its last words, and nudged again on resume', async () => {
    const agent = await agentOn((request) => (request.turn < 4 ? { text: 'I need a password.' } : submit));
    expect((await agent.run()).paused).toMatch(/no progress in 4 replies.*I need a password.*Resume/);
    expect(await agent.run()).toEqual({});
    expect(agent.requests[4].rejected).toBeUndefined();
  });

  test('a tool call between idle replies starts the count again', async () => {
    const idle = { text: 'Next.' };
    const agent = await agentOn([idle, idle, idle, read, idle, idle, idle, submit]);
    expect(await agent.run()).toEqual({});
  });

  test.each(['max_tokens', 'schema_enforcement_failed', 'end_turn', 'pause_turn', 'not_invented_yet'])(
    'calls in a reply that stopped on %s are paid for but neither run nor kept',
    async (stop) => {
      const agent = await agentOn([{ calls: [call('edit')], stop }, submit]);
      expect(await agent.run()).toEqual({});
      expect(agent.called()).toEqual(['submit']);
      expect(agent.requests[1]).toMatchObject({ turn: 0, said: expect.stringContaining('none of it ran') });
      expect(agent.spent).toHaveLength(2);
    },
  );

  test.each([{ thinking: false }, {}, { text: ' \n' }, { stop: 'tool_use' }])(
    'an empty reply is dropped: %j',
    async (empty) => {
      const agent = await agentOn([empty, submit]);
      expect(await agent.run()).toEqual({});
      expect(agent.requests[1]).toMatchObject({ turn: 0, rejected: undefined });
    },
  );

  test('replies that are always too long end in a pause', async () => {
    const agent = await agentOn([{ stop: 'max_tokens' }]);
    expect((await agent.run()).paused).toContain('max_tokens');
    expect(agent.requests).toHaveLength(4);
  });

  test('pause_turn is sent back with nothing added', async () => {
    const agent = await agentOn([
      { blocks: [search], stop: 'pause_turn' },
      { ...submit, blocks: [found] },
    ]);
    expect(await agent.run({ web: true })).toEqual({});
    expect(agent.requests[1].body.messages.at(-1)).toEqual({
      role: 'assistant',
      content: agent.requests[0].reply.content,
    });
  });

  test('a refusal pauses with its reason, and the resumed run leaves the refused context behind', async () => {
    const stopDetails = { type: 'refusal', category: 'cyber', explanation: 'Looks like malware.' };
    const agent = await agentOn([read, { calls: [call('edit')], stop: 'refusal', stopDetails }, submit]);
    expect((await agent.run()).paused).toMatch(/refused.*cyber: Looks like malware.*Resume/);
    expect(await agent.run()).toEqual({});
    expect(agent.called()).toEqual(['read', 'submit']);
    expect(agent.requests[2].body.messages).toHaveLength(1);
  });
});

describe('a conversation that cannot continue', () => {
  test('starts anew from the whole brief, the answers and a recap once it outgrows the window', async () => {
    const edit = {
      text: 'The bug is in sum.js.',
      calls: [call('edit', { path: 'sum.js' }), call('read', { fails: true })],
    };
    const flood = calling(call('read', { gives: 'x'.repeat(20_000) }));
    const agent = await agentOn([edit, flood, submit], { contextWindow: 5000 });
    expect(await agent.run({ messages: [brief, { id: 'answer', text: 'The user says: use BigInt.' }] })).toEqual({});

    expect(agent.requests[2].rejected).toContain('too long');
    expect(agent.requests[3].body.messages).toHaveLength(1);
    expect(agent.requests[3].said).toMatch(
      /^Phase: implementation\nThe whole brief.*use BigInt.*bug is in sum.js.*edit {"path":"sum.js"} gave.*read .* failed/s,
    );
  });

  test.each([{ stop: 'model_context_window_exceeded', calls: [call('edit')] }, { error: { status: 413 } }])(
    'starts anew on %j, and later phases continue the new one',
    async (overflow) => {
      const agent = await agentOn([read, overflow, submit]);
      await agent.run();
      await agent.run({ messages: [nextBrief] });
      expect(agent.called()).toEqual(['read', 'submit', 'submit']);
      expect(agent.requests[3].body.messages[0]).toEqual(agent.requests[2].body.messages[0]);
      expect(agent.requests[3].body.messages[0].content[0].text).toContain('The whole brief');
    },
  );

  test('recaps only the latest steps of a long one', async () => {
    const reads = Array.from({ length: 100 }, (_, index) => call('read', { path: `file-${index}.js` }));
    const agent = await agentOn([calling(...reads), { error: { status: 413 } }, submit]);
    await agent.run();
    expect(agent.requests[2].said).toMatch(/last 60 of your 100 steps:\n.*file-40.js/);
  });

  test('pauses when every new one fails too', async () => {
    const agent = await agentOn(({ turn }) => (turn === 0 ? read : { error: { status: 413 } }));
    expect((await agent.run()).paused).toMatch(/6 times.*split the task/);
  });

  test('pauses when the brief alone is too long', async () => {
    const agent = await agentOn([submit], { contextWindow: 100 });
    expect((await agent.run()).paused).toMatch(/brief does not fit.*shorten/);
    expect(agent.requests).toHaveLength(1);
  });

  test('starts anew when an upgrade changed the system prompt under its thinking blocks', async () => {
    const agent = await agentOn([submit]);
    await agent.run();
    expect(await agent.run({ system: 'A new prompt.', messages: [nextBrief] })).toEqual({});
    expect(agent.requests.map((request) => request.rejected)).toEqual([
      undefined,
      expect.stringContaining('signature'),
      undefined,
    ]);
  });

  test('starts anew when its last phase ended with a web search still pending', async () => {
    const agent = await agentOn([{ ...submit, blocks: [search] }, submit]);
    await agent.run({ web: true });
    expect(await agent.run({ web: true, messages: [nextBrief] })).toEqual({});
    expect(agent.requests.at(-1).said).toContain('The whole brief');
  });
});

describe('caps', () => {
  test('the turn cap pauses with every call answered, and a resume gets a new allowance', async () => {
    const agent = await agentOn([read, read, read, submit]);
    expect((await agent.run({}, { turns: 2 })).paused).toMatch(/2 turns.*Resume/);
    expect(agent.called()).toEqual(['read', 'read']);
    expect(await agent.run({}, { turns: 2 })).toEqual({});
  });

  test('no request is made once the time is up', async () => {
    const agent = await agentOn([submit]);
    expect((await agent.run({}, { totalMs: 0 })).paused).toMatch(/worked for.*Resume/);
    expect(agent.requests).toEqual([]);
  });

  test.each([{}, { fault: 'drop' }])('the budget is asked before each request: %j', async (fault) => {
    const agent = await agentOn([{ ...read, ...fault, usage: { input_tokens: 200_000 } }]);
    const { paused } = await agent.run({ reserve: async (quote) => grantFor(quote, agent.spent, [], 1) });
    expect(paused).toMatch(/spent \$1\.2\d; its cap is \$1,/);
    expect(agent.spent.reduce(addUsage).turns).toBe(3);
    expect(agent.requests).toHaveLength(3);
  });

  test('a model that refuses adaptive thinking is not asked for it', async () => {
    const agent = await agentOn([submit], { models: ['claude-haiku-4-5'] });
    expect(await agent.run({ model: 'claude-haiku-4-5' })).toEqual({});
    expect(agent.requests[0].body).not.toHaveProperty('thinking');
    expect(agent.requests[0].body).not.toHaveProperty('output_config');
  });

  test('usage with no cache fields counts them as nothing', async () => {
    const usage = {
      input_tokens: 1000,
      output_tokens: 100,
      cache_read_input_tokens: null,
      cache_creation_input_tokens: null,
    };
    const agent = await agentOn([{ ...submit, usage }]);
    await agent.run();
    expect(agent.spent).toMatchObject([{ cache_read_tokens: 0, cache_write_tokens: 0, dollars: 0.003 }]);
  });
});
