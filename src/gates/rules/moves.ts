// What the source renamed and moved, and the old tests as they would be had they only followed.
import { posix } from 'node:path';
import { functionsIn, headForm, ownForm } from '../syntax/functions.ts';
import { boundNames, importsOf, pathOf, targetsOf, testName } from '../syntax/names.ts';
import { groupBy, type Node, type Replacement, replaced } from '../syntax/tree.ts';
import { type Edit, editOf, linesOf, type Texts } from './edits.ts';

export interface Moves {
  /** Old name to new. */
  names: Map<string, string>;
  /** Old path to new. */
  files: Map<string, string>;
  /** For a definition that went to another file, that file. */
  homes: Map<string, string>;
  /** The forms of the functions and top-level statements that left a file, with the new names. */
  departed: Set<string>;
}

/** Pairs each deleted file with the added one that has most of its lines, if one has half. */
function movedFiles(files: Texts[]): Map<string, string> {
  const telling = (text: string) => [...new Set(linesOf(text))].filter((line) => /\w/.test(line));
  const added = files.filter(({ kind }) => kind === 'added');
  const holders = groupBy(
    added.flatMap((file) => telling(file.after).map((line) => ({ line, file }))),
    ({ line }) => line,
  );
  const moved = new Map<string, string>();
  const taken = new Set<Texts>();
  for (const { path, role, before } of files.filter(({ kind }) => kind === 'deleted')) {
    const lines = telling(before);
    // A line that many files have would make the cost quadratic, and tells them apart no better.
    const shared = groupBy(
      lines.flatMap((line) => holders.get(line)?.slice(0, 8) ?? []),
      ({ file }) => file,
    );
    const [best] = [...shared]
      .filter(([file]) => file.role === role && !taken.has(file))
      .sort((a, b) => b[1].length - a[1].length);
    if (!best || best[1].length * 2 < lines.length) continue;
    moved.set(path, best[0].path);
    taken.add(best[0]);
  }
  return moved;
}

const isWord = ({ type }: Node) => /identifier(_pattern)?$/.test(type) && !type.startsWith('scoped');

/** The names that code outside the file could know it by: no parameters or local variables. */
function definedIn(root: Node): Set<string> {
  const nodes = root.all(({ kind }) => kind === 'import' || kind === 'parameters');
  const isOuter = (node: Node) => !node.above((outer) => outer.field === 'body' && outer.parent?.kind === 'function');
  const named = nodes.filter(
    ({ field, parent }) => /^(name|key)$/.test(field ?? '') || parent?.type === 'package_clause',
  );
  const assigned = nodes
    .flatMap(targetsOf)
    .filter((target) => isOuter(target) || /^(this|self)\./.test(pathOf(target)));
  return new Set([...named.filter(isOuter), ...assigned].map((node) => pathOf(node).replace(/.*\./, '')));
}

/** A name is renamed if it is gone, and a new one stands in most of its places, with the same tokens round it. */
function renamesIn(before: Node, after: Node): [string, string][] {
  const placesOf = (root: Node, other: Node) => {
    const tokensOf = (node: Node) => node.all().filter(({ children }) => children.length === 0);
    const [tokens, kept, defined] = [
      tokensOf(root),
      new Set(tokensOf(other).map(({ value }) => value)),
      definedIn(root),
    ];
    const plain = tokens.map((token) => (isWord(token) && !kept.has(token.value) ? '_' : token.value));
    return tokens.flatMap(({ value: name }, at) =>
      plain[at] === '_' && defined.has(name)
        ? [{ name, place: plain.slice(Math.max(at - 2, 0), at + 7).join(' ') }]
        : [],
    );
  };
  const fresh = groupBy(placesOf(after, before), ({ place }) => place);
  const gone = placesOf(before, after).map(({ name, place }) => ({ name, to: fresh.get(place)?.shift()?.name }));
  return [...groupBy(gone, ({ name }) => name)].flatMap(([name, places]) => {
    const [to] =
      [...groupBy(places, (place) => place.to)].find(([each, { length }]) => each && length * 2 >= places.length) ?? [];
    return to ? [[name, to]] : [];
  });
}

/** The forms by which moved code is known again. */
function formsIn(root: Node): string[] {
  return [...functionsIn(root).map(({ node }) => ownForm(node)), ...root.children.map(headForm)];
}

/** A form, with the new names. Strings keep theirs. */
export function renamed(form: string, names: Map<string, string>): string {
  return names.size === 0
    ? form
    : form.replace(/"(?:[^"\\]|\\.)*"|[\p{L}\p{N}_$]+/gu, (word) => names.get(word) ?? word);
}

const stemOf = (path: string) => posix.parse(path.replace(/\/(index|__init__|mod)\.\w+$/, '.x')).name;

