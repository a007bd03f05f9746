import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { expect, onTestFinished, test } from 'vitest';
import { limits } from '../../src/limits.ts';
import { folderWith } from '../support/folders.ts';
import { cli, connect, environment, shop } from '../support/server.ts';

/** A server spoken to line by line, with no SDK in between. */
function bareServer() {
  const server = spawn(process.execPath, [cli, 'serve', '--project', shop()], { env: environment(folderWith()) });
  onTestFinished(() => void server.kill());
  const lines = createInterface(server.stdout)[Symbol.asyncIterator]();
  async function send(message) {
    server.stdin.write(`${typeof message === 'string' ? message : JSON.stringify({ jsonrpc: '2.0', ...message })}\r\n`);
    return JSON.parse((await lines.next()).value);
  }
  return { server, send };
}

test('the tool list is small, portable and annotated, and listing it writes nothing', async () => {
  const { client, home } = await connect(shop());
  const { tools } = await client.listTools();
  const named = (hint) => tools.filter(({ annotations }) => annotations[hint]).map(({ name }) => name);

  expect(JSON.stringify(tools).length).toBeLessThan(11 * 1024);
  expect(JSON.stringify(tools)).not.toMatch(/draft-07|\$ref/);
  expect(named('readOnlyHint').sort()).toEqual(['inspect', 'read_files', 'run_view', 'search', 'status']);
  expect(named('destructiveHint')).toEqual(expect.arrayContaining(['orchestrate', 'edit_file', 'run_command', 'undo']));
  expect(readdirSync(home)).toEqual([]);
});

test('server/discover gets an error, and the client can then initialize', async () => {
  const { send } = bareServer();
  expect(await send({ id: 1, method: 'server/discover', params: {} })).toMatchObject({
    id: 1,
    error: { code: -32601 },
  });
  const params = { protocolVersion: '2025-06-18', capabilities: {}, clientInfo: { name: 'test', version: '1' } };
  expect((await send({ id: 2, method: 'initialize', params })).result.protocolVersion).toBe('2025-06-18');
});

test('a call past the limit is refused, and the next one works', async () => {
  const server = await connect(shop(), { ownProcess: true });
  expect(await server.refusal('ask', { task: 'x'.repeat(3 * limits.requestBytes) })).toContain('over 8 MB');
  expect(await server.call('read_files', { paths: ['src/bill.js'] })).toContain('export function split');
});

test("a request past the limit is answered under its own id, not an argument's", async () => {
  const { send } = bareServer();
  const params = { id: 1, uri: 'x'.repeat(limits.requestBytes), last: { id: 2 } };
  expect(await send({ id: 'a', method: 'resources/read', params })).toMatchObject({ id: 'a', error: { code: -32600 } });
  expect((await send({ params, id: 7, method: 'resources/read' })).id).toBe(7);
  expect(await send({ method: 'resources/read', params })).not.toHaveProperty('id');
});

test('a line that is not JSON-RPC gets an error, and the server carries on', async () => {
  const { send } = bareServer();
  expect(await send('hello')).toMatchObject({ error: { code: -32700 } });
  expect(await send('{"id": 3, "method": "ping"}')).toMatchObject({ id: 3, error: { code: -32600 } });
  expect(await send('\n{"jsonrpc": "2.0", "id": "é", "method": "ping"}')).toMatchObject({ id: 'é', result: {} });
});

test('the server exits when its client goes, subscriptions or not', async () => {
  const { server, send } = bareServer();
  await send({ id: 1, method: 'resources/subscribe', params: { uri: 'gatechart://runs' } });
  server.stdin.end();
  expect(await once(server, 'exit')).toEqual([0, null]);
});

test('an unknown tool is an error of the protocol, which names the tools', async () => {
  const { client } = await connect(shop());
  await expect(client.callTool({ name: 'orchestra' })).rejects.toMatchObject({
    code: -32602,
    message: expect.stringMatching(/no tool orchestra\..*orchestrate/),
  });
});

test('null for the arguments is as if they were left out', async () => {
  const { send } = bareServer();
  const called = await send({ id: 1, method: 'tools/call', params: { name: 'status', arguments: null } });
  expect(called.result.structuredContent).toMatchObject({ runs: [] });
  const prompted = await send({ id: 2, method: 'prompts/get', params: { name: 'deep_dive', arguments: null } });
  expect(prompted.result.messages).toHaveLength(1);
});
