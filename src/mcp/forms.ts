import type { ElicitRequestFormParams, ElicitResult } from '@modelcontextprotocol/sdk/types.js';
import type { Question } from '../engine/run.ts';
import { printable, sizeOf, spelledOut } from '../visible.ts';

type Fields = ElicitRequestFormParams['requestedSchema']['properties'];

function fieldsOf({ type, options }: Question): Fields {
  switch (type) {
    case 'text':
      return { answer: { type: 'string', title: 'Answer' } };
    case 'select':
      return { answer: { type: 'string', title: 'Answer', enum: options } };
    case 'confirm':
      return { answer: { type: 'boolean', title: 'Yes' }, correction: { type: 'string', title: 'Anything to change' } };
    case 'approval':
      // A client that accepts forms by itself, with their defaults, must not thereby allow a command.
      return { answer: { type: 'boolean', title: 'Allow it once', default: false } };
  }
}

/** A model chose the command, so none of it may be hidden from the person who allows it. */
function textOf({ message, command }: Question): string {
  if (command === undefined) return printable(message);
  const [request = ''] = message.split('\n');
  return `${printable(request)} (${sizeOf(command)})\n\n${spelledOut(command)}`;
}

/** A question as an elicitation form. */
export function formOf(question: Question): ElicitRequestFormParams {
  return {
    message: textOf(question),
    requestedSchema: { type: 'object', properties: fieldsOf(question), required: ['answer'] },
  };
}

/** The person's answer in words, if they gave one. Headless clients `cancel` every form, so that is no refusal. */
export function answerIn({ action, content = {} }: ElicitResult, { type }: Question): string | undefined {
  const { answer, correction = '' } = content;
  if (action === 'cancel') return undefined;
  if (type === 'text' || type === 'select') return (action === 'accept' && String(answer ?? '').trim()) || undefined;
  if (action === 'decline') return 'no';
  if (typeof answer !== 'boolean') return undefined;
  return [answer ? 'yes' : 'no', String(correction).trim()].filter(Boolean).join('. ');
}
