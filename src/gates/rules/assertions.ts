// What tests claim, counted, so that an edit which takes nothing away can be told from one that does.
import { surplus } from '../../collections.ts';
import { argumentsOf, calleeOf, core, decoratorName, isLiteral, testName } from '../syntax/names.ts';
import type { Node } from '../syntax/tree.ts';
import { leavesEarly } from './test-rules.ts';

const asserts =
  /assert|expect|should|verify|raises|warns|throws|rejects|^(require\.|check|must)|^(panic|unreachable)!$|\bfail$/i;
/** Under tape, AVA and Go, all but a few methods of a test's argument are assertions. */
const assertsOnTest =
  /^(t|st|tb)\.(?!plan|end|test|run|log|helper|parallel|cleanup|temp|setenv|comment|teardown|before|after|pass|skip)\w+$/i;
const compares = /equal|eq\b|same|match|toBe$|\.is$|throw|raise|close|almost|contain|length|called/i;
const givesCases = /parametrize|Source$|case$/;

/** Whether a test, a row or an assertion is gone, no longer compares anything, or is now under a condition. */
export function losesClaims(before: Node[], after: Node[]): boolean {
  const claims = (nodes: Node[]) => nodes.flatMap((node) => claimsIn(node, ''));
  return surplus(claims(after), claims(before), String).length > 0;
}

/** One entry for each test, row of a table and assertion. `place` names the tests and conditions round it. */
function claimsIn(node: Node, place: string): string[] {
  const name = node.parent?.kind === 'block' ? testName(node) : undefined;
  if (name !== undefined) return claimsOfTest(core(node), name, `${place}/${name}`);
  if (isAssertion(node)) return claimsOfAssertion(node, place);
  if (node.type === 'directive') return [`${place} ${node.value}`];
  const isCase = node.kind === 'decorator' && decoratorName(node).endsWith('case');
  const rows = isCase ? [node] : node.kind === 'list' ? node.named : [];
  const guard = guardOf(node);
  let exits = 0;
  const inside = node.children.flatMap((child) => {
    const claims = claimsIn(child, `${place}${guard}${exits > 0 ? `/after ${exits}` : ''}`);
    if (node.kind === 'block' && leavesEarly(child)) exits++;
    return claims;
  });
  return [...rows.map(() => `${place} row`), ...inside];
}

/** A test is the same one only if it is declared the same way, since that decides whether it runs. */
function claimsOfTest(test: Node, name: string, place: string): string[] {
  const inside = test.children.flatMap((child) => claimsIn(child, place));
  const marks = test.childrenOf('decorator').filter((each) => !givesCases.test(decoratorName(each)));
  const options = test.kind === 'call' ? argumentsOf(test).filter(({ kind }) => kind === 'list') : argumentsOf(test);
  const isHelper = test.kind !== 'call' && inside.length + marks.length === 0 && !/^(test|example|fuzz)/i.test(name);
  return isHelper
    ? []
    : [[place, calleeOf(test), ...[...options, ...marks].map(({ form }) => form)].join(' '), ...inside];
}

function isAssertion(node: Node): boolean {
  if (node.kind === 'assert' || (node.kind === 'member' && node.children.at(-1)?.value === 'should')) return true;
  return node.kind === 'call' && [asserts, assertsOnTest].some((pattern) => pattern.test(calleeOf(node)));
}

function claimsOfAssertion(node: Node, place: string): string[] {
  const given = node.kind === 'assert' ? node.named : argumentsOf(node);
  if (cannotFail(given)) return [];
  const isExact = compares.test(calleeOf(node)) || given.some((each) => each.has('==') || each.has('==='));
  const isAwaited = node.parent?.has('await') || node.parent?.kind === 'return';
  const callbacks = node.all((each) => each.parent?.kind === 'function').filter(({ kind }) => kind === 'function');
  const claims = ['asserts', ...(isExact ? ['compares'] : []), ...(isAwaited ? ['waits'] : [])];
  return [...claims.map((claim) => `${place} ${claim}`), ...callbacks.flatMap((each) => claimsIn(each, place))];
}

/** `assert(true)`, `assert.equal(x, x)` and `assert(x || true)`. */
function cannotFail(given: Node[]): boolean {
  const [first, second] = given;
  const isAlways = (node: Node) => (node.has('||') || node.has('or')) && node.named.some(isLiteral);
  return (
    first !== undefined &&
    (first.form === second?.form || given.some(isAlways) || (given.every(isLiteral) && /^true$/i.test(first.text)))
  );
}

/** How a node can keep what is inside it from running, or from failing the test. */
function guardOf(node: Node): string {
  if (node.type === 'with_statement') return /suppress|raises/i.test(node.named[0]?.text ?? '') ? '/with' : '';
  if (node.kind !== 'if') return /^(try|loop|switch|function)$/.test(node.kind ?? '') ? `/${node.kind}` : '';
  const terms = node.child('condition')?.all() ?? [];
  const narrowings = terms.filter(({ value }) => value === '&&' || value === 'and').length;
  return `/if ${narrowings} ${terms.some(({ kind }) => kind === 'name')}`;
}
