import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { startHttp } from '../mcp/http-server.ts';
import { shop } from '../support/server.ts';
import { runProgram } from './programs.ts';

/** The suite cannot send a token. This adds it, and passes everything else on as it is, Host and Origin too. */
async function withToken({ url, headers }) {
  const relay = createServer((incoming, outgoing) => {
    const options = { method: incoming.method, headers: { ...incoming.headers, ...headers } };
    const onward = request(url, options, (reply) => {
      outgoing.writeHead(reply.statusCode, reply.headers).flushHeaders();
      reply.pipe(outgoing);
    });
    incoming.pipe(onward).on('error', () => outgoing.destroy());
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => relay.close().closeAllConnections());
  return `http://127.0.0.1:${relay.address().port}/mcp`;
}

test.each(['server-initialize', 'ping', 'tools-list', 'resources-list', 'prompts-list', 'dns-rebinding-protection'])(
  'the conformance scenario %s passes',
  async (scenario) => {
    const url = await withToken(await startHttp(shop()));
    const report = await runProgram('conformance', ['server', '--url', url, '--scenario', scenario]);
    expect(report).toMatch(/Passed: ([1-9]\d*)\/\1, 0 failed, 0 warnings/);
  },
);
