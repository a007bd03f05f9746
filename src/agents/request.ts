import Anthropic from '@anthropic-ai/sdk';
import type {
  Message,
  MessageCreateParamsNonStreaming,
  MessageParam,
  RawContentBlockDelta,
  ToolUnion,
} from '@anthropic-ai/sdk/resources/messages';
import type { Usage } from '../engine/usage.ts';
import type { Allowance } from './allowance.ts';
import type { Assignment } from './assignment.ts';
import { hideKey } from './hide-key.ts';
import { type Outcome, outcomeOfError, outcomeOfReply } from './outcome.ts';
import type { ApiSettings } from './settings.ts';
import { priceTurn } from './usage.ts';

/** Direct calls only: by default these run inside a code container, which would have to outlive a pause. */
const webTools: ToolUnion[] = [
  { type: 'web_search_20260318', name: 'web_search', allowed_callers: ['direct'], max_uses: 5 },
  {
    type: 'web_fetch_20260318',
    name: 'web_fetch',
    allowed_callers: ['direct'],
    max_uses: 5,
    max_content_tokens: 20_000,
  },
];
const charactersPerToken = 4;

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

/** A function that makes one request and never throws. It reports `usage` whenever a reply had begun. */
export function connect(api: ApiSettings, assignment: Assignment, allowance: Allowance) {
  const client = newClient(api, allowance);
  const { model, signal } = assignment;
  const fixed = fixedParameters(assignment, api.key);

  return async (messages: MessageParam[]): Promise<{ outcome: Outcome; usage?: Usage }> => {
    const stream = client.messages.stream({ ...fixed, messages }, { signal });
    const overdue = setTimeout(() => stream.abort(), allowance.replyMs);
    let partial: Message | undefined;
    let characters = 0;
    stream.on('streamEvent', (event, snapshot) => {
      partial = snapshot;
      if (event.type === 'content_block_delta') characters += outputOf(event.delta).length;
    });
    try {
      const reply = await stream.finalMessage();
      return { outcome: outcomeOfReply(reply, api.key), usage: usageOf(reply, model) };
    } catch (error) {
      const outcome: Outcome = stream.aborted
        ? { next: 'retry', cause: 'the reply did not end', retryAfterMs: 0 }
        : outcomeOfError(error, { model, key: api.key, streamed: Boolean(stream.response) });
      // The count of output comes last in a stream, so a broken one's is estimated from what arrived.
      return { outcome, usage: partial && usageOf(partial, model, Math.ceil(characters / charactersPerToken)) };
    } finally {
      clearTimeout(overdue);
    }
  };
}

function fixedParameters({ model, system, tools, web }: Assignment, key: string) {
  const ours = tools.map(
    ({ name, description, input_schema }): ToolUnion => ({
      name,
      description,
      input_schema: { ...input_schema, type: 'object' },
    }),
  );
  return {
    model,
    max_tokens: 64_000,
    thinking: { type: 'adaptive' },
    output_config: { effort: 'medium' },
    tools: web ? [...ours, ...webTools] : ours,
    // The first mark serves the agent's other conversations; the second follows the end of this one.
    system: [{ type: 'text', text: hideKey(system, key), cache_control: { type: 'ephemeral' } }],
    cache_control: { type: 'ephemeral' },
  } satisfies Partial<MessageCreateParamsNonStreaming>;
}

function usageOf({ usage }: Message, model: string, leastOutput = 0): Usage {
  const tokens = {
    input_tokens: usage.input_tokens ?? 0,
    output_tokens: Math.max(usage.output_tokens ?? 0, leastOutput),
    cache_read_tokens: usage.cache_read_input_tokens ?? 0,
    cache_write_tokens: usage.cache_creation_input_tokens ?? 0,
  };
  return priceTurn(model, tokens, usage.server_tool_use?.web_search_requests ?? 0);
}

function outputOf(delta: RawContentBlockDelta): string {
  if (delta.type === 'text_delta') return delta.text;
  if (delta.type === 'thinking_delta') return delta.thinking;
  return delta.type === 'input_json_delta' ? delta.partial_json : '';
}
