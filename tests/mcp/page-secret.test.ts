import { readdirSync, readFileSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import {
  getToolUiResourceUri,
  isToolVisibilityAppOnly,
  RESOURCE_MIME_TYPE,
} from '@modelcontextprotocol/ext-apps/app-bridge';
import { expect, test } from 'vitest';
import { awaitingApproval, withApps } from '../support/approval.ts';
import { largeStore } from '../support/large-store.ts';
import { connect, shop } from '../support/server.ts';
import { runCli } from '../support/terminal.ts';

const askForSecret = ({ client }) => client.callTool({ name: 'run_view', arguments: { part: 'secret' } });
const secretFrom = async (server) => (await askForSecret(server))._meta['gatechart/secret'];
const onlyTheUser = 'Only the user can decide';

async function waiting(options = {}) {
  const { question, ...rest } = await awaitingApproval('', { ...withApps, ...options });
  return { ...rest, decision: { run: rest.run.id, question: question.id, allow: true } };
}

test("commands name the page, and the page's own tool only reads", async () => {
  const { client } = await connect(shop());
  const { tools } = await client.listTools();
  const uri = getToolUiResourceUri(tools.find(({ name }) => name === 'orchestrate'));
  expect(tools.find(({ name }) => name === 'orchestrate')._meta['ui/resourceUri']).toBe(uri);
  expect((await client.readResource({ uri })).contents).toMatchObject([
    { mimeType: RESOURCE_MIME_TYPE, text: expect.stringMatching(/^<!doctype/) },
  ]);
  expect(tools.filter(isToolVisibilityAppOnly)).toMatchObject([
    { name: 'run_view', annotations: { readOnlyHint: true } },
  ]);
});

test('the deciding tool is listed for the page alone, and only to a client that declared MCP Apps', async () => {
  const toolsFor = async (options) => (await (await connect(shop(), options)).client.listTools()).tools;
  const tools = await toolsFor(withApps);
  expect(tools.filter(isToolVisibilityAppOnly).map(({ name }) => name)).toEqual(['run_view', 'run_view_decide']);
  expect(JSON.stringify(tools).length).toBeLessThan(11 * 1024);
  expect((await toolsFor({})).map(({ name }) => name)).not.toContain('run_view_decide');
});

test("a model that can call the page's tools, read resources and read the store still cannot decide", async () => {
  const { at, server, run, decision, hasRun } = await waiting();
  const { _meta, ...shownToModel } = await askForSecret(server);
  const secret = _meta['gatechart/secret'];
  expect(secret).toMatch(/^[\w-]{43}$/);
  const stored = readdirSync(at.home, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const withinReach = [
    shownToModel,
    await server.read('ui://gatechart/run-view'),
    await run.status(),
    await run.read('journal'),
    await server.call('run_view', { part: 'run', run: run.id }),
    stored.map(({ parentPath, name }) => [name, readFileSync(join(parentPath, name), 'utf8')]),
  ];
  expect(JSON.stringify(withinReach)).not.toContain(secret);

  const [hash] = readdirSync(join(at.home, 'page-secrets'));
  for (const guess of [undefined, '', hash, '..', true]) {
    expect(await server.refusal('run_view_decide', { ...decision, secret: guess })).toContain(onlyTheUser);
  }
  expect([(await run.status()).status, hasRun()]).toEqual(['waiting', false]);
});

test('a client that did not declare MCP Apps gets no secret, and cannot use one', async () => {
  const { at, server, run, decision } = await waiting();
  const otherApps = { extensions: { 'io.modelcontextprotocol/ui': { mimeTypes: ['text/uri-list'] } } };
  for (const capabilities of [{}, otherApps]) {
    const plain = await connect(at.cwd, { home: at.home, capabilities });
    expect(await askForSecret(plain)).toEqual({ isError: true, content: expect.anything() });
    const secret = await secretFrom(server);
    expect(await plain.refusal('run_view_decide', { ...decision, secret })).toContain(onlyTheUser);
  }
  expect((await runCli(['call', 'run_view', '{"part": "secret"}'], at)).code).toBe(1);
  expect((await run.status()).status).toBe('waiting');
});

test('a secret works with another copy of the server, after the first has gone', async () => {
  const { at, server, run, decision, hasRun } = await waiting({ ownProcess: true });
  const secret = await secretFrom(server);
  await server.kill();
  const copy = await connect(at.cwd, { home: at.home, ...withApps });
  await copy.call('run_view_decide', { ...decision, secret });
  await copy.attach(run.id).status(40);
  expect(hasRun()).toBe(true);
});

test('a secret works once, for a few minutes, and only for the question that the page showed', async () => {
  const { at, server, run, decision } = await waiting();
  const used = await secretFrom(server);
  const earlier = { ...decision, question: decision.question - 1, secret: used };
  expect(await server.refusal('run_view_decide', earlier)).toContain('not waiting for that approval');
  expect(await server.refusal('run_view_decide', { ...decision, secret: used })).toContain(onlyTheUser);

  const [expired, folder] = [await secretFrom(server), join(at.home, 'page-secrets')];
  const then = new Date(Date.now() - 6 * 60_000);
  utimesSync(join(folder, readdirSync(folder)[0]), then, then);
  expect(await server.refusal('run_view_decide', { ...decision, secret: expired })).toContain(onlyTheUser);
  await secretFrom(server);
  expect(readdirSync(folder)).toHaveLength(1);
  expect((await run.status()).status).toBe('waiting');
});

test('deleting runs needs the secret too', async () => {
  const { server } = await largeStore(withApps);
  expect(await server.refusal('run_view_decide', { prune_days: 0 })).toContain(onlyTheUser);
  expect(JSON.parse(await server.call('run_view', { part: 'prunable' }))).toEqual({ days: 7, count: 1 });
  expect((await server.call('status')).runs).toHaveLength(2);
});
