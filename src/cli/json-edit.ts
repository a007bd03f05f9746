import { isDeepStrictEqual } from 'node:util';
import { getNodeValue, type Node } from 'jsonc-parser';
import { Refusal } from '../refusal.ts';
import { jsonTree } from '../workspace/files/json.ts';

function treeOf(text: string, file: string): Node | undefined {
  const { tree, fault } = jsonTree(text.replace(/^\uFEFF/, ' '));
  if (fault) throw new Refusal(`${file}:${fault.line}: not valid JSON (${fault.cause}).`);
  return tree;
}

// Of two equal keys, clients read the last.
const childOf = (node: Node | undefined, key: string) =>
  node?.children?.findLast(({ children }) => children?.[0]?.value === key)?.children?.[1];

export function valueAt(text: string, file: string, path: string[]): unknown {
  const node = path.reduce(childOf, treeOf(text, file));
  return node && getNodeValue(node);
}

/**
 * Sets one value in JSON with comments, in the file's own indentation and line endings. Every other character stays,
 * which jsonc-parser's `modify` does not promise: it reformats the neighbouring lines and moves their comments.
 */
export function withValue(text: string, file: string, path: string[], value: unknown): string {
  const eol = text.includes('\r\n') ? '\r\n' : '\n';
  const unit = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  ';
  const newLine = (depth: number) => eol + unit.repeat(depth);
  const nested = (depth: number) => path.slice(depth).reduceRight((inner, key) => ({ [key]: inner }), value);
  const render = (depth: number) => JSON.stringify(nested(depth), null, unit).replaceAll('\n', newLine(depth));
  const splice = (offset: number, length: number, content: string) =>
    text.slice(0, offset) + content + text.slice(offset + length);

  function set(node: Node, depth: number): string {
    const key = path[depth];
    if (key === undefined && isDeepStrictEqual(structuredClone(getNodeValue(node)), value)) return text;
    if (key === undefined || node.type === 'null') return splice(node.offset, node.length, render(depth));
    if (node.type !== 'object') throw new Refusal(`${file}: ${path[depth - 1] ?? 'the top level'} is not an object.`);
    const child = childOf(node, key);
    if (child) return set(child, depth + 1);
    const start = node.offset + 1;
    const remark = /^[ \t]*\/\/.*/.exec(text.slice(start))?.[0] ?? '';
    const after = node.children?.length ? ',' : node.length === 2 ? newLine(depth) : '';
    return splice(
      start + remark.length,
      0,
      `${newLine(depth + 1)}${JSON.stringify(key)}: ${render(depth + 1)}${after}`,
    );
  }

  const tree = treeOf(text, file);
  return tree ? set(tree, 0) : `${text}${/\S$/.test(text) ? eol : ''}${render(0)}${eol}`;
}
