import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { isInitializeRequest, type JSONRPCMessage, type RequestId } from '@modelcontextprotocol/sdk/types.js';
import type { Settings } from '../service/index.ts';
import { refuse, serveLoopback } from './loopback.ts';
import { createBackend, serve } from './server.ts';

// Most clients leave without ending their session. One with a request or a stream open is never idle.
const mostIdle = 50;
const idleMs = 60 * 60 * 1000;

class Session extends StreamableHTTPServerTransport {
  openRequests = 0;
  expiry: NodeJS.Timeout | undefined;

  /** A form can be withdrawn after the call that sent it has ended. That goes on the client's standing stream. */
  override send(message: JSONRPCMessage, options?: { relatedRequestId?: RequestId }): Promise<void> {
    return super.send(message, options).catch((error) => {
      if ('method' in message) return super.send(message);
      throw error;
    });
  }
}

/** Serves Streamable HTTP at /mcp. A session holds only subscriptions and open forms, so a request needs none. */
export async function serveHttp(settings: Settings, port: number, givenToken: string | undefined): Promise<void> {
  const backend = createBackend(settings);
  /** Least recently used first. */
  const sessions = new Map<string, Session>();

  async function connect(isLasting: boolean): Promise<Session> {
    const session: Session = new Session({
      sessionIdGenerator: isLasting ? randomUUID : undefined,
      onsessioninitialized: (id) => void sessions.set(id, session),
    });
    session.onclose = () => {
      clearTimeout(session.expiry);
      sessions.delete(session.sessionId ?? '');
    };
    await serve(backend, session);
    return session;
  }

  function holdDuring(response: ServerResponse, session: Session): void {
    session.openRequests++;
    clearTimeout(session.expiry);
    response.on('close', () => {
      if (--session.openRequests > 0) return;
      const { sessionId = '' } = session;
      if (!sessions.delete(sessionId)) return void session.close();
      sessions.set(sessionId, session);
      session.expiry = setTimeout(() => session.close(), idleMs);
      const idle = [...sessions.values()].filter(({ openRequests }) => openRequests === 0);
      for (const oldest of idle.slice(0, -mostIdle)) void oldest.close();
    });
  }

  const { origin, token } = await serveLoopback({ port, token: givenToken }, async (request, response, body) => {
    if (request.url?.split('?')[0] !== '/mcp') return refuse(response, 404, 'MCP is served at /mcp.');
    const id = request.headers['mcp-session-id'];
    if (id === undefined && request.method !== 'POST') {
      return refuse(response, 400, `${request.method} needs the Mcp-Session-Id that initialize returned.`);
    }
    const session = id === undefined ? await connect(isInitializeRequest(body)) : sessions.get(String(id));
    if (!session) return refuse(response, 404, 'That session has ended. Initialize a new one; runs are not affected.');
    holdDuring(response, session);
    await session.handleRequest(request, response, body);
  });
  console.error(`gatechart is serving MCP at ${origin}/mcp`);
  console.error(givenToken ? 'The bearer token is in GATECHART_TOKEN.' : `Authorization: Bearer ${token}`);
}
