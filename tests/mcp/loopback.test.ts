import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { limits } from '../../src/limits.ts';
import { serveLoopback } from '../../src/mcp/loopback.ts';

async function guarded(options = {}) {
  const seen = [];
  const server = await serveLoopback({ port: 0, ...options }, (_, response, body) => {
    seen.push(body);
    response.end('in');
  });
  onTestFinished(server.close);
  const { port } = new URL(server.origin);
  async function send(headers = {}, { method = 'POST', path = '/', body = '{"a":1}' } = {}) {
    const all = { authorization: `Bearer ${server.token}`, ...headers };
    const sent = request(server.origin + path, { method, headers: all }).end(method === 'POST' ? body : undefined);
    const [response] = await once(sent, 'response');
    return { status: response.statusCode, text: await text(response) };
  }
  return { ...server, port, seen, send };
}

test('a local request with the token gets in, with its body parsed', async () => {
  const { send, seen, port } = await guarded();
  for (const headers of [{}, { origin: `http://localhost:${port}` }, { host: 'localhost:1' }]) {
    expect(await send(headers)).toEqual({ status: 200, text: 'in' });
  }
  expect(seen).toEqual([{ a: 1 }, { a: 1 }, { a: 1 }]);
});

test('a missing or wrong token is 401', async () => {
  const { send, seen } = await guarded({ token: 'secret' });
  for (const authorization of ['', 'Bearer', 'Bearer secre', 'Bearer secrets', 'secret', 'Basic secret']) {
    expect((await send({ authorization })).status, authorization).toBe(401);
  }
  expect(seen).toEqual([]);
});

test('an empty token is replaced by a generated one, different each time', async () => {
  const [first, second] = [await guarded({ token: '' }), await guarded()];
  expect(first.token).toMatch(/^[\w-]{43}$/);
  expect(first.token).not.toBe(second.token);
});

test('a foreign Host or Origin is 403, even with the token', async () => {
  const { send, seen, port } = await guarded();
  const hosts = ['example.test', `localhost.example.test:${port}`, `example.test@localhost:${port}`];
  const origins = ['null', '', `http://example.test:${port}`, 'http://localhost:1', `https://localhost:${port}`];
  for (const headers of [...hosts.map((host) => ({ host })), ...origins.map((origin) => ({ origin }))]) {
    expect((await send(headers)).status, JSON.stringify(headers)).toBe(403);
  }
  expect(seen).toEqual([]);
});

test('a public path needs no token, but only to GET it from a local Host', async () => {
  const { send } = await guarded({ publicPaths: ['/'] });
  expect((await send({ authorization: '' }, { method: 'GET', path: '/?run=1' })).status).toBe(200);
  expect((await send({ authorization: '' }, { method: 'GET', path: '/runs' })).status).toBe(401);
  expect((await send({ authorization: '' })).status).toBe(401);
  expect((await send({ host: 'example.test' }, { method: 'GET' })).status).toBe(403);
});

test('a body that is too large or not JSON is refused with the reason', async () => {
  const { send, seen } = await guarded();
  const body = JSON.stringify('x'.repeat(limits.requestBytes));
  for (const headers of [{}, { 'transfer-encoding': 'chunked' }]) {
    expect(await send(headers, { body })).toMatchObject({ status: 413, text: expect.stringContaining('over 8 MB') });
  }
  expect(await send({}, { body: '{' })).toMatchObject({ status: 400, text: expect.stringContaining('not valid JSON') });
  expect(seen).toEqual([]);
});

test('a port that is taken is refused, with the remedy', async () => {
  const { port } = await guarded();
  await expect(serveLoopback({ port: Number(port) }, () => {})).rejects.toThrow(
    /Cannot listen on port .* Choose another/,
  );
});
