import type { Assignment } from '../../src/agents/assignment.ts';

export const brief = { id: 'implementation', text: 'Phase: implementation\nFix the sum.' };
export const nextBrief = { id: 'rework', text: 'Phase: rework\nMind the findings.' };

/** Does what its input says: gives `gives`, fails if `fails`, and ends the phase if it may and is asked to. */
export async function obey(name: string, input, { mayComplete }) {
  const ends = name === 'submit' || input.phase_status === 'completed';
  const isError = Boolean(input.fails) || (ends && !mayComplete);
  return { text: input.gives ?? `${name} ran`, isError, done: ends && !isError };
}

export function assignmentIn(file: string): Assignment {
  const tool = (name: string) => ({ name, description: name, input_schema: {}, readOnly: name === 'read' });
  return {
    file,
    model: 'claude-sonnet-5-6',
    system: 'You fix bugs. '.repeat(200),
    web: false,
    tools: ['read', 'edit', 'submit'].map(tool),
    messages: [brief],
    freshBrief: async () => 'Phase: implementation\nThe whole brief.',
    call: obey,
    reserve: async ({ most }) => ({ dollars: most }),
    spent: () => {},
    signal: new AbortController().signal,
  };
}
