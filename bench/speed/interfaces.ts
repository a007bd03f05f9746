import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { promisify } from 'node:util';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { connectOver } from '../../tests/support/client.ts';
import type { Site } from '../faults/site.ts';

async function overHttp(site: Site) {
  const token = 'made-up-for-the-benchmark';
  const { command, args, env } = site.launch(['serve', '--http', '0'], { GATECHART_TOKEN: token });
  const server = spawn(command, args, { env, stdio: ['ignore', 'ignore', 'pipe'] });
  const exited = once(server, 'exit');
  const [banner] = await once(server.stderr, 'data');
  const url = new URL(/http:\S+/.exec(String(banner))[0]);
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  const connection = await connectOver(new StreamableHTTPClientTransport(url, { requestInit }));
  return { ...connection, close: () => connection.close().then(() => server.kill() && exited) };
}

async function overCli(site: Site) {
  async function gatechart(...words: string[]) {
    const { command, args, env } = site.launch(words);
    return (await promisify(execFile)(command, args, { env })).stdout;
  }
  return {
    async call(name: string, input = {}) {
      const text = await gatechart('call', name, JSON.stringify(input));
      return text.startsWith('{') ? JSON.parse(text) : text;
    },
    read: (uri: string) => gatechart('read', uri),
    close: async () => {},
  };
}

/** The same calls, three ways. The command line starts a server for each. */
export const interfaces = { stdio: (site: Site) => site.serve(), HTTP: overHttp, CLI: overCli };
