import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** As much of OpenAI's Responses API, on loopback, as Codex needs. `script` gives the one item of each reply. */
export async function startResponsesApi(script: (request) => object) {
  const requests = [];
  const server = createServer(async (incoming, response) => {
    if (incoming.method !== 'POST') return response.writeHead(404).end();
    const id = `reply_${requests.push(await json(incoming))}`;
    try {
      const events = [
        { type: 'response.created', response: { id } },
        { type: 'response.output_item.done', item: script(requests.at(-1)) },
        { type: 'response.completed', response: { id } },
      ];
      response.setHeader('content-type', 'text/event-stream');
      response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(''));
    } catch (error) {
      response.writeHead(400).end(`script: ${error}`);
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}/v1`, requests };
}

let calls = 0;
export const calling = (name: string, input: object, namespace?: string) => ({
  type: 'function_call',
  call_id: `call_${++calls}`,
  namespace,
  name,
  arguments: JSON.stringify(input),
});

export const saying = (text: string) => ({
  type: 'message',
  role: 'assistant',
  content: [{ type: 'output_text', text }],
});
