import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { writeFiles } from '../support/folders.ts';
import { connect, rightFix, shop } from '../support/server.ts';
import { post, startUi } from '../support/ui.ts';
import { noticesOf } from './notices.ts';

const resourcesChanged = 'notifications/resources/list_changed';

test.each(['the same', 'another'])('a run and its parts are announced when %s process changes it', async (which) => {
  const project = shop();
  const worker = await connect(project);
  const { client } = which === 'another' ? await connect(project, { home: worker.home }) : worker;
  const notices = noticesOf(client);
  const run = await worker.start('orchestrate', { tier: 'trivial' });
  const uris = ['', '/journal', '/diff', '/evidence', '/report'].map((part) => `gatechart://runs/${run.id}${part}`);
  for (const uri of uris) await client.subscribeResource({ uri });

  await run.edit('implementation', rightFix);
  await notices.expect(...uris);
});

test('a state file can be subscribed to before it exists, and unsubscribed from', async () => {
  const server = await connect(shop());
  const notices = noticesOf(server.client);
  const uri = 'gatechart://state/orchestration.local.md';
  await server.client.subscribeResource({ uri });
  const run = await server.start('orchestrate');
  await notices.expect(uri);

  await server.client.unsubscribeResource({ uri });
  await server.client.subscribeResource({ uri: `gatechart://runs/${run.id}` });
  notices.heard.length = 0;
  await server.call('cancel', { run: run.id });
  await server.client.ping();
  expect(notices.heard).not.toContain(uri);
  await notices.expect(`gatechart://runs/${run.id}`);
});

test('reading or subscribing to what does not exist is refused', async () => {
  const { client } = await connect(shop());
  for (const uri of ['gatechart://runs/nope', 'gatechart://state/notes.txt', 'gatechart://nope', 'nonsense']) {
    await expect(client.subscribeResource({ uri }), uri).rejects.toMatchObject({ code: -32002 });
    await expect(client.readResource({ uri }), uri).rejects.toMatchObject({ code: -32002 });
  }
});

test("the lists' changes are announced: a run here, a run elsewhere, a new chart", async () => {
  const project = shop();
  const server = await connect(project);
  const notices = noticesOf(server.client);
  await server.start('ask');
  await notices.expect(resourcesChanged);

  const { id } = await (await connect(project, { home: server.home })).start('ask');
  await notices.expect(resourcesChanged);
  expect((await server.client.listResources()).resources.map(({ uri }) => uri)).toContain(`gatechart://runs/${id}`);

  const chart = readFileSync('machines/ask.yaml', 'utf8').replace('id: ask', 'id: explain');
  writeFiles(project, { '.gatechart/machines/explain.yaml': chart });
  await notices.expect(resourcesChanged, 'notifications/prompts/list_changed');
});

test('a long list comes in pages that a new run does not shift', async () => {
  const names = Array.from({ length: 120 }, (_, index) => `agent-${index}`);
  const files = names.map((name) => [
    `.claude/agents/${name}.md`,
    `---\nname: ${name}\ndescription: Helps\n---\nHelp.`,
  ]);
  const server = await connect(shop(Object.fromEntries(files)));
  const first = await server.client.listResources();
  await server.start('ask');
  const second = await server.client.listResources({ cursor: first.nextCursor });

  expect(first.resources).toHaveLength(100);
  expect(second.nextCursor).toBeUndefined();
  const listed = [...first.resources, ...second.resources].map(({ name }) => name);
  expect(listed.filter((name) => name.startsWith('agents/agent-'))).toHaveLength(120);
});

test('every list refuses a cursor that it did not give', async () => {
  const { client } = await connect(shop());
  for (const list of ['listTools', 'listPrompts', 'listResources', 'listResourceTemplates']) {
    await expect(client[list]({ cursor: 'made up' }), list).rejects.toMatchObject({ code: -32602 });
  }
});

test('every listed resource can be read', async () => {
  const server = await connect(shop());
  await server.start('orchestrate');
  const { resources } = await server.client.listResources();
  expect(resources.map(({ uri }) => uri)).toContain('gatechart://state/orchestration.local.md');
  for (const { uri, mimeType } of resources) {
    expect((await server.client.readResource({ uri })).contents).toMatchObject([{ uri, mimeType }]);
  }
});

test("a secret's value is blanked in a resource, and in what the served page reads", async () => {
  const secret = 'made-up-Zx81Qp44Lm';
  const cwd = shop();
  const env = { SHOP_TOKEN: secret };
  const server = await connect(cwd, { env });
  const run = await server.start('orchestrate', { tier: 'trivial' });
  writeFiles(cwd, { 'src/pay.js': `export const token = '${secret}';\n` });
  const { address } = await startUi({ cwd, home: server.home, env });
  const { trees } = await (await post(address, 'run_view', { part: 'files', run: run.id })).json();
  const served = await post(address, 'run_view', { part: 'diff', run: run.id, path: 'src/pay.js', ...trees });
  for (const text of [await run.read('diff'), await served.text()])
    expect(text).toContain("token = '[redacted:SHOP_TOKEN]'");
});
