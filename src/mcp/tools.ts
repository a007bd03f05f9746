import { readFileSync } from 'node:fs';
import type { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { CallToolRequestSchema, type CallToolResult, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { shipped } from '../installation.ts';
import { messageOf, Refusal } from '../refusal.ts';
import { appTool } from './app.ts';
import type { Backend } from './backend.ts';
import { page } from './pagination.ts';
import { reportProgress } from './progress.ts';

const textContent = (text: string): CallToolResult['content'] => [{ type: 'text', text }];

export function serveTools(server: Server, backend: Backend): void {
  server.setRequestHandler(ListToolsRequestSchema, ({ params }) =>
    page('tools', JSON.parse(readFileSync(shipped('dist/tools.json'), 'utf8')), params?.cursor),
  );

  server.setRequestHandler(CallToolRequestSchema, async ({ params }, extra): Promise<CallToolResult> => {
    const startedAt = Date.now();
    const { service, host } = await backend();
    const saying = (text: string) => ({ content: textContent(host.redact(text)) });
    const progress = reportProgress(extra);
    try {
      if (params.name === appTool.name) {
        return saying(JSON.stringify(await service.readForPage(host, params.arguments)));
      }
      const waiter = { signal: extra.signal, progress: progress?.say };
      let result = await service.perform(host, params.name, params.arguments, waiter);
      if (server.getClientCapabilities()?.elicitation?.form) {
        const { withAnswers } = await import('./questions.ts');
        const call = { ...params, id: extra.requestId, startedAt, waiter };
        result = await withAnswers(server, { service, host }, call, result);
      }
      if (typeof result === 'string') return saying(result);
      const text = JSON.stringify(result);
      const shown = host.redact(text);
      return { content: textContent(shown), structuredContent: shown === text ? result : JSON.parse(shown) };
    } catch (error) {
      if (error instanceof Refusal) return { isError: true, ...saying(error.message) };
      if (!extra.signal.aborted) console.error(error);
      const text = `${params.name} failed: ${messageOf(error)}\nWhat was acknowledged before is safe. Call status to see where the run stands.`;
      return { isError: true, ...saying(text) };
    } finally {
      progress?.stop();
    }
  });
}
