import type {
  ContentBlockParam,
  ImageBlockParam,
  MessageParam,
  ToolResultBlockParam,
  ToolUseBlockParam,
} from '@anthropic-ai/sdk/resources/messages';
import * as z from 'zod';
import { mapStrings } from '../collections.ts';
import { redact } from '../redact.ts';
import { Refusal } from '../refusal.ts';
import { excerpt } from '../wording.ts';
import { pictureTypes } from '../workspace/files/content.ts';
import { appendEntries, readEntries } from '../workspace/files/log.ts';
import type { Assignment } from './assignment.ts';

// One append-only conversation for each agent and region, so that every request repeats a prefix that the API has cached.

/** Not parsed further: blocks go back to the API as they came, known to us or not. */
const Block = z.custom<ContentBlockParam>((block) => typeof block === 'object' && block !== null);

const ConversationEntry = z.discriminatedUnion('type', [
  z.object({ type: z.literal('said'), id: z.string().optional(), text: z.string() }),
  z.object({ type: z.literal('reply'), content: z.array(Block), unfinished: z.boolean() }),
  z.object({ type: z.literal('started'), call: z.string() }),
  z.object({
    type: z.literal('result'),
    call: z.string(),
    text: z.string(),
    pictures: z.array(z.object({ mimeType: z.enum(pictureTypes), data: z.string() })).optional(),
    isError: z.boolean(),
    done: z.boolean(),
  }),
  /** The first message of a new conversation: the model no longer sees what came before. */
  z.object({ type: z.literal('restart'), text: z.string() }),
]);
export type ConversationEntry = z.infer<typeof ConversationEntry>;

export interface Conversation {
  entries: readonly ConversationEntry[];
  /** On disk when it returns. */
  record(entry: ConversationEntry): void;
}

/** One of a reply's tool calls, and how far it got. */
export interface Call extends ToolUseBlockParam {
  started: boolean;
  result?: Extract<ConversationEntry, { type: 'result' }>;
}

/** Opens or creates an agent's log. What it holds in memory is what a later process would read, without any secret. */
export function openConversation(file: string): Conversation {
  const entries = load(file);
  return {
    entries,
    record(entry) {
      // Blanking what only happens to look like a secret would ruin a picture.
      const pictures = entry.type === 'result' && entry.pictures?.length ? entry.pictures : undefined;
      const words = mapStrings({ ...entry, pictures: undefined }, (text) => wellFormed(redact(text)));
      const clean = ConversationEntry.parse({ ...words, ...(pictures && { pictures }) });
      appendEntries(file, [clean]);
      entries.push(clean);
    },
  };
}

function load(file: string): ConversationEntry[] {
  const { entries } = readEntries(file, ConversationEntry);
  if (!entries.includes(undefined)) return entries.flatMap((entry) => entry ?? []);
  throw new Refusal(`The agent's conversation is damaged. Delete ${file}, then resume: the run's changes are kept.`);
}

/** The API refuses half a surrogate pair, which cutting a long text can leave. */
const wellFormed = (text: string) => Buffer.from(text).toString();

/** The entries that the model still sees. */
function sinceRestart(entries: readonly ConversationEntry[]): ConversationEntry[] {
  const restart = entries.findLastIndex((entry) => entry.type === 'restart');
  return entries.slice(Math.max(restart, 0));
}

export function hasHeard(entries: readonly ConversationEntry[], id: string): boolean {
  return entries.some((entry) => entry.type === 'said' && entry.id === id);
}

/** The calls of the reply at that index, in the model's order. */
export function callsOf(entries: readonly ConversationEntry[], index: number): Call[] {
  const reply = entries[index];
  if (reply?.type !== 'reply') return [];
  const later = entries.slice(index + 1);
  const next = later.findIndex((entry) => entry.type === 'reply');
  const turn = next < 0 ? later : later.slice(0, next);
  return reply.content
    .filter((block) => block.type === 'tool_use')
    .map((block) => ({
      ...block,
      started: turn.some((entry) => entry.type === 'started' && entry.call === block.id),
      result: turn.filter((entry) => entry.type === 'result').find((result) => result.call === block.id),
    }));
}

/**
 * The conversation as the API takes it. New entries only ever add messages, which keeps the cache warm and thinking
 * blocks valid; the API itself joins neighbours of one role.
 */
export function messagesOf(entries: readonly ConversationEntry[]): MessageParam[] {
  return sinceRestart(entries).flatMap((entry, index, seen): MessageParam[] => {
    if (entry.type === 'started' || entry.type === 'result') return [];
    if (entry.type !== 'reply') return [{ role: 'user', content: [{ type: 'text', text: entry.text }] }];
    const reply: MessageParam = { role: 'assistant', content: entry.content };
    const results = callsOf(seen, index).map(
      ({ id, result }): ContentBlockParam => ({
        type: 'tool_result',
        tool_use_id: id,
        content: contentOf(result),
        is_error: result?.isError,
      }),
    );
    return results.length > 0 ? [reply, { role: 'user', content: results }] : [reply];
  });
}

function contentOf(result: Call['result']): ToolResultBlockParam['content'] {
  const text = result?.text || '(no output)';
  const images = result?.pictures?.map(
    ({ mimeType, data }): ImageBlockParam => ({
      type: 'image',
      source: { type: 'base64', media_type: mimeType, data },
    }),
  );
  return images ? [{ type: 'text', text }, ...images] : text;
}

const recapSteps = 60;

/**
 * Starts a new conversation from the brief and a recap, since history under a thinking block cannot be edited.
 * False, and nothing changes, if the model has not replied in this one: a new one would fare no better.
 */
export async function restart(conversation: Conversation, assignment: Assignment): Promise<boolean> {
  if (!sinceRestart(conversation.entries).some((entry) => entry.type === 'reply')) return false;
  const answersAndNotes = assignment.messages.slice(1).map((message) => message.text);
  const parts = [await assignment.freshBrief(), ...answersAndNotes, recap(conversation.entries)];
  conversation.record({ type: 'restart', text: parts.join('\n\n') });
  return true;
}

/** Made from the log: a model whose context is full cannot be asked for a summary. */
function recap(entries: readonly ConversationEntry[]): string {
  const steps = entries.flatMap((entry, index) => {
    if (entry.type !== 'reply') return [];
    const remarks = entry.content.flatMap((block) => (block.type === 'text' ? [block.text] : [])).join('');
    const calls = callsOf(entries, index).map(({ name, input, result }) => {
      const outcome = `${result?.isError ? 'failed' : 'gave'}: ${excerpt(result?.text ?? '', 120)}`;
      return `- ${name} ${excerpt(JSON.stringify(input), 200)} ${outcome}`;
    });
    return remarks.trim() ? [`- You said: ${excerpt(remarks, 400)}`, ...calls] : calls;
  });
  return [
    'Your earlier conversation could not continue. Its changes to files are kept. Read again only what you need.',
    steps.length > recapSteps ? `The last ${recapSteps} of your ${steps.length} steps:` : 'Your steps so far:',
    ...steps.slice(-recapSteps),
  ].join('\n');
}
