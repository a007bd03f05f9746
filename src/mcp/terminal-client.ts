import { spawn } from 'node:child_process';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { CallToolResultSchema, McpError } from '@modelcontextprotocol/sdk/types.js';
import manifest from '../../package.json' with { type: 'json' };
import { shipped } from '../installation.ts';
import { validator } from './server.ts';

export interface Answer {
  text: string;
  isError: boolean;
}

/**
 * Makes one request of a server of its own, over real MCP. That server outlives this process for as long as it has work
 * in hand, such as a baseline or a gate, so that the next request finds it done.
 */
async function request(serverArguments: string[], send: (client: Client) => Promise<Answer>): Promise<Answer> {
  const server = spawn(process.execPath, [shipped('dist/cli.js'), 'serve', '--linger', ...serverArguments], {
    stdio: ['pipe', 'pipe', 'ignore'],
    detached: true,
    windowsHide: true,
  });
  const client = new Client(
    { name: `${manifest.name} terminal`, version: manifest.version },
    { jsonSchemaValidator: validator },
  );
  server.on('exit', () => client.close());
  try {
    // The client's own stdio transport would kill the server on closing. This one is just JSON lines on two streams.
    await client.connect(
      new StdioServerTransport(server.stdout, server.stdin, { maxBufferSize: Number.POSITIVE_INFINITY }),
    );
    return await send(client);
  } catch (error) {
    if (error instanceof McpError) return { text: error.message.replace(/^(MCP error -?\d+: )+/, ''), isError: true };
    throw error;
  } finally {
    server.stdin.end();
    server.stdout.destroy();
    server.unref();
  }
}

export function callOnce(serverArguments: string[], name: string, args: Record<string, unknown>): Promise<Answer> {
  return request(serverArguments, async (client) => {
    const { content, isError = false } = CallToolResultSchema.parse(await client.callTool({ name, arguments: args }));
    return { text: content.flatMap((block) => (block.type === 'text' ? block.text : [])).join('\n'), isError };
  });
}

export function readOnce(serverArguments: string[], uri: string): Promise<Answer> {
  return request(serverArguments, async (client) => {
    const { contents } = await client.readResource({ uri });
    return { text: contents.flatMap((content) => ('text' in content ? content.text : [])).join('\n'), isError: false };
  });
}

export function listOnce(serverArguments: string[]): Promise<Answer> {
  return request(serverArguments, async (client) => {
    const { tools } = await client.listTools();
    const lines = tools.map(({ name, description, inputSchema }) => JSON.stringify({ name, description, inputSchema }));
    return { text: lines.join('\n'), isError: false };
  });
}
