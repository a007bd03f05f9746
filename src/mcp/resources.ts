import type { Server } from '@modelcontextprotocol/sdk/server/index.js';
import {
  ErrorCode,
  ListResourcesRequestSchema,
  ListResourceTemplatesRequestSchema,
  McpError,
  ReadResourceRequestSchema,
} from '@modelcontextprotocol/sdk/types.js';
import { Refusal } from '../refusal.ts';
import { appResource, appUri } from './app.ts';
import type { Backend } from './backend.ts';

const pageSize = 100;
const resourceNotFound = -32002;

export function serveResources(server: Server, backend: Backend): void {
  server.setRequestHandler(ListResourcesRequestSchema, async ({ params }) => {
    const { service, host } = await backend();
    const all = service.listResources(host);
    const start = params?.cursor === undefined ? 0 : all.findIndex(({ uri }) => uri === params.cursor);
    if (start < 0)
      throw new McpError(ErrorCode.InvalidParams, 'That cursor is not valid any more. List from the start.');
    return { resources: all.slice(start, start + pageSize), nextCursor: all[start + pageSize]?.uri };
  });

  server.setRequestHandler(ListResourceTemplatesRequestSchema, async () => ({
    resourceTemplates: (await backend()).service.resourceTemplates,
  }));

  server.setRequestHandler(ReadResourceRequestSchema, async ({ params: { uri } }) => {
    if (uri === appUri) return { contents: [appResource()] };
    const { service, host } = await backend();
    try {
      return { contents: [{ uri, ...(await service.readResource(host, uri)) }] };
    } catch (error) {
      throw error instanceof Refusal ? new McpError(resourceNotFound, error.message, { uri }) : error;
    }
  });
}
