import * as z from 'zod';
import { Refusal } from '../refusal.ts';
import type { Host } from '../service/index.ts';
import { actForPage, parseArguments, readForPage } from '../service/index.ts';
import { pageHtml, readingTool } from './app.ts';
import { refuse, serveLoopback } from './loopback.ts';

const Call = z.strictObject({ name: z.string(), arguments: z.unknown() });

const headers = {
  // The page carries the rest of its policy with it, wherever it is shown.
  'content-security-policy': "frame-ancestors 'none'; require-trusted-types-for 'script'",
  'cache-control': 'no-store',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
};

const cannotDecide =
  'This page cannot approve, accept or delete. Run `gatechart approve`, `accept` or `prune` in a terminal.';

interface PageOptions {
  port: number;
  token?: string;
  /** Whether a person at a terminal started it, and so is the only one to see a generated token. */
  isAttended: boolean;
}

/** Serves the run view on loopback. The page holds no data; its calls need the token, which the address carries. */
export async function servePage(host: Host, { port, token, isAttended }: PageOptions) {
  // A token from the environment is written down somewhere, where a model could read it.
  const mayApprove = isAttended && token === undefined;

  async function answer(name: string, args: unknown): Promise<unknown> {
    if (name === readingTool.name) return readForPage(host, args);
    if (name === 'permissions') return { may_decide: mayApprove };
    if (name === 'decide') return actForPage(host, args, mayApprove ? undefined : cannotDecide);
    throw new Refusal(`The run view has no call ${JSON.stringify(name)}.`);
  }

  const server = await serveLoopback({ port, token, publicPaths: ['/'] }, async (request, response, body) => {
    const send = (type: string, text: string) =>
      void response.writeHead(200, { ...headers, 'content-type': `${type}; charset=utf-8` }).end(text);
    const route = `${request.method} ${request.url?.split('?')[0]}`;
    if (route === 'GET /') return send('text/html', pageHtml());
    if (route !== 'POST /call') return refuse(response, 404, 'There is only the page, at /, and POST /call.');
    const call = parseArguments(Call, body, 'Send { name, arguments }.');
    send('application/json', JSON.stringify(await answer(call.name, call.arguments)));
  });
  return { address: `${server.origin}/#token=${encodeURIComponent(server.token)}`, mayApprove };
}
