import * as z from 'zod';
import type { Workflow } from '../../catalog/workflow.ts';
import { parseArguments } from '../../engine/arguments.ts';
import { Driver, Output } from '../../engine/run.ts';
import { limits } from '../../limits.ts';

export const Text = z
  .string()
  .refine(
    (text) => text.length <= limits.textBytes,
    `over ${limits.textBytes / 1024} KB; put the bulk in a file and name it`,
  );

/** What every workflow takes. */
export const StartArguments = z.object({
  task: Text.optional(),
  project: z.string().optional().describe('Folder, if several'),
  driver: Driver.optional(),
  context: Text.optional().describe('What the chat adds'),
});

export type StartRequest = z.infer<typeof StartArguments> & { workflow: string; inputs?: Output };

/** The further arguments that a workflow's chart declares. */
export function inputsOf({ chart }: Workflow) {
  const inputs = Object.entries(chart.meta?.inputs ?? {});
  return Object.fromEntries(inputs.map(([name, schema]) => [name, z.fromJSONSchema(schema).optional()]));
}

export function checkedInputs(workflow: Workflow, given: unknown): Output {
  const shape = inputsOf(workflow);
  const remedy = `The inputs of ${workflow.name} are: ${Object.keys(shape).join(', ') || 'none'}.`;
  // Through JSON, so that the inputs are the same now as when the store gives them back.
  return Output.parse(JSON.parse(JSON.stringify(parseArguments(z.strictObject(shape), given, remedy))));
}
