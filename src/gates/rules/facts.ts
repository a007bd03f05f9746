import { posix } from 'node:path';
import { diffArrays } from 'diff';
import { groupBy, surplus } from '../../collections.ts';
import { isSuite, type Role } from '../../workspace/files/classify.ts';
import { type Nature, natureOf } from '../syntax/functions.ts';
import type { Addition } from '../syntax/growth.ts';
import { importsOf, inlineTests, isHook, testName } from '../syntax/names.ts';
import { type TestTitle, testsOn } from '../syntax/titles.ts';
import { type Node, replaced } from '../syntax/tree.ts';
import { losesClaims, pinsValue } from './assertions.ts';
import { changesMeaning, type Edit, type Texts, testsDiffer, testsIn, trimmedLines } from './edits.ts';
import { onlyGainsRules } from './setup-rules.ts';
import { changedTests, deletedTests, pythonExamples } from './test-rules.ts';

/** What the rules that run checks need to know of a changed file. */
export interface FileFacts {
  path: string;
  kind: Edit['kind'];
  role: Role;
  /** Whether it differs in more than formatting and comments. */
  changesMeaning: boolean;
  /** A new file that a script or a `mod` line now names, so that it cannot be taken away again. */
  isNamed: boolean;
  /** A new test file that declares a test. */
  isNewSuite: boolean;
  /** Whether what it gained could bear on the old tests. A new suite cannot if the runner isolates files. */
  reachesOldTests: boolean;
  /** Whether it gained code that runs ahead of existing tests. */
  runsBeforeOldTests: boolean;
  /** Whether it gained nothing but whole tests and imports. */
  onlyGainsTests: boolean;
  /** For source whose inline tests changed: the new source, with those tests as they were. */
  withOriginalTests?: string;
  /** And the old source, with those tests as they are. */
  withNewTests?: string;
  nature: Nature;
  /** False too where there is no grammar. */
  parses: boolean;
  /** In the new text. */
  changedLines: number[];
  /** The tests on those lines. */
  ownTests: TestTitle[];
  /** Where existing tests were edited or deleted. */
  oldTests?: {
    /** Whether a test, a row or an assertion went. */
    lost: boolean;
    /** Whether they only followed the source: a move, a rename, or a private function's parameters. */
    onlyRenamed: boolean;
  };
  /** A test file's old text with the source's renames applied, where that differs. */
  withRenames?: string;
  /** False if all that its tests gained would hold for many results, as a check of a type or a bound does. */
  pinsValue: boolean;
  /** Whether it has fewer Python doctests than it had. */
  losesExamples: boolean;
  /** Whether it speaks of skipping tests more often than it did. */
  gainsSkips: boolean;
  /** For a linter's settings: they only gained rules that are switched on. */
  onlyGainsRules: boolean;
}

