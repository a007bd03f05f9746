import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { folderWith } from '../support/folders.ts';
import { committedShop } from '../support/repository.ts';
import { startScriptedApi } from '../support/scripted-api.ts';
import { cli, rightFix, shop, wrongFix } from '../support/server.ts';
import { runProgram } from './programs.ts';

const files = ['src/bill.js'];
const approve = ['submit', { phase_id: 'review', output: { verdict: 'approved' } }];
const edit = (change) => ['edit_file', { phase_id: 'implementation', phase_status: 'completed', ...change }];

/** What the model must have just been shown, and the call that it then makes. */
const steps = [
  ['', 'orchestrate', { task: 'Cents go missing when a bill is split' }],
  ['Phase: refinement', 'submit', { phase_id: 'refinement', output: { goal: 'No cent is lost', tier: 'complex' } }],
  ['Phase: exploration', 'submit', { phase_id: 'exploration', output: { summary: 'split floors.', files } }],
  ['Phase: planning', 'submit', { phase_id: 'planning', output: { steps: ['Spread the remainder'], files } }],
  // With no user, Claude Code cancels the form that asks to confirm the plan.
  ['then call resume', 'resume', { answer: 'yes' }],
  ['Phase: implementation', ...edit(wrongFix)],
  ['Phase: review', ...approve],
  ['nobody pays over a cent more', ...edit({ ...rightFix, old_text: wrongFix.new_text })],
  ['Phase: review', ...approve],
];

test('Claude Code, set up by `install`, takes a run through a question and a failed gate to verified', async () => {
  const project = shop();
  let run;
  let step = 0;
  const api = await startScriptedApi(({ tools, results }) => {
    if (!tools.includes('mcp__gatechart__orchestrate')) return { text: `No gatechart among: ${tools}` };
    const shown = results[0]?.text ?? '';
    run ??= /"run":"(\w+)"/.exec(shown)?.[1];
    if (step === steps.length) return { text: shown };
    const [expected, name, input] = steps[step++];
    expect(shown).toContain(expected);
    return { calls: [{ name: `mcp__gatechart__${name}`, input: { run, ...input } }] };
  });
  onTestFinished(api.close);
  const env = {
    GATECHART_HOME: folderWith(),
    ANTHROPIC_API_KEY: api.key,
    ANTHROPIC_BASE_URL: api.url,
    // Otherwise a server's tools are sent only once the model has searched for them.
    ENABLE_TOOL_SEARCH: 'false',
  };
  const inProject = (program, ...args) => runProgram(program, args, { cwd: project, env });

  await inProject(cli, 'install', 'claude-code');
  const options = ['--mcp-config', '.mcp.json', '--allowedTools', 'mcp__gatechart', '--model', 'claude-sonnet-5-6'];
  const said = await inProject('claude', '-p', 'Fix the bill', ...options);

  expect(said).toContain('Status: verified');
  expect(await inProject(cli, 'verify', run)).toContain('is verified');
  // Claude Code hands the server its own key, which must not turn spending on.
  expect(JSON.parse(await inProject(cli, 'read', `gatechart://runs/${run}`))).toMatchObject({
    driver: 'client',
    iteration: 2,
  });
});

test('a slash command gives the model a task of several words whole', async () => {
  const api = await startScriptedApi(() => ({ text: 'Done.' }));
  onTestFinished(api.close);
  const env = { GATECHART_HOME: folderWith(), ANTHROPIC_API_KEY: api.key, ANTHROPIC_BASE_URL: api.url };
  const at = { cwd: shop(), env };
  await runProgram(cli, ['install', 'claude-code'], at);
  const command = '/mcp__gatechart__orchestrate Cents go missing when a bill is split';
  await runProgram('claude', ['-p', command, '--mcp-config', '.mcp.json', '--model', 'claude-sonnet-5-6'], at);
  const { said } = api.requests.findLast((request) => request.said.includes('orchestrate tool'));
  expect(said).toMatch(/Cents go missing when a bill is split[\s\S]*all that I typed after the command/);
});

test("the stop hook sends back a bad change made with Claude Code's own tools, and lets a good one through", async () => {
  const { cwd, home } = committedShop();
  const file_path = join(cwd, rightFix.path);
  const editing = (old_string, new_string) => ({
    calls: [{ name: 'Edit', input: { file_path, old_string, new_string } }],
  });
  const replies = [
    { calls: [{ name: 'Read', input: { file_path } }] },
    editing(wrongFix.old_text, wrongFix.new_text),
    { text: 'Fixed.' },
    editing(wrongFix.new_text, rightFix.new_text),
    { text: 'Fixed properly.' },
  ];
  const heard = [];
  const api = await startScriptedApi(({ tools, said }) =>
    tools.includes('Edit') ? replies[heard.push(said) - 1] : { text: 'Bill' },
  );
  onTestFinished(api.close);
  const at = { cwd, env: { GATECHART_HOME: home, ANTHROPIC_API_KEY: api.key, ANTHROPIC_BASE_URL: api.url } };
  await runProgram(cli, ['install', 'claude-code', '--hook'], at);
  const options = [
    '--permission-mode',
    'acceptEdits',
    '--model',
    'claude-sonnet-5-6',
    '--output-format',
    'stream-json',
    '--verbose',
  ];
  const shown = await runProgram('claude', ['-p', 'Cents go missing', ...options], at);

  expect(heard).toHaveLength(replies.length);
  expect(heard[3]).toMatch(/gatechart ran the checks[\s\S]*\[new\] nobody pays over a cent more/);
  expect(shown).toContain('gatechart: verified. The fix is shown by');
  expect(JSON.parse(await runProgram(cli, ['runs', '--json'], at))).toMatchObject([
    { status: 'verified', task: 'Cents go missing' },
    { status: 'failed' },
  ]);
});
