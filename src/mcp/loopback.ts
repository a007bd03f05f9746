import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { limits, tooLarge } from '../limits.ts';
import { messageOf, Refusal } from '../refusal.ts';

export interface LoopbackOptions {
  /** 0 takes any free port. */
  port: number;
  /** Generated if absent. */
  token?: string;
  /** Paths that hold nothing private, and that a GET may fetch without the token. */
  publicPaths?: string[];
}

/** `body` is the parsed JSON of a POST. */
type Handler = (request: IncomingMessage, response: ServerResponse, body: unknown) => void | Promise<void>;

const loopbackHost = /^(?:localhost|127\.0\.0\.1|\[::1\])(:\d+)?$/i;

/** A page on another local port is as foreign as any site. Host's port may differ from ours, as through an SSH tunnel. */
function isForeign({ headers: { host = '', origin = `http://${host}` } }: IncomingMessage): boolean {
  const [ours, theirs] = [host, origin.replace(/^http:\/\//, '')].map((name) => loopbackHost.exec(name));
  return !ours || !theirs || ours[1] !== theirs[1];
}

function hasToken({ headers }: IncomingMessage, token: string): boolean {
  const digest = (secret: string) => createHash('sha256').update(secret).digest();
  return timingSafeEqual(digest(/^Bearer +(.*)$/i.exec(headers.authorization ?? '')?.[1] ?? ''), digest(token));
}

/** Answers with an error in JSON-RPC's shape, which MCP clients show. */
export function refuse(response: ServerResponse, status: number, message: string): void {
  response.writeHead(status, { 'content-type': 'application/json' });
  response.end(JSON.stringify({ jsonrpc: '2.0', error: { code: -32000, message } }));
}

/** Undefined if it is too large. The rest is still read and dropped, or the client would see a reset and no reason. */
async function bodyOf(request: IncomingMessage): Promise<string | undefined> {
  let bytes = 0;
  async function* withinLimit() {
    for await (const chunk of request) {
      bytes += chunk.length;
      if (bytes <= limits.requestBytes) yield chunk;
    }
  }
  const body = await text(withinLimit());
  return bytes > limits.requestBytes ? undefined : body;
}

/** Listens on 127.0.0.1. Only requests with a local Host and Origin, the token and a bounded JSON body reach `handle`. */
export async function serveLoopback(options: LoopbackOptions, handle: Handler) {
  const { port, publicPaths = [] } = options;
  const token = options.token || randomBytes(32).toString('base64url');

  async function guard(request: IncomingMessage, response: ServerResponse) {
    if (isForeign(request)) return refuse(response, 403, 'Host and Origin must name this server on localhost.');
    const isPublic = request.method === 'GET' && publicPaths.includes(request.url?.split('?')[0] ?? '');
    if (!isPublic && !hasToken(request, token)) {
      response.setHeader('www-authenticate', 'Bearer');
      return refuse(response, 401, 'Send the token in a header: "Authorization: Bearer TOKEN".');
    }
    if (request.method !== 'POST') return handle(request, response, undefined);
    const json = await bodyOf(request);
    if (json === undefined) return refuse(response, 413, tooLarge);
    let body: unknown;
    try {
      body = JSON.parse(json);
    } catch (error) {
      return refuse(response, 400, `The body is not valid JSON: ${messageOf(error)}`);
    }
    return handle(request, response, body);
  }

  const server = createServer((request, response) => {
    guard(request, response).catch((error) => {
      if (response.headersSent) response.destroy();
      else refuse(response, error instanceof Refusal ? 400 : 500, messageOf(error));
    });
  });
  try {
    await once(server.listen(port, '127.0.0.1'), 'listening');
  } catch (error) {
    throw new Refusal(`Cannot listen on port ${port} (${messageOf(error)}). Choose another, or 0 for any free one.`);
  }
  const address = server.address();
  return {
    origin: `http://127.0.0.1:${typeof address === 'object' ? address?.port : port}`,
    token,
    close: () => server.close().closeAllConnections(),
  };
}
