import { randomUUID } from 'node:crypto';
import type { ServerResponse } from 'node:http';
import { prefixesOf, tokensOf } from './cache.ts';
import type { ApiError, Reply, Request } from './script.ts';
import { signatureOf } from './validation.ts';

const errorTypes = {
  400: 'invalid_request_error',
  401: 'authentication_error',
  402: 'billing_error',
  403: 'permission_error',
  404: 'not_found_error',
  413: 'request_too_large',
  429: 'rate_limit_error',
  529: 'overloaded_error',
};

const newId = (prefix: string) => `${prefix}_${randomUUID().replaceAll('-', '')}`;

function errorBody({ status, message, code }: ApiError) {
  const type = errorTypes[status] ?? 'api_error';
  return { type: 'error', error: { type, message: message ?? type, details: code && { error_code: code } } };
}

export function sendError(response: ServerResponse, error: ApiError) {
  response.writeHead(error.status, { 'content-type': 'application/json', ...error.headers });
  response.end(JSON.stringify(errorBody(error)));
}

export function messageFor({ body }: Request, reply: Reply, inputUsage: object) {
  const { thinking = 'Considering the next step.', blocks = [], text, calls = [] } = reply;
  const before = prefixesOf(body).at(-1)?.through;
  const content = [
    ...(thinking === false ? [] : [{ type: 'thinking', thinking, signature: signatureOf(before, thinking) }]),
    ...blocks,
    ...(text === undefined ? [] : [{ type: 'text', text }]),
    ...calls.map(({ name, input = {} }) => ({ type: 'tool_use', id: newId('toolu'), name, input })),
  ];
  return {
    id: newId('msg'),
    type: 'message',
    role: 'assistant',
    model: body.model,
    content,
    stop_reason: reply.stop ?? (calls.length > 0 ? 'tool_use' : 'end_turn'),
    stop_sequence: null,
    stop_details: reply.stopDetails ?? null,
    usage: { ...inputUsage, output_tokens: tokensOf(content), ...reply.usage },
  };
}

export function sendMessage(response: ServerResponse, message, { stream, fault }: { stream: boolean; fault?: string }) {
  response.writeHead(200, {
    'content-type': stream ? 'text/event-stream' : 'application/json',
    'request-id': newId('req'),
  });
  if (!stream) return response.end(JSON.stringify(message));

  const send = (event) => response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
  const { content, stop_reason, stop_sequence, stop_details, usage } = message;
  const unstarted = { content: [], stop_reason: null, stop_details: null, usage: { ...usage, output_tokens: 1 } };
  send({ type: 'message_start', message: { ...message, ...unstarted } });
  send({ type: 'ping' });
  for (const [index, block] of content.entries()) {
    const { start, deltas } = piecesOf(block);
    send({ type: 'content_block_start', index, content_block: { ...block, ...start } });
    for (const delta of deltas) send({ type: 'content_block_delta', index, delta });
    send({ type: 'content_block_stop', index });
  }

  switch (fault) {
    case 'stall':
      return;
    case 'endless': {
      const pings = setInterval(() => send({ type: 'ping' }), 20);
      return response.on('close', () => clearInterval(pings));
    }
    case 'drop':
      return response.write('\n', () => response.socket?.end());
    case 'overloaded':
      send(errorBody({ status: 529, message: 'Overloaded' }));
      break;
    case 'garbage':
      response.write('event: message_delta\ndata: {"type\n\n');
      break;
    case undefined:
      send({ type: 'message_delta', delta: { stop_reason, stop_sequence, stop_details }, usage });
      send({ type: 'message_stop' });
  }
  response.end();
}

function piecesOf(block) {
  const deltas = (type: string, field: string, text: string) =>
    (text.match(/.{1,64}/gsu) ?? []).map((piece) => ({ type, [field]: piece }));
  switch (block.type) {
    case 'text':
      return { start: { text: '' }, deltas: deltas('text_delta', 'text', block.text) };
    case 'thinking':
      return {
        start: { thinking: '', signature: '' },
        deltas: [
          ...deltas('thinking_delta', 'thinking', block.thinking),
          { type: 'signature_delta', signature: block.signature },
        ],
      };
    case 'tool_use':
    case 'server_tool_use':
      return { start: { input: {} }, deltas: deltas('input_json_delta', 'partial_json', JSON.stringify(block.input)) };
    default:
      return { start: {}, deltas: [] };
  }
}
