import { readFileSync } from 'node:fs';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import * as mcp from '@modelcontextprotocol/sdk/types.js';
import type { JsonSchemaType, jsonSchemaValidator } from '@modelcontextprotocol/sdk/validation/types.js';
import * as z from 'zod';
import manifest from '../../package.json' with { type: 'json' };
import { memoized } from '../collections.ts';
import { callDeadline, resultBy } from '../deadline.ts';
import { shipped } from '../installation.ts';
import { Refusal } from '../refusal.ts';
import type { Settings } from '../service/index.ts';
import { appResource, appUri, decidingTool, declaresApps } from './app.ts';
import { callTool } from './tools.ts';

// Nothing here uses what MCP 2026-07-28 drops (sampling, roots, logging), so a move to it changes only this folder.

const { InvalidParams } = mcp.ErrorCode;
const resourceNotFound = -32002;
const pageSize = 100;

/** The list that the build stored, so that answering `tools/list` loads nothing. */
const builtTools = memoized((): { name: string }[] => JSON.parse(readFileSync(shipped('dist/tools.json'), 'utf8')));

export type Loaded = Awaited<ReturnType<typeof loadService>>;

async function loadService(settings: Settings) {
  const service = await import('../service/index.ts');
  return { service, host: service.createHost(settings) };
}

/** The service and this process's host, loaded when first needed. Clients start servers just to list their tools. */
export function createBackend(settings: Settings) {
  let loading: Promise<Loaded> | undefined;
  return {
    load: () => (loading ??= loadService(settings)),
    async finishWork() {
      const loaded = await loading;
      await loaded?.service.finishWork(loaded.host);
    },
  };
}

/** Serves one connection. The server keeps nothing about runs: every call names its own. */
export function serve(backend: ReturnType<typeof createBackend>, transport: Transport): Promise<void> {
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
  const load = memoized(async () => {
    const [loaded, { startNotifier }] = await Promise.all([backend.load(), import('./notifications.ts')]);
    return { ...loaded, notifier: startNotifier(server, loaded, closed.signal) };
  });

  server.setRequestHandler(mcp.ListToolsRequestSchema, ({ params }) =>
    page('tools', declaresApps(server) ? [...builtTools(), decidingTool] : builtTools(), params?.cursor),
  );
  server.setRequestHandler(mcp.CallToolRequestSchema, ({ params }, extra) => {
    const names = builtTools().map(({ name }) => name);
    if ([...names, decidingTool.name].includes(params.name)) return callTool(server, load, params, extra);
    throw new mcp.McpError(InvalidParams, `There is no tool ${params.name}. The tools are: ${names.join(', ')}.`);
  });

  server.setRequestHandler(mcp.ListResourcesRequestSchema, async ({ params }) => {
    const { service, host } = await load();
    return page('resources', service.listResources(host), params?.cursor);
  });
  server.setRequestHandler(mcp.ListResourceTemplatesRequestSchema, async ({ params }) =>
    page('resourceTemplates', (await load()).service.resourceTemplates, params?.cursor),
  );
  server.setRequestHandler(mcp.ReadResourceRequestSchema, async ({ params: { uri } }) => {
    if (uri === appUri) return { contents: [appResource()] };
    const { service, host } = await load();
    const reading = refusingWith(resourceNotFound, () => service.readResource(host, uri), { uri });
    const content = await resultBy(callDeadline(), reading);
    if (content) return { contents: [{ uri, ...content }] };
    throw new mcp.McpError(mcp.ErrorCode.RequestTimeout, `${uri} took too long. Read it again in a moment.`);
  });
  server.setRequestHandler(mcp.SubscribeRequestSchema, async ({ params: { uri } }) => {
    const { notifier } = await load();
    await refusingWith(resourceNotFound, () => notifier.subscribe(uri), { uri });
    return {};
  });
  server.setRequestHandler(mcp.UnsubscribeRequestSchema, async ({ params: { uri } }) => {
    (await load()).notifier.unsubscribe(uri);
    return {};
  });

  // Every workflow is a prompt of the same name, which clients offer as a slash command.
  // Claude Code gives each argument one word of what follows the command, and drops the rest.
  const splitsWords = () => server.getClientVersion()?.name === 'claude-code';
  server.setRequestHandler(mcp.ListPromptsRequestSchema, async ({ params }) => {
    const { service, host } = await load();
    return page('prompts', service.listPrompts(host, splitsWords()), params?.cursor);
  });
  server.setRequestHandler(mcp.GetPromptRequestSchema, async ({ params }) => {
    const { service, host } = await load();
    const given = splitsWords() ? undefined : (params.arguments ?? {});
    const text = await refusingWith(InvalidParams, () => service.promptText(host, params.name, given));
    return { messages: [{ role: 'user', content: { type: 'text', text } }] };
  });
  server.setRequestHandler(mcp.CompleteRequestSchema, async ({ params: { ref, argument } }) => {
    const { service, host } = await load();
    const of = ref.type === 'ref/prompt' ? { prompt: ref.name } : { template: ref.uri };
    const all = await refusingWith(InvalidParams, () => service.choicesFor(host, of, argument.name));
    const values = all.filter((value) => value.startsWith(argument.value));
    const total = values.length;
    return { completion: { values: values.slice(0, pageSize), total, hasMore: total > pageSize } };
  });

  // The SDK calls this before its own handler, which would answer `arguments: null` with an internal error.
  transport.onmessage = (message) => {
    if ('method' in message && message.params?.arguments === null) delete message.params.arguments;
  };
  return server.connect(transport);
}

/** Turns a refusal into the JSON-RPC error with this code. */
async function refusingWith<T>(code: number, work: () => T | Promise<T>, data?: object): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw error instanceof Refusal ? new mcp.McpError(code, error.message, data) : error;
  }
}

/** One page of a list result. A cursor names its page's first item, so runs that start meanwhile shift nothing. */
function page(field: string, all: { name: string }[], cursor: string | undefined) {
  const start = cursor === undefined ? 0 : all.findIndex(({ name }) => name === cursor);
  if (start < 0) throw new mcp.McpError(InvalidParams, 'That cursor is not valid. List from the start.');
  return { [field]: all.slice(start, start + pageSize), nextCursor: all[start + pageSize]?.name };
}

/** Checks a form's answer with zod. The SDK's default, ajv, is slow to load, and the build leaves it out. */
export const validator: jsonSchemaValidator = {
  getValidator<T>(schema: JsonSchemaType) {
    const shape = z.fromJSONSchema(JSON.parse(JSON.stringify(schema))).pipe(z.custom<T>());
    return (input: unknown) => {
      const result = shape.safeParse(input);
      return result.success
        ? { valid: true, data: result.data, errorMessage: undefined }
        : { valid: false, data: undefined, errorMessage: z.prettifyError(result.error) };
    };
  },
};
