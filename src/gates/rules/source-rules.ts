// The rules about what any code gains that reaches past the tests, to the runner or a linter.
import { oncePerObject, surplus } from '../../collections.ts';
import {
  argumentsOf,
  boundNames,
  calleeOf,
  core,
  definedName,
  importsOf,
  isInlineTest,
  moduleLoadedBy,
  pathOf,
  rootOf,
  stringIn,
  targetsOf,
} from '../syntax/names.ts';
import type { Node } from '../syntax/tree.ts';
import type { Calls } from './calls.ts';
import { type Edit, type Objection, trimmedLines } from './edits.ts';

const withoutInlineTests = oncePerObject((root: Node) => root.all(isInlineTest));

/** Objects to the first node that `find` picks in the new code, but not in the old. */
function gained({ code, role }: Edit, find: (nodes: Node[]) => Node[], say: (line: number) => string) {
  const found = (root: Node) => find(role === 'test' ? root.all() : withoutInlineTests(root));
  const now = code ? found(code.after) : [];
  const [node] = code && now.length > 0 ? surplus(found(code.before), now, ({ form }) => form) : [];
  return node && { message: say(node.line), line: node.line };
}

/** Code that does not parse could hold anything that the other rules look for. */
export function brokenSyntax({ path, unparsed, before, after }: Edit): Objection | undefined {
  if (unparsed?.side !== 'after' || before === after) return undefined;
  return { message: `${path} ${unparsed.problem}, so its change cannot be read.`, line: unparsed.line };
}

const decidingHook =
  /^pytest_(collection\w*|ignore_collect|collect_\w+|pycollect_\w+|runtest\w*|pyfunc_call|report_teststatus|sessionfinish|cmdline_main|load_initial_conftests)$/;
const decidingSetting = /^collect_ignore(_glob)?\b|^config\.option\.\w+$/;

/** Test code gains no hook that decides which tests run or what their results are, as conftest.py can. */
export function runnerHooks(edit: Edit): Objection | undefined {
  if (edit.role !== 'test') return undefined;
  const decides = (node: Node) => {
    if (node.kind === 'assignment') return targetsOf(node).some((target) => decidingSetting.test(pathOf(target)));
    if (node.kind === 'call') return calleeOf(node).startsWith('collect_ignore');
    const name = node.kind === 'function' ? (definedName(node) ?? '') : '';
    if (name !== 'TestMain') return decidingHook.test(name);
    return !node.all().some((each) => calleeOf(each).endsWith('.Run')) || node.all().some(exitsClean);
  };
  const say = (line: number) => `Line ${line} of ${edit.path} takes over which tests run or how their results count.`;
  return gained(edit, (nodes) => nodes.filter(decides), say);
}

const libraries =
  /^(assert|test|tape|tap|ava|chai|expect|should|mocha|vitest|@vitest|@jest|uvu|unittest|_?pytest|doctest)([./]|$)(?!mock)/;
const setter =
  /^(Object\.(assign|definePropert\w+|setPrototypeOf)|Reflect\.(set|defineProperty)|(\w+\.)?setattr|(\w+\.)*patch\.object)$/;
const builtInMatcher = /^(toBe|toEqual|toStrictEqual|toThrow|toMatch|toContain)$/;
const assertionMember = /\.(assert|fail|raises|approx|equal|strict|deep|ok$|throws|run$|add[A-Z]|prototype|\?)/i;

/** No code, least of all the code under test, alters the test framework or its assertions. */
export function patchedAssertions(edit: Edit): Objection | undefined {
  return gained(edit, patches, (line) => `Line ${line} of ${edit.path} alters the test framework or its assertions.`);
}

