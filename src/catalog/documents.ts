import {
  findNodeAtLocation,
  getNodeValue,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from 'jsonc-parser';
import { isMap, isNode, isScalar, isSeq, parseDocument } from 'yaml';
import type * as z from 'zod';
import { messageOf } from '../refusal.ts';
import { lineAt } from '../workspace/files/lines.ts';
import { preparsed } from './preparsed.ts';
import { Broken, type Fault, type KeyPath } from './problems.ts';
import { shapeOf } from './shapes.ts';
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
  const value = source.origin.builtIn ? preparsed(source.text) : undefined;
  return value === undefined
    ? parseAfresh(source)
    : { source, value, offsetOf: (at) => parseAfresh(source).offsetOf(at) };
}

function parseAfresh(source: Source): Document {
  const document = parseDocument(source.text, { merge: true, prettyErrors: false, logLevel: 'error' });
  // Later syntax errors are mostly echoes of the first.
  const [error] = document.errors;
  if (error) throw new Broken([problemAt(source, error.pos[0], `Invalid YAML: ${error.message}.`)]);
  try {
    // The round trip refuses an alias that contains itself.
    const value: unknown = JSON.parse(JSON.stringify(document.toJS() ?? {}));
    return { source, value, offsetOf: (at) => yamlOffset(document.contents, at) ?? document.contents?.range[0] ?? 0 };
  } catch (cause) {
    throw new Broken([{ file: source.file, message: `Invalid YAML: ${messageOf(cause).split('\n')[0]}.` }]);
  }
}

function repeatedKeys({ type, children = [] }: Node): Node[] {
  const keys = type === 'object' ? children.flatMap((property) => property.children?.[0] ?? []) : [];
  const first = new Map(keys.toReversed().map((key) => [key.value, key]));
  return [...keys.filter((key) => first.get(key.value) !== key), ...children.flatMap(repeatedKeys)];
}

/** JSON as editors accept it: with comments and trailing commas. */
export function parseJson(source: Source): Document {
  const errors: ParseError[] = [];
  const options = { allowTrailingComma: true, allowEmptyContent: true };
  const tree = inFile(source.file, () => parseTree(source.text, errors, options));
  const [error] = errors;
  if (error) {
    const cause = printParseErrorCode(error.error)
      .replace(/\B[A-Z]/g, ' $&')
      .toLowerCase();
    const found = source.text.slice(error.offset, error.offset + Math.min(error.length, 30)) || 'the end';
    throw new Broken([problemAt(source, error.offset, `Invalid JSON: ${cause} at ${found}.`)]);
  }
  if (!tree) return { source, value: {}, offsetOf: () => 0 };
  const repeats = repeatedKeys(tree).map((key) =>
    problemAt(source, key.offset, `"${key.value}" is given twice. Keep one.`),
  );
  if (repeats.length > 0) throw new Broken(repeats);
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

function brokenBy({ source, offsetOf }: Document, faults: Fault[]): Broken {
  const problems = faults.map(({ at, message }) => problemAt(source, offsetOf(at), message));
  return new Broken(problems.sort((a, b) => a.line - b.line));
}

/** The document's value as the schema gives it. `advice` says what to do about keys that people try, by name. */
export function validate<T>(document: Document, schema: z.ZodType<T>, advice?: (key: string) => string | undefined): T {
  const shape = shapeOf(document.value, schema, [], advice);
  if ('value' in shape) return shape.value;
  throw brokenBy(document, shape.faults);
}
