import type { Server } from '@modelcontextprotocol/sdk/server/index.js';
import {
  ListResourcesRequestSchema,
  ListResourceTemplatesRequestSchema,
  McpError,
  ReadResourceRequestSchema,
} from '@modelcontextprotocol/sdk/types.js';
import { Refusal } from '../refusal.ts';
import { appResource, appUri } from './app.ts';
import type { Backend } from './backend.ts';
import { page } from './pagination.ts';

const resourceNotFound = -32002;

export const notFound = (uri: string, error: unknown) =>
  error instanceof Refusal ? new McpError(resourceNotFound, error.message, { uri }) : error;

export function serveResources(server: Server, backend: Backend): void {
  server.setRequestHandler(ListResourcesRequestSchema, async ({ params }) => {
    const { service, host } = await backend();
    return page('resources', service.listResources(host), params?.cursor);
  });

  server.setRequestHandler(ListResourceTemplatesRequestSchema, async ({ params }) =>
    page('resourceTemplates', (await backend()).service.resourceTemplates, params?.cursor),
  );

  server.setRequestHandler(ReadResourceRequestSchema, async ({ params: { uri } }) => {
    if (uri === appUri) return { contents: [appResource()] };
    const { service, host } = await backend();
    try {
      return { contents: [{ uri, ...(await service.readResource(host, uri)) }] };
    } catch (error) {
      throw notFound(uri, error);
    }
  });
}