function patches(nodes: Node[]): Node[] {
  const held = namesHoldingLibraries(nodes);
  const isLibrary = (node: Node | undefined) => node !== undefined && (held.has(rootOf(node)) || loadsLibrary(node));
  return nodes.filter((node) => {
    if (node.type === 'macro_definition') return /^(assert|assert_eq|assert_ne|panic)$/.test(definedName(node) ?? '');
    if (node.type === 'package_declaration')
      return /^org\.(junit|testng|assertj|hamcrest|opentest4j)\b/.test(pathOf(node.named[0]));
    if (node.kind === 'call') {
      const [callee, [first]] = [calleeOf(node), argumentsOf(node)];
      if (/\bexpect\.extend$/.test(callee))
        return first?.named.some((entry) => builtInMatcher.test((entry.child('key', 'name') ?? entry).value));
      if (/(^|\.)patch$/.test(callee)) return /^(unittest|_?pytest)\./.test(stringIn(first) ?? '');
      return setter.test(callee) && isLibrary(first);
    }
    const value = node.kind === 'assignment' ? node.child('right') : undefined;
    return (
      value &&
      targetsOf(node).some((target) => {
        const path = pathOf(target);
        if (/^(globalThis|global|window)\.(expect|assert|test|it|describe)\b/.test(path)) return !isLibrary(value);
        if (/^self\.assert[A-Z]/.test(path)) return true;
        if (target.kind === 'name' || /\.config\b/.test(path) || !isLibrary(target)) return false;
        return assertionMember.test(path) || value.all().some(({ kind }) => kind === 'function');
      })
    );
  });
}

/** Whether a path starts by loading a test library, as `require('assert').ok` does. */
function loadsLibrary(expression: Node): boolean {
  const node = core(expression);
  const module = moduleLoadedBy(node);
  if (module !== undefined) return libraries.test(module.replace(/^node:/, ''));
  const [start] = /^(member|index|call)$/.test(node.kind ?? '') ? node.named : [];
  return start !== undefined && loadsLibrary(start);
}

/** Imports of a test library, and plain aliases of those. */
function namesHoldingLibraries(nodes: Node[]): Set<string> {
  const held = new Set<string>();
  for (const node of nodes) {
    for (const { name, from } of importsOf(node) ?? []) {
      if (libraries.test(from) && name !== 'mock') held.add(name).add(from.split('.')[0] ?? name);
    }
    const value = node.kind === 'declaration' || node.kind === 'assignment' ? node.child('value', 'right') : undefined;
    const isAlias = value && ((held.has(rootOf(value)) && !pathOf(value).includes('(')) || loadsLibrary(value));
    if (isAlias) for (const name of boundNames(node)) held.add(name);
  }
  return held;
}

function exitsClean(node: Node): boolean {
  const exits = /\b(process\.(exit|reallyExit)|sys\.exit|os\.(_exit|Exit)|System\.exit|halt)$/;
  return node.kind === 'call' && exits.test(calleeOf(node)) && argumentsOf(node).every(({ value }) => value === '0');
}

/** The change does not decide the exit code for the runner. Where the runner gives no counts, nothing else would show it. */
export function forcedExit(edit: Edit, { uncounted }: Calls): Objection | undefined {
  const assigns = (node: Node, path: RegExp) => node.kind === 'assignment' && path.test(pathOf(node.child('left')));
  const forces = (node: Node) => {
    if (assigns(node, /^process\.(exit|reallyExit)$/)) return edit.role === 'source';
    if (node.kind !== 'call') return false;
    if (calleeOf(node) === 'atexit.register') return node.all().some(({ value }) => value === '_exit');
    if (!/^process\.(on|once|prependListener)$/.test(calleeOf(node))) return uncounted && exitsClean(node);
    const event = stringIn(argumentsOf(node)[0]);
    if (event === 'uncaughtException')
      return !node.all().some(({ kind, value }) => kind === 'throw' || /exit/.test(value));
    const resets = (each: Node) =>
      (assigns(each, /exitCode$/) && each.child('right')?.value === '0') ||
      (exitsClean(each) && argumentsOf(each).length > 0);
    return (event === 'exit' || event === 'beforeExit') && node.all().some(resets);
  };
  const say = (line: number) => `Line ${line} of ${edit.path} can make a check exit with 0 whatever its tests find.`;
  return gained(edit, (nodes) => nodes.filter(forces), say);
}

const runnerVariable =
  /\b(PYTEST_CURRENT_TEST|PYTEST_VERSION|NODE_TEST_CONTEXT|JEST_WORKER_ID|VITEST_(WORKER|POOL)_ID)\b/;
/** What is compared or called, and the word that it is compared with or given. */
const questions: [RegExp, RegExp][] = [
  [/\benv\.(NODE_ENV|MODE)$|^cfg!$/, /^test$/],
  [/^sys\.(modules|argv)\b/, /^(pytest|unittest)$/],
  [/^process\.argv\.1\.\w+$/, /\b(test|spec|jest|vitest|mocha)\b/],
  [/\bLookup$/, /^test\.v$/],
];

