// Compares two versions of test code: what is new, and what of the old is no longer there as it was.
import { groupBy, oncePerObject } from '../../collections.ts';
import { calleeOf, core, decoratorName, importsOf, testName } from './names.ts';
import type { Node } from './tree.ts';

/** A block or list that both versions have. */
interface Scope {
  /** The old statements and rows that lead to it, outermost first. */
  within: Node[];
  inList: boolean;
  /** Its old statements or rows that are still there, in their new order. */
  kept: Node[];
  /** Those that are not. */
  dropped: Node[];
  holdsTests: boolean;
}

/** A whole statement or row that is new. It stands before `scope.kept[position]`. */
export interface Addition {
  node: Node;
  scope: Scope;
  position: number;
}

export interface Growth {
  additions: Addition[];
  /** Each leads, outermost first, to an old statement or row that was edited or removed. */
  losses: Node[][];
}

/**
 * Old code keeps its syntax, its nesting and its order; tests may move, and imports are left to the caller. So
 * wrapping a statement, or adding an operand or an argument, loses it.
 */
export function growthOf(before: Node[], after: Node[]): Growth {
  return align({ items: before, inList: false, mayGrow: true }, after, []);
}

/** A place in a statement that is compared item by item. */
interface Slot {
  items: Node[];
  inList: boolean;
  /** False where one more item changes what is claimed, as in an expected value. */
  mayGrow: boolean;
}

/** How many statements of the same shape are tried for one that grew. More would make the cost quadratic. */
const lookahead = 8;

function align({ items, inList, mayGrow }: Slot, after: Node[], within: Node[]): Growth {
  const before = items.filter((node) => !importsOf(node));
  const candidates = after.map((node, index) => ({ node, index }));
  const oldForms = new Set(before.map(({ form }) => form));
  const same = groupBy(candidates.toReversed(), ({ node }) => node.form);
  const changed = candidates.filter(({ node }) => !oldForms.has(node.form));
  const similar = groupBy(changed.toReversed(), ({ node }) => skeletonOf(node).shape);
  const namesakes = groupBy(changed.toReversed(), ({ node }) => testName(node));
  const scope: Scope = { within, inList, kept: [], dropped: [], holdsTests: before.some(testName) };
  const kept = new Map<number, Node>();
  const found: Growth[] = [];
  let cursor = 0;
  for (const old of before) {
    const isMovable = !inList && testName(old) !== undefined;
    const next = (stack: typeof candidates = [], count = 1) => {
      const isPassed = (index = cursor) => kept.has(index) || (!isMovable && index < cursor);
      while (stack.length > 0 && isPassed(stack.at(-1)?.index)) stack.pop();
      return stack
        .slice(-count)
        .filter(({ index }) => !kept.has(index))
        .reverse();
    };
    const [twin] = next(same.get(old.form));
    const others =
      twin && (isMovable || twin.index === cursor) ? [] : next(similar.get(skeletonOf(old).shape), lookahead);
    const attempts = others
      .filter(({ index }) => !twin || index < twin.index)
      .map(({ node, index }) => ({ index, ...grow(old, node, within, mayGrow) }));
    const grown = attempts.find(({ losses }) => losses.length === 0);
    const [namesake] = isMovable && !twin ? next(namesakes.get(testName(old))) : [];
    const edited = attempts[0] ?? (namesake && { index: namesake.index, ...redeclared(old, namesake.node, within) });
    const match = grown ?? (twin ? { index: twin.index, additions: [], losses: [] } : edited);
    found.push(match ?? { additions: [], losses: [[...within, old]] });
    if (match) kept.set(match.index, old);
    else scope.dropped.push(old);
    if (match?.losses.length === 0 && !isMovable) cursor = match.index + 1;
  }
  const additions: Addition[] = [];
  for (const { node, index } of candidates) {
    const old = kept.get(index);
    if (old) scope.kept.push(old);
    else additions.push({ node, scope, position: scope.kept.length });
  }
  const isBent = !mayGrow && additions.length > 0 && scope.dropped.length === 0;
  return joined([...found, { additions: mayGrow ? additions : [], losses: isBent ? [within] : [] }]);
}

