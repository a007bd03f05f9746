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
import type { Output, Reply } from '../service/index.ts';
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
  function saying(reply: string | Output, pictures: Reply['pictures'] = []): CallToolResult {
    const shown = service.fitted(host, reply);
    if (typeof shown !== 'string') return { content: textContent(JSON.stringify(shown)), structuredContent: shown };
    return { content: [...textContent(shown), ...pictures.map((picture) => ({ type: 'image' as const, ...picture }))] };
  }
  const progress = reportProgress(extra);
  try {
    if ([readingTool.name, decidingTool.name].includes(params.name)) {
      const { answerApp } = await import('./page-calls.ts');
      const { data, ...hidden } = await answerApp(host, declaresApps(server), params.name, params.arguments);
      return { content: textContent(redact(JSON.stringify(data))), ...hidden };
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
    return saying(service.present(reply), reply.pictures);
  } catch (error) {
    if (error instanceof Refusal) return { isError: true, ...saying(redact(error.message)) };
    if (!extra.signal.aborted) console.error(error);
    const text = `${params.name} failed: ${messageOf(error)}\nWhat was acknowledged before is safe. Call status to see where the run stands.`;
    return { isError: true, ...saying(redact(text)) };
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