export async function findMoves(texts: Texts[]): Promise<Moves> {
  const files = movedFiles(texts);
  const byPath = new Map(texts.map((file) => [file.path, file]));
  const [names, left, arrived, departed] = [
    new Map<string, string>(),
    new Set<string>(),
    new Map<string, string>(),
    new Set<string>(),
  ];
  for (const file of texts.filter(({ role }) => role === 'source')) {
    const { code } = await editOf(file);
    if (!code) continue;
    const [old, now] = [
      new Set(code.before.children.flatMap(ownNames)),
      new Set(code.after.children.flatMap(ownNames)),
    ];
    for (const name of old) if (!now.has(name)) left.add(name);
    for (const name of now) if (!old.has(name)) arrived.set(name, file.path);
    const stays = new Set(formsIn(code.after));
    for (const form of formsIn(code.before)) if (!stays.has(form)) departed.add(form);
    const successor = byPath.get(files.get(file.path) ?? '');
    const after = successor ? code.parse(successor.after).root : code.after;
    for (const [from, to] of after ? renamesIn(code.before, after) : []) names.set(from, to);
    const isModule = successor && file.path.endsWith('.py') && stemOf(file.path) !== stemOf(successor.path);
    if (isModule) names.set(stemOf(file.path), stemOf(successor.path));
  }
  const homes = new Map(
    [...left]
      .map((name) => names.get(name) ?? name)
      .flatMap((name) => {
        const home = arrived.get(name);
        return home ? [[name, home] as const] : [];
      }),
  );
  return { names, files, homes, departed: new Set([...departed].map((form) => renamed(form, names))) };
}

function ownNames(statement: Node): string[] {
  if (importsOf(statement)) return [];
  const exported = /^(?:module\.)?exports\.([\w$]+)$/.exec(pathOf(statement.children[0]?.child('left')))?.[1];
  return exported ? [exported] : boundNames(statement);
}

/** Whether a module, as an import writes it, can mean this file or its folder. */
function leadsTo(module: string, path: string): boolean {
  const words = module.replace(/(\/index)?(\.[cm]?[jt]sx?)?$/, '').split(/[./]/);
  const home = /\.(go|java)$/.test(path) ? posix.basename(posix.dirname(path)) : stemOf(path);
  return words.slice(/\.(rs|java)$/.test(path) ? -2 : -1).includes(home);
}

/**
 * The old text of a test file, with the source's new names on the lines that the tests changed, and with the imports
 * that followed moved code as they are now. Undefined if that changes nothing.
 */
export function withRenames({ path, before, after, code }: Edit, moves: Moves): string | undefined {
  const { names, files, homes } = moves;
  if (!code || names.size + files.size + homes.size === 0) return undefined;
  const entriesOf = (root: Node) =>
    root.all().flatMap(
      (node) =>
        importsOf(node)?.map((entry, index) => ({
          ...entry,
          node: node.source.syntax === 'go' ? (node.named[index] ?? node) : node,
        })) ?? [],
    );
  const current = groupBy(entriesOf(code.after), ({ name }) => name);
  const swaps = new Map<Node, Set<Node>>();
  const modules = new Map<string, string>();
  const entries = entriesOf(code.before).map((old) => ({
    old,
    now: (current.get(old.name) ?? current.get(names.get(old.name) ?? ''))?.[0],
  }));
  const followed = entries.filter(({ old, now }) => {
    if (!now || now.module === old.module) return false;
    const home = homes.get(now.name);
    const isMoved = (from: string, to: string) =>
      from === path ? stemOf(old.module) === stemOf(now.module) : leadsTo(old.module, from) && leadsTo(now.module, to);
    return (home && leadsTo(now.module, home)) || [...files].some(([from, to]) => isMoved(from, to));
  });
  for (const { old, now } of followed) {
    modules.set(old.module, now?.module ?? old.module);
    swaps.set(old.node, new Set());
  }
  // A statement that is swapped for several may share one with another old statement, which then goes too.
  const incoming = new Set(entries.flatMap(({ old, now }) => (swaps.has(old.node) && now ? [now.node] : [])));
  for (const { old, now } of entries) {
    if (!now || !(swaps.has(old.node) || incoming.has(now.node))) continue;
    const isFollowed =
      followed.some((each) => each.old === old) ||
      now.module === old.module ||
      now.module === renamed(old.module, names);
    if (!isFollowed) return undefined;
    swaps.set(old.node, swaps.get(old.node) ?? new Set());
  }
  for (const { old, now } of entries)
    if (now && swaps.has(old.node) && incoming.delete(now.node)) swaps.get(old.node)?.add(now.node);

  const [lines, surviving] = [linesOf(before), new Set(linesOf(after))];
  const titles = new Set(code.after.all().map((node) => testName(node)));
  const respelled = (node: Node): string | undefined => {
    const { value, text, kind } = node;
    if ((kind !== 'string' && !isWord(node)) || surviving.has(lines[node.line - 1] ?? '')) return undefined;
    const exact = kind === 'string' ? modules.get(value) : names.get(value);
    const owner = node.parent?.kind === 'arguments' ? node.parent.parent : node.parent;
    const inTitle = () =>
      [...names].map(([from, to]) => value.replaceAll(from, to)).find((title) => title !== value && titles.has(title));
    const now = exact ?? (owner && testName(owner) === value ? inTitle() : undefined);
    return now && text.replace(value, () => now);
  };
  const replacements: Replacement[] = [
    ...[...swaps].map(([{ start, end, source }, nodes]) => {
      const indent = source.text.slice(source.text.lastIndexOf('\n', start) + 1, start).replace(/\S.*/, '');
      return { start, end, text: [...nodes].map(({ text }) => text).join(`\n${indent}`) };
    }),
    ...code.before
      .all((node) => swaps.has(node))
      .flatMap((node) => {
        const text = respelled(node);
        return text ? [{ start: node.start, end: node.end, text }] : [];
      }),
  ];
  return replacements.length > 0 ? replaced(before, replacements) : undefined;
}
