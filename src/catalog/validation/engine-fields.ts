import * as z from 'zod';
import type { Fault, KeyPath } from '../problems.ts';

// The engine acts on some fields of outputs and inputs by name, and would silently pass over one of another shape.
// Each zod schema here describes the JSON Schemas that a chart may declare such a field with.

const typed = (...names: string[]) => z.union([z.literal(names), z.array(z.literal([...names, 'null']))]);
const oneOf = (value: z.ZodType) => z.union([z.object({ enum: z.array(value) }), z.object({ const: value })]);
const listOf = (items: z.ZodType) => z.object({ type: typed('array'), items });
const Text = z.union([z.object({ type: typed('string') }), oneOf(z.string())]);
const Finding = z.object({
  required: z.array(z.string()).refine((names) => ['file', 'line', 'message'].every((name) => names.includes(name))),
  properties: z.object({ file: Text, line: z.object({ type: typed('integer', 'number') }), message: Text }),
});

interface Field {
  declaration: z.ZodType;
  example: string;
  /** Without this other field, the engine does not act on it. */
  beside?: string;
}

const text = { declaration: Text, example: '{ type: string }' };
const texts = { declaration: listOf(Text), example: '{ type: array, items: { type: string } }' };
const verdict = {
  declaration: oneOf(z.enum(['approved', 'needs_changes'])),
  example: '{ enum: [approved, needs_changes] }',
};
const findings = {
  declaration: listOf(Finding),
  example: 'a list of objects that require file (string), line (integer) and message (string)',
  beside: 'verdict',
};

const outputFields: Record<string, Field> = {
  verdict,
  findings,
  diagnosis: text,
  summary: text,
  steps: texts,
  files: { ...texts, beside: 'steps' },
  editable_files: texts,
  reference_files: { ...texts, beside: 'editable_files' },
  skills: { ...texts, beside: 'editable_files' },
  instruction: { ...text, beside: 'editable_files' },
};

const inputFields: Record<string, Field> = {
  editable_files: texts,
  follows: text,
  max_iterations: { declaration: z.object({ type: typed('integer', 'number') }), example: '{ type: integer }' },
};

function* fieldFaults(known: Record<string, Field>, declared: Record<string, unknown>, at: KeyPath): Generator<Fault> {
  for (const [name, { declaration, example, beside = name }] of Object.entries(known)) {
    if (!(name in declared && beside in declared) || declaration.safeParse(declared[name]).success) continue;
    const message = `gatechart acts on "${name}", and cannot in this shape. Declare it as ${example}, or give it another name.`;
    yield { at: [...at, name], message };
  }
}

export const inputFieldFaults = (inputs: Record<string, unknown>, at: KeyPath) => fieldFaults(inputFields, inputs, at);

const Declared = z.object({ properties: z.record(z.string(), z.unknown()).default({}) });

/** `at` is the phase's `meta`. */
export function* outputFieldFaults(output: object | undefined, isReview: boolean, at: KeyPath): Generator<Fault> {
  const { properties } = Declared.parse(output ?? {});
  yield* fieldFaults(outputFields, properties, [...at, 'output', 'properties']);
  const missing = isReview && Object.entries({ verdict, findings }).find(([name]) => !(name in properties));
  if (!missing) return;
  const message = `A review's output needs "${missing[0]}". Declare it as ${missing[1].example}, or use "prompt: review".`;
  yield { at: [...at, output ? 'output' : 'review'], message };
}
