import { once } from 'node:events';
import { chmodSync, existsSync, mkdtempSync, readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { expect, onTestFinished, test } from 'vitest';
import { folderWith } from '../support/folders.ts';
import { inTurn, startScriptedApi } from '../support/scripted-api.ts';
import { shop } from '../support/server.ts';
import { fixTheShop } from './main-job.ts';
import { importProgram, made, node24, runProgram } from './programs.ts';

const { getMcpConfigForManifest } = await importProgram('@anthropic-ai/mcpb');
const host = fileURLToPath(new URL('desktop-host.mjs', import.meta.url));

/** The bundle as Desktop leaves it: in a path with a space, with no file allowed to run. */
async function unpack() {
  const extensionPath = mkdtempSync(join(made, 'Claude Extensions '));
  await runProgram('mcpb', ['unpack', join(made, 'gatechart.mcpb'), extensionPath]);
  for (const entry of readdirSync(extensionPath, { recursive: true, withFileTypes: true })) {
    if (entry.isFile()) chmodSync(join(entry.parentPath, entry.name), 0o600);
  }
  const manifest = JSON.parse(readFileSync(join(extensionPath, 'manifest.json'), 'utf8'));
  const configFor = (userConfig) =>
    getMcpConfigForManifest({ manifest, extensionPath, userConfig, systemDirs: {}, pathSeparator: '/' });
  return { extensionPath, manifest, configFor };
}

/** A user whose Node is on the PATH only once their shell has read its profile. */
const userHome = () => folderWith({ '.bash_profile': `export PATH="${dirname(process.execPath)}:$PATH"\n` });

async function launch({ args, env }, { HOME = userHome(), cwd = '/' } = {}) {
  const client = new Client({ name: 'claude-ai', version: '1' });
  const bare = { PATH: '/usr/bin:/bin', SHELL: '/bin/bash', HOME, ...env };
  await client.connect(new StdioClientTransport({ command: node24, args: [host, ...args], cwd, env: bare }));
  onTestFinished(() => client.close());
  return client;
}

const statusOf = async (client) => (await client.callTool({ name: 'status' })).structuredContent;

test('the manifest is valid, and each system that it claims has its ripgrep', async () => {
  const { extensionPath, manifest } = await unpack();
  expect(await runProgram('mcpb', ['validate', join(extensionPath, 'manifest.json')])).toContain('passes');
  expect(manifest.compatibility.platforms).toEqual(['darwin', 'win32', 'linux']);
  for (const platform of manifest.compatibility.platforms) {
    for (const arch of ['x64', 'arm64']) {
      const rg = `node_modules/@vscode/ripgrep-${platform}-${arch}/bin/rg${platform === 'win32' ? '.exe' : ''}`;
      expect(existsSync(join(extensionPath, rg)), rg).toBe(true);
    }
  }
});

test('three copies start at once, write nothing until called, and share a run in one of two folders', async () => {
  const folders = [shop(), shop()];
  const config = await (await unpack()).configFor({ folders });
  const HOME = userHome();
  const copies = await Promise.all([1, 2, 3].map(() => launch(config, { HOME })));
  await Promise.all(copies.map((copy) => copy.listTools()));
  expect(readdirSync(HOME)).toEqual(['.bash_profile']);

  const projects = folders.map((project) => ({ project }));
  expect(await statusOf(copies[0])).toMatchObject({ driver: 'client', problems: [], projects });
  let calls = 0;
  await fixTheShop((call) => copies[calls++ % 3].callTool(call), folders[1]);
  const { contents } = await copies[0].readResource({ uri: 'ui://gatechart/run-view' });
  expect(contents[0].text).toContain('<html');
});

test('options that arrive as placeholders allow no folder and spend nothing', async () => {
  const { extensionPath, manifest } = await unpack();
  const { args, env } = manifest.server.mcp_config;
  const config = { args: args.map((arg) => arg.replace(/\$\{__dirname\}/, extensionPath)), env };
  expect(await statusOf(await launch(config, { cwd: shop() }))).toMatchObject({
    driver: 'client',
    projects: [],
    problems: [expect.stringContaining('No folder')],
  });
});

test('a key turns the api driver on, under the cap that the user set', async () => {
  const answer = { name: 'submit', input: { phase_id: 'answer', output: { summary: 'It floors.' } } };
  const api = await startScriptedApi(inTurn({ calls: [answer] }));
  onTestFinished(api.close);
  const { configFor } = await unpack();
  async function ask(options) {
    const { args, env } = await configFor({ folders: [shop()], api_key: api.key, ...options });
    const client = await launch({ args, env: { ...env, ANTHROPIC_BASE_URL: api.url } });
    return (await client.callTool({ name: 'ask', arguments: { task: 'Why?' } })).structuredContent;
  }
  expect(await ask({})).toMatchObject({ driver: 'api', status: 'completed', summary: 'It floors.' });
  expect(await ask({ max_cost: 0 })).toMatchObject({ status: 'paused' });
});

test.each([
  [{}, false],
  [{ allow_network: true }, true],
])("with the settings %o, whether checks reach this machine's services is %s", async (settings, isReached) => {
  let visits = 0;
  const service = createServer((_, response) => response.end(String(++visits)));
  await once(service.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => service.close());
  const test = `node -e "fetch('http://127.0.0.1:${service.address().port}').catch(() => {})"`;
  const folders = [shop({ '.gatechart/config.json': JSON.stringify({ checks: { test } }) })];
  const client = await launch(await (await unpack()).configFor({ folders, ...settings }));
  await client.callTool({ name: 'orchestrate', arguments: { task: 'Fix split', tier: 'trivial' } });
  expect(visits > 0).toBe(isReached);
});
