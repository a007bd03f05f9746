import * as z from 'zod';
import { Refusal } from '../refusal.ts';
import { defineTool } from './tool.ts';

export default defineTool({
  name: 'ask_user',
  description: 'Ask the user what the code cannot answer.',
  effect: 'control',
  input: {
    question: z.string().trim().min(1),
    type: z.enum(['text', 'confirm', 'select']).optional(),
    options: z.array(z.string()).optional(),
  },
  execute({ question, options, type = options?.length ? 'select' : 'text' }, { run, phase }) {
    if (type === 'select' && (options?.length ?? 0) < 2) {
      throw new Refusal('A select question needs two or more options.');
    }
    const asked = run.answers.filter(({ phase_id }) => phase_id === phase.id).length;
    if (asked >= (phase.max_questions ?? Number.POSITIVE_INFINITY)) {
      throw new Refusal(
        `${phase.id} has had its ${asked} questions. Go on with your best reading, and state what you assumed.`,
      );
    }
    return { text: 'Asked.', question: { type, message: question, options } };
  },
});
