import type { IncomingHttpHeaders } from 'node:http';

export interface ApiError {
  status: number;
  message?: string;
  code?: string;
  headers?: Record<string, string>;
}

/** What the model does with one request. */
export interface Reply {
  /** Every reply starts with a signed thinking block, as the real models' may, unless this is false. */
  thinking?: string | false;
  /** Sent as they are, after the thinking: server tools' blocks, or unknown ones. */
  blocks?: object[];
  text?: string;
  calls?: { name: string; input?: object }[];
  /** By default `tool_use` if there are calls, else `end_turn`. */
  stop?: string;
  stopDetails?: object;
  /** Replaces these fields of the computed usage. */
  usage?: object;
  delayMs?: number;
  /** An HTTP error in place of a reply. */
  error?: ApiError;
  /**
   * `hang up` closes the connection unanswered. The others strike after the content, before the stop reason: an error
   * event, a broken connection, a clean end, silence, pings without end, or an event that is not JSON.
   */
  fault?: 'hang up' | 'overloaded' | 'drop' | 'cut short' | 'stall' | 'endless' | 'garbage';
}

export type Request = ReturnType<typeof describeRequest>;

export const blocksOf = (content) =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? []);

const textsOf = (content): string[] =>
  blocksOf(content).flatMap((block) => (block.type === 'text' ? [block.text] : []));

/** A request, with what scripts most often want from it. */
export function describeRequest(body, headers: IncomingHttpHeaders, signal: AbortSignal) {
  const messages = body.messages ?? [];
  const fromUser = (some) => some.filter(({ role }) => role === 'user').flatMap(({ content }) => blocksOf(content));
  const latest = fromUser(messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1));
  const isBrief = (text: string) => text.startsWith('Phase: ');
  const briefAt = messages.findLastIndex(({ role, content }) => role === 'user' && textsOf(content).some(isBrief));
  const brief = textsOf(fromUser(messages)).findLast(isBrief);
  return {
    body,
    headers,
    /** Fires when the response ends or the client leaves. */
    signal,
    system: textsOf(body.system).join('\n'),
    tools: (body.tools ?? []).map((tool) => tool.name) as string[],
    /** The latest brief, and the phase that its first line names. */
    brief,
    phase: brief?.match(/^Phase: (\S+)/)?.[1],
    /** How many replies the model has given since that brief. */
    turn: messages.slice(briefAt + 1).filter(({ role }) => role === 'assistant').length as number,
    /** What was said, and what the tools gave, since the model's last reply. */
    said: textsOf(latest).join('\n'),
    results: latest
      .filter((block) => block.type === 'tool_result')
      .map((block) => ({ text: textsOf(block.content).join('\n'), isError: block.is_error === true })),
    /** Why it was refused, or the message that it got. */
    rejected: undefined as string | undefined,
    reply: undefined,
  };
}
