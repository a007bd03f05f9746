import Anthropic from '@anthropic-ai/sdk';
import { expect, onTestFinished, test } from 'vitest';
import { startScriptedApi } from '../support/scripted-api.ts';

const user = (content) => ({ role: 'user', content });

/** A first turn made with the plain SDK, and the second request that would rightly follow it. */
async function afterOneTurn() {
  const api = await startScriptedApi(() => ({ calls: [{ name: 'read', input: { path: 'a' } }] }));
  onTestFinished(() => api.close());
  const client = new Anthropic({ apiKey: api.key, baseURL: api.url, maxRetries: 0 });
  const first = { model: 'claude-opus-5-6', max_tokens: 100, system: 'Be brief. '.repeat(300), messages: [user('Hi')] };
  const { content } = await client.messages.create({ ...first, cache_control: { type: 'ephemeral' } });
  const result = user([{ type: 'tool_result', tool_use_id: content[1].id, content: 'ok' }]);
  const second = { ...first, messages: [user('Hi'), { role: 'assistant', content }, result] };
  return { send: (request) => client.messages.create(request), second };
}

test.each([
  ['an unknown model', () => ({ model: 'claude-9' }), /404/],
  ['temperature', () => ({ temperature: 0 }), /temperature/],
  ['a thinking budget', () => ({ thinking: { type: 'enabled', budget_tokens: 2000 } }), /thinking.type/],
  ['a forced tool', () => ({ tool_choice: { type: 'any' } }), /tool_choice/],
  ['prefill', (all) => ({ messages: [...all, { role: 'assistant', content: '{' }] }), /prefill/],
  ['an unanswered call', ([hi, reply]) => ({ messages: [hi, reply, user('Go on')] }), /without `tool_result`/],
  ['a result without its call', ([, , result]) => ({ messages: [result] }), /unexpected `tool_use_id`/],
  ['an edited message', ([, ...rest]) => ({ messages: [user('Ho'), ...rest] }), /signature/],
  ['an edited system prompt', () => ({ system: 'Be long.' }), /signature/],
  ['an added tool', () => ({ tools: [{ name: 'new', input_schema: { type: 'object' } }] }), /signature/],
  ['empty text', (all) => ({ messages: [...all, user('')] }), /non-empty/],
  ['half a surrogate pair', (all) => ({ messages: [...all, user('\ud83d')] }), /surrogate/],
])('the scripted API refuses %s', async (_what, change, message) => {
  const { send, second } = await afterOneTurn();
  await expect(send({ ...second, ...change(second.messages) })).rejects.toThrow(message);
});

test('it bills a repeated prefix as a cache read only when caching is asked for, and for the same model', async () => {
  const { send, second } = await afterOneTurn();
  const cached = { ...second, cache_control: { type: 'ephemeral' } };
  expect((await send(second)).usage).toMatchObject({ cache_read_input_tokens: 0, cache_creation_input_tokens: 0 });
  expect((await send({ ...cached, model: 'claude-sonnet-5-6' })).usage.cache_read_input_tokens).toBe(0);
  const { usage } = await send(cached);
  expect(usage.cache_read_input_tokens).toBeGreaterThan(750);
  expect(usage.cache_creation_input_tokens).toBeLessThan(100);
});
