import { closest } from 'fastest-levenshtein';
import * as z from 'zod';
// As `z.core.toDotPath`, it would put all of zod's locales in the bundle.
import { toDotPath } from 'zod/v4/core';
import { Refusal } from '../refusal.ts';

const Fields = z.record(z.string(), z.unknown());

/**
 * Checks what a model sent. Clients send arrays, objects and numbers as JSON strings, and null for an omitted field:
 * those are read as they were meant. `remedy` ends the refusal.
 */
export function parseArguments<T>(schema: z.ZodType<T>, given: unknown, remedy: string): T {
  let value: unknown = given ?? {};
  for (let depth = 0; ; depth++) {
    const result = schema.safeParse(value, { reportInput: true });
    if (result.success) return result.data;
    if (depth === 3) {
      const problems = result.error.issues.slice(0, 5).map((issue) => explain(schema, issue));
      throw new Refusal(`${problems.join(' ')} ${remedy}`);
    }
    for (const issue of result.error.issues.slice(0, 100)) value = replaced(value, issue.path, asMeant(issue));
  }
}

function asMeant(issue: z.core.$ZodIssue): (value: unknown) => unknown {
  return (value) => {
    if (value === null) return undefined;
    if (issue.code !== 'invalid_type' || typeof value !== 'string') return value;
    try {
      return JSON.parse(value);
    } catch {
      return issue.expected === 'array' && !value.trimStart().startsWith('[') ? [value] : value;
    }
  };
}

function replaced(value: unknown, [key, ...rest]: PropertyKey[], change: (value: unknown) => unknown): unknown {
  if (key === undefined) return change(value);
  if (Array.isArray(value)) return value.with(Number(key), replaced(value[Number(key)], rest, change));
  const fields = Fields.safeParse(value).data;
  return fields ? { ...fields, [key]: replaced(fields[String(key)], rest, change) } : value;
}

function explain(schema: z.ZodType, issue: z.core.$ZodIssue): string {
  const place = toDotPath(issue.path);
  if (issue.code === 'unrecognized_keys' && issue.path.length === 0 && schema instanceof z.ZodObject) {
    const known = Object.keys(schema.shape);
    return issue.keys.map((key) => `Unknown argument \`${key}\`: did you mean \`${closest(key, known)}\`?`).join(' ');
  }
  if (place && issue.input === undefined) return `\`${place}\` is missing.`;
  return place ? `\`${place}\`: ${issue.message}.` : `${issue.message}.`;
}
