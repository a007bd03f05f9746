import * as z from 'zod';
import { type Fault, type KeyPath, unknown } from './problems.ts';

type Advice = (key: string) => string | undefined;

const typeNames: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a map of keys and values',
  record: 'a map of keys and values',
};

function keysOf(schema: unknown): string[] {
  if (schema instanceof z.ZodObject) return Object.keys(schema.shape).filter((key) => key !== '$schema');
  if (schema instanceof z.ZodRecord) return keysOf(schema.keyType);
  return schema instanceof z.ZodEnum ? schema.options.map(String) : [];
}

/** Only while parsing is the schema at hand, so the keys that it allows travel in the issue's message. */
function allowedKeys(issue: z.core.$ZodRawIssue): string | undefined {
  return issue.code === 'unrecognized_keys' || issue.code === 'invalid_key' ? keysOf(issue.inst).join(' ') : undefined;
}

/** What a union's branch would have accepted, if it turned the value down for being another kind of thing. */
function kindsWanted([issue]: z.core.$ZodIssue[]): string[] | undefined {
  if (!issue || issue.path.length > 0) return undefined;
  if (issue.code === 'invalid_type') return [typeNames[issue.expected] ?? issue.expected];
  if (issue.code === 'invalid_value') return issue.values.map(String);
  if (issue.code !== 'invalid_union') return undefined;
  const branches = issue.errors.map(kindsWanted);
  return branches.every((kinds) => kinds !== undefined) ? branches.flat() : undefined;
}

function explain(issue: z.core.$ZodIssue, base: KeyPath, advice?: Advice): Fault[] {
  const at = [...base, ...issue.path];
  const key = at.findLast((step) => typeof step === 'string');
  const subject = key === undefined ? 'The file' : typeof at.at(-1) === 'number' ? `An item of "${key}"` : `"${key}"`;
  const strayKey = (parent: KeyPath, name: string) => {
    const reason = advice?.(name);
    const known = issue.message.split(' ').filter(Boolean);
    return {
      at: [...parent, name],
      message: reason ? `"${name}" is not allowed. ${reason}` : unknown('key', name, known),
    };
  };

  if (issue.code === 'unrecognized_keys') return issue.keys.map((name) => strayKey(at, name));
  if (issue.code === 'invalid_key') return [strayKey(at.slice(0, -1), key ?? '')];
  const meant = issue.code === 'invalid_union' && issue.errors.find((branch) => !kindsWanted(branch));
  if (meant) return meant.flatMap((inner) => explain(inner, at, advice));
  const choice = [issue, ...(issue.code === 'invalid_union' ? issue.errors.flat() : [])].find(
    ({ code }) => code === 'invalid_value',
  );
  if (choice?.code === 'invalid_value' && typeof issue.input === 'string') {
    return [{ at, message: unknown(key ?? 'value', issue.input, choice.values.map(String)) }];
  }
  const kinds = kindsWanted([{ ...issue, path: [] }]);
  if (!kinds) return [{ at, message: `${subject}: ${issue.message.replace(/\.$/, '')}.` }];
  if (issue.input === undefined) return [{ at, message: `${subject} is missing.` }];
  const empty =
    issue.input === null && at[0] === 'states' ? ' It is empty: in YAML, a value that begins with # needs quotes.' : '';
  return [{ at, message: `${subject} must be ${[...new Set(kinds)].join(', or ')}.${empty}` }];
}

/** Parses a value that stands `at` some place in a document, and puts what is wrong with it in its author's terms. */
export function shapeOf<T>(
  value: unknown,
  schema: z.ZodType<T>,
  at: KeyPath,
  advice?: Advice,
): { value: T; faults: Fault[] } | { faults: Fault[] } {
  // Each schema is used a few times at most, which is quicker than compiling it.
  const result = schema.safeParse(value, { error: allowedKeys, reportInput: true, jitless: true });
  if (result.success) return { value: result.data, faults: [] };
  return { faults: result.error.issues.flatMap((issue) => explain(issue, at, advice)) };
}
