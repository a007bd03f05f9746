// What the source renamed and moved, and the old tests as they would be had they only followed.

import { posix } from 'node:path';
import { groupBy, surplus } from '../../collections.ts';
import { exportsOf, functionsIn, headForm, ownForm } from '../syntax/functions.ts';
import {
  argumentsOf,
  boundNames,
  calleeOf,
  type Import,
  importsOf,
  pathOf,
  targetsOf,
  testName,
} from '../syntax/names.ts';
import { type Node, replaced } from '../syntax/tree.ts';
import { type Edit, editOf, type Texts, trimmedLines } from './edits.ts';

export interface Moves {
  /** Old name to new. */
  names: Map<string, string>;
  /** Old path to new. */
  files: Map<string, string>;
  /** Each moved file as `OLD NEW`, by the last word of an import of it. */
  modules: Set<string>;
  /** For a definition that went to another file, the last word of an import of that file. */
  homes: Map<string, string>;
  /** The forms of the functions and top-level statements that left a file, with the new names. */
  departed: Set<string>;
  /** The private functions that gained or lost parameters. */
  reshaped: Set<string>;
}

/** Pairs each deleted file with the added one that has most of its lines, if one has half. */
function movedFiles(files: Texts[]): Map<string, string> {
  const telling = (text: string) => [...new Set(trimmedLines(text))].filter((line) => /\w/.test(line));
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

const lastName = (path: string) => path.replace(/.*\./, '');

/** JavaScript's tests can call only what is exported. */
function reshapedIn(before: Node, after: Node): string[] {
  if (after.source.syntax === 'js') return [];
  const exported = new Set(exportsOf(before));
  const arity = (node: Node) => node.child('parameters')?.named.length;
  const old = groupBy(functionsIn(before), ({ name }) => name);
  return functionsIn(after)
    .filter(({ name }) => !exported.has(name) && !name.endsWith('__'))
    .filter(({ name, node }) => old.get(name)?.every((each) => arity(each.node) !== arity(node)))
    .map(({ name }) => lastName(name));
}

/** The forms by which moved code is known again. */
function formsIn(root: Node): string[] {
  return [...functionsIn(root).map(({ node }) => ownForm(node)), ...root.children.map(headForm)];
}

/** A form, with the new names. Strings and the types of nodes keep theirs. */
export function renamed(form: string, names: Map<string, string>): string {
  return names.size === 0
    ? form
    : form.replace(/"(?:[^"\\]|\\.)*"|\(\w+|[\p{L}\p{N}_$]+/gu, (word) => names.get(word) ?? word);
}

/** The name by which a file is imported. */
export const stemOf = (path: string) => posix.parse(path.replace(/\/(index|__init__|mod)\.\w+$/, '.x')).name;

const moduleOf = (path: string) => (/\.(go|java)$/.test(path) ? posix.basename(posix.dirname(path)) : stemOf(path));

export async function findMoves(texts: Texts[]): Promise<Moves> {
  const files = movedFiles(texts);
  const byPath = new Map(texts.map((file) => [file.path, file]));
  const names = new Map<string, string>();
  const left: string[][] = [];
  const arrived = new Map<string, string>();
  const departed: string[][] = [];
  const reshaped = new Set<string>();
  for (const file of texts.filter(({ role }) => role === 'source')) {
    const { code } = await editOf(file);
    if (!code) continue;
    const [old, now] = [code.before.children.flatMap(ownNames), code.after.children.flatMap(ownNames)];
    left.push(surplus(now, old, String));
    for (const name of surplus(old, now, String)) arrived.set(name, moduleOf(file.path));
    departed.push(surplus(formsIn(code.after), formsIn(code.before), String));
    for (const name of reshapedIn(code.before, code.after)) reshaped.add(name);
    const successor = byPath.get(files.get(file.path) ?? '');
    const after = successor ? code.parse(successor.after).root : code.after;
    for (const [from, to] of after ? renamesIn(code.before, after) : []) names.set(from, to);
    // Python's code uses a module by its file's name.
    const isModule = successor && file.path.endsWith('.py') && stemOf(file.path) !== stemOf(successor.path);
    if (isModule) names.set(stemOf(file.path), stemOf(successor.path));
  }
  const moved = new Set(left.flat().map((name) => names.get(name) ?? name));
  return {
    names,
    files,
    reshaped,
    modules: new Set([...files].map((paths) => paths.map(moduleOf).join(' '))),
    homes: new Map([...arrived].filter(([name]) => moved.has(name))),
    departed: new Set(departed.flat().flatMap((form) => [form, renamed(form, names)])),
  };
}

function ownNames(statement: Node): string[] {
  if (importsOf(statement)) return [];
  const exported = /^(?:module\.)?exports\.([\w$]+)$/.exec(pathOf(statement.children[0]?.child('left')))?.[1];
  return exported ? [exported] : boundNames(statement);
}

/** Each imported name, with the statement or Go's line that imports it. */
function importsIn(root: Node): (Import & { node: Node })[] {
  return root.all().flatMap((statement) =>
    (importsOf(statement) ?? []).map((entry, index) => ({
      ...entry,
      node: (root.source.syntax === 'go' && statement.named[index]) || statement,
    })),
  );
}

