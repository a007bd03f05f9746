// What tests claim: whether an edit took any of it away, and how much the new claims say.
import { groupBy, surplus } from '../../collections.ts';
import { buildsTable, takesTable } from '../syntax/growth.ts';
import { argumentsOf, calleeOf, core, decoratorName, isLiteral, testName } from '../syntax/names.ts';
import type { Node } from '../syntax/tree.ts';
import { type Edit, type Objection, testsIn } from './edits.ts';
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
  const titles = newTitles(before, after);
  const retitled = (claim: string) =>
    titles.reduce((text, [from, to]) => text.replace(`/${from}`, () => `/${to}`), claim);
  const lost = surplus(claims(after), claims(before), String);
  return surplus(surplus(claims(before), claims(after), String), lost.map(retitled), String).length > 0;
}

/** A test whose title went, with a new one that begins with the same statement. A function's name decides if it runs, so none counts. */
function newTitles(before: Node[], after: Node[]): [from: string, to: string][] {
  const titled = (nodes: Node[]) =>
    nodes
      .flatMap((node) => node.all())
      .flatMap((node) => {
        const title = node.kind === 'call' ? testName(node) : undefined;
        const first = title && argumentsOf(node).at(-1)?.child('body')?.named[0]?.form;
        return title && first ? [{ title, first }] : [];
      });
  const [old, now] = [titled(before), titled(after)];
  const fresh = groupBy(
    surplus(old, now, ({ title }) => title),
    ({ first }) => first,
  );
  return surplus(now, old, ({ title }) => title).flatMap(({ title, first }) => {
    const to = fresh.get(first)?.shift()?.title;
    return to ? [[title, to]] : [];
  });
}

/** One entry for each test, row of a table and assertion. `place` names the tests and conditions round it. */
function claimsIn(node: Node, place: string): string[] {
  const name = node.parent?.kind === 'block' ? testName(node) : undefined;
  if (name !== undefined) return claimsOfTest(core(node), name, `${place}/${name}`);
  if (isAssertion(node)) return claimsOfAssertion(node, place);
  if (node.type === 'directive') return [`${place} ${node.value}`];
  const isCase = node.kind === 'decorator' && decoratorName(node).endsWith('case');
  const rows = isCase ? [node] : node.kind === 'list' && !isOperand(node) ? node.named : [];
  const guard = guardOf(node);
  let exits = 0;
  const inside = node.children.flatMap((child) => {
    const claims = claimsIn(child, `${place}${guard}${exits > 0 ? `/after ${exits}` : ''}`);
    if (node.kind === 'block' && leavesEarly(child)) exits++;
    return claims;
  });
  return [...rows.map(() => `${place} row`), ...inside];
}

/** A flat list that a value is worked out from, as in `setEnv('A', join([a, b]))`, is no table of cases. */
function isOperand(list: Node): boolean {
  if (list.parent?.has('%')) return true;
  const argument = list.parent?.type === 'composite_literal' ? list.parent : list;
  const call = argument.parent?.kind === 'arguments' ? argument.parent.parent : undefined;
  if (call?.parent?.kind !== 'arguments' || list.named.some(({ kind }) => kind === 'list')) return false;
  return ![call, call.parent.parent ?? call].some(
    (each) => takesTable.test(calleeOf(each)) || buildsTable.test(calleeOf(each)),
  );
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

/** The nodes that `wanted` picks in a file's tests, and did not before. */
function gainedInTests({ code, role }: Edit, wanted: (node: Node) => boolean, key = ({ form }: Node) => form): Node[] {
  const nodesIn = (root: Node) => testsIn(root, role).flatMap((test) => test.all().filter(wanted));
  return code ? surplus(nodesIn(code.before), nodesIn(code.after), key) : [];
}

const isClaim = (node: Node) =>
  node.kind !== 'wrapper' && node.parent?.kind !== 'member' && (isAssertion(node) || /equal$/i.test(calleeOf(node)));
const looseMatcher =
  /(match|(?<!raises)regex|instance(_?of)?|typeOf|(?<!un)defined|not_?(none|nil|null|empty)|(greater|less)\w*|above|below|(not\.to|doesNot)(throw|reject)|noError|is_?(array|some|ok))$/i;

/** Whether the tests gained a row, or an assertion that few results would pass. What cannot be read may have. */
export function pinsValue(edit: Edit): boolean {
  if (!edit.code || edit.tests?.losses.length || edit.tests?.additions.some(({ scope }) => scope.inList)) return true;
  return gainedInTests(edit, isClaim, (node) => (conditionOf(node) ?? node).form).some((node) => {
    const [callee, condition] = [calleeOf(node), conditionOf(node)];
    if (condition) return !isLoose(condition, true);
    const [subject] = node.kind === 'assert' ? node.named : argumentsOf(node);
    const isBare = node.kind === 'assert' || /(assert!?|ok|true)$/i.test(callee);
    return !looseMatcher.test(callee) && !subject?.has('typeof') && !(isBare && subject && isLoose(subject, false));
  });
}

/** In Go, what is claimed is in the `if` round a failure. */
const conditionOf = (node: Node) =>
  /^\w+\.(Error|Fatal|Fail)(f|Now)?$/.test(calleeOf(node))
    ? node.above(({ kind }) => kind === 'if')?.child('condition')
    : undefined;

/** A type, a bound, or being anything at all. `fails` if it is the condition on which a test fails. */
function isLoose(claim: Node, fails: boolean): boolean {
  if (claim.kind !== 'binary') return looseMatcher.test(calleeOf(claim));
  const operator = claim.children.flatMap(({ isNamed, text }) => (isNamed ? [] : text)).join(' ');
  if (/^(&&|\|\||and|or)$/.test(operator)) return claim.named.every((side) => isLoose(side, fails));
  if (/^([<>]=? ?)+$|^instanceof$/.test(operator) || claim.named.some((side) => side.has('typeof'))) return true;
  const [subject, other] = claim.named.map(({ text }) => text);
  if (!/^(nil|null|None|undefined)$/.test(other ?? '')) return false;
  return fails ? (operator === '!=') === (subject === 'err') : /^(!=|is not)/.test(operator);
}

/** A new test does not make all its assertions inside a `try` whose handler does nothing. */
export function swallowedAssertions(edit: Edit): Objection | undefined {
  const claimsOf = (node: Node | undefined) => node?.all().filter(isClaim) ?? [];
  const swallows = (node: Node) => {
    const [body] = node.kind === 'try' ? node.childrenOf('block') : [];
    const owner = body && node.above(({ kind }) => kind === 'function' || kind === 'loop');
    // A loop tries again, and a test that expects an error fails on purpose at the end of its `try`.
    if (owner?.kind !== 'function' || /\b(fail\w*|false|throw|raise)\b/i.test(body?.named.at(-1)?.text ?? ''))
      return false;
    const isIdle = (handler: Node) =>
      !/Import|ModuleNotFound/.test(handler.text) &&
      handler.childrenOf('block')[0]?.named.every(({ type }) => type === 'pass_statement');
    const inside = claimsOf(body).length;
    return inside > 0 && inside === claimsOf(owner).length && node.childrenOf('handler').some(isIdle);
  };
  const [node] = gainedInTests(edit, swallows);
  return (
    node && {
      line: node.line,
      message: `The test at ${edit.path}:${node.line} swallows an error in its only assertions, and then passes.`,
    }
  );
}
