import { expect, onTestFinished, test } from 'vitest';
import { startScriptedApi } from '../support/scripted-api.ts';
import { connect, shop } from '../support/server.ts';
import { calling, usualReply } from '../support/shop-model.ts';

const model = 'claude-fable-5-1';

/** What the API would bill at that model's prices, $10 and $50 a million tokens. */
function billOf({ requests }) {
  const each = requests.map(({ reply: { usage } }) => {
    const input = usage.input_tokens + usage.cache_creation_input_tokens * 1.25 + usage.cache_read_input_tokens * 0.1;
    return (input * 10 + usage.output_tokens * 50) / 1e6 + usage.server_tool_use.web_search_requests * 0.01;
  });
  return each.reduce((sum, dollars) => sum + dollars, 0);
}

/** A project that picks that model, which writes as many tokens as it may and makes every search that it may. */
async function spendthrift(reply, cap) {
  const api = await startScriptedApi(
    (request) => {
      const searches = request.body.tools.find(({ name }) => name === 'web_search')?.max_uses ?? 0;
      const usage = { output_tokens: request.body.max_tokens, server_tool_use: { web_search_requests: searches } };
      return { ...reply(request), usage, delayMs: 50 };
    },
    { models: [model] },
  );
  onTestFinished(() => api.close());
  const project = shop({
    '.gatechart/config.json': JSON.stringify({ models: { strategic: model, execution: model } }),
  });
  return { api, server: await connect(project, { env: api.env, args: ['--max-cost', String(cap)] }) };
}

const readOn = ({ phase }) => calling('read_files', { phase_id: phase, paths: ['src/bill.js'] });

test.each([
  ['ask', 7],
  ['deep_dive', 6],
])('%s spends most of a $10 cap and no more, whatever model the project names', async (workflow, least) => {
  const { api, server } = await spendthrift(readOn, 10);
  const run = await server.start(workflow);
  expect(await run.status(40)).toMatchObject({ status: 'paused', reasons: [expect.stringContaining('--max-cost')] });
  expect(billOf(api)).toBeGreaterThan(least);
  expect(billOf(api)).toBeLessThanOrEqual(10);
});

test('agents that cannot all afford a request at once take turns, and the run completes', async () => {
  const api = await startScriptedApi((request) => ({ ...usualReply(request), delayMs: 50 }));
  onTestFinished(() => api.close());
  const server = await connect(shop(), { env: api.env, args: ['--max-cost', '1'] });
  expect((await (await server.start('deep_dive')).status(40)).status).toBe('completed');
});
