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
const switchesOff =
  /skip|xfail|expectedFailure|ignore$|disabled|enabled(if|on|for)|^cfg|should_panic|only|todo|fail(s|ing)/i;
const switchesOn = /(^|\.)\w*(test|nested)\w*$/i;

/** A test, a row of a table or an assertion. */
interface Claim {
  what: string;
  /** The innermost test that it is in. */
  test: string;
  /** What can keep it from running, or from failing. */
  guards: string[];
  /** By which it is known again in another test. */
  form?: string;
}

type Place = Pick<Claim, 'test' | 'guards'>;

/** Whether a test, a row or an assertion is gone, no longer compares anything, or is now under a condition. */
export function losesClaims(before: Node[], after: Node[]): boolean {
  const claims = (nodes: Node[]) => nodes.flatMap((node) => claimsIn(node, { test: '', guards: [] }));
  const names = newNames(before, after);
  let lost = claims(before).map((claim) => ({ ...claim, test: names.get(claim.test) ?? claim.test }));
  let spare = claims(after);
  // A claim that stayed as it was is matched first, then one that moved, then one that was edited.
  for (const keys of [['test', 'form', 'guards'], ['test', 'form'], ['form'], ['test']] as const) {
    const keyOf = (claim: Claim) => JSON.stringify([claim.what, ...keys.map((key) => claim[key] ?? claim.test)]);
    const offered = groupBy(spare, keyOf);
    lost = lost.filter((old) => {
      const alike = offered.get(keyOf(old)) ?? [];
      const at = alike.findLastIndex(({ guards }) => surplus(old.guards, guards, String).length === 0);
      return at < 0 || alike.splice(at, 1).length === 0;
    });
    spare = [...offered.values()].flat();
  }
  return lost.length > 0;
}

/** For each test whose name went, the new test that has most of its statements, if one has half. */
function newNames(before: Node[], after: Node[]): Map<string, string> {
  const testsOf = (nodes: Node[]) =>
    nodes
      .flatMap((node) => node.all())
      .flatMap((node) => {
        const name = declaredTest(node);
        const body = name ? (argumentsOf(node).at(-1) ?? core(node)).child('body') : undefined;
        return name && body
          ? [{ name, steps: (body.kind === 'block' ? body.named : [body]).map(({ form }) => form) }]
          : [];
      });
  const [old, now] = [testsOf(before), testsOf(after)];
  const holders = groupBy(
    surplus(old, now, ({ name }) => name).flatMap(({ name, steps }) =>
      [...new Set(steps)].map((step) => ({ name, step })),
    ),
    ({ step }) => step,
  );
  const taken = new Set<string>();
  return new Map(
    surplus(now, old, ({ name }) => name).flatMap(({ name, steps }) => {
      const shared = steps.flatMap((step) => holders.get(step) ?? []).filter((each) => !taken.has(each.name));
      const [to, own = []] =
        [...groupBy(shared, (each) => each.name)].sort((a, b) => b[1].length - a[1].length)[0] ?? [];
      if (to === undefined || own.length * 2 < steps.length) return [];
      taken.add(to);
      return [[name, to]];
    }),
  );
}

const declaredTest = (node: Node) => (node.parent?.kind === 'block' ? testName(node) : undefined);

