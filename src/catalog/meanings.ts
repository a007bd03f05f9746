import * as z from 'zod';
import type { Fault, KeyPath } from './problems.ts';

// The one table of the fields, in outputs and inputs, that the engine acts on by name. It would silently pass over one
// of another shape, so each also says which JSON Schemas a chart may declare it with.

const typed = (...names: string[]) => z.union([z.literal(names), z.array(z.literal([...names, 'null']))]);
const oneOf = (value: z.ZodType) => z.union([z.object({ enum: z.array(value) }), z.object({ const: value })]);
const listOf = (items: z.ZodType) => z.object({ type: typed('array'), items });
const Text = z.union([z.object({ type: typed('string') }), oneOf(z.string())]);
const Finding = z.object({
  required: z.array(z.string()).refine((names) => ['file', 'line', 'message'].every((name) => names.includes(name))),
  properties: z.object({ file: Text, line: z.object({ type: typed('integer', 'number') }), message: Text }),
});

interface Field {
  value: z.ZodType;
  declaration: z.ZodType;
  example: string;
  /** Without this other field, the engine does not act on it. */
  beside?: string;
}

const text = { value: z.string(), declaration: Text, example: '{ type: string }' };
const texts = {
  value: z.array(z.string()),
  declaration: listOf(Text),
  example: '{ type: array, items: { type: string } }',
};
const verdict = {
  value: z.enum(['approved', 'needs_changes']),
  declaration: oneOf(z.enum(['approved', 'needs_changes'])),
  example: '{ enum: [approved, needs_changes] }',
};
const findings = {
  value: z.array(z.object({ file: z.string(), line: z.number(), message: z.string() })),
  declaration: listOf(Finding),
  example: 'a list of objects that require file (string), line (integer) and message (string)',
  beside: 'verdict',
};

const outputFields = {
  verdict,
  findings,
  diagnosis: text,
  summary: text,
  overview: text,
  task_list: text,
  steps: texts,
  files: { ...texts, beside: 'steps' },
  editable_files: texts,
  reference_files: { ...texts, beside: 'editable_files' },
  skills: { ...texts, beside: 'editable_files' },
  instruction: { ...text, beside: 'editable_files' },
};

const inputFields = {
  editable_files: texts,
  follows: text,
  max_iterations: {
    value: z.number(),
    declaration: z.object({ type: typed('integer', 'number') }),
    example: '{ type: integer }',
  },
};

/** What a run sets out to do, which decides how its change must be shown. */
export const Kind = z.enum(['fix', 'feature', 'refactor', 'tests']);
export type Kind = z.infer<typeof Kind>;

/** Every editing workflow has these without declaring them, and a chart may still use either name for something else. */
const impliedFields = { kind: { value: Kind }, untested: { value: z.string().trim().min(1) } };

const fields = { ...outputFields, ...inputFields, ...impliedFields };

/** Those fields of an output, or of a run's inputs, that mean something to the engine. */
export type Meaning = { [Name in keyof typeof fields]?: z.infer<(typeof fields)[Name]['value']> };

export function meaningOf(output: Record<string, unknown> = {}): Meaning {
  const fitting = Object.entries(fields).filter(
    ([name, { value }]) => name in output && value.safeParse(output[name]).success,
  );
  return Object.fromEntries(fitting.map(([name]) => [name, output[name]]));
}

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
