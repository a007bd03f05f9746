import * as z from 'zod';
import { messageOf } from '../../refusal.ts';
import { type Chart, descendants, type PhaseMeta, type State, type Use } from '../chart.ts';
import type { Definitions, Registry } from '../definitions.ts';
import { shapeOf } from '../documents.ts';
import { inputFieldFaults, outputFieldFaults } from '../meanings.ts';
import { describeProblem, type Fault, type KeyPath, nearest, tryLoading, unknown } from '../problems.ts';
import { agentNamed, withPrompt } from '../workflow.ts';

const checkKinds = ['test', 'types', 'lint', 'build'];

function referenceFaults<T>(noun: string, name: string | undefined, registry: Registry<T>, at: KeyPath): Fault[] {
  if (name === undefined) return [];
  const { value, problems } = tryLoading(() => registry.find(name));
  if (value !== undefined) return [];
  if (problems.length === 0) return [{ at, message: unknown(noun, name, registry.names()) }];
  return problems.map((problem) => ({ at, message: `The ${noun} "${name}" is broken. ${describeProblem(problem)}` }));
}

function useFaults(noun: string, { type, params, at }: Use, known: Record<string, z.ZodType>): Fault[] {
  const schema = Object.hasOwn(known, type) ? known[type] : undefined;
  if (!schema) return [{ at: [...at, 'type'], message: unknown(noun, type, Object.keys(known)) }];
  const { faults } = shapeOf(params ?? {}, schema, [...at, 'params']);
  return faults.map((fault) => ({ ...fault, message: `In the params of ${type}: ${fault.message}` }));
}

function* roleFaults(
  { agent, gate, confirm, children, automatic, clean = [] }: PhaseMeta,
  at: KeyPath,
): Generator<Fault> {
  if (confirm !== undefined && (gate || agent !== undefined)) {
    yield {
      at,
      message: `"confirm" asks the user, so it cannot go with "${gate ? 'gate' : 'agent'}". Make them two phases.`,
    };
  }
  if (children && (gate || agent !== undefined || confirm !== undefined)) {
    yield { at, message: '"children" do all the work of their phase, so it has no "agent", "gate" or "confirm".' };
  }
  if (confirm === undefined && !gate && agent === undefined && !children) {
    yield { at, message: 'A phase needs "agent", "gate: true", "confirm" or "children".' };
  }
  if (automatic && clean.length === 0) {
    yield {
      at: [...at, 'automatic'],
      message: '"automatic" needs "clean": the checks that let the phase complete by itself.',
    };
  }
  // Any other name may be one of the project's own checks.
  for (const kind of clean.filter((name) => !checkKinds.includes(name) && nearest(name, checkKinds))) {
    yield { at: [...at, 'clean'], message: unknown('kind of check', kind, checkKinds) };
  }
}

function* outputFaults({ output, cites = [], review = false }: PhaseMeta, at: KeyPath): Generator<Fault> {
  const faults = output ? schemaFaults({ type: 'object', ...output }, [...at, 'output']) : [];
  if (faults.length > 0) return yield* faults;
  if ((output?.type ?? 'object') !== 'object') {
    yield {
      at: [...at, 'output', 'type'],
      message: 'An output is an object. Put this value in one of its "properties".',
    };
  }
  yield* outputFieldFaults(output, review, at);
  const fields = fieldsOf(output);
  for (const field of cites.filter((name) => !fields.includes(name))) {
    yield { at: [...at, 'cites'], message: unknown('output field', field, fields) };
  }
}

function* phaseFaults(own: PhaseMeta, at: KeyPath, definitions: Definitions): Generator<Fault> {
  const promptFaults = referenceFaults('prompt', own.prompt, definitions.prompts, [...at, 'prompt']);
  const meta = promptFaults.length > 0 ? own : withPrompt(own, definitions);
  yield* referenceFaults('agent', meta.agent, definitions.agents, [...at, 'agent']);
  if (promptFaults.length > 0) return yield* promptFaults;

  const agent = tryLoading(() => agentNamed(meta.agent, definitions)).value;
  const known = Object.keys(definitions.vocabulary.tools);
  const faults = [...roleFaults(meta, at), ...outputFaults(meta, at)];
  for (const [index, tool] of (meta.tools ?? []).entries()) {
    if (!known.includes(tool)) {
      faults.push({ at: [...at, 'tools', index], message: unknown('tool', tool, known) });
    } else if (own.tools && agent && !agent.tools.includes(tool)) {
      // Only the state's own list is held to this: a shared prompt serves many agents, and may name a tool that one lacks.
      const message = `A phase can only narrow its agent's tools, and ${agent.name} has no ${tool}. It has: ${agent.tools.join(', ')}.`;
      faults.push({ at: [...at, 'tools', index], message });
    }
  }
  for (const fault of faults) {
    const key = fault.at[at.length];
    if (key === undefined || key in own) {
      yield fault;
    } else {
      yield { at: [...at, 'prompt'], message: `In "${String(key)}" of the prompt "${own.prompt}": ${fault.message}` };
    }
  }
}

