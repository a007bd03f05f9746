import Anthropic, { APIConnectionError, APIError } from '@anthropic-ai/sdk';
import type {
  ContentBlock,
  Message,
  MessageCreateParamsNonStreaming,
  MessageParam,
  RawContentBlockDelta,
  ToolUnion,
} from '@anthropic-ai/sdk/resources/messages';
import type { Usage } from '../engine/run.ts';
import { redact } from '../redact.ts';
import { messageOf } from '../refusal.ts';
import { excerpt } from '../wording.ts';
import type { Allowance, ApiSettings, Assignment } from './assignment.ts';
import { fetchTokens, priceTurn, quoteFor, replyTokensWithin, webUsesFor } from './usage.ts';

/** Direct calls only: by default these run inside a code container, which would have to outlive a pause. */
const webTools = (max_uses: number): ToolUnion[] => [
  { type: 'web_search_20260318', name: 'web_search', allowed_callers: ['direct'], max_uses },
  {
    type: 'web_fetch_20260318',
    name: 'web_fetch',
    allowed_callers: ['direct'],
    max_uses,
    max_content_tokens: fetchTokens,
  },
];
const charactersPerToken = 4;

/** The API scales a picture down to under 5,000 tokens, so it is priced as text of that length and not by its bytes. */
const pictureAsText = (_: string, value: unknown) =>
  value instanceof Object && 'type' in value && value.type === 'image' ? ' '.repeat(10_000) : value;

function newClient(api: ApiSettings, allowance: Allowance): Anthropic {
  // The SDK would send these, and they can carry another tool's credentials. It has no option to turn that off.
  const inherited = process.env.ANTHROPIC_CUSTOM_HEADERS?.split('\n').map((line) => line.split(':')[0]?.trim()) ?? [];
  return new Anthropic({
    apiKey: api.key,
    baseURL: api.baseUrl ?? null,
    defaultHeaders: Object.fromEntries(inherited.map((name) => [name, undefined])),
    // The loop retries: the SDK would not mid-stream, and obeys any retry-after.
    maxRetries: 0,
    timeout: allowance.silenceMs,
    streamIdleTimeout: allowance.silenceMs,
    logLevel: 'off',
    openTelemetry: false,
  });
}

/** A function that makes one request, if the spending cap allows it. It reports `usage` whenever a reply had begun. */
export function connect(api: ApiSettings, assignment: Assignment, allowance: Allowance) {
  const client = newClient(api, allowance);
  const { model, signal } = assignment;
  const webUses = assignment.web ? webUsesFor(model, api.maxCost) : 0;
  const fixed = fixedParameters(assignment, webUses);

  return async (messages: MessageParam[]): Promise<{ outcome: Outcome; usage?: Usage }> => {
    const quote = quoteFor(model, Buffer.byteLength(JSON.stringify([fixed, messages], pictureAsText)), webUses);
    const grant = await assignment.reserve(quote);
    if ('paused' in grant) return { outcome: { next: 'pause', ...grant } };
    const max_tokens = replyTokensWithin(quote, grant.dollars);
    const stream = client.messages.stream({ ...fixed, max_tokens, messages }, { signal });
    const overdue = setTimeout(() => stream.abort(), allowance.replyMs);
    let partial: Message | undefined;
    let characters = 0;
    stream.on('streamEvent', (event, snapshot) => {
      partial = snapshot;
      if (event.type === 'content_block_delta') characters += outputOf(event.delta).length;
    });
    try {
      const reply = await stream.finalMessage();
      return { outcome: outcomeOfReply(reply), usage: usageOf(reply, model) };
    } catch (error) {
      const outcome: Outcome = stream.aborted
        ? { next: 'retry', cause: 'the reply did not end', retryAfterMs: 0 }
        : outcomeOfError(error, { model, streamed: Boolean(stream.response) });
      // The count of output comes last in a stream, so a broken one's is estimated from what arrived.
      return { outcome, usage: partial && usageOf(partial, model, Math.ceil(characters / charactersPerToken)) };
    } finally {
      clearTimeout(overdue);
    }
  };
}

function fixedParameters({ model, system, tools }: Assignment, webUses: number) {
  const ours = tools.map(
    ({ name, description, input_schema }): ToolUnion => ({
      name,
      description,
      input_schema: { ...input_schema, type: 'object' },
    }),
  );
  return {
    model,
    // The 4.5 models refuse adaptive thinking.
    ...(!/-4-5\b/.test(model) && { thinking: { type: 'adaptive' }, output_config: { effort: 'medium' } }),
    tools: webUses > 0 ? [...ours, ...webTools(webUses)] : ours,
    // Two cache breakpoints: the system prompt, which the agent's other conversations share, and the last message.
    system: [{ type: 'text', text: redact(system), cache_control: { type: 'ephemeral' } }],
    cache_control: { type: 'ephemeral' },
  } satisfies Partial<MessageCreateParamsNonStreaming>;
}

function usageOf({ usage, content }: Message, model: string, leastOutput = 0): Usage {
  const searches = content.filter((block) => block.type === 'server_tool_use' && block.name === 'web_search');
  return priceTurn(model, {
    input_tokens: usage.input_tokens ?? 0,
    output_tokens: Math.max(usage.output_tokens ?? 0, leastOutput),
    cache_read_tokens: usage.cache_read_input_tokens ?? 0,
    cache_write_tokens: usage.cache_creation_input_tokens ?? 0,
    searches: usage.server_tool_use?.web_search_requests ?? searches.length,
  });
}

function outputOf(delta: RawContentBlockDelta): string {
  if (delta.type === 'text_delta') return delta.text;
  if (delta.type === 'thinking_delta') return delta.thinking;
  return delta.type === 'input_json_delta' ? delta.partial_json : '';
}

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
function outcomeOfReply(reply: Message): Outcome {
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
      return { next: 'keep', content, unfinished: false, idle: `It last said: "${excerpt(redact(said), 400)}"` };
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
function outcomeOfError(error: unknown, request: { model: string; streamed: boolean }): Outcome {
  const { model, streamed } = request;
  const cause = excerpt(redact(messageOf(error)), 400);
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
