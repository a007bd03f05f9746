import type { Server } from '@modelcontextprotocol/sdk/server/index.js';
import {
  CompleteRequestSchema,
  ErrorCode,
  GetPromptRequestSchema,
  ListPromptsRequestSchema,
  McpError,
} from '@modelcontextprotocol/sdk/types.js';
import { Refusal } from '../refusal.ts';
import type { Backend } from './backend.ts';
import { page } from './pagination.ts';

/** Every workflow is a prompt of the same name, which clients offer as a slash command. */
export function servePrompts(server: Server, backend: Backend): void {
  server.setRequestHandler(ListPromptsRequestSchema, async ({ params }) => {
    const { service, host } = await backend();
    return page('prompts', service.listPrompts(host), params?.cursor);
  });

  server.setRequestHandler(GetPromptRequestSchema, async ({ params }) => {
    const { service, host } = await backend();
    try {
      const text = service.promptText(host, params.name, params.arguments ?? {});
      return { messages: [{ role: 'user', content: { type: 'text', text } }] };
    } catch (error) {
      throw error instanceof Refusal ? new McpError(ErrorCode.InvalidParams, error.message) : error;
    }
  });

  server.setRequestHandler(CompleteRequestSchema, async ({ params: { ref, argument } }) => {
    const { service, host } = await backend();
    const all = service.choicesFor(
      host,
      ref.type === 'ref/prompt' ? { prompt: ref.name } : { template: ref.uri },
      argument.name,
    );
    const values = all.filter((value) => value.startsWith(argument.value));
    return { completion: { values: values.slice(0, 100), total: values.length, hasMore: values.length > 100 } };
  });
}