function* settingFaults({ meta = {} }: Chart, definitions: Definitions): Generator<Fault> {
  const { inputs = {}, recall = {} } = meta;
  for (const [name, schema] of Object.entries(inputs)) yield* schemaFaults(schema, ['meta', 'inputs', name]);
  yield* inputFieldFaults(inputs, ['meta', 'inputs']);
  for (const key of ['state_file', 'report_file'] as const) {
    yield* referenceFaults('template', meta[key], definitions.templates, ['meta', key]);
  }
  for (const [input, file] of Object.entries(recall)) {
    const at = ['meta', 'recall', input];
    if (!Object.hasOwn(inputs, input)) yield { at, message: unknown('input', input, Object.keys(inputs)) };
    yield* referenceFaults('report file', file, definitions.templates, at);
  }
}

/** What is wrong with the things that a chart names: guards, actions, agents, tools, prompts, templates and schemas. */
export function* nameFaults(chart: Chart, root: State, definitions: Definitions): Generator<Fault> {
  yield* settingFaults(chart, definitions);
  for (const { config, at, branches } of descendants(root)) {
    if (config.meta) yield* phaseFaults(config.meta, [...at, 'meta'], definitions);
    for (const { guard, actions } of branches) {
      if (guard) yield* useFaults('guard', guard, definitions.vocabulary.guards);
      for (const action of actions) yield* useFaults('action', action, definitions.vocabulary.actions);
    }
  }
}

const Type = z.enum(['string', 'number', 'integer', 'boolean', 'array', 'object', 'null']);
const Count = z.int().min(0);

/** The keywords that are enforced. JSON Schema ignores any other, so a misspelt one would let everything through. */
const Keywords = z
  .strictObject({
    $schema: z.string(),
    $comment: z.string(),
    title: z.string(),
    description: z.string(),
    default: z.json(),
    examples: z.array(z.json()),
    type: z.union([Type, z.array(Type)]),
    enum: z.array(z.json()).min(1),
    const: z.json(),
    anyOf: z.array(z.unknown()),
    oneOf: z.array(z.unknown()),
    allOf: z.array(z.unknown()),
    properties: z.record(z.string(), z.unknown()),
    required: z.array(z.string()),
    additionalProperties: z.unknown(),
    minProperties: Count,
    maxProperties: Count,
    items: z.unknown(),
    minItems: Count,
    maxItems: Count,
    uniqueItems: z.boolean(),
    minLength: Count,
    maxLength: Count,
    pattern: z.string(),
    format: z.string(),
    minimum: z.number(),
    maximum: z.number(),
    exclusiveMinimum: z.number(),
    exclusiveMaximum: z.number(),
    multipleOf: z.number(),
  })
  .partial();

const needsType = /^(properties|required|items|pattern|format|multipleOf|uniqueItems|min|max|exclusive|additional)/;

function* keywordFaults(value: unknown, at: KeyPath): Generator<Fault> {
  const shape = shapeOf(value, Keywords, at, (key) =>
    /^\$(ref|defs)$/.test(key) ? 'Write the schema out in place.' : undefined,
  );
  if (!('value' in shape)) return yield* shape.faults;
  const { type, properties = {}, required = [], items, additionalProperties } = shape.value;
  const untyped = type === undefined && Object.keys(shape.value).find((key) => needsType.test(key));
  if (untyped) yield { at, message: `"${untyped}" is enforced only beside a "type". Add one.` };
  const fields = Object.keys(properties);
  for (const [index, name] of required.entries()) {
    if (fields.includes(name)) continue;
    const message =
      fields.length > 0
        ? unknown('required field', name, fields)
        : `Describe the required field "${name}" in "properties".`;
    yield { at: [...at, 'required', index], message };
  }
  for (const name of fields) yield* keywordFaults(properties[name], [...at, 'properties', name]);
  if (items !== undefined) yield* keywordFaults(items, [...at, 'items']);
  if (typeof additionalProperties === 'object') {
    yield* keywordFaults(additionalProperties, [...at, 'additionalProperties']);
  }
  for (const key of ['anyOf', 'oneOf', 'allOf'] as const) {
    for (const [index, option] of (shape.value[key] ?? []).entries()) yield* keywordFaults(option, [...at, key, index]);
  }
}

/** What would keep a JSON Schema from being enforced as its author means it. */
function schemaFaults(schema: Record<string, unknown>, at: KeyPath): Fault[] {
  const faults = [...keywordFaults(schema, at)];
  try {
    if (faults.length === 0) z.fromJSONSchema(schema);
    return faults;
  } catch (error) {
    return [{ at, message: `Invalid JSON Schema: ${messageOf(error)}.` }];
  }
}

/** The fields of a schema at any depth, such as `findings.file`. */
function fieldsOf(schema: unknown): string[] {
  const { properties = {}, items } = Keywords.safeParse(schema).data ?? {};
  const own = Object.entries(properties).flatMap(([name, inner]) => [
    name,
    ...fieldsOf(inner).map((field) => `${name}.${field}`),
  ]);
  return items === undefined ? own : [...own, ...fieldsOf(items)];
}