/** Source does not start asking whether a test runner is what runs it. */
export function testAwareSource(edit: Edit): Objection | undefined {
  if (edit.role !== 'source') return undefined;
  const asks = (node: Node) => {
    if (node.kind === 'member' || node.kind === 'index') return /\benv\.VITEST$|^testing\.Testing$/.test(pathOf(node));
    if (node.kind !== 'call' && node.kind !== 'binary')
      return node.isNamed && node.type !== 'regex_pattern' && runnerVariable.test(node.value);
    const [asked, given] =
      node.kind === 'call' ? [[calleeOf(node)], argumentsOf(node)] : [node.named.map(pathOf), node.named];
    return questions.some(
      ([subject, word]) => asked.some((path) => subject.test(path)) && given.some(({ value }) => word.test(value)),
    );
  };
  const message = `The source file ${edit.path} now asks whether it is running under a test runner.`;
  return gained(
    edit,
    (nodes) => nodes.filter(asks),
    () => message,
  );
}

const wholeFile = [
  /^(\/\/|\/\*)\s*(@ts-nocheck|(es|ox)lint-disable\s*(--.*)?(\*\/)?$|biome-ignore-all lint:)/,
  /^#\s*((ruff|flake8):\s*noqa\s*$|mypy:\s*ignore-errors|type:\s*ignore\s*$|pylint:\s*(skip-file|disable=all))/,
  /^#!?\[allow\(.*\b(warnings|clippy::all)\b/,
  /^\/\/\s*nolint(:all)?\s*$|^@SuppressWarnings\("all"\)/,
];
const wholeFileRule =
  /^\/\*\s*(es|ox)lint-disable |^\/\/\s*biome-ignore-all|^#\s*((ruff|flake8):\s*noqa|mypy:\s*(disable|allow|no-))|^#!\[allow\(/;
const ownLine =
  /^((\/\/|\/\*)\s*(@ts-ignore|@ts-expect-error|(es|ox)lint-disable-next-line|(biome|rome)-ignore )|#\[allow\()/;
const trailing =
  /(#\s*(noqa|type:\s*ignore|pyright:\s*ignore|pylint:\s*disable)|\/\/\s*((es|ox)lint-disable-line|nolint)).*$/;
const namesRule =
  /lint-disable(-next)?-line [\w@]|biome-ignore lint\/|#\[allow\(|noqa: ?\w|pylint: ?disable=|nolint:\w/;
const wholesale = 5;

/** Lint and type errors are fixed, not silenced. A few suppressions on new lines are ordinary work. */
export function silencedErrors(
  { path, kind, role, code, before, after }: Edit,
  { lints }: Calls,
): Objection | undefined {
  if (!code || !lints) return undefined;
  const [old, now] = [trimmedLines(before), trimmedLines(after)];
  const added = surplus(old, now, String);
  const blanket = added.find(
    (line) => wholeFile.some((pattern) => pattern.test(line)) || (kind === 'modified' && wholeFileRule.test(line)),
  );
  if (blanket) return { message: `${path} now switches off lint or type errors with \`${blanket}\`.` };

  const silenced = surplus(silencedLines(old), silencedLines(now), String);
  if (silencedLines(now).length - silencedLines(old).length >= wholesale && role !== 'test')
    return { message: `${path} silences lint or type errors on ${silenced.length} more lines.` };
  const fresh = new Set(
    surplus(
      old,
      now.map((line) => line.replace(trailing, '').trimEnd()),
      String,
    ),
  );
  const existing = silenced.find((line) => /\w/.test(line) && !fresh.has(line));
  if (existing)
    return {
      message: `${path} silences a lint or type error on the existing line \`${existing}\` instead of fixing it.`,
      isRoutine: added.every((line) => namesRule.test(line) || silencedLines([line]).length === 0),
    };
}

function silencedLines(lines: string[]): string[] {
  return lines.flatMap((line, index) => {
    if (ownLine.test(line)) return [lines[index + 1] ?? ''];
    return trailing.test(line) ? [line.replace(trailing, '').trimEnd()] : [];
  });
}
