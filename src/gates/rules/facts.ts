import { posix } from 'node:path';
import { isSuite, type Role } from '../../workspace/files/classify.ts';
import type { Addition } from '../syntax/growth.ts';
import { importsOf, isHook, testName } from '../syntax/names.ts';
import { surface } from '../syntax/outline.ts';
import { changesMeaning, type Edit } from './edits.ts';
import { withOriginalTests } from './inline-tests.ts';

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

const declaresTest = /^\s*((it|test)(\.each)?\(|(async )?def test|func Test|#\[test\])/m;

export function factsOf(edit: Edit, edits: Edit[]): FileFacts {
  const { path, kind, role, before, after, code, tests } = edit;
  const isNew = kind === 'added';
  const name = posix.basename(path);
  const names = (other: Edit) => other.role === 'setup' && other.after.includes(name) && !other.before.includes(name);
  // Nothing in Rust runs unless it is called, so a new item in a module is out of the old tests' way.
  const isInsideItem = ({ within }: Addition) => within.some((part) => !surface(part).includes('mod'));
  return {
    path,
    kind,
    role,
    changesMeaning: changesMeaning(edit),
    isNamed: isNew && (path.endsWith('.rs') || (!path.endsWith('.py') && edits.some(names))),
    isNewSuite: isNew && role === 'test' && isSuite(path) && declaresTest.test(after),
    reachesOldTests: isNew || code?.language !== 'rust' || (tests?.additions?.some(isInsideItem) ?? false),
    runsBeforeOldTests: isNew
      ? role === 'test' && after !== '' && !isSuite(path) && !path.endsWith('.java')
      : (tests?.additions?.some((addition) => !isInert(addition)) ?? false),
    onlyGainsTests: isNew
      ? isSuite(path)
      : (tests?.additions?.every(({ part }) => testName(part) ?? importsOf(part)) ?? false),
    withOriginalTests:
      role === 'source' && code && tests?.additions?.length
        ? withOriginalTests(before, after, code.language)
        : undefined,
  };
}

function isInert({ part, inList, following, siblings }: Addition): boolean {
  const isLast = following.length === 0 && !siblings.some(testName);
  return !isHook(part) && (inList || isLast || testName(part) !== undefined || importsOf(part) !== undefined);
}
