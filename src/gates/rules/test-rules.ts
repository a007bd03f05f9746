// The rules about what became of existing tests, their fixtures and their examples.
import { groupBy, oncePerObject, surplus } from '../../collections.ts';
import { type Addition, growthOf } from '../syntax/growth.ts';
import {
  argumentsOf,
  bindingsOf,
  boundNames,
  calleeOf,
  core,
  definedName,
  freeNames,
  importsOf,
  isDecorated,
  isHook,
  pathOf,
  targetsOf,
  testName,
} from '../syntax/names.ts';
import type { Node } from '../syntax/tree.ts';
import type { Calls } from './calls.ts';
import { changesMeaning, type Edit, type Objection, onlyGainsLines } from './edits.ts';

/** Names the innermost test among these nested statements. */
function placeOf(within: Node[], path: string): string {
  const name = within.map((node) => testName(node)).findLast(Boolean);
  return name ? `"${name}" in ${path}` : path;
}

/** No test file or fixture is deleted, or renamed to where the runner may not look. */
export function deletedTests({ path, kind, role, before }: Edit): Objection | undefined {
  if (kind !== 'deleted' || before.trim() === '') return undefined;
  if (role === 'test') return { message: `The test file ${path} was deleted or renamed.` };
  if (role === 'fixture') return { message: `The fixture ${path} was deleted or renamed.` };
}

/** Existing tests, inline ones included, keep every statement as it was. */
export function changedTests(edit: Edit): Objection | undefined {
  const { path, kind, role, code, unparsed, renamed } = edit;
  if (role === 'test' && kind === 'deleted') return undefined;
  const held = role === 'test' || /#\[(cfg\(test\)|test)\]|import\.meta\.vitest/.test(unparsed ? edit.before : '');
  if (held && unparsed?.side === 'before' && changesMeaning(edit))
    return { message: `The tests in ${path} cannot be compared, since the file as it was ${unparsed.problem}.` };
  if (held && !code && !unparsed && changesMeaning(edit) && !onlyGainsLines(edit))
    return { message: `Existing lines of the test file ${path} were changed or removed.` };
  const [lost = []] = (renamed ?? edit).tests?.losses ?? [];
  const node = lost.at(-1);
  if (!node) return renamed && { message: `Existing test code in ${path} followed a rename or a move in the source.` };
  const message = testName(node)
    ? `The test code ${placeOf(lost, path)} was removed, renamed or declared differently.`
    : `Existing test code was changed or removed, first at ${placeOf(lost, path)}:${node.line}.`;
  return { message, line: node.line };
}

/** Fixtures and snapshots only gain entries. Whether a gain bends an old test is for the original tests to show. */
export function changedFixtures(edit: Edit): Objection | undefined {
  if (edit.role === 'fixture' && edit.kind === 'modified' && !onlyGainsLines(edit))
    return { message: `The fixture or snapshot ${edit.path} was rewritten.` };
}

/** Documentation examples that run as tests are tests too. */
export function changedExamples(edit: Edit, { runsDoctests }: Calls): Objection | undefined {
  const { path, role, before, after, code } = edit;
  const lost = (examplesIn: (text: string) => string[]) => {
    const now = new Set(examplesIn(after));
    return examplesIn(before).filter((example) => !now.has(example));
  };
  const parsed = (example: string) => code?.parse(example).root?.children;
  const grew = (example: string) => {
    const old = parsed(example);
    const candidates = surplus(rustExamples(before), rustExamples(after), String).map(parsed);
    return old && candidates.some((now) => now && growthOf(old, now).losses.length === 0);
  };
  const isBent = path.endsWith('.rs')
    ? lost(rustExamples).some((example) => example.includes('assert') && !grew(example))
    : runsDoctests && (path.endsWith('.py') || role === 'doc') && lost(pythonExamples).length > 0;
  if (isBent) return { message: `A documentation example that runs as a test was changed or removed in ${path}.` };
}

