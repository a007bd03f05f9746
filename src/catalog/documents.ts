import { readFileSync } from 'node:fs';
import { findNodeAtLocation, getNodeValue, type Node } from 'jsonc-parser';
import { isMap, isNode, isScalar, isSeq, parseDocument } from 'yaml';
import * as z from 'zod';
import { memoized } from '../collections.ts';
import { shipped } from '../installation.ts';
import { attempt, messageOf } from '../refusal.ts';
import { jsonTree } from '../workspace/files/json.ts';
import { lineAt } from '../workspace/files/lines.ts';
import { type Fault, InvalidDefinition, type KeyPath, tryLoading, unknown } from './problems.ts';
import { inFile, type Source } from './sources.ts';

/** A parsed file that can still say on which line each value stands. */
export interface Document {
  source: Source;
  value: unknown;
  /** Where the value begins or, if it is missing, the nearest value around it. */
  offsetOf(at: KeyPath): number;
}

function problemAt({ file, text }: Source, offset: number, message: string) {
  return { file, line: lineAt(text, offset), message };
}

function yamlOffset(node: unknown, [key, ...rest]: KeyPath): number | undefined {
  const pair = isMap(node) ? node.items.find((item) => isScalar(item.key) && `${item.key.value}` === key) : undefined;
  const item = isSeq(node) && typeof key === 'number' ? node.items[key] : undefined;
  const start = pair?.key ?? item;
  return isNode(start) ? (yamlOffset(pair?.value ?? item, rest) ?? start.range?.[0]) : undefined;
}

export function parseYaml(source: Source): Document {
  const value = source.origin.builtIn ? preparsed().get(source.text) : undefined;
  return value === undefined
    ? parseAfresh(source)
    : { source, value, offsetOf: (at) => parseAfresh(source).offsetOf(at) };
}

function parseAfresh(source: Source): Document {
  const document = parseDocument(source.text, { merge: true, prettyErrors: false, logLevel: 'error' });
  // Later syntax errors mostly follow from the first.
  const [error] = document.errors;
  if (error) throw new InvalidDefinition([problemAt(source, error.pos[0], `Invalid YAML: ${error.message}.`)]);
  try {
    // The round trip refuses an alias that contains itself.
    const value: unknown = JSON.parse(JSON.stringify(document.toJS() ?? {}));
    return { source, value, offsetOf: (at) => yamlOffset(document.contents, at) ?? document.contents?.range[0] ?? 0 };
  } catch (cause) {
    throw new InvalidDefinition([{ file: source.file, message: `Invalid YAML: ${messageOf(cause).split('\n')[0]}.` }]);
  }
}

function repeatedKeys({ type, children = [] }: Node): Node[] {
  const keys = type === 'object' ? children.flatMap((property) => property.children?.[0] ?? []) : [];
  const first = new Map(keys.toReversed().map((key) => [key.value, key]));
  return [...keys.filter((key) => first.get(key.value) !== key), ...children.flatMap(repeatedKeys)];
}

/** JSON as editors accept it: with comments and trailing commas. */
export function parseJson(source: Source): Document {
  const { tree, fault } = inFile(source.file, () => jsonTree(source.text));
  if (fault) throw new InvalidDefinition([problemAt(source, fault.offset, `Invalid JSON: ${fault.cause}.`)]);
  if (!tree) return { source, value: {}, offsetOf: () => 0 };
  const repeats = repeatedKeys(tree).map((key) =>
    problemAt(source, key.offset, `"${key.value}" is given twice. Keep one.`),
  );
  if (repeats.length > 0) throw new InvalidDefinition(repeats);
  const offsetOf = (at: KeyPath): number => {
    const path = at.filter((key) => typeof key !== 'symbol');
    return findNodeAtLocation(tree, path)?.offset ?? offsetOf(at.slice(0, -1));
  };
  return { source, value: getNodeValue(tree), offsetOf };
}

/** Throws if there are any faults, each with its line. */
export function refuse(document: Document, faults: Fault[]): void {
  if (faults.length > 0) throw brokenBy(document, faults);
}

