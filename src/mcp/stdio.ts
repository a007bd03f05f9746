import type { Readable, Writable } from 'node:stream';
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import { ErrorCode, JSONRPCMessageSchema } from '@modelcontextprotocol/sdk/types.js';
import { limits, tooLarge } from '../limits.ts';
import { messageOf } from '../refusal.ts';
import type { Settings } from '../service/index.ts';
import { createBackend, serve } from './server.ts';

/** Serves one client until it goes away. With `linger`, the work in hand is finished first; otherwise its runs pause. */
export async function serveStdio(settings: Settings, linger: boolean): Promise<void> {
  const backend = createBackend(settings);
  const leave = async () => {
    if (linger) await backend.finishWork();
    process.exit();
  };
  process.stdin.on('end', leave);
  process.stdout.on('error', leave);
  await serve(backend, lineTransport(process.stdin, process.stdout));
}

const newline = 10;
/** Enough of each end of a line to hold its id and method. */
const endBytes = 1024;

const idMember = String.raw`"id"\s*:\s*(-?\d{1,15}|"[^"\\]*")`;
const otherMember = String.raw`"(?:jsonrpc|method)"\s*:\s*"[^"]*"`;
const idFirst = new RegExp(String.raw`^\s*\{\s*(?:${otherMember}\s*,\s*)*${idMember}`);
const idLast = new RegExp(String.raw`${idMember}(?:\s*,\s*${otherMember})*\s*\}\s*$`);

/** The id of a message that cannot be parsed. Clients write it before the params or after them. */
function idIn(head: string, tail: string): string | number | undefined {
  const id = (idFirst.exec(head) ?? idLast.exec(tail))?.[1];
  if (id === undefined) return undefined;
  return id.startsWith('"') ? id.slice(1, -1) : Number(id);
}

/** The reply to a line that is too long or is no message. A tool call gets a refusal that its model can read. */
function rejection(head: Buffer, tail: Buffer, code: ErrorCode, message: string) {
  const [start, end] = [head.subarray(0, endBytes).toString(), tail.subarray(-endBytes).toString()];
  const id = idIn(start, end);
  const isToolCall =
    id !== undefined && code !== ErrorCode.ParseError && /"method"\s*:\s*"tools\/call"/.test(start + end);
  const result = { isError: true, content: [{ type: 'text', text: message }] };
  return { jsonrpc: '2.0', id, ...(isToolCall ? { result } : { error: { code, message } }) };
}

/**
 * JSON-RPC, a message to a line. The SDK's stdio transport answers no line that it cannot parse, and stops reading after
 * one that is too long. This one refuses both and carries on.
 */
function lineTransport(input: Readable, output: Writable): Transport {
  let parts: Buffer[] = [];
  let bytes = 0;
  let tail = Buffer.alloc(0);
  const write = (message: object) => void output.write(`${JSON.stringify(message)}\n`);

  function receive(line: Buffer) {
    if (bytes > limits.requestBytes) return write(rejection(line, tail, ErrorCode.InvalidRequest, tooLarge));
    const text = line.toString().trim();
    if (text === '') return;
    let json: unknown;
    try {
      json = JSON.parse(text);
    } catch (error) {
      return write(rejection(line, tail, ErrorCode.ParseError, `That is not valid JSON: ${messageOf(error)}`));
    }
    const { data } = JSONRPCMessageSchema.safeParse(json);
    if (data) transport.onmessage?.(data);
    else write(rejection(line, tail, ErrorCode.InvalidRequest, 'That is not a JSON-RPC 2.0 message.'));
  }

  function keep(part: Buffer) {
    if (bytes <= limits.requestBytes) parts.push(part);
    bytes += part.length;
    tail = Buffer.concat([tail, part.subarray(-endBytes)]).subarray(-endBytes);
  }

  function read(chunk: Buffer) {
    let start = 0;
    for (let end = chunk.indexOf(newline); end >= 0; end = chunk.indexOf(newline, start)) {
      keep(chunk.subarray(start, end));
      receive(Buffer.concat(parts));
      [parts, bytes, tail, start] = [[], 0, Buffer.alloc(0), end + 1];
    }
    keep(chunk.subarray(start));
  }

  const transport: Transport = {
    start: async () => void input.on('data', read),
    send: async (message) => write(message),
    async close() {
      input.off('data', read);
      transport.onclose?.();
    },
  };
  return transport;
}
