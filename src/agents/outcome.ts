import { APIConnectionError, APIError } from '@anthropic-ai/sdk';
import type { ContentBlock, Message } from '@anthropic-ai/sdk/resources/messages';
import { messageOf } from '../refusal.ts';
import { excerpt } from '../wording.ts';
import { hideKey } from './hide-key.ts';

/** What came of a request, named for what the loop does next. `idle` and `paused` are for the user to read. */
export type Outcome =
  | { next: 'keep'; content: ContentBlock[]; unfinished: boolean; idle?: string }
  | { next: 'discard'; note: string; idle: string }
  | { next: 'retry'; cause: string; retryAfterMs: number }
  | { next: 'restart'; paused: string; thenPause?: boolean }
  | { next: 'pause'; paused: string };

const chooseModel = 'set another model under `models` in .gatechart/config.json';
const replaceKey = 'Restart the server with a working GATECHART_API_KEY (or ANTHROPIC_API_KEY), then resume.';

/** Sorts a whole reply by its stop reason. */
export function outcomeOfReply(reply: Message, key: string): Outcome {
  // The API can send an empty text block, but takes none back.
  const content = reply.content.filter((block) => block.type !== 'text' || block.text !== '');
  const hasCalls = content.some((block) => block.type === 'tool_use');
  const unusable: Outcome = {
    next: 'discard',
    note: 'Your last reply was unusable and none of it ran. Go on with a tool call.',
    idle: `The last was unusable (${reply.stop_reason}).`,
  };

  switch (reply.stop_reason) {
    case 'tool_use':
      return hasCalls ? { next: 'keep', content, unfinished: false } : unusable;
    case 'pause_turn':
      return hasCalls || content.length === 0 ? unusable : { next: 'keep', content, unfinished: true };
    case 'end_turn':
    case 'stop_sequence': {
      const said = content.flatMap((block) => (block.type === 'text' ? [block.text] : [])).join('');
      if (hasCalls || !said.trim()) return unusable;
      return { next: 'keep', content, unfinished: false, idle: `It last said: "${excerpt(hideKey(said, key), 400)}"` };
    }
    case 'max_tokens':
      // A call that was cut off still parses as valid input.
      return { ...unusable, note: 'Your last reply was too long and none of it ran. Work in smaller steps.' };
    case 'model_context_window_exceeded':
      return overflow(reply.model);
    case 'refusal': {
      const why = [reply.stop_details?.category, reply.stop_details?.explanation].filter(Boolean).join(': ');
      const paused = `${reply.model} refused to go on${why && ` (${why})`}. Resume to try again in a new conversation, ${chooseModel}, or cancel and reword the task.`;
      return { next: 'restart', paused, thenPause: true };
    }
    default:
      return unusable;
  }
}

/** Sorts a failed request into those that waiting may cure and those that need the user. */
export function outcomeOfError(error: unknown, request: { model: string; key: string; streamed: boolean }): Outcome {
  const { model, key, streamed } = request;
  const cause = excerpt(hideKey(messageOf(error), key), 400);
  const pause = (problem: string, remedy: string): Outcome => ({
    next: 'pause',
    paused: `${problem}: ${cause}. ${remedy}`,
  });

  if (error instanceof APIConnectionError) return { next: 'retry', cause, retryAfterMs: 0 };
  if (!(error instanceof APIError)) {
    if (streamed) return { next: 'retry', cause, retryAfterMs: 0 };
    return pause(
      'No request could be made',
      'Correct ANTHROPIC_BASE_URL or the API key, restart the server and resume.',
    );
  }

  // Low credit, a long prompt and an unacceptable history are all plain 400s, told apart only by their words.
  const says = (words: RegExp) => error.type === 'invalid_request_error' && words.test(error.apiMessage ?? '');
  const { status } = error;
  if (status === 402 || error.errorCode?.endsWith('spend_limit_reached') || says(/credit balance|usage limit/i)) {
    return pause('The account is out of credit', 'Add credit or raise its limit in the Claude Console, then resume.');
  }
  if (isTransient(error)) return { next: 'retry', cause, retryAfterMs: waitAskedFor(error.headers) };
  if (status === 401) return pause('The API key was refused', replaceKey);
  if (status === 413 || says(/prompt is too long|context (window|limit)/i)) return overflow(model);
  if (says(/^messages\.\d|thinking`? block/i)) {
    return { next: 'restart', paused: `The API refused the brief: ${cause}. Cancel the run, or ${chooseModel}.` };
  }
  const retention = model === 'claude-opus-5-6' ? ' It needs 30-day data retention; claude-opus-5-5 does not.' : '';
  if (status === 404) {
    return pause(
      `The model ${model} was not found`,
      `Check ANTHROPIC_BASE_URL or ${chooseModel}, then resume.${retention}`,
    );
  }
  return pause(`The API refused a request to ${model}`, `Correct that or ${chooseModel}, then resume.${retention}`);
}

function overflow(model: string): Outcome {
  const paused = `The brief does not fit the context window of ${model}. Cancel and shorten the task, or ${chooseModel} and resume.`;
  return { next: 'restart', paused };
}

/** The SDK's own rule, and errors that arrive inside a stream, which have no status. */
function isTransient({ status, headers, type }: APIError): boolean {
  if (status === undefined) return type !== 'invalid_request_error';
  const advice = headers?.get('x-should-retry');
  return advice ? advice === 'true' : status >= 500 || [408, 409, 429].includes(status);
}

function waitAskedFor(headers: Headers | undefined): number {
  const value = headers?.get('retry-after') ?? '';
  const seconds = Number(value);
  return (Number.isNaN(seconds) ? Date.parse(value) - Date.now() : seconds * 1000) || 0;
}
