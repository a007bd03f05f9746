import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import manifest from '../../package.json' with { type: 'json' };
import type { Backend } from './backend.ts';
import { servePrompts } from './prompts.ts';
import { serveResources } from './resources.ts';
import { serveTools } from './tools.ts';

/** One connection's MCP server. It keeps nothing about runs: every call names its own. */
export function createServer(backend: Backend): Server {
  const server = new Server(
    { name: manifest.name, version: manifest.version },
    {
      capabilities: { tools: {}, prompts: {}, completions: {}, resources: { subscribe: true, listChanged: true } },
      instructions:
        "Start a workflow such as orchestrate, then follow each brief until the run ends. Report its status as given: only `verified` means that the project's checks passed.",
    },
  );
  serveTools(server, backend);
  serveResources(server, backend);
  servePrompts(server, backend);
  return server;
}
