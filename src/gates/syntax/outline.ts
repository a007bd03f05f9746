import { isName, isString, type Language, type Token, tokensOf } from './tokens.ts';

/** A statement, or an element of a list. Two parts have the same `text` if they differ only in formatting. */
export interface Part {
  nodes: (string | Group)[];
  text: string;
  line: number;
  /** Where its last token or closing bracket is. */
  lastLine: number;
}

/** What is between brackets. An indented block counts as braces. */
export interface Group {
  open: string;
  list: boolean;
  parts: Part[];
}

interface Nested extends Token {
  inner?: Nested[];
  indented?: boolean;
  closedOn?: number;
}

const closers = new Map([
  ['(', ')'],
  ['[', ']'],
  ['{', '}'],
]);
const deepest = 200;

/** Splits code into nested statements and lists: enough structure to compare two versions, and any text has one. */
export function outline(source: string, language: Language): Part[] {
  const nested = nest(tokensOf(source, language));
  return statements(language === 'python' ? nestIndents(nested) : nested, language).map((nodes) =>
    partOf(nodes, language, false),
  );
}

function nest(tokens: Token[]): Nested[] {
  const top: Nested[] = [];
  const open: Nested[] = [];
  for (const token of tokens) {
    const group = open.at(-1);
    if (group && closers.get(group.text) === token.text) {
      group.closedOn = token.line;
      open.pop();
      continue;
    }
    const node = closers.has(token.text) && open.length < deepest ? { ...token, inner: [] } : token;
    (group?.inner ?? top).push(node);
    if (node !== token) open.push(node);
  }
  return top;
}

function nestIndents(nodes: Nested[]): Nested[] {
  const top: Nested[] = [];
  const open: { indent: number; inner: Nested[] }[] = [];
  for (const node of nodes) {
    const { indent, line } = node;
    if (indent !== undefined) {
      while (indent < (open.at(-1)?.indent ?? 0)) open.pop();
      const block = open.at(-1) ?? { indent: 0, inner: top };
      if (indent > block.indent && open.length < deepest) {
        const inner: Nested[] = [];
        block.inner.push({ text: '{', line, inner, indented: true });
        open.push({ indent, inner });
      }
    }
    (open.at(-1)?.inner ?? top).push(node);
  }
  return top;
}

function statements(nodes: Nested[], language: Language): Nested[][] {
  const all: Nested[][] = [];
  let current: Nested[] = [];
  for (const [index, node] of nodes.entries()) {
    if (node.text === ';' && nodes[index + 1]?.text === 'else') continue;
    if (node.text === ';' || (current.length > 0 && endsBefore(current, node, language))) {
      all.push(current);
      current = [];
    }
    if (node.text !== ';') current.push(node);
  }
  const isDocstring = ([only, next]: Nested[]) => language === 'python' && !next && isString(only?.text ?? '');
  return [...all, current].filter((statement) => statement.length > 0 && !isDocstring(statement));
}

const awaitsMore = /^(else|do|new|typeof|await|in|of|instanceof|extends|as|const|let|var|export|default|async)$/;
const carriesOn = /^(else|catch|finally|as|in|of|instanceof|extends|satisfies)$/;

