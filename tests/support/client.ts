import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport, type StdioServerParameters } from '@modelcontextprotocol/sdk/client/stdio.js';
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';

/** The SDK's own client, on any transport. A call gives its data, or else its text, and throws if it is refused. */
export async function connectOver(transport: Transport, capabilities = {}) {
  const client = new Client({ name: 'test', version: '1' }, { capabilities });
  const closed = new Promise((resolve) => Object.assign(client, { onclose: resolve }));
  await client.connect(transport);
  return {
    client,
    closed,
    async call(name: string, input = {}) {
      const { isError, content, structuredContent } = await client.callTool({ name, arguments: input });
      if (isError) throw new Error(`${name}: ${content[0].text}`);
      return structuredContent ?? content[0].text;
    },
    read: async (uri: string) => (await client.readResource({ uri })).contents[0].text,
    close: () => client.close(),
  };
}

/** Starts a server on stdio. Nothing here needs vitest, so the benchmarks use it too. */
export async function startServer(launch: StdioServerParameters, capabilities = {}) {
  const transport = new StdioClientTransport(launch);
  const connection = await connectOver(transport, capabilities);
  const { pid } = transport;
  return {
    ...connection,
    pid,
    async kill() {
      process.kill(pid, 'SIGKILL');
      await connection.closed;
    },
  };
}
