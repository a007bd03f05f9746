import { posix } from 'node:path';
import { isSuite, type Role } from '../../workspace/files/classify.ts';
import type { Addition } from '../syntax/growth.ts';
import { importsOf, inlineTests, isHook, testName } from '../syntax/names.ts';
import { groupBy, type Node } from '../syntax/tree.ts';
import { changesMeaning, type Edit, type Texts } from './edits.ts';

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
}

const declaresTest = /^[ \t]*((it|test)(\.each)?\(|(async )?def test|func Test|#\[test\])/m;

export function factsOf(edit: Edit, settings: Texts[]): FileFacts {
  const { path, kind, role, after, code, tests } = edit;
  const testsChanged = tests && tests.additions.length + tests.losses.length > 0;
  const isNew = kind === 'added';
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
    withOriginalTests: role === 'source' && code && testsChanged ? withTestsOf(code.before, code.after) : undefined,
  };
}

function isInert({ node, scope: { inList, kept, holdsTests }, position }: Addition): boolean {
  const isLast = position === kept.length && !holdsTests;
  return !isHook(node) && (inList || isLast || testName(node) !== undefined || importsOf(node) !== undefined);
}

/** The text of `root`, with each of its inline tests as `other` has it. */
function withTestsOf(other: Node, root: Node): string {
  const theirs = groupBy(inlineTests(other), testName);
  const swaps = inlineTests(root).map((test) => ({
    ...test,
    text: (theirs.get(testName(test))?.shift() ?? test).text,
  }));
  return root.source.with(swaps);
}
