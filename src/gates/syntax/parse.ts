import { createRequire } from 'node:module';
import treeSitter, { type Parser, type TreeCursor } from '@vscode/tree-sitter-wasm';
import { memoized } from '../../collections.ts';
import { grammarFor, type Kind, kindsIn, type Syntax, withoutGrammarGaps } from './languages.ts';
import { Node, Source } from './tree.ts';

/** Past any of these, a file counts as one that does not parse. */
const limits = { characters: 1_000_000, depth: 1000, ms: 20_000 };

/** A file's tree; or why it has none, as the end of a sentence about the file. */
type Parsed = { root: Node; problem?: undefined } | { root?: undefined; problem: string; line?: number };
/** Lines that read as one of `skipped` are left out. */
export type Parse = (text: string, skipped?: string[]) => Parsed;

interface Grammar {
  parser: Parser;
  kinds: Map<string, Kind>;
}

const startRuntime = memoized(() => treeSitter.Parser.init());

const loadGrammar = memoized(async (name: string, syntax: Syntax): Promise<Grammar> => {
  await startRuntime();
  const file = createRequire(import.meta.url).resolve(`@vscode/tree-sitter-wasm/wasm/tree-sitter-${name}.wasm`);
  return { parser: new treeSitter.Parser().setLanguage(await treeSitter.Language.load(file)), kinds: kindsIn(syntax) };
});

/** A parser for the file's language, if there is one. */
export async function parserFor(path: string, text: string): Promise<Parse | undefined> {
  const { syntax, name } = grammarFor(path, text) ?? {};
  if (!syntax || !name) return undefined;
  const grammar = await loadGrammar(name, syntax);
  return (each, skipped = []) => parse(grammar, new Source(each, syntax), skipped);
}

function parse(grammar: Grammar, source: Source, skipped: string[]): Parsed {
  if (source.text.length > limits.characters) return { problem: 'is larger than 1 MB' };
  try {
    // Go's grammar wants the last line ended.
    const attempt = (text: string) => read(grammar, source, `${text}\n`, 0, 0);
    const blanked = (line: string) => (skipped.includes(line) ? ' '.repeat(line.length) : line);
    const text = skipped.length > 0 ? source.text.replace(/[^\n]+/g, blanked) : source.text;
    let root = attempt(text);
    if (typeof root === 'number') root = attempt(withoutGrammarGaps(text, source.syntax));
    if (typeof root !== 'number' && source.syntax === 'python') root = root.all().find(isBadPython)?.start ?? root;
    if (typeof root !== 'number') return { root };
    const line = source.lineAt(root);
    return { problem: `has a syntax error near line ${line}`, line };
  } catch (error) {
    if (error instanceof RangeError) return { problem: 'is nested too deeply, or takes too long to parse' };
    throw error;
  }
}