/** The words of an import that can name a file. Rust's and Java's paths end in the item. */
function lastWords({ module, node }: Import & { node: Node }, path: string): string[] {
  const bare = module.replace(/(\/index)?(\.[cm]?[jt]sx?)?$/, '');
  const isFolder = node.source.syntax === 'js' && /^[./]+$/.test(bare);
  if (isFolder) return [stemOf(posix.join(path, '..', bare, 'index.js'))];
  const words = bare.split(/[./]/);
  return words.slice(/rust|java/.test(node.source.syntax) ? -2 : -1);
}

/** The old imports that followed moved code, each with the name's new import, and the others that share their statements. */
function followedImports(path: string, before: Node, after: Node, { names, files, modules, homes }: Moves) {
  const current = groupBy(importsIn(after), ({ name }) => name);
  const pairs = importsIn(before).flatMap((old) => {
    const [now] = current.get(old.name) ?? current.get(names.get(old.name) ?? '') ?? [];
    if (!now) return [];
    const follows = (from: string, to: string) =>
      homes.get(now.name) === to || modules.has(`${from} ${to}`) || (files.has(path) && from === to);
    const isAsBefore = now.module === old.module || now.module === renamed(old.module, names);
    const hasFollowed =
      now.module !== old.module &&
      lastWords(old, path).some((from) => lastWords(now, path).some((to) => follows(from, to)));
    return [{ old, now, hasFollowed, isAsBefore }];
  });
  const statements = new Set(pairs.flatMap(({ old, now, hasFollowed }) => (hasFollowed ? [old.node, now.node] : [])));
  const affected = pairs.filter(({ old, now }) => statements.has(old.node) || statements.has(now.node));
  return affected.every(({ hasFollowed, isAsBefore }) => hasFollowed || isAsBefore) ? affected : [];
}

/** The old calls of reshaped functions, each with the new call that differs only by arguments that came or went. */
export function followedCalls(before: Node, after: Node, { reshaped }: Moves): Map<Node, Node> {
  if (reshaped.size === 0) return new Map();
  const callsIn = (root: Node) =>
    root.all().filter((node) => node.kind === 'call' && reshaped.has(lastName(calleeOf(node))));
  const formOf = ({ form }: Node) => form;
  const fresh = surplus(callsIn(before), callsIn(after), formOf);
  const followed = new Map<Node, Node>();
  for (const old of surplus(callsIn(after), callsIn(before), formOf)) {
    const at = fresh.findIndex((now) => {
      const [fewer = [], more = []] = [old, now].map(argumentsOf).sort((a, b) => a.length - b.length);
      return calleeOf(now) === calleeOf(old) && fewer.length < more.length && surplus(more, fewer, formOf).length === 0;
    });
    for (const now of at < 0 ? [] : fresh.splice(at, 1)) followed.set(old, now);
  }
  return followed;
}

/**
 * The old text of a test file, with the source's new names on the lines that the tests changed, and with the imports
 * and calls that followed the source as they are now. Undefined if that changes nothing.
 */
export function withRenames({ path, before, after, code }: Edit, moves: Moves): string | undefined {
  const { names, files, homes, reshaped } = moves;
  if (!code || names.size + files.size + homes.size + reshaped.size === 0) return undefined;
  const calls = followedCalls(code.before, code.after, moves);
  const imports = followedImports(path, code.before, code.after, moves);
  const successors = groupBy(imports, ({ old }) => old.node);
  const unplaced = new Set(imports.map(({ now }) => now.node));
  const modules = new Map(imports.map(({ old, now }) => [old.module, now.module]));
  const [lines, surviving] = [trimmedLines(before), new Set(trimmedLines(after))];
  // Each is tried on every title, so only so many are.
  const inTitles = [...names].slice(0, 50);
  const titles = new Set(code.after.all().map((node) => testName(node)));

  function respelled(node: Node): string | undefined {
    const { value, text, kind, parent } = node;
    const statements = successors.get(node)?.flatMap(({ now }) => (unplaced.delete(now.node) ? now.node.text : []));
    if (statements) return statements.join(`\n${node.indent ?? ''}`);
    if ((kind !== 'string' && !isWord(node)) || surviving.has(lines[node.line - 1] ?? '')) return undefined;
    const owner = parent?.kind === 'arguments' ? parent.parent : parent;
    const retitled = owner && testName(owner) === value ? inTitles.map(([from, to]) => value.replaceAll(from, to)) : [];
    const now =
      (kind === 'string' ? modules : names).get(value) ??
      retitled.find((title) => title !== value && titles.has(title));
    return now && text.replace(value, () => now);
  }

  const replacements = code.before.all().flatMap((node) => {
    const text = calls.get(node)?.text ?? respelled(node);
    return text === undefined ? [] : [{ start: node.start, end: node.end, text }];
  });
  return replacements.length > 0 ? replaced(before, replacements) : undefined;
}