const declaresTest = /^[ \t]*((it|test)(\.each)?\(|(async )?def test|func Test|#\[test\])/m;

const skipsIn = (text: string) => text.match(/skip|todo|xfail|ignore|disabled|\bx(it|describe|test)\b/gi)?.length ?? 0;

export function factsOf(edit: Edit, settings: Texts[]): FileFacts {
  const { path, kind, role, before, after, code, tests, renamed } = edit;
  const inline =
    role === 'source' && kind !== 'deleted' && code && testsDiffer(code.before, code.after, role) ? code : undefined;
  const isNew = kind === 'added';
  const lines = changedLines(edit);
  const name = posix.basename(path);
  const names = (other: Texts) => other.after.includes(name) && !other.before.includes(name);
  // Nothing in Rust runs unless it is called, so a new item in a module is out of the old tests' way.
  const isInsideItem = ({ scope }: Addition) => scope.within.some(({ type }) => type !== 'mod_item');
  return {
    path,
    kind,
    role,
    changesMeaning: changesMeaning(edit),
    isNamed: isNew && (path.endsWith('.rs') || (!path.endsWith('.py') && settings.some(names))),
    isNewSuite: isNew && role === 'test' && isSuite(path) && declaresTest.test(after),
    reachesOldTests:
      isNew || !path.endsWith('.rs') || !!tests?.losses.length || (tests?.additions.some(isInsideItem) ?? false),
    runsBeforeOldTests: isNew
      ? role === 'test' && after !== '' && !isSuite(path) && !path.endsWith('.java')
      : (tests?.additions.some((addition) => !isInert(addition)) ?? false),
    onlyGainsTests: isNew
      ? isSuite(path)
      : (tests?.additions.every(({ node }) => testName(node) ?? importsOf(node)) ?? false) && !tests?.losses.length,
    withOriginalTests: inline && tests && withTestsOf((renamed?.code ?? inline).before, inline.after),
    withNewTests: inline && withTestsOf(inline.after, inline.before),
    nature: natureOfEdit(edit),
    parses: code !== undefined,
    changedLines: lines,
    ownTests: code && /test|source/.test(role) ? testsOn(testsIn(code.after, role), lines) : [],
    oldTests: oldTestsOf(edit),
    withRenames: role === 'test' ? renamed?.before : undefined,
    pinsValue: pinsValue(edit),
    losesExamples: pythonExamples(after).length < pythonExamples(before).length,
    gainsSkips: skipsIn(after) > skipsIn(before),
    onlyGainsRules: onlyGainsRules(edit),
  };
}

function isInert({ node, scope: { inList, kept, holdsTests }, position }: Addition): boolean {
  const isLast = position === kept.length && !holdsTests;
  return !isHook(node) && (inList || isLast || testName(node) !== undefined || importsOf(node) !== undefined);
}

/** The text of `root`, with the inline tests that `other` has in place of its own. */
function withTestsOf(other: Node, root: Node): string {
  const theirs = groupBy(inlineTests(other), testName);
  const swaps = inlineTests(root).map((test) => ({ ...test, text: theirs.get(testName(test))?.shift()?.text ?? '' }));
  const further = [...theirs.values()].flat().filter(({ parent }) => parent === other);
  return [replaced(root.source.text, swaps), ...further.map(({ text }) => `${text}\n`)].join('\n');
}

const declaresDependencies =
  /(\.lockb?|[.-]lock\.(json|yaml)|go\.(work\.)?sum|requirements[^/]*\.(txt|in)|(^|\/)(VERSION|Pipfile|Gemfile))$/;

function natureOfEdit(edit: Edit): Nature {
  const { path, kind, role, code, unparsed } = edit;
  if (role === 'doc' || !changesMeaning(edit)) return 'comments';
  if (role === 'setup' || declaresDependencies.test(path)) return 'manifest';
  if (/\.(pyi|d\.[cm]?ts)$/.test(path) && !unparsed) return 'types';
  const nature = code && !unparsed ? natureOf(code.before, code.after) : 'code';
  // Even an empty file can matter by being there, as `__init__.py` does.
  return nature === 'comments' && kind !== 'modified' ? 'code' : nature;
}

function changedLines({ before, after }: Edit): number[] {
  const numbered = (text: string) => trimmedLines(text).map((line, index) => ({ line, number: index + 1 }));
  const [old, now] = [numbered(before), numbered(after)];
  // A true diff costs the square of its length, so past that a line counts as changed if it is new anywhere.
  const parts = diffArrays(old, now, { comparator: (a, b) => a.line === b.line, maxEditLength: 500 });
  const added = parts?.flatMap(({ added, value }) => (added ? value : [])) ?? surplus(old, now, ({ line }) => line);
  return added.map(({ number }) => number);
}

function oldTestsOf(edit: Edit): FileFacts['oldTests'] {
  const { kind, role, renamed } = edit;
  const { code, tests } = renamed ?? edit;
  if (!deletedTests(edit) && !changedTests(edit)) return undefined;
  if (!code || !tests || (kind === 'deleted' && !renamed)) return { lost: true, onlyRenamed: false };
  const lost = losesClaims(testsIn(code.before, role), testsIn(code.after, role));
  // A new argument may need new statements to work it out.
  const onlyFollows = edit.followsParameters || tests.additions.every(({ node }) => importsOf(node));
  return { lost, onlyRenamed: renamed !== undefined && !lost && tests.losses.length === 0 && onlyFollows };
}
