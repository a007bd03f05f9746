import * as z from 'zod';
import { parseArguments } from '../engine/arguments.ts';
import { Refusal } from '../refusal.ts';
import type { Host } from '../service/host.ts';
import { decide, openRun, perform, readForPage } from '../service/index.ts';
import { appTool, pageHtml } from './app.ts';
import { refuse, serveLoopback } from './loopback.ts';

const Call = z.strictObject({ name: z.string(), arguments: z.unknown() });
const Decision = z.strictObject({ run: z.string(), question: z.int(), allow: z.boolean() });

const headers = {
  // The page carries the rest of its policy with it, wherever it is shown.
  'content-security-policy': "frame-ancestors 'none'; require-trusted-types-for 'script'",
  'cache-control': 'no-store',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
};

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

  async function answer(name: string, args: unknown, signal: AbortSignal): Promise<unknown> {
    if (name === appTool.name) return readForPage(host, args);
    if (['resume', 'cancel', 'undo'].includes(name)) return perform(host, name, args, { signal });
    if (name === 'permissions') return { may_approve: mayApprove };
    if (name !== 'decide') throw new Refusal(`The run view has no call ${JSON.stringify(name)}.`);
    const { run, question, allow } = parseArguments(Decision, args, 'Reload the page.');
    if (!mayApprove) throw new Refusal(`This page cannot approve. Run \`gatechart approve ${run}\` in a terminal.`);
    await decide(host, openRun(host, run), question, allow);
    return {};
  }

  const server = await serveLoopback({ port, token, publicPaths: ['/'] }, async (request, response, body) => {
    const send = (type: string, text: string) =>
      void response.writeHead(200, { ...headers, 'content-type': `${type}; charset=utf-8` }).end(text);
    const route = `${request.method} ${request.url?.split('?')[0]}`;
    if (route === 'GET /') return send('text/html', pageHtml());
    if (route !== 'POST /call') return refuse(response, 404, 'There is only the page, at /, and POST /call.');
    const gone = new AbortController();
    response.on('close', () => gone.abort());
    const call = parseArguments(Call, body, 'Send { name, arguments }.');
    send('application/json', JSON.stringify(await answer(call.name, call.arguments, gone.signal)));
  });
  return { address: `${server.origin}/#token=${encodeURIComponent(server.token)}`, mayApprove };
}
