import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import manifest from '../../package.json' with { type: 'json' };
import { type Backend, onFirstUse } from './backend.ts';
import { servePrompts } from './prompts.ts';
import { serveResources } from './resources.ts';
import { serveSubscriptions } from './subscriptions.ts';
import { serveTools } from './tools.ts';
import { validator } from './validator.ts';

/** One connection's MCP server. It keeps nothing about runs: every call names its own. */
export function createServer(shared: Backend): Server {
  const server = new Server(
    { name: manifest.name, version: manifest.version },
    {
      capabilities: {
        tools: {},
        prompts: { listChanged: true },
        completions: {},
        resources: { subscribe: true, listChanged: true },
      },
      jsonSchemaValidator: validator,
      instructions:
        "Start a workflow such as orchestrate, then follow each brief until the run ends. Report its status as given: only `verified` means that the project's checks passed.",
    },
  );
  const closed = new AbortController();
  server.onclose = () => closed.abort();
  const backend = onFirstUse(shared, async (loaded) => {
    (await import('./list-changes.ts')).announceListChanges(server, loaded, closed.signal);
  });
  serveSubscriptions(server, backend, closed.signal);
  serveTools(server, backend);
  serveResources(server, backend);
  servePrompts(server, backend);
  return server;
}
