import { parseArgs } from 'node:util';
import type { Workflow } from '../catalog/workflow.ts';
import { messageOf, Refusal } from '../refusal.ts';

/** The task and a workflow's inputs from a command line, where `max_iterations` is `--max-iterations`. */
export function parseInputs({ name, chart }: Workflow, args: string[]) {
  const declared = Object.entries(chart.meta?.inputs ?? {}).map(([input, schema]) => ({
    input,
    flag: input.replaceAll('_', '-'),
    type: schema.type === 'boolean' ? ('boolean' as const) : ('string' as const),
  }));
  const flags = declared.map(({ flag, type }) => ` [--${flag}${type === 'string' ? ' VALUE' : ''}]`);
  const usage = `Usage: gatechart run ${name} "TASK"${flags.join('')}`;
  try {
    const options = Object.fromEntries(declared.map(({ flag, type }) => [flag, { type }]));
    const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
    if (positionals.length > 1) throw new Error('Put the task in quotes, as one argument.');
    return {
      task: positionals[0],
      inputs: Object.fromEntries(declared.map(({ input, flag }) => [input, values[flag]])),
    };
  } catch (error) {
    throw new Refusal(`${messageOf(error)}\n${usage}`);
  }
}
