import { spawnSync } from 'node:child_process';
import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { parse as parseToml } from 'smol-toml';
import { expect, onTestFinished, test, vi } from 'vitest';
import { clientConfigs } from '../../src/cli/install.ts';
import { folderWith } from '../support/folders.ts';
import { cli, contentOf } from '../support/server.ts';

function install(cwd, args, HOME = folderWith()) {
  const env = { HOME, USERPROFILE: HOME, GATECHART_API_KEY: 'made-up-key' };
  return spawnSync(process.execPath, [cli, 'install', ...args], { cwd, env, encoding: 'utf8' });
}

test.each([
  ['claude-code', '.mcp.json', 'mcpServers'],
  ['cursor', '.cursor/mcp.json', 'mcpServers'],
  ['vscode', '.vscode/mcp.json', 'servers'],
])("%s's entry starts the server from any folder with no PATH", async (name, file, key) => {
  const project = folderWith({ 'a.txt': 'found' });
  expect(install(project, [name]).stdout).toContain(join(project, file));
  expect(contentOf(project, file)).not.toContain('made-up-key');

  const { command, args } = JSON.parse(contentOf(project, file))[key].gatechart;
  expect(args).not.toContain('--allow-network');
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(new StdioClientTransport({ command, args, cwd: '/', env: { PATH: '', HOME: folderWith() } }));
  onTestFinished(() => client.close());
  const { content } = await client.callTool({ name: 'read_files', arguments: { paths: ['a.txt'] } });
  expect(content[0].text).toContain('found');
});

test.each([
  ['darwin', {}, 'Library/Application Support'],
  ['linux', {}, '.config'],
  ['win32', { 'AppData/Local/Packages/Other_1/x': '' }, 'AppData/Roaming'],
  ['win32', { 'AppData/Local/Packages/Claude_1/x': '' }, 'AppData/Local/Packages/Claude_1/LocalCache/Roaming'],
])("Claude Desktop's file on %s with %o is in %s", (platform, files, folder) => {
  const home = folderWith(files);
  const env = { HOME: home, USERPROFILE: home, APPDATA: undefined, LOCALAPPDATA: undefined, XDG_CONFIG_HOME: '' };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  vi.spyOn(process, 'platform', 'get').mockReturnValue(platform);
  onTestFinished(() => void vi.unstubAllEnvs().restoreAllMocks());
  expect(clientConfigs['claude-desktop'].file('')).toBe(join(home, folder, 'Claude/claude_desktop_config.json'));
});

test("installing again updates the entry and keeps the user's additions, the link and its mode", () => {
  const entry = { command: 'old', env: { A: '1' } };
  const dotfiles = folderWith({ 'mcp.json': JSON.stringify({ mcpServers: { gatechart: entry, other: {} } }) });
  const [project, second] = [folderWith(), folderWith()];
  chmodSync(join(dotfiles, 'mcp.json'), 0o600);
  symlinkSync(join(dotfiles, 'mcp.json'), join(project, '.mcp.json'));
  const args = ['claude-code', '--project', '.', '--project', second, '--no-sandbox', '--allow-network'];

  expect(install(project, args).stdout).toContain('Added');
  expect(install(project, args).stdout).toContain('already');
  expect(JSON.parse(contentOf(dotfiles, 'mcp.json')).mcpServers).toEqual({
    other: {},
    gatechart: {
      ...entry,
      command: process.execPath,
      args: expect.arrayContaining([project, second, '--no-sandbox', '--allow-network']),
    },
  });
  expect(lstatSync(join(project, '.mcp.json')).isSymbolicLink()).toBe(true);
  expect(statSync(join(project, '.mcp.json')).mode & 0o777).toBe(0o600);
});

test('--print writes nothing, and gives Codex TOML', () => {
  const [project, home] = [folderWith(), folderWith()];
  const json = JSON.parse(install(project, ['claude-desktop', '--print'], home).stdout);
  const toml = parseToml(install(project, ['codex', '--print'], home).stdout);
  expect(json.mcpServers.gatechart.args).toContain(project);
  expect(toml.mcp_servers).toEqual(json.mcpServers);
  expect([...readdirSync(project), ...readdirSync(home)]).toEqual([]);
});

test.each([
  [['claude-code'], '{\n"mcpServers": {', '.mcp.json:2: not valid JSON'],
  [['claude-code'], '{"mcpServers": []}', 'mcpServers is not an object'],
  [['claude-code'], Buffer.from('{"a": "é"}', 'latin1'), 'utf-8'],
  [['claude-code', '--project', 'nope'], '{}', 'nope is not a folder'],
  [['codex'], '{}', '--print'],
  [['emacs'], '{}', 'claude-desktop, claude-code'],
])('install %j on %s is refused: %s', (args, content, reason) => {
  const project = folderWith({ '.mcp.json': content });
  expect(install(project, args)).toMatchObject({ status: 1, stderr: expect.stringContaining(reason) });
  expect(readFileSync(join(project, '.mcp.json'))).toEqual(Buffer.from(content));
});

test('the home folder is never taken for the project', () => {
  const home = folderWith();
  expect(install(home, ['claude-desktop'], home)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('--project'),
  });
});

test.each([
  ['claude-code', '.claude/settings.json'],
  ['codex', '.codex/hooks.json'],
])("%s's hook goes after the user's own, once, as a command that a shell can run", (name, file) => {
  const theirs = { matcher: '', hooks: [{ type: 'command', command: 'say done' }] };
  const project = folderWith({ [file]: JSON.stringify({ hooks: { Stop: [theirs] } }) });
  install(project, [name, '--hook', '--allow-network']);
  expect(contentOf(project, file)).toContain('hook --allow-network');
  expect(install(project, [name, '--hook']).stdout).toContain('Added the hook');
  expect(install(project, [name, '--hook']).stdout).toContain('already in');

  const { hooks, ...rest } = JSON.parse(contentOf(project, file));
  expect(rest).toEqual({});
  expect(Object.keys(hooks)).toEqual(['SessionStart', 'UserPromptSubmit', 'Stop']);
  expect(hooks.Stop).toEqual([
    theirs,
    { hooks: [expect.objectContaining({ command: expect.stringMatching(/hook$/) })] },
  ]);
  const { stderr } = spawnSync(hooks.Stop[1].hooks[0].command, { shell: true, env: {}, input: '', encoding: 'utf8' });
  expect(stderr).toContain("needs a hook's JSON");
});
