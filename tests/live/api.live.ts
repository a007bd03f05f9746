// Spends real money, at most $2 a test: `GATECHART_API_KEY=… npm run test:live`.
import { expect, test } from 'vitest';
import { connect, shop } from '../support/server.ts';

async function runLive(workflow, args) {
  const { GATECHART_API_KEY, ANTHROPIC_BASE_URL = '' } = process.env;
  expect(GATECHART_API_KEY, 'Set GATECHART_API_KEY to run the live tests.').toBeTruthy();
  const server = await connect(shop(), { args: ['--max-cost', '2'], env: { GATECHART_API_KEY, ANTHROPIC_BASE_URL } });
  const run = await server.start(workflow, args);
  let view = run.first;
  while (['running', 'waiting'].includes(view.status)) {
    view = view.status === 'running' ? await run.status(40) : await run.resume('no; use your own judgement');
  }
  return view;
}

test('real models take a bug to a verified fix, reading from the cache', async () => {
  const view = await runLive('team_orchestrate', { tier: 'implementation' });
  expect(view, view.reasons.join('\n')).toMatchObject({ status: 'verified', review: 'independent' });
  expect(Object.values(view.usage).some(({ cache_read_tokens }) => cache_read_tokens > 0)).toBe(true);
});

test('a real model answers a question from the code', async () => {
  const view = await runLive('ask', { task: 'Which function divides a bill, and in which file is it?' });
  expect(view, view.reasons.join('\n')).toMatchObject({
    status: 'completed',
    summary: expect.stringContaining('bill.js'),
  });
});
