import type { Server } from '@modelcontextprotocol/sdk/server/index.js';
import type { RequestHandlerExtra } from '@modelcontextprotocol/sdk/shared/protocol.js';
import type {
  CallToolRequest,
  CallToolResult,
  ServerNotification,
  ServerRequest,
} from '@modelcontextprotocol/sdk/types.js';
import { redact } from '../redact.ts';
import { messageOf, Refusal } from '../refusal.ts';
import { decidingTool, declaresApps, readingTool } from './app.ts';
import type { Loaded } from './server.ts';

type Extra = RequestHandlerExtra<ServerRequest, ServerNotification>;

const heartbeatMs = 2000;

const textContent = (text: string): CallToolResult['content'] => [{ type: 'text', text }];

/** Carries out one `tools/call`. A refusal or a failure is a result that the model can read. */
export async function callTool(
  server: Server,
  load: () => Promise<Loaded>,
  params: CallToolRequest['params'],
  extra: Extra,
): Promise<CallToolResult> {
  const startedAt = Date.now();
  const { service, host } = await load();
  const saying = (text: string) => ({ content: textContent(redact(text)) });
  const progress = reportProgress(extra);
  try {
    if ([readingTool.name, decidingTool.name].includes(params.name)) {
      const { answerApp } = await import('./page-calls.ts');
      const { data, ...hidden } = await answerApp(host, declaresApps(server), params.name, params.arguments);
      return { ...saying(JSON.stringify(data)), ...hidden };
    }
    const waiter = { signal: extra.signal, progress: progress?.say };
    let reply = await service.perform(host, params.name, params.arguments, waiter);
    if (reply.view?.status === 'needs_review') {
      const { howToAccept } = await import('./findings.ts');
      reply.view.next = await howToAccept(server, host, reply.view, false);
    }
    if (server.getClientCapabilities()?.elicitation?.form) {
      const { withAnswers } = await import('./questions.ts');
      const call = { ...params, id: extra.requestId, startedAt, waiter };
      reply = await withAnswers(server, { service, host }, call, reply);
    }
    const shown = service.present(reply);
    if (typeof shown === 'string') return { content: textContent(shown) };
    return { content: textContent(JSON.stringify(shown)), structuredContent: shown };
  } catch (error) {
    if (error instanceof Refusal) return { isError: true, ...saying(error.message) };
    if (!extra.signal.aborted) console.error(error);
    const text = `${params.name} failed: ${messageOf(error)}\nWhat was acknowledged before is safe. Call status to see where the run stands.`;
    return { isError: true, ...saying(text) };
  } finally {
    progress?.stop();
  }
}

/** Tells a client that asked for progress what its call is waiting for: whenever that changes, and every two seconds. */
function reportProgress({ _meta, sendNotification }: Extra) {
  const progressToken = _meta?.progressToken;
  if (progressToken === undefined) return undefined;
  let progress = 0;
  let message: string | undefined;
  const send = () => {
    sendNotification({
      method: 'notifications/progress',
      params: { progressToken, progress: ++progress, message },
    }).catch(() => {});
  };
  const heartbeat = setInterval(send, heartbeatMs);
  return {
    say(latest: string) {
      if (latest === message) return;
      message = latest;
      send();
    },
    stop: () => clearInterval(heartbeat),
  };
}
