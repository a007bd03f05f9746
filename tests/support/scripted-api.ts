import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { promptCache, tokensIn } from './scripted-api/cache.ts';
import { messageFor, sendError, sendMessage } from './scripted-api/replies.ts';
import { describeRequest, type Reply, type Request } from './scripted-api/script.ts';
import { rejectionOf } from './scripted-api/validation.ts';

export type { Reply };
export type Script = (request: Request) => Reply | Promise<Reply>;

export interface ApiOptions {
  key?: string;
  /** Accepted besides the current models. */
  models?: string[];
  /** In tokens of four characters. */
  contextWindow?: number;
}

/** A script that gives these replies in turn, and then keeps giving the last. */
export function inTurn(...replies: Reply[]): Script {
  let next = 0;
  return () => replies[Math.min(next++, replies.length - 1)];
}

/**
 * A Messages API on loopback whose model is `script`. Requests that the real API would refuse are refused before they
 * reach it. A script that throws makes a 400 with its message, so that the client stops rather than retries.
 */
export async function startScriptedApi(script: Script, options: ApiOptions = {}) {
  const { key = 'sk-ant-made-up-for-tests', models = [], contextWindow = 1_000_000 } = options;
  const requests: Request[] = [];
  const usageOf = promptCache();

  async function answer(incoming: IncomingMessage, response: ServerResponse) {
    const path = incoming.url?.split('?')[0];
    if (incoming.method !== 'POST' || !path?.startsWith('/v1/messages')) {
      return sendError(response, { status: 404, message: 'Not found' });
    }
    const body = await json(incoming);
    if (path.endsWith('/count_tokens')) {
      return response.setHeader('content-type', 'application/json').end(`{"input_tokens":${tokensIn(body)}}`);
    }

    const gone = new AbortController();
    response.on('close', () => gone.abort());
    const request = describeRequest(body, incoming.headers, gone.signal);
    requests.push(request);
    const rejection = rejectionOf(request, { key, models, contextWindow });
    request.rejected = rejection?.message;
    if (rejection) return sendError(response, rejection);

    const reply = await script(request);
    if (reply.delayMs) await sleep(reply.delayMs, undefined, { signal: gone.signal });
    if (reply.error) return sendError(response, reply.error);
    if (reply.fault === 'hang up') return response.destroy();
    const message = messageFor(request, reply, usageOf(body));
    request.reply = message;
    sendMessage(response, message, { stream: request.body.stream, fault: reply.fault });
  }

  const server = createServer((incoming, response) => {
    answer(incoming, response).catch((error) => sendError(response, { status: 400, message: `script: ${error}` }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    url,
    key,
    /** Turns on a server's api driver, with this as its API. */
    env: { GATECHART_API_KEY: key, ANTHROPIC_BASE_URL: url },
    /** Every request for a message, refused ones too, in order of arrival. */
    requests,
    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
