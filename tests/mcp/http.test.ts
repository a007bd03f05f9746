import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { expect, onTestFinished, test, vi } from 'vitest';
import { limits } from '../../src/limits.ts';
import { rightFix, shop } from '../support/server.ts';
import { startHttp } from './http-server.ts';
import { noticesOf } from './notices.ts';

async function join({ url, headers }, capabilities = {}) {
  const client = new Client({ name: 'test', version: '1' }, { capabilities });
  const transport = new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } });
  await client.connect(transport);
  onTestFinished(() => client.close());
  async function call(name, args) {
    const { structuredContent, content } = await client.callTool({ name, arguments: args });
    return structuredContent ?? content[0].text;
  }
  return { client, transport, call };
}

async function post({ url, headers }, message, more = {}) {
  const response = await fetch(url, {
    method: 'POST',
    headers: { ...headers, accept: 'application/json, text/event-stream', 'content-type': 'application/json', ...more },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, ...message }),
  });
  return { status: response.status, session: response.headers.get('mcp-session-id'), text: await response.text() };
}

const ping = { method: 'ping' };
const initialize = {
  method: 'initialize',
  params: { protocolVersion: '2025-11-25', capabilities: {}, clientInfo: { name: 'test', version: '1' } },
};

test('one client starts a run and watches it while another takes it to verified', async () => {
  const server = await startHttp(shop());
  const [watcher, worker] = [await join(server), await join(server)];
  const [watched, worked] = [noticesOf(watcher.client), noticesOf(worker.client)];
  const { run } = await watcher.call('orchestrate', { task: 'Cents go missing', tier: 'trivial' });
  const uri = `gatechart://runs/${run}`;
  await watcher.client.subscribeResource({ uri });

  const edit = { run, phase_id: 'implementation', phase_status: 'completed', ...rightFix };
  expect(await worker.call('edit_file', edit)).toContain('Status: verified');
  await watched.expect(uri);
  expect(worked.heard).not.toContain(uri);
});

test('the token comes from GATECHART_TOKEN, is not printed, and guards /mcp with Origin', async () => {
  const server = await startHttp(shop(), { GATECHART_TOKEN: 'made-up-token' });
  expect(server.printed).not.toContain('made-up-token');
  expect((await post(server, initialize)).status).toBe(200);
  expect((await post(server, initialize, { authorization: '' })).status).toBe(401);
  expect((await post(server, initialize, { origin: 'http://example.test' })).status).toBe(403);
  expect((await post({ ...server, url: `${server.url}/other` }, initialize)).status).toBe(404);
});

test('a request needs no session; server/discover and an oversized one get errors', async () => {
  const server = await startHttp(shop());
  expect(await post(server, { method: 'tools/list' })).toMatchObject({
    session: null,
    text: expect.stringContaining('orchestrate'),
  });
  expect((await post(server, { method: 'server/discover' })).text).toContain('-32601');
  const huge = { method: 'tools/call', params: { name: 'ask', arguments: { task: 'x'.repeat(limits.requestBytes) } } };
  expect((await post(server, huge)).status).toBe(413);
});

test('sessions end when deleted or abandoned, but not while their client listens', async () => {
  const server = await startHttp(shop());
  const statusOf = async (session) => (await post(server, ping, { 'mcp-session-id': session })).status;
  const [listening, leaving] = [await join(server), await join(server)];
  const deleted = leaving.transport.sessionId;
  await leaving.transport.terminateSession();
  expect(await statusOf(deleted)).toBe(404);

  const abandoned = [];
  while (abandoned.length < 60) abandoned.push((await post(server, initialize)).session);
  expect([await statusOf(abandoned[0]), await statusOf(abandoned.at(-1))]).toEqual([404, 200]);
  expect(await statusOf(listening.transport.sessionId)).toBe(200);
});

test('a form outlives its call: answered late it counts, and it is withdrawn when the run ends', async () => {
  const server = await startHttp(shop());
  const [user, agent] = [await join(server, { elicitation: { form: {} } }), await join(server)];
  const forms = [];
  user.client.setRequestHandler(
    ElicitRequestSchema,
    (_, { signal }) => new Promise((answer) => forms.push({ answer, signal })),
  );
  const { run } = await agent.call('orchestrate', { task: 'Cents go missing' });
  async function ask(question) {
    await agent.call('ask_user', { run, phase_id: 'refinement', question });
    expect((await user.call('status', { run })).next).toContain('in a dialog');
  }

  await ask('Who pays?');
  forms[0].answer({ action: 'accept', content: { answer: 'The host' } });
  expect((await user.call('status', { run, wait: 30 })).active[0].brief).toContain('The host');

  await ask('And the tip?');
  await agent.call('cancel', { run });
  await vi.waitFor(() => expect(forms[1].signal.aborted).toBe(true), 30_000);
});