function endsBefore(current: Nested[], next: Nested, language: Language): boolean {
  const last = current.at(-1);
  if (!last) return false;
  const newLine = next.indent !== undefined;
  if (language === 'python') return newLine && current.findLast(({ indent }) => indent !== undefined)?.text !== '@';
  const starts = /^[\p{L}\p{N}_$"#@]|^\/\/|^\+\+|^--/u.test(next.text) && !carriesOn.test(next.text);
  if (language === 'rust' && /^(test_)?case$/.test(last.inner?.[0]?.text ?? '')) return last.text === '[';
  if (language === 'rust' || language === 'java') return last.text === '{' && starts;
  const complete = last.inner !== undefined || /[\p{L}\p{N}_$"]$|^(\+\+|--|\/.+)$/u.test(last.text);
  if (language === 'go') return newLine && complete;
  const isHeader = last.text === '(' && /^(if|for|while)$/.test(current.at(-2)?.text ?? '');
  const isUnfinished = awaitsMore.test(last.text) && !/^(as|\.)$/.test(current.at(-2)?.text ?? '');
  return newLine && complete && starts && !isHeader && !isUnfinished;
}

function partOf(written: Nested[], language: Language, inList: boolean): Part {
  const nodes = withoutSpareBrackets(written, language).map((node, index, all) => {
    const previous = all[index - 1]?.text;
    const isKey = language === 'js' && inList && index === 0 && all[1]?.text === ':';
    if (isKey && /^"\w+"$/.test(node.text)) return node.text.slice(1, -1);
    return node.inner ? groupOf(node, language, previous ? /^[=:]$/.test(previous) : inList) : node.text;
  });
  const [line, last] = [written[0]?.line ?? 1, written.at(-1)];
  return { nodes, text: nodes.map(textOf).join(' '), line, lastLine: last?.closedOn ?? last?.line ?? line };
}

function groupOf({ text: open, inner = [], indented }: Nested, language: Language, isValue: boolean): Group {
  const bracketed = language === 'python' && !indented;
  const found = bracketed ? [inner] : statements(inner, language);
  const [only = []] = found;
  const has = (pattern: RegExp) => only.some(({ text }) => pattern.test(text));
  const looksListed = has(/^,$/) && !has(/^(:?=|return|var|for|if|fn|throws)$/);
  const list = !indented && found.length <= 1 && (bracketed || open !== '{' || isValue || looksListed);
  return { open, list, parts: (list ? elements(only) : found).map((nodes) => partOf(nodes, language, list)) };
}

function elements(nodes: Nested[]): Nested[][] {
  const all: Nested[][] = [[]];
  for (const node of nodes) {
    if (node.text === ',') all.push([]);
    else all.at(-1)?.push(node);
  }
  return all.at(-1)?.length === 0 ? all.slice(0, -1) : all;
}

/** Formatters add and remove brackets round a lone parameter, or round a whole expression that they wrap. */
function withoutSpareBrackets(nodes: Nested[], language: Language): Nested[] {
  return nodes.flatMap((node, index) => {
    const { text, inner } = node;
    if (text !== '(' || !inner?.length || inner.some((each) => /^(,|for)$/.test(each.text))) return [node];
    const [previous, next] = [nodes[index - 1]?.text ?? '', nodes[index + 1]?.text ?? ''];
    const loneParameter = next === '=>' && inner.length === 1 && isName(inner[0]?.text ?? '');
    const opens = language === 'python' ? /^(assert|return|[-+=]?=|,|:|->|if|elif|while)$/ : /^(return|throw|=|=>)$/;
    const wholeExpression = opens.test(previous) && /^[,:]?$/.test(next) && (previous !== '==' || isOperand(inner));
    return loneParameter || wholeExpression ? withoutSpareBrackets(inner, language) : [node];
  });
}

function isOperand(nodes: Nested[]): boolean {
  return !nodes.some(({ text }) => /^(or|and|if|not|in|is|[=!<>]=?)$/.test(text));
}

export function textOf(node: string | Group): string {
  if (typeof node === 'string') return node;
  const inner = node.parts.map(({ text }) => text).join(node.list ? ' , ' : ' ; ');
  return `${node.open} ${inner} ${closers.get(node.open)}`;
}

/** The part's own tokens, with each group reduced to its opening bracket. */
export function surface({ nodes }: Part): string[] {
  return nodes.map((node) => (typeof node === 'string' ? node : node.open));
}

export function groupsOf({ nodes }: Part): Group[] {
  return nodes.filter((node) => typeof node !== 'string');
}

/** These parts and every part inside them. */
export function descendants(parts: Part[]): Part[] {
  return parts.flatMap((part) => [part, ...groupsOf(part).flatMap((group) => descendants(group.parts))]);
}