function claimsIn(node: Node, place: Place): Claim[] {
  const name = declaredTest(node);
  if (name !== undefined) return claimsOfTest(core(node), name, place);
  if (isAssertion(node)) return claimsOfAssertion(node, place);
  if (node.type === 'directive') return /build/.test(node.value) ? [] : [{ ...place, what: node.value }];
  const isCase = node.kind === 'decorator' && decoratorName(node).endsWith('case');
  const rows = isCase ? [node] : node.kind === 'list' && !isOperand(node) ? node.named : [];
  let guards = [...place.guards, ...(guardOf(node) ?? [])];
  const inside = node.children.flatMap((child) => {
    const claims = claimsIn(child, { ...place, guards });
    if (node.kind === 'block' && leavesEarly(child)) guards = [...guards, 'exit'];
    return claims;
  });
  return [...rows.map(({ form }) => ({ ...place, what: 'row', form })), ...inside];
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

/** Of how a test is declared, only what decides whether it runs counts. */
function claimsOfTest(test: Node, name: string, outer: Place): Claim[] {
  const isCall = test.kind === 'call';
  const marks = test.childrenOf('decorator').map(decoratorName);
  const options = isCall ? argumentsOf(test).flatMap(({ kind, named }) => (kind === 'list' ? named : [])) : [];
  const words = [...marks, calleeOf(test), ...options.map((option) => (option.child('key') ?? option).value)];
  const place = { test: name, guards: [...outer.guards, ...words.filter((word) => switchesOff.test(word))] };
  const parts = test.children.flatMap((child) =>
    isCall && child.kind === 'arguments' ? child.named.filter(({ kind }) => kind !== 'list') : child,
  );
  const inside = parts.flatMap((part) => claimsIn((part.kind === 'function' && part.child('body')) || part, place));
  const enabling = marks.filter((mark) => switchesOn.test(mark) && !mark.startsWith('pytest.'));
  const prefix = enabling.length === 0 ? (/^(test|example|fuzz)/i.exec(name) ?? []) : [];
  const ways = isCall ? ['called'] : [...enabling, ...prefix.slice(0, 1), ...argumentsOf(test).map(({ form }) => form)];
  // A suite is known by its tests, whatever it is called.
  const isSuite = inside.some((claim) => claim.test !== name);
  if (isSuite && isCall) return inside;
  return [...ways.map((way) => ({ ...place, what: way, form: isSuite ? way : undefined })), ...inside];
}

function isAssertion(node: Node): boolean {
  if (node.kind === 'assert' || (node.kind === 'member' && node.children.at(-1)?.value === 'should')) return true;
  return node.kind === 'call' && [asserts, assertsOnTest].some((pattern) => pattern.test(calleeOf(node)));
}

function claimsOfAssertion(node: Node, place: Place): Claim[] {
  const given = node.kind === 'assert' ? node.named : argumentsOf(node);
  if (cannotFail(given)) return [];
  const isExact = compares.test(calleeOf(node)) || given.some((each) => each.has('==') || each.has('==='));
  const isAwaited = node.parent?.has('await') || node.parent?.kind === 'return';
  const callbacks = node.all((each) => each.parent?.kind === 'function').filter(({ kind }) => kind === 'function');
  const claims = ['asserts', ...(isExact ? ['compares'] : []), ...(isAwaited ? ['waits'] : [])];
  return [
    ...claims.map((what) => ({ ...place, what, form: node.form })),
    ...callbacks.flatMap((each) => claimsIn(each, place)),
  ];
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
function guardOf(node: Node): string[] | undefined {
  if (node.type === 'with_statement') return /suppress|raises/i.test(node.named[0]?.text ?? '') ? ['with'] : [];
  if (node.kind !== 'if') return /^(try|loop|switch|function)$/.exec(node.kind ?? '')?.slice(1);
  const terms = node.child('condition')?.all() ?? [];
  const narrowings = terms.filter(({ value }) => value === '&&' || value === 'and').map(() => 'if');
  return [terms.some(({ kind }) => kind === 'name') ? 'if' : 'if constant', ...narrowings];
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

/** A call that hands values to a helper of the project's own, which does the asserting. */
function isHelperCall(node: Node): boolean {
  if (node.kind !== 'call' || isClaim(node) || testName(node)) return false;
  const given = argumentsOf(node);
  const isHelper = given[0]?.text === 't' || /^(self\.)?_?(test|check|verify|run_?test)\w*$/i.test(calleeOf(node));
  return isHelper && given.some(isLiteral);
}

/** Whether the tests gained a row, or an assertion that few results would pass. What cannot be read may have. */
export function pinsValue(edit: Edit): boolean {
  if (!edit.code || edit.tests?.losses.length || edit.tests?.additions.some(({ scope }) => scope.inList)) return true;
  if (gainedInTests(edit, isHelperCall).length > 0) return true;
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
