import { excerpt } from '../wording.ts';
import type { Assignment } from './assignment.ts';
import { type Conversation, callsOf, type Entry, sinceRestart } from './conversation.ts';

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
function recap(entries: readonly Entry[]): string {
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
