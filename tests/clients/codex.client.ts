import { expect, test } from 'vitest';
import { folderWith } from '../support/folders.ts';
import { cli, shop } from '../support/server.ts';
import { runProgram } from './programs.ts';

test('Codex reads the entry that `install --print` gives', async () => {
  const project = shop();
  const toml = await runProgram(cli, ['install', 'codex', '--print'], { cwd: project });
  const env = { CODEX_HOME: folderWith({ 'config.toml': toml }) };
  expect(JSON.parse(await runProgram('codex', ['mcp', 'get', 'gatechart', '--json'], { env }))).toMatchObject({
    enabled: true,
    transport: { type: 'stdio', args: expect.arrayContaining([cli, 'serve', project]) },
  });
});
