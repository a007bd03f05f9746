import * as z from 'zod';
import type { Phase } from '../catalog/workflow.ts';
import { limits } from '../limits.ts';
import { Refusal } from '../refusal.ts';
import { parseArguments } from './arguments.ts';
import { Output } from './run.ts';

/** As much of JSON Schema as a brief shows. */
const Shape = z.object({
  type: z.union([z.string(), z.array(z.string())]).optional(),
  enum: z.array(z.unknown()).optional(),
  required: z.array(z.string()).optional(),
  description: z.string().optional(),
  get items() {
    return Shape.optional().catch(undefined);
  },
  get properties() {
    return z.record(z.string(), Shape).optional().catch(undefined);
  },
});
type Shape = z.infer<typeof Shape>;

function render(shape: Shape): string {
  if (shape.enum) return shape.enum.map((value) => JSON.stringify(value)).join(' | ');
  if (shape.items) return shape.items.enum ? `(${render(shape.items)})[]` : `${render(shape.items)}[]`;
  if (!shape.properties) return [shape.type ?? 'any'].flat().join(' | ');
  const fields = Object.entries(shape.properties).map(([name, field]) => {
    const comment = field.description ? ` /* ${field.description} */` : '';
    return `${name}${shape.required?.includes(name) ? '' : '?'}: ${render(field)}${comment}`;
  });
  return `{ ${fields.join(', ')} }`;
}

/** A JSON Schema as a TypeScript-like type, which costs a model a fraction of the tokens. */
export function describeShape(schema: object): string {
  return render(Shape.parse(schema));
}

const optionalSummary = { type: 'object', properties: { summary: { type: 'string' } } };

/** Checks an output and keeps only the fields that its phase declares, so that no agent can set another's facts. */
export function parseOutput(phase: Phase, given: unknown): Output {
  if (JSON.stringify(given ?? {}).length > limits.textBytes) {
    throw new Refusal(`The output is over ${limits.textBytes / 1024} KB. Call submit again with a shorter one.`);
  }
  const schema: Output = phase.output ?? optionalSummary;
  const remedy = `Call submit again with output: ${describeShape(schema)}`;
  const output = Output.parse(parseArguments(z.fromJSONSchema(schema), given, remedy));
  const declared = Shape.parse(schema).properties;
  return Object.fromEntries(
    Object.entries(output).filter(([field, value]) => value !== undefined && (!declared || field in declared)),
  );
}
