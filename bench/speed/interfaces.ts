import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { promisify } from 'node:util';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { quote } from 'shell-quote';
import { connectOver, startServer } from '../../tests/support/client.ts';
import type { Site } from '../faults/site.ts';

const forms = { elicitation: { form: {} } };

/** A client whose user ticks every box of a form. */
function withUser(connection: Awaited<ReturnType<typeof connectOver>>) {
  connection.client.setRequestHandler(ElicitRequestSchema, ({ params }) => ({
    action: 'accept',
    content: Object.fromEntries(Object.keys(params.requestedSchema.properties).map((id) => [id, true])),
  }));
  return { ...connection, accept: (run: string) => connection.call('resume', { run }) };
}

const overStdio = async (site: Site) => withUser(await startServer(site.launch(['serve']), forms));

async function overHttp(site: Site) {
  const token = 'made-up-for-the-benchmark';
  const { command, args, env } = site.launch(['serve', '--http', '0'], { GATECHART_TOKEN: token });
  const server = spawn(command, args, { env, stdio: ['ignore', 'ignore', 'pipe'] });
  const exited = once(server, 'exit');
  const [banner] = await once(server.stderr, 'data');
  const url = new URL(/http:\S+/.exec(String(banner))[0]);
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  const connection = await connectOver(new StreamableHTTPClientTransport(url, { requestInit }), forms);
  return { ...withUser(connection), close: () => connection.close().then(() => server.kill() && exited) };
}

async function overCli(site: Site) {
  async function gatechart(words: string[], input = '') {
    const { command, args, env } = site.launch(words);
    const running = promisify(execFile)(command, args, { env });
    running.child.stdin.end(input);
    return (await running).stdout;
  }
  return {
    gatechart,
    async call(name: string, input = {}) {
      const text = await gatechart(['call', name, '-'], JSON.stringify(input));
      return text.startsWith('{') ? JSON.parse(text) : text;
    },
    read: (uri: string) => gatechart(['read', uri]),
    /** script(1) gives the command a terminal. */
    async accept(run: string) {
      const { command, args, env } = site.launch(['accept', run]);
      const terminal = spawn('script', ['-qefc', quote([command, ...args]), '/dev/null'], { env });
      terminal.stdout.on('data', (text) => text.includes('[y/N]') && terminal.stdin.write('y\n'));
      await once(terminal, 'close');
    },
    close: async () => {},
  };
}

/** The same calls, three ways. The command line starts a server for each. */
export const interfaces = { stdio: overStdio, HTTP: overHttp, CLI: overCli };