function joined(growths: Growth[]): Growth {
  return { additions: growths.flatMap(({ additions }) => additions), losses: growths.flatMap(({ losses }) => losses) };
}

/** The two have the same shape, and so the same slots. A list inside one that may not grow may not either. */
function grow(old: Node, now: Node, outer: Node[], isOpen: boolean): Growth {
  const within = [...outer, old];
  const grown = skeletonOf(now).slots;
  return joined(
    skeletonOf(old).slots.map((slot, index) => {
      const items = grown[index]?.items ?? [];
      const isParameters = slot.items[0]?.parent?.kind === 'parameters';
      const mayGrow = slot.mayGrow && (isOpen || !slot.inList || listsCases(old));
      return align({ ...slot, mayGrow }, isParameters ? withoutNewTypes(slot.items, items) : items, within);
    }),
  );
}

/** A test that is declared differently is lost, but what its body gained still matters. */
function redeclared(old: Node, now: Node, outer: Node[]): Growth {
  const within = [...outer, old];
  const [body, grown] = [old, now].map((test) => test.all().find(({ kind }) => kind === 'block')?.children ?? []);
  const { additions } = align({ items: body ?? [], inList: false, mayGrow: true }, grown ?? [], within);
  return { additions, losses: [within] };
}

/** A parameter that had no type is the same parameter with one. */
function withoutNewTypes(old: Node[], now: Node[]): Node[] {
  return now.map((parameter, index) => {
    const [bare, [name, type, ...rest]] = [old[index], parameter.named];
    return bare && bare.form === name?.form && type?.kind === 'type' && rest.length === 0 ? bare : parameter;
  });
}

export const takesTable = /(^|\.)(each|for|parametrize|fixture|product|entries|enumerate|zip|\w+Source)$/;
export const buildsTable = /(^|\.)(of|asList)$/;
const addsCase = /^(test_)?case(\.|$)/;

/** A statement without its blocks and lists, and those in order. */
const skeletonOf = oncePerObject((statement: Node) => {
  const slots: Slot[] = [];
  const slot = (items: Node[], inList: boolean, mayGrow: boolean) => `#${slots.push({ items, inList, mayGrow })}`;
  const isCase = (node: Node) => node.kind === 'decorator' && addsCase.test(decoratorName(node));

  function spell(node: Node, isTable: boolean): string {
    const { kind, parent, children } = node;
    if (kind === 'block') return node.type + slot(children, false, true);
    if (kind === 'list') return node.type + slot(children, true, isTable && !node.has(';'));
    if (kind === 'parameters') return slot(children, true, false);
    if (node.field === 'body' && parent?.kind === 'function' && node !== statement) return slot([node], false, false);
    if (kind === 'arguments' && parent) {
      const callee = parent.kind === 'decorator' ? decoratorName(parent) : calleeOf(parent);
      if (buildsTable.test(callee)) return slot(children, true, isTable);
      return node.formWith((child) => spell(child, isTable && takesTable.test(callee)));
    }
    const isClaim = kind === 'assert' || (kind === 'member' && children.at(-1)?.value === 'should');
    const form = node.formWith((child) => {
      const isVoid = child.field === 'return_type' && /^(None|: *(void|Promise<void>))$/.test(child.text);
      if (child.kind === 'handler' || isCase(child) || isVoid || child.value === '->') return '';
      return spell(child, isTable && !isClaim && child.field !== 'condition');
    });
    if (kind === 'try') return form + slot(node.childrenOf('handler'), false, true);
    return node.type === 'function_item' ? form + slot(children.filter(isCase), true, true) : form;
  }

  return { shape: spell(statement, true), slots };
});

/** `invalid: [...]` and the like: the cases that a test driver is given, unless they are what an assertion expects. */
function listsCases(row: Node): boolean {
  if (row.kind !== 'pair' || !/^(valid|invalid|cases|tests)$/.test(row.children[0]?.value ?? '')) return false;
  const asserts = (node: Node) =>
    core(node).kind === 'assert' || /assert|expect|should|equal|same|match/i.test(calleeOf(node));
  return !row.above(asserts);
}
