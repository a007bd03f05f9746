import { join } from 'node:path';
import { expect, test } from 'vitest';
import { startHttp } from '../mcp/http-server.ts';
import { folderWith } from '../support/folders.ts';
import { cli, shop } from '../support/server.ts';
import { fixTheShop } from './main-job.ts';
import { runProgram } from './programs.ts';

function inspector(target) {
  const send = async (method, ...args) =>
    JSON.parse(await runProgram('mcp-inspector', ['--cli', ...target, '--method', method, ...args]));
  const callTool = ({ name, arguments: args }) => {
    const pairs = Object.entries(args).map(
      ([key, value]) => `${key}=${typeof value === 'string' ? value : JSON.stringify(value)}`,
    );
    return send('tools/call', '--tool-name', name, '--tool-arg', ...pairs);
  };
  return { send, callTool };
}

test('MCP Inspector finds the schemas portable, and reads prompts and resources on stdio', async () => {
  const entry = { command: process.execPath, args: [cli, 'serve', '--project', shop()] };
  const config = join(folderWith({ 'mcp.json': JSON.stringify({ mcpServers: { gatechart: entry } }) }), 'mcp.json');
  const { send } = inspector(['--config', config, '--server', 'gatechart']);

  expect((await send('tools/list', '--strict')).tools.map(({ name }) => name)).toContain('orchestrate');
  const { messages } = await send('prompts/get', '--prompt-name', 'ask', '--prompt-args', 'task=Why?');
  expect(messages[0].content.text).toContain('Why?');
  const { contents } = await send('resources/read', '--uri', 'gatechart://workflows/orchestrate');
  expect(JSON.parse(contents[0].text).name).toBe('orchestrate');
});

test('MCP Inspector takes a run to verified over HTTP, with a new connection for each call', async () => {
  const project = shop();
  const { url, headers } = await startHttp(project);
  await fixTheShop(inspector([url, '--header', `Authorization: ${headers.authorization}`]).callTool, project);
});
