import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { folderWith } from '../support/folders.ts';
import { committedShop } from '../support/repository.ts';
import { startScriptedApi } from '../support/scripted-api.ts';
import { cli, rightFix } from '../support/server.ts';
import { made, runProgram } from './programs.ts';

const plugin = join(made, 'plugin');
const prefix = 'mcp__plugin_gatechart_gatechart__';
const task = 'Cents go missing when a "bill" is split, as with $10.01 for 3';
const files = ['src/bill.js'];
const outputs = { exploration: { summary: 'split floors.', files }, review: { verdict: 'approved' } };

/** Runs the plugin's slash command, with a model that gives these phases to these subagents and does the rest itself. */
async function orchestrate(delegated: Record<string, string>, args: string[], HOME = folderWith()) {
  const { cwd, home } = committedShop();
  let run;
  const call = (name, input = {}) => ({ calls: [{ name: prefix + name, input: { run, ...input } }] });
  const phase = (phase_id) => {
    const input = {
      subagent_type: delegated[phase_id],
      description: phase_id,
      prompt: `run ${run}, phase_id ${phase_id}`,
      run_in_background: false,
    };
    return delegated[phase_id]
      ? { calls: [{ name: 'Agent', input }] }
      : call('submit', { phase_id, output: outputs[phase_id] });
  };
  const steps = [
    ({ said }) => call('orchestrate', { task: /<task>(.*)<\/task>/.exec(said)[1], tier: 'implementation' }),
    () => phase('exploration'),
    () => call('resume'),
    () => call('submit', { phase_id: 'planning', output: { steps: ['Spread the remainder'], files } }),
    () => call('edit_file', { phase_id: 'implementation', phase_status: 'completed', ...rightFix }),
    () => phase('review'),
    () => call('status', { wait: 40 }),
    () => ({ text: 'Done.' }),
  ];
  const subagents = [];
  const api = await startScriptedApi((request) => {
    const { tools, results, body } = request;
    run ??= /"run":"(\w+)"/.exec(results[0]?.text)?.[1];
    if (tools.includes('Agent')) return steps.shift()(request);
    const phase_id = /phase_id (\w+)/.exec(JSON.stringify(body.messages[0]))?.[1];
    if (!phase_id || !tools.includes(`${prefix}submit`)) return { text: 'Bill' };
    const turn = body.messages.filter(({ role }) => role === 'assistant').length;
    if (turn === 1) subagents.push({ ...request, brief: results[0].text });
    return [call('resume'), call('submit', { phase_id, output: outputs[phase_id] }), { text: 'Handed in.' }][turn];
  });
  onTestFinished(api.close);
  const env = {
    HOME,
    GATECHART_HOME: home,
    ANTHROPIC_API_KEY: api.key,
    ANTHROPIC_BASE_URL: api.url,
    ENABLE_TOOL_SEARCH: 'false',
  };
  const options = ['--allowedTools', prefix.slice(0, -2), '--model', 'claude-haiku-5-5', ...args];
  expect(await runProgram('claude', ['-p', `/gatechart:orchestrate ${task}`, ...options], { cwd, env })).toContain(
    'Done.',
  );
  const printed = async (...command) => JSON.parse(await runProgram(cli, [...command, '--json'], { cwd, env }));
  return { subagents, view: await printed('show', run), runs: await printed('runs') };
}

test('installed from its marketplace, the plugin gives the explorer and the reviewer their own contexts and models', async () => {
  const env = { HOME: folderWith() };
  expect(await runProgram('claude', ['plugin', 'validate', plugin], { env })).toContain('Validation passed');
  await runProgram('claude', ['plugin', 'marketplace', 'add', plugin], { env });
  await runProgram('claude', ['plugin', 'install', 'gatechart@gatechart'], { env });
  const delegated = { exploration: 'gatechart:riko', review: 'gatechart:lawliet' };
  const { subagents, view, runs } = await orchestrate(delegated, [], env.HOME);

  expect(view).toMatchObject({ task, status: 'verified', driver: 'client', review: 'independent' });
  expect(subagents).toMatchObject([
    { body: { model: expect.stringContaining('opus') }, system: expect.stringContaining('You are Riko') },
    { body: { model: expect.stringContaining('sonnet') }, brief: expect.stringContaining('cents % people') },
  ]);
  expect(subagents[1].tools.join()).not.toMatch(/edit|write|bash/i);
  expect(JSON.stringify(subagents[1].body.messages)).not.toContain('<task>');
  // The stop hook does not judge again what the run has judged.
  expect(runs).toHaveLength(1);
});

test.each([
  ['the main conversation', {}],
  ["the author's subagent", { review: 'gatechart:loid' }],
])('loaded from its folder, the plugin does not call a review by %s independent', async (_, delegated) => {
  const { view } = await orchestrate(delegated, ['--plugin-dir', plugin]);
  expect(view).toMatchObject({ status: 'verified', review: 'self' });
});