function brokenBy({ source, offsetOf }: Document, faults: Fault[]): InvalidDefinition {
  const problems = faults.map(({ at, message }) => problemAt(source, offsetOf(at), message));
  return new InvalidDefinition(problems.sort((a, b) => a.line - b.line));
}

type Advice = (key: string) => string | undefined;

/** The document's value as the schema gives it. `advice` says what to do about keys that people try, by name. */
export function validate<T>(document: Document, schema: z.ZodType<T>, advice?: Advice): T {
  const shape = shapeOf(document.value, schema, [], advice);
  if ('value' in shape) return shape.value;
  throw brokenBy(document, shape.faults);
}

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

/** zod's issues do not carry their schema, so its keys are put in the issue's message for `explain` to read. */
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

/** A Markdown file's YAML head, with its lines where they were in the file, and the text below it. */
export function splitFrontMatter(source: Source): { head: Source; body: string } {
  const opening = /^\s*(?:<!--(?:(?!-->)[\s\S])*-->\s*)*---[ \t]*\n/.exec(source.text)?.[0];
  if (opening === undefined) return { head: { ...source, text: '' }, body: source.text.trim() };
  const rest = source.text.slice(opening.length);
  const closing = /^---[ \t]*$/m.exec(rest);
  if (!closing) {
    throw new InvalidDefinition([
      { file: source.file, line: 1, message: 'The front matter never ends. Close it with a line of ---.' },
    ]);
  }
  const text = opening.replace(/[^\n]/g, '') + rest.slice(0, closing.index);
  return { head: { ...source, text }, body: rest.slice(closing.index + closing[0].length).trim() };
}

/**
 * Reads a head as Claude Code's users write it, which is often not YAML (`description: Use for: reviews`).
 * A key whose value does not parse keeps that value as plain text.
 */
export function parseLoosely(head: Source): Document {
  const whole = tryLoading(() => parseYaml(head));
  if (whole.value) return whole.value;
  const entries = [...head.text.matchAll(/^([\w-]+)[ \t]*:(.*(?:\n(?![\w-]+[ \t]*:).*)*)/gm)];
  if (entries.length === 0) throw new InvalidDefinition(whole.problems);
  const values = entries.map(([text, key = '', rest = '']) => {
    const document = tryLoading(() => parseYaml({ ...head, text })).value;
    const parsed = z.record(z.string(), z.unknown()).safeParse(document?.value);
    return [key, parsed.success ? parsed.data[key] : rest.trim().replace(/^(["'])([\s\S]*)\1$/, '$2')];
  });
  return {
    source: head,
    value: Object.fromEntries(values),
    offsetOf: ([key]) => entries.find((entry) => entry[1] === key)?.index ?? 0,
  };
}

/** Prose, even where YAML took it for a number, a list or a map. */
export const Prose = z
  .unknown()
  .optional()
  .transform((value) => {
    if (value === undefined || value === null) return undefined;
    return (typeof value === 'string' ? value : JSON.stringify(value)).trim() || undefined;
  });

/** A name goes into file names and URIs, so one that looks like a path is dropped, and the file's name is used. */
export const Name = Prose.transform((name) => (name && /^[^./\\\n][^/\\\n]*$/.test(name) ? name : undefined));

/** Names, as a list or as one string with commas or spaces. Brackets stay with their name: `Bash(git diff:*)`. */
export const Names = z
  .union([z.string(), z.array(z.string())])
  .nullish()
  .transform((value) => {
    if (value === undefined || value === null) return undefined;
    const text = [value].flat().join(',');
    return text.match(/[^\s,"'[\](]+(?:\([^)]*\))?/g) ?? [];
  });

/** The build's list of `[YAML text, its value]`. Starting the YAML parser would be most of the cost of loading a built-in. */
export const preparsedFile = shipped('dist', 'built-ins.json');

/** By their exact text, so a file that was edited since the build is simply not found. */
const preparsed = memoized(
  () => new Map<string, unknown>(attempt(() => JSON.parse(readFileSync(preparsedFile, 'utf8')))),
);
