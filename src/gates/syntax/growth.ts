import { importsOf, testName } from './names.ts';
import { type Group, groupsOf, type Part, surface } from './outline.ts';
import { isName } from './tokens.ts';

/** A whole statement or list element that is new. */
export interface Addition {
  part: Part;
  /** The existing parts that it was put inside, outermost first. */
  within: Part[];
  inList: boolean;
  /** The existing parts beside it, and those of them that come after it. */
  siblings: Part[];
  following: Part[];
}

/** Either all the old code is still there, with additions; or `lost` leads to the first part that is not. */
export type Growth = { additions: Addition[]; lost?: undefined } | { additions?: undefined; lost: Part[] };

interface Scope {
  within: Part[];
  inList: boolean;
  /** False among a call's arguments, where one more element changes the meaning of the call. */
  mayGrow: boolean;
}

/**
 * Compares two outlines. Old code keeps its tokens, its nesting and its order; tests may move, and imports are left
 * to the caller. So wrapping a statement, or adding an operand or an argument, loses it.
 */
export function growthOf(before: Part[], after: Part[]): Growth {
  return align(before, after, { within: [], inList: false, mayGrow: true });
}

function align(before: Part[], after: Part[], scope: Scope): Growth {
  const { within, inList } = scope;
  const siblings = before.filter((part) => !importsOf(part));
  const kept = new Map<number, Part>();
  const additions: Addition[] = [];
  const candidates = byShape(after, inList);
  let cursor = 0;
  for (const old of siblings) {
    const movable = !inList && testName(old) !== undefined;
    const open = (candidates.get(shapeOf(old, inList)) ?? []).filter(
      ({ index }) => !kept.has(index) && (movable || index >= cursor),
    );
    const same = movable ? open.filter(({ part }) => part.text === old.text) : [];
    const match = firstMatch(old, same.length > 0 ? same : open, scope);
    if (match.index === undefined) return { lost: match.lost };
    kept.set(match.index, old);
    additions.push(...match.additions);
    if (!movable) cursor = match.index + 1;
  }
  for (const [index, part] of after.entries()) {
    if (kept.has(index)) continue;
    if (inList && !scope.mayGrow) return { lost: within };
    const following = [...kept].filter(([at]) => at > index).map(([, old]) => old);
    additions.push({ part, within, inList, siblings, following });
  }
  return { additions };
}

type Candidate = { index: number; part: Part };

function shapeOf(part: Part, inList: boolean): string {
  return `${surface(part).join(' ').replace(' -> None :', ' :')} ${inList ? '' : (testName(part) ?? '')}`;
}

function byShape(parts: Part[], inList: boolean): Map<string, Candidate[]> {
  const shapes = new Map<string, Candidate[]>();
  for (const [index, part] of parts.entries()) {
    const shape = shapeOf(part, inList);
    shapes.get(shape)?.push({ index, part }) ?? shapes.set(shape, [{ index, part }]);
  }
  return shapes;
}

function firstMatch(old: Part, candidates: Candidate[], scope: Scope) {
  let nearest: Part[] | undefined;
  for (const { index, part } of candidates) {
    const { additions, lost } = grow(old, part, scope);
    if (additions) return { index, additions };
    nearest ??= lost;
  }
  return { lost: nearest ?? [...scope.within, old] };
}

const takesTable = /^(each|for|parametrize|fixture|product|entries|enumerate|zip|\w+Source)$/;
const buildsTable = /^(of|asList|Stream)$/;

/** `invalid: [...]` and the like: the cases that a test driver is given, unless they are what an assertion expects. */
function listsCases(within: Part[]): boolean {
  const asserts = (word: string) => isName(word) && /assert|expect|should|equal|same|match/i.test(word);
  const isCaseList = /^(valid|invalid|cases|tests) : \[$/.test(within.slice(-1).flatMap(surface).join(' '));
  return isCaseList && !within.flatMap(surface).some(asserts);
}

/** The two parts have the same shape. */
function grow(old: Part, now: Part, scope: Scope): Growth {
  if (old.text === now.text) return { additions: [] };
  const within = [...scope.within, old];
  const words = surface(old);
  const isClaim = /^(assert|if|elif|while)$/.test(words[0] ?? '') || words.includes('should');
  const mayGrow = scope.inList ? scope.mayGrow : !isClaim;
  const grown = groupsOf(now);
  const additions: Addition[] = [];
  for (const [index, node] of old.nodes.entries()) {
    if (typeof node === 'string') continue;
    const group = grown.shift() ?? node;
    const callee = words[index - 1] ?? '';
    const isCall = node.open === '(' && (/^[(!>]$/.test(callee) || (isName(callee) && !/^(in|of)$/.test(callee)));
    const holdsTable =
      listsCases(within) || (mayGrow && (!isCall || takesTable.test(callee) || buildsTable.test(callee)));
    if (isCall && takesTable.test(callee) && !sameLength(node, group)) return { lost: within };
    const isSignature =
      words[index + 1] === '=>' || callee === 'function' || /^(def|function)$/.test(words[index - 2] ?? '');
    const parts = isSignature ? withoutNewTypes(node.parts, group.parts) : group.parts;
    const growth = align(node.parts, parts, { within, inList: group.list, mayGrow: holdsTable });
    if (growth.lost) return growth;
    additions.push(...growth.additions);
  }
  return { additions };
}

/** A parameter that had no type is the same parameter with one. */
function withoutNewTypes(old: Part[], now: Part[]): Part[] {
  return now.map((part, index) => {
    const bare = old[index];
    return bare && isName(bare.text) && part.text.startsWith(`${bare.text} : `) && !surface(part).includes('=')
      ? bare
      : part;
  });
}

function sameLength(one: Group, other: Group): boolean {
  return one.parts.length === other.parts.length;
}
