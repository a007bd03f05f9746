import * as z from 'zod';
import { messageOf } from '../../refusal.ts';
import { type Fault, type KeyPath, unknown } from '../problems.ts';
import { shapeOf } from '../shapes.ts';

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
export function schemaFaults(schema: Record<string, unknown>, at: KeyPath): Fault[] {
  const faults = [...keywordFaults(schema, at)];
  try {
    if (faults.length === 0) z.fromJSONSchema(schema);
    return faults;
  } catch (error) {
    return [{ at, message: `Invalid JSON Schema: ${messageOf(error)}.` }];
  }
}

/** The fields of a schema at any depth, such as `findings.file`. */
export function fieldsOf(schema: unknown): string[] {
  const { properties = {}, items } = Keywords.safeParse(schema).data ?? {};
  const own = Object.entries(properties).flatMap(([name, inner]) => [
    name,
    ...fieldsOf(inner).map((field) => `${name}.${field}`),
  ]);
  return items === undefined ? own : [...own, ...fieldsOf(items)];
}
