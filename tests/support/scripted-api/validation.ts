import { createHash } from 'node:crypto';
import { prefixesOf, tokensIn } from './cache.ts';
import { type ApiError, blocksOf, type Request } from './script.ts';

const currentModels = [
  'claude-opus-5-6',
  'claude-sonnet-5-6',
  'claude-opus-5-5',
  'claude-sonnet-5-5',
  'claude-haiku-5-5',
];

/** Binds a thinking block to its own text and to the tools, system prompt and messages before it. */
export function signatureOf(before: string | undefined, thinking: string) {
  return createHash('sha256').update(`${before} ${thinking}`).digest('base64');
}

/** The error that the real API gives this request, if any. */
export function rejectionOf({ body, headers }: Request, { key, models, contextWindow }): ApiError | undefined {
  if (headers.authorization !== `Bearer ${key}` && headers['x-api-key'] !== key) {
    return { status: 401, message: 'invalid API key' };
  }
  if (![...currentModels, ...models].includes(body.model)) return { status: 404, message: `model: ${body.model}` };
  const message =
    badParameter(body) ?? badTurn(turnsOf(body.messages)) ?? badSignature(body) ?? tooLong(body, contextWindow);
  return message ? { status: 400, message } : undefined;
}

function badParameter(body) {
  if (!Number.isInteger(body.max_tokens)) return 'max_tokens: Field required';
  if (!body.messages?.length) return 'messages: at least one message is required';
  const sampling = ['temperature', 'top_p', 'top_k'].find((name) => name in body);
  if (sampling) return `\`${sampling}\` is not supported for this model.`;
  if (body.thinking && body.thinking.type !== 'adaptive') {
    return `"thinking.type.${body.thinking.type}" is not supported for this model.`;
  }
  if (['any', 'tool'].includes(body.tool_choice?.type)) {
    return 'tool_choice: forced tool use is not supported for this model.';
  }
  const tools = body.tools ?? [];
  if (new Set(tools.map((tool) => tool.name)).size < tools.length) return 'tools: Tool names must be unique.';
  for (const [index, { type = 'custom', input_schema: schema }] of tools.entries()) {
    if (type === 'custom' && (schema?.type !== 'object' || schema.anyOf || schema.oneOf || schema.allOf)) {
      return `tools.${index}.custom.input_schema: must be an object, with no oneOf, allOf or anyOf at the top level`;
    }
  }
  if (/(?<!\\)(\\\\)*\\ud[89a-f]/.test(JSON.stringify(body))) {
    return 'The request body is not valid JSON: lone surrogate';
  }
}

/** Neighbouring messages of one role are one turn. */
function turnsOf(messages) {
  const turns = [];
  for (const [index, { role, content }] of messages.entries()) {
    if (turns.at(-1)?.role === role) turns.at(-1).blocks.push(...blocksOf(content));
    else turns.push({ role, index, blocks: [...blocksOf(content)] });
  }
  return turns;
}

const ofType = (turn, type: string) => turn?.blocks.filter((block) => block.type === type) ?? [];

function badTurn(turns) {
  const answered = new Set(turns.flatMap((turn) => turn.blocks.map((block) => block.tool_use_id)));
  for (const [at, turn] of turns.entries()) {
    const problem =
      badContent(turn) ??
      (turn.role === 'assistant' ? badReply(turn, turns[at + 1], answered) : badResults(turn, turns[at - 1]));
    if (problem) return `messages.${turn.index}: ${problem}`;
  }
  const last = turns.at(-1);
  // Only a turn that a server tool paused may be sent back to be continued.
  if (last.role === 'assistant' && ofType(last, 'server_tool_use').length === 0) {
    return 'This model does not support assistant message prefill. The conversation must end with a user message.';
  }
}

function badContent(turn) {
  if (turn.blocks.length === 0) return 'all messages must have non-empty content';
  if (ofType(turn, 'text').some(({ text }) => !text)) return 'text content blocks must be non-empty';
  if (turn.blocks.at(-1).type === 'thinking') return 'The final block in an assistant message cannot be `thinking`.';
}

function badReply(turn, next, answered: Set<string>) {
  const calls = ofType(turn, 'tool_use');
  const results = next?.blocks.slice(0, calls.length).map((block) => block.tool_use_id) ?? [];
  const unanswered = calls.find(({ id }) => !results.includes(id));
  if (unanswered) {
    return `\`tool_use\` ids were found without \`tool_result\` blocks immediately after: ${unanswered.id}`;
  }
  const pending = ofType(turn, 'server_tool_use').find(({ id }) => !answered.has(id));
  if (pending && ofType(next, 'text').length > 0) {
    return `\`${pending.name}\` tool use with id \`${pending.id}\` was found without a corresponding result block`;
  }
}

function badResults(turn, previous) {
  const open = new Set(ofType(previous, 'tool_use').map(({ id }) => id));
  for (const { tool_use_id, is_error, content } of ofType(turn, 'tool_result')) {
    if (!open.delete(tool_use_id)) return `unexpected \`tool_use_id\` found in \`tool_result\` blocks: ${tool_use_id}`;
    if (is_error && !content?.length) return 'content cannot be empty if `is_error` is true';
  }
}

function badSignature(body) {
  const forged = prefixesOf(body).find(
    ({ block, before }) => block.type === 'thinking' && block.signature !== signatureOf(before, block.thinking),
  );
  return forged && `messages.${forged.message}: Invalid \`signature\` in \`thinking\` block`;
}

function tooLong(body, contextWindow: number) {
  const tokens = tokensIn(body);
  if (tokens > contextWindow) return `prompt is too long: ${tokens} tokens > ${contextWindow} maximum`;
}
