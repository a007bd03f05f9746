// What in a source file may make a change less than it seems. `hollow-changes.ts` weighs these against the task.
import { surplus } from '../../collections.ts';
import { type Definition, exportsOf, functionsIn, ownNodes } from '../syntax/functions.ts';
import { calleeOf, inlineTests, isInlineTest, pathOf, targetsOf } from '../syntax/names.ts';
import type { Node } from '../syntax/tree.ts';
import type { Calls } from './calls.ts';
import type { Edit } from './edits.ts';

export interface Signs {
  /** New top-level functions that the run's tests name, and no source does. */
  uncalled: {
    file: string;
    line: number;
    name: string;
    isPublic: boolean;
    isStub: boolean;
    /** The parameters that it never reads. */
    ignored: string[];
    neighbours: string[];
  }[];
  /** New handlers that catch every error and drop it. `givesResult` if a function from before returns a value round it. */
  swallowed: { file: string; line: number; givesResult: boolean }[];
}

/** Each may be looked for in every source file. */
const mostUncalled = 10;

/** Adds this file's signs to `found`. `tests` are the texts of the test files that changed. */
export function addSigns(found: Signs, { path: file, code }: Edit, tests: string[], calls: Calls): void {
  if (!code) return;
  const [old, now] = [functionsIn(code.before), functionsIn(code.after)];
  const neighbours = new Set(old.map(({ name }) => name));
  const handlersIn = (functions: Definition[]) =>
    functions.flatMap((owner) => ownNodes(owner.body).flatMap((node) => (swallows(node) ? [{ owner, node }] : [])));
  for (const { owner, node } of surplus(handlersIn(old), handlersIn(now), ({ owner }) => owner.name)) {
    const returnsValue = ownNodes(owner.body).some(({ kind, named }) => kind === 'return' && named.length > 0);
    found.swallowed.push({ file, line: node.line, givesResult: returnsValue && neighbours.has(owner.name) });
  }

  const isFree = ({ node, name }: Definition) => /^\w+$/.test(name) && node.childrenOf('decorator').length === 0;
  const fresh = now.filter((each) => isFree(each) && !neighbours.has(each.name)).slice(0, mostUncalled);
  const testTexts = [...tests, ...inlineTests(code.after).map(({ text }) => text)];
  for (const definition of found.uncalled.length < mostUncalled ? fresh : []) {
    const { name, node } = definition;
    const word = new RegExp(`\\b${name}\\b`);
    if (!testTexts.some((text) => word.test(text)) || isUsedIn(code.after, definition)) continue;
    if (calls.sourcePaths.some((path) => path !== file && word.test(calls.now(path)))) continue;
    // JavaScript's tests can call only what is exported.
    const isPublic = node.source.syntax === 'js' || exportsOf(code.after).includes(name);
    found.uncalled.push({
      file,
      line: node.line,
      name,
      isPublic,
      isStub: isStub(definition),
      ignored: unreadParameters(definition),
      neighbours: [...neighbours],
    });
  }
}

/** Being defined or exported is no use. */
function isUsedIn(root: Node, { node, name }: Definition): boolean {
  const isAside = (each: Node) => each === node || isInlineTest(each) || each.type === 'export_clause';
  const isExported = ({ parent }: Node) =>
    /^module\.exports$/.test(pathOf(parent?.parent?.child('left'))) || /^(module\.)?exports\./.test(pathOf(parent));
  const defining = node.parent?.kind === 'declaration' ? node.parent : undefined;
  return root.all(isAside).some((each) => each.value === name && each.parent !== defining && !isExported(each));
}

function swallows(node: Node): boolean {
  if (node.type === 'defer_statement') {
    const isDropped = ({ parent }: Node) =>
      parent?.kind === 'wrapper' || parent?.kind === 'binary' || parent?.parent?.child('left')?.text === '_';
    return node.all().some((each) => each.kind === 'call' && calleeOf(each) === 'recover' && isDropped(each));
  }
  const [body] = node.kind === 'handler' ? node.childrenOf('block') : [];
  if (!body) return false;
  const words = node.all((each) => each === body).flatMap(({ kind, value }) => (kind === 'name' ? value : []));
  const isBlanket =
    node.source.syntax === 'js' ||
    words.length === 0 ||
    words.some((word) => /^((Base)?Exception|Throwable)$/.test(word));
  const heeds = (each: Node) =>
    each.kind === 'throw' || words.includes(each.value) || /log|warn|console|print|exit/i.test(calleeOf(each));
  return isBlanket && !body.all().some(heeds);
}

function parametersOf({ node }: Definition): string[] {
  const parameters = node.child('parameters');
  return parameters ? targetsOf(parameters).map(({ value }) => value) : [];
}

function unreadParameters(definition: Definition): string[] {
  const words = new Set(definition.body.all().flatMap(({ value }) => value.match(/[\w$]+/g) ?? []));
  const readsAll = words.has('arguments') || words.has('locals');
  return readsAll ? [] : parametersOf(definition).filter((name) => !words.has(name));
}

/** It is given something, looks at none of it, and works nothing out. */
function isStub(definition: Definition): boolean {
  const given = parametersOf(definition);
  const nodes = definition.body.all();
  const own = new Set(nodes.flatMap(targetsOf).map(({ value }) => value));
  const isConstant = (each: Node) =>
    each.kind === 'name'
      ? (own.has(each.value) && !given.includes(each.value)) || /^(vec|Vec|String|new|None)$/.test(each.value)
      : !/^(throw|this|token_tree)/.test(each.type);
  return given.length > 0 && nodes.every(isConstant);
}