/** What Python refuses and its grammar lets by: wrong indentation, an empty block, a lone `try`, Python 2's `print`. */
function isBadPython(node: Node): boolean {
  const { type, parent } = node;
  if (type === 'try_statement') return !node.children.some((child) => child.type.endsWith('_clause'));
  if (type === 'print_statement') return node.named[0]?.type !== 'chevron';
  if (node.kind === 'block' && parent)
    return node.text.trim() === '' || (node.children.length === 0 && !/["']/.test(node.text));
  const leader =
    parent?.kind === 'block' ? parent.children[0] : /^(elif|else|except|finally)_clause$/.test(type) && parent;
  const indent = leader ? node.indent : undefined;
  return (
    indent !== undefined && leader !== false && indent !== (parent?.type === 'module' ? '' : (leader?.indent ?? indent))
  );
}

/** The tree of `text`, which stands at `offset` in the source; or where its first error is. */
function read(grammar: Grammar, source: Source, text: string, offset: number, depth: number): Node | number {
  const deadline = Date.now() + limits.ms;
  let reached = 0;
  // Recovering from errors can take far longer than parsing, and no rule reads a recovered tree.
  const tree = grammar.parser.parse(text, null, {
    progressCallback({ hasError, currentOffset }) {
      reached = currentOffset / 2;
      return hasError || Date.now() > deadline;
    },
  });
  if (!tree) {
    grammar.parser.reset();
    if (Date.now() > deadline) throw new RangeError();
    return reached;
  }
  const cursor = tree.walk();
  try {
    let node = tree.rootNode;
    if (!node.hasError) return build(cursor, { grammar, source, offset }, depth);
    for (let inner: typeof node | null | undefined = node; inner; inner = inner.children.find((each) => each?.hasError))
      node = inner;
    return node.startIndex;
  } finally {
    cursor.delete();
    tree.delete();
  }
}

interface Reading {
  grammar: Grammar;
  source: Source;
  offset: number;
}

/** Python may write these with or without brackets. */
const pythonAliases = new Map([
  ['expression_list', 'tuple'],
  ['pattern_list', 'tuple_pattern'],
]);

function build(cursor: TreeCursor, reading: Reading, depth: number): Node {
  if (depth > limits.depth) throw new RangeError();
  const { grammar, source, offset } = reading;
  const type = (source.syntax === 'python' && pythonAliases.get(cursor.nodeType)) || cursor.nodeType;
  const node = new Node(source, type, cursor.nodeIsNamed, cursor.startIndex + offset, cursor.endIndex + offset);
  node.kind = node.isNamed ? grammar.kinds.get(type) : undefined;
  node.field = cursor.currentFieldName ?? undefined;
  const written: Node[] = [];
  if (node.kind !== 'comment' && cursor.gotoFirstChild()) {
    do written.push(build(cursor, reading, depth + 1));
    while (cursor.gotoNextSibling());
    cursor.gotoParent();
  }
  if (node.kind === 'string') readString(node, written);
  else if (written.length === 0 || type === 'format_specifier') node.value = spelled(node);
  else node.children = tidied(node, written);
  if (type === 'macro_invocation') node.children = node.children.map((child) => expanded(child, reading, depth));
  for (const child of node.children) child.parent = node;
  return node;
}

function spelled({ type, text, kind }: Node): string {
  if (type === 'regex_flags') return [...text].sort().join('');
  if (kind === 'block') return '';
  if (kind === 'literal' && /^\.?\d/.test(text)) return spelledNumber(text);
  if (type !== 'jsx_text') return text;
  // As JSX reads it: space beside a line break is layout.
  const lines = text.split('\n').map((line, at, all) => {
    const started = at > 0 ? line.trimStart() : line;
    return at < all.length - 1 ? started.trimEnd() : started;
  });
  return JSON.stringify(lines.filter(Boolean).join(' '));
}

/** As formatters leave it: `1_000`, `0XFF`, `.5` and `2.50` are `1000`, `0xff`, `0.5` and `2.5`. */
function spelledNumber(text: string): string {
  const plain = text.toLowerCase().replaceAll('_', '').replace(/^\./, '0.').replace(/\.$/, '.0');
  return plain.replace(/^(\d+\.\d+?)0+$/, '$1');
}

/** Gives a string its content as `value`, and as children the pieces of text between its interpolations. */
function readString(node: Node, written: Node[]): void {
  const { source, text } = node;
  const [opening = '', letters = '', fence = '', quote = ''] =
    /^([a-z]*)(#*)("""(?=[\s\S]{3})|'''(?=[\s\S]{3})|["'`])/i.exec(text) ?? [];
  const prefix = source.syntax === 'go' && quote === '`' ? 'r' : letters.toLowerCase().replace('u', '');
  const unescaped = (pair: string, escaped: string) => (`'"\``.includes(escaped) ? escaped : pair);
  let from = node.start + opening.length;
  const addText = (to: number) => {
    const piece = new Node(source, 'text', false, from, to);
    const content = piece.text.replaceAll('\r\n', '\n');
    const plain = prefix.includes('r') ? content : content.replace(/\\([\s\S])/g, unescaped);
    piece.value = prefix + JSON.stringify(plain);
    node.value += plain;
    node.children.push(piece);
  };
  for (const interpolation of written.filter(({ kind }) => kind === 'interpolation')) {
    addText(interpolation.start);
    node.children.push(interpolation);
    node.value += interpolation.text;
    from = interpolation.end;
  }
  addText(node.end - quote.length - fence.length);
  node.type = 'string';
}

const punctuation = new Set(['(', ')', '[', ']', '{', '}', ',', ';', '\n', '\0']);
/** Comments that Go's toolchain obeys. */
const directive = /^\/\/(go:\w|export | ?\+build )/;
const expectedOutput = /^\/\/\s*(unordered )?output:/i;

/** A node's children, without what only lays them out, and with decorators inside what they decorate. */
function tidied(parent: Node, written: Node[]): Node[] {
  const children: Node[] = [];
  let isOutput = false;
  for (const [index, node] of written.entries()) {
    if (node.kind === 'comment' && parent.source.syntax === 'go') {
      isOutput ||= expectedOutput.test(node.text);
      const isCgo = written[index + 1]?.text === 'import "C"';
      if (isOutput || isCgo || directive.test(node.text)) {
        Object.assign(node, { kind: undefined, type: 'directive', value: node.text.replace(/\s+/g, ' ') });
      }
    }
    if (node.kind === 'grouping') {
      for (const child of node.children) children.push(Object.assign(child, { field: node.field ?? child.field }));
    } else if (!isLayout(node, parent, written[index - 1], written[index + 1])) children.push(node);
  }
  const [key] = children;
  // TypeScript's grammar wraps each parameter, and JavaScript's does not.
  if (parent.type === 'required_parameter' && children.length === 1) parent.kind = 'grouping';
  if (parent.kind === 'pair' && parent.source.syntax === 'js' && key?.kind === 'string' && /^\w+$/.test(key.value)) {
    Object.assign(key, { kind: undefined, type: 'property_identifier', children: [] });
  }
  if (parent.type === 'arrow_function') return children.map(withParameterList);
  if (parent.type === 'decorated_definition') for (const child of children) child.field = undefined;
  return parent.type === 'decorated_definition' || parent.source.syntax === 'rust' ? decorated(children) : children;
}

function isLayout(node: Node, parent: Node, previous: Node | undefined, next: Node | undefined): boolean {
  const { syntax } = node.source;
  if (node.isNamed) {
    const [only, second] = node.children;
    const isDocstring = syntax === 'python' && node.type === 'expression_statement' && only?.kind === 'string';
    return (
      node.kind === 'comment' ||
      (node.field === 'superclasses' && /^\((object)?\)$/.test(node.text)) ||
      (node.type === 'jsx_text' && node.value === '""') ||
      (isDocstring && !second && only.children.length === 1)
    );
  }
  if (!punctuation.has(node.type)) return false;
  // A macro's tokens, `[0; 3]`, `for (;a;)`, `[a, , b]`, `a[1,]` and `int[][]` are told apart by nothing else.
  if (parent.type.startsWith('token_')) return node.type === ',' && next?.end === parent.end;
  if (parent.type === 'dimensions') return false;
  if (node.type === ';') return !/^(array_expression|for_statement|for_clause)$/.test(parent.type);
  if (node.type === ',') return parent.kind !== 'index' && previous?.type !== ',' && previous?.type !== '[';
  return true;
}

/** `x => …` is `(x) => …`. */
function withParameterList(node: Node): Node {
  if (node.field !== 'parameter') return node;
  const list = new Node(node.source, 'formal_parameters', true, node.start, node.end);
  node.parent = list;
  return Object.assign(list, { kind: 'parameters', field: 'parameters', children: [node] });
}

function decorated(nodes: Node[]): Node[] {
  const items: Node[] = [];
  let waiting: Node[] = [];
  for (const node of nodes) {
    if (node.kind === 'decorator') waiting.push(node);
    else if (node.children.length === 0 || waiting.length === 0) items.push(...waiting.splice(0), node);
    else {
      for (const decorator of waiting) decorator.parent = node;
      items.push(Object.assign(node, { start: waiting[0]?.start, children: [...waiting, ...node.children] }));
      waiting = [];
    }
  }
  return [...items, ...waiting];
}

/** Rust's grammar leaves a macro's input as tokens. Most of it is arguments, a list or a block, and is read as that. */
function expanded(tokens: Node, { grammar, source }: Reading, depth: number): Node {
  if (tokens.type !== 'token_tree') return tokens;
  const callee = tokens.text.startsWith('(') ? 'm' : '';
  const root = read(grammar, source, `${callee}${tokens.text};`, tokens.start - callee.length, depth);
  const expression = typeof root === 'number' ? undefined : root.children[0]?.children[0];
  return (callee ? expression?.child('arguments') : expression) ?? tokens;
}
