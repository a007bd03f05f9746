import { describe, expect, onTestFinished, test } from 'vitest';
import { startHttp } from '../mcp/http-server.ts';
import { noticesOf } from '../mcp/notices.ts';
import { folderWith } from '../support/folders.ts';
import { cli, environment, shop } from '../support/server.ts';
import { fixTheShop } from './main-job.ts';
import { importProgram } from './programs.ts';

const { Client, StreamableHTTPClientTransport } = await importProgram('@modelcontextprotocol/client');
const { StdioClientTransport } = await importProgram('@modelcontextprotocol/client/stdio');

const transports = {
  stdio: (project) =>
    new StdioClientTransport({
      command: process.execPath,
      args: [cli, 'serve', '--project', project],
      env: environment(folderWith()),
    }),
  async HTTP(project) {
    const { url, headers } = await startHttp(project);
    return new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } });
  },
};

describe.each(Object.keys(transports))('the 2.x SDK client, trying server/discover first, on %s', (name) => {
  async function connect(project) {
    const options = { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode: 'auto' } };
    const client = new Client({ name: 'test', version: '1' }, options);
    await client.connect(await transports[name](project));
    onTestFinished(() => client.close());
    return client;
  }

  test('takes a run to verified', async () => {
    const project = shop();
    const client = await connect(project);
    await fixTheShop((call) => client.callTool(call), project);
  });

  test('answers a question in a form, and hears that the run changed', async () => {
    const client = await connect(shop());
    const notices = noticesOf(client);
    client.setRequestHandler('elicitation/create', () => ({ action: 'accept', content: { answer: 'last' } }));
    const { run } = (await client.callTool({ name: 'ask', arguments: { task: 'Who pays?' } })).structuredContent;
    await client.subscribeResource({ uri: `gatechart://runs/${run}` });
    const question = { run, phase_id: 'answer', question: 'Which one?', options: ['first', 'last'] };
    const { content } = await client.callTool({ name: 'ask_user', arguments: question });
    expect(content[0].text).toContain('The user answered: last');
    await notices.expect(`gatechart://runs/${run}`);
  });
});