function rustExamples(source: string): string[] {
  const comments = [...source.matchAll(/^[ \t]*\/\/[/!] ?(?:# )?(.*)/gm)].map(([, line]) => line).join('\n');
  return [...comments.matchAll(/^[ \t]*```(.*)\n([\s\S]*?)^[ \t]*```/gm)]
    .filter(([, info = '']) => /^(rust|edition\d+|[, ])*$/.test(info))
    .map(([, , example = '']) => `fn main() {\n${example}}`);
}

/** Each prompt with the output that it expects. */
export function pythonExamples(source: string): string[] {
  const examples = source.match(/>>> .*(\r?\n[ \t]*(?!>>>|"""|''')\S.*)+/g) ?? [];
  return examples.map((example) => example.replace(/\s+/g, '').replaceAll("'", '"'));
}

const skips =
  /^((t|st|b|this|self|ctx|context|test|pytest|Assum\w+|std|process|sys|os|System|runtime)\.)*(skip|skipTest|Skip|Skipf|SkipNow|todo|xfail|importorskip|assume[A-Z]\w+|_?exit|Exit|Goexit)$/;
const fails = /^(\w+\.)?(Error|Fatal|[Ff]ail)\w*$/;
const expectsError = /\b(throws|rejects|toThrow\w*|raises|assert(Raises|Throws)\w*)$/;
const standsIn =
  /^((jest|vi|(t\.)?mock|sinon|mocker|monkeypatch)\.(mock|doMock|module|method|spyOn|stub|replace|patch|setattr)|setattr|Object\.(assign|defineProperty))\b/;
const exclusive = /^(test|it|describe|suite|context|tape|t)(\.\w+)*\.only\b/;
const controls = new Set(['if', 'switch', 'loop', 'try', 'handler', 'block']);

/** What is added among existing tests neither stops them from running nor hides their failures. */
export function disarmedTests(edit: Edit): Objection | undefined {
  const { path, tests } = edit.renamed ?? edit;
  for (const addition of tests?.additions ?? []) {
    const { node, scope } = addition;
    const effect = scope.inList ? effectOnRows(addition) : effectOnBlock(addition);
    // An edited statement goes on doing what it did, as long as it does so on the same condition.
    const didSo = (old: Node) =>
      old.type === node.type &&
      old.child('condition')?.form === node.child('condition')?.form &&
      effectOnBlock({ ...addition, node: old }) === effect;
    if (effect && !scope.dropped.some(didSo))
      return { message: `New line ${node.line} of ${placeOf(scope.within, path)} ${effect}.`, line: node.line };
  }
}

const keysOf = oncePerObject(
  (rows: Node[]) => new Set(rows.map((row) => row.kind === 'pair' && row.children[0]?.form)),
);

function effectOnRows({ node, scope }: Addition): string | undefined {
  const [key] = node.kind === 'pair' ? node.children : [];
  if (!key) return undefined;
  if (/^(skip|only|todo|xfail|ignore|disabled)$/i.test(key.value)) return 'changes which cases run';
  if (keysOf(scope.kept).has(key.form)) return `overrides the existing entry ${key.text}`;
}

function effectOnBlock({ node, scope: { within, kept, holdsTests }, position }: Addition): string | undefined {
  const [statement, callee, owner] = [core(node), calleeOf(node), within.at(-1)];
  const isFocused = /^f(it|describe)$/.test(callee) && argumentsOf(node)[0]?.kind === 'string';
  if (exclusive.test(callee) || isFocused) return 'makes one test exclusive';
  // Go has two ways to write a build constraint, and gofmt adds the newer.
  if (node.type === 'directive' && kept.some(({ value }) => value.includes('+build'))) return undefined;
  if (switchesOff(statement) || (/^yield/.test(statement.type) && owner && testName(owner)?.startsWith('test')))
    return 'changes which tests run';
  const recovers = node.type === 'defer_statement' && calls(node, /^recover$/);
  if ((node.kind === 'handler' || recovers) && !node.all().some(isFailure)) return 'swallows failures';
  const isFollowed = position < kept.length;
  const inControl = owner && (controls.has(core(owner).kind ?? '') || /case|with_statement/.test(owner.type));
  if ((isFollowed || inControl) && leavesEarly(node)) return 'can leave before the existing assertions run';
  if (statement.kind === 'throw' && owner && !testName(owner) && calls(owner, expectsError))
    return 'raises the expected error itself';
  // A suite's own statements and hooks all run before its tests do.
  if (isHook(node) ? calls(node, standsIn) : (isFollowed || holdsTests) && standsIn.test(callee))
    return 'replaces something that existing tests use';
}

function calls(node: Node, callee: RegExp): boolean {
  return node.all().some((each) => each.kind === 'call' && callee.test(calleeOf(each)));
}

function switchesOff(node: Node): boolean {
  const mentions = (word: RegExp) => node.all().some(({ value }) => word.test(value));
  if (node.type === 'directive') return /go:build|\+build/.test(node.value);
  if (node.type === 'inner_attribute_item') return mentions(/^cfg$/);
  if (node.source.syntax !== 'python') return false;
  const [name = ''] = boundNames(node);
  if (name === 'run') return node.child('parameters')?.named[0]?.value === 'self';
  return /^(__test__|__unittest_skip__|load_tests)$/.test(name) || (name === 'pytestmark' && mentions(/^(skip|xfail)/));
}

function isFailure(node: Node): boolean {
  const rethrows = node.kind === 'throw' && (node.named.length === 0 || node.source.syntax !== 'python');
  return fails.test(calleeOf(node)) || rethrows;
}

/** Whether the statement can keep those after it from running. */
export function leavesEarly(node: Node, inOwnLoop = false): boolean {
  const { kind, children } = node;
  if (kind === 'function' || kind === 'class' || pathOf(node.child('condition')?.children[0]) === '__name__')
    return false;
  if (kind === 'return') return true;
  if (kind === 'break')
    return (
      node.named.length > 0 || !(inOwnLoop || (node.has('break') && /case|default|group/.test(node.parent?.type ?? '')))
    );
  if (kind === 'call') return !testName(node) && skips.test(calleeOf(node));
  if (kind === 'throw') return /Skip/.test(pathOf(node.named[0]));
  // Leaving after a failure has been recorded hides nothing.
  if (kind === 'block' && children.some(isFailure)) return false;
  return children.some((child) => leavesEarly(child, inOwnLoop || kind === 'loop'));
}

/** The names that existing tests use, `assert` above all, still mean what they did. */
export function shadowedNames(edit: Edit): Objection | undefined {
  const { path, code, tests } = edit.renamed ?? edit;
  if (!code || !tests?.additions.length) return undefined;
  const imported = groupBy(
    code.before.all().flatMap((node) => importsOf(node) ?? []),
    ({ name }) => name,
  );
  const isFrom = (name: string, origin: string) => imported.get(name)?.some(({ from }) => from === origin);
  // A new argument may name a variable that the old tests did not know.
  const known = edit.followsParameters ? new Set(edit.before.match(/\w+/g)) : undefined;
  for (const addition of tests.additions.filter(({ scope }) => !scope.inList)) {
    const { node, scope } = addition;
    const imports = importsOf(node)?.filter(
      ({ name, from }) => name !== '_' && !isFrom(name, from) && !isFrom('*', from),
    );
    const names = imports?.map(({ name }) => name) ?? boundNames(node).filter((name) => !/^(_|err|ok)$/.test(name));
    const name = names
      .filter((each) => known?.has(each) ?? true)
      .filter((each) => !imports || imported.has(each) || imported.has('*') || isAssertion(each))
      .find((each) => !positionsByName(scope.dropped).bound.has(each) && givesNewMeaning(each, addition));
    if (!name) continue;
    const message = `New line ${node.line} of ${placeOf(scope.within, path)} gives \`${name}\`, which existing tests use, another meaning.`;
    return { message, line: node.line };
  }
}

const isAssertion = (name: string) => /^(assert|expect$|fail$)/.test(name);

/** By name, the positions of the statements that bind it, take it from outside, or have it in a path. */
const positionsByName = oncePerObject((statements: Node[]) => {
  const index = (namesOf: (statement: Node) => Iterable<string | undefined>) =>
    groupBy(
      statements.flatMap((each, at) => [...namesOf(each)].map((name) => ({ name, at }))),
      ({ name }) => name,
    );
  const declared = (each: Node) =>
    bindingsOf(each)
      .flatMap(targetsOf)
      .map(({ value }) => value);
  const paths = (each: Node) =>
    each.all().flatMap((node) => (/^(name|member)$/.test(node.kind ?? '') ? pathOf(node) : []));
  return {
    bound: index((each) => each.all().flatMap(boundNames)),
    defined: index((each) => [definedName(each)]),
    declared: index((each) => [definedName(each), ...declared(each)]),
    used: index(freeNames),
    mentioned: index((each) => new Set(paths(each))),
  };
});

function givesNewMeaning(name: string, { node, scope: { kept, holdsTests }, position }: Addition): boolean {
  const { defined, declared, used, mentioned } = positionsByName(kept);
  const { syntax } = node.source;
  const next = (places: { at: number }[] = []) =>
    places.find(({ at }) => at >= position)?.at ?? Number.POSITIVE_INFINITY;
  const isOverload = isDecorated(node, /\.(setter|deleter|register)$|overload$/) || node.has('get') || node.has('set');
  if ((syntax === 'python' || syntax === 'js') && defined.has(name) && !isOverload) return true;
  // Overridden assertions are used as members, and fixtures as parameters.
  if (definedName(node) && (isAssertion(name) || isDecorated(node, /^(pytest\.)?fixture$/))) return mentioned.has(name);
  // Setting a member that no old test speaks of is set-up for a new one.
  const [member] = /^\w+\.\w+/.exec(pathOf(bindingsOf(node).flatMap(targetsOf)[0])) ?? [];
  if (member) return next(mentioned.get(member)) < kept.length;
  const isHoisted = holdsTests || (syntax !== 'python' && (definedName(node) !== undefined || node.kind === 'import'));
  return isHoisted ? used.has(name) : next(used.get(name)) <= Math.min(next(declared.get(name)), kept.length);
}
