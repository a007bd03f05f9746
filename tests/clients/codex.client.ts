import { spawn } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { stringify } from 'smol-toml';
import { expect, onTestFinished, test } from 'vitest';
import { folderWith } from '../support/folders.ts';
import { committedShop } from '../support/repository.ts';
import { cli, rightFix, wrongFix } from '../support/server.ts';
import { programEnvironment, runProgram } from './programs.ts';
import { calling, saying, startResponsesApi } from './responses-api.ts';

/** Codex in a project that it trusts, with a model that takes these steps. Each is given the last thing that it was shown. */
async function codexWith(steps: ((shown: string) => object)[]) {
  const { cwd } = committedShop();
  const api = await startResponsesApi(({ input }) => {
    const { output, content } = input.at(-1);
    const shown = output ?? content;
    return steps.shift()(typeof shown === 'string' ? shown : shown.map(({ text }) => text).join('\n'));
  });
  const settings = {
    model: 'scripted',
    model_provider: 'scripted',
    model_providers: { scripted: { name: 'Scripted', base_url: api.url, env_key: 'OPENAI_API_KEY' } },
    projects: { [cwd]: { trust_level: 'trusted' } },
  };
  const HOME = folderWith({ '.codex/config.toml': stringify(settings) });
  const at = { cwd, env: { HOME, OPENAI_API_KEY: 'made-up-key' } };
  return {
    at,
    api,
    configure: (toml: string) => appendFileSync(join(HOME, '.codex/config.toml'), `\n${toml}`),
    exec: (prompt: string) => runProgram('codex', ['exec', '--sandbox', 'workspace-write', '--json', prompt], at),
    runs: async () => JSON.parse(await runProgram(cli, ['runs', '--json'], at)),
  };
}

/** What `/hooks` shows the user, who then approves each hook by its hash. */
async function hooksToApprove({ cwd, env }) {
  const server = spawn('codex', ['app-server'], {
    cwd,
    env: programEnvironment(env),
    stdio: ['pipe', 'pipe', 'ignore'],
  });
  onTestFinished(() => void server.kill());
  const send = (message) => server.stdin.write(`${JSON.stringify(message)}\n`);
  send({ id: 1, method: 'initialize', params: { clientInfo: { name: 'test', version: '1' } } });
  for await (const line of createInterface(server.stdout)) {
    const { id, result } = JSON.parse(line);
    if (id === 1) send({ id: 2, method: 'hooks/list', params: { cwds: [cwd] } });
    if (id !== 2) continue;
    server.stdin.end();
    return result.data[0].hooks;
  }
}

test('the stop hook sends back a bad change made by Codex, and lets a good one through', async () => {
  const replacing = (from, to) => calling('exec_command', { cmd: `sed -i 's/${from}/${to}/' ${rightFix.path}` });
  const steps = [
    () => replacing(wrongFix.old_text, wrongFix.new_text),
    () => saying('Fixed.'),
    (shown) => {
      expect(shown).toMatch(/gatechart ran the checks[\s\S]*\[new\] nobody pays over a cent more/);
      return replacing(wrongFix.new_text, rightFix.new_text);
    },
    () => saying('Fixed properly.'),
  ];
  const { at, configure, exec, runs } = await codexWith(steps);
  await runProgram(cli, ['install', 'codex', '--hook'], at);
  const hooks = await hooksToApprove(at);
  expect(hooks).toHaveLength(3);
  const state = Object.fromEntries(hooks.map(({ key, currentHash }) => [key, { trusted_hash: currentHash }]));
  configure(stringify({ hooks: { state } }));

  expect(await exec('Cents go missing')).toContain('Fixed properly.');
  expect(await runs()).toMatchObject([{ status: 'verified', task: 'Cents go missing' }, { status: 'failed' }]);
});

test('Codex, set up by `install --print`, takes a run through a failed gate to verified', async () => {
  let run;
  const call = (name, input) => calling(name, { run, ...input }, 'mcp__gatechart');
  const edit = (change) => call('edit_file', { phase_id: 'implementation', phase_status: 'completed', ...change });
  const steps = [
    () => call('orchestrate', { task: 'Cents go missing', tier: 'trivial' }),
    (shown) => {
      run = /"run":"(\w+)"/.exec(shown)?.[1];
      expect(run, shown).toBeDefined();
      return edit(wrongFix);
    },
    (shown) => {
      expect(shown).toContain('nobody pays over a cent more');
      return edit({ ...rightFix, old_text: wrongFix.new_text });
    },
    (shown) => saying(shown),
  ];
  const { at, configure, exec, runs } = await codexWith(steps);
  configure(await runProgram(cli, ['install', 'codex', '--print'], at));
  // With nobody to ask, Codex refuses a tool that changes files unless its user has allowed that.
  configure('default_tools_approval_mode = "approve"');

  expect(await exec('Fix the bill')).toContain('Status: verified');
  expect(await runs()).toMatchObject([{ run, status: 'verified' }]);
});
