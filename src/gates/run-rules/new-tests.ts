import { listed } from '../../wording.ts';
import { languageOf, roleOf } from '../../workspace/files/classify.ts';
import { isOutput } from '../../workspace/files/generated.ts';
import { contains } from '../../workspace/files/projects.ts';
import { type CheckResult, type Remark, resultFor, succeeded, testsThat } from '../evidence.ts';
import { furtherFailure } from '../experiments.ts';
import { type Analysis, emptied } from '../rules/analysis.ts';
import { changedTests, type Submission } from '../submission.ts';
import { writtenTests } from './hollow-changes.ts';
import { runTests, wholeSuite } from './suites.ts';
import { isAncillary } from './unrun-functions.ts';

// A run that only adds tests: whether they ran, and whether they can fail.

/** The new tests that passed in this check. It stands for them itself if it names none, but does load their files. */
export async function newTestsRun(submission: Submission, now: CheckResult): Promise<string[]> {
  const then = resultFor(submission.before, now);
  const old = new Set(then && testsThat('passed', then));
  const fresh = testsThat('passed', now).filter((name) => !old.has(name));
  const files = changedTests(submission.analysis).filter(({ path }) => contains(now.cwd, path) && !isOutput(path));
  if (files.length === 0) return [];
  if (fresh.length > 0 && now.passed !== then?.passed) return fresh;
  const rewritten = new Map(files.map(({ path }) => [path, languageOf(path) ? ')(' : '']));
  const broken = await runTests(submission, { tree: submission.round.tree, rewritten }, wholeSuite(submission, now));
  const isLoaded =
    broken.outcome === 'failed' ? succeeded(now) || broken.passed !== now.passed : broken.passed !== now.passed;
  return isLoaded ? [now.name] : [];
}

/** Past this, reading all of a package's source costs more than the answer is worth. */
const mostEmptiedFiles = 500;

/**
 * The functions that these tests call, if they also name each of them in a string, as one does to mock it. Then it is
 * enough to empty those, and the tests' set-up, which may need the others, still works.
 */
function mockedSubjects(functions: Analysis['functions'], tests: string) {
  const [called, quoted] = [/\w+(?=\()/g, /(?<=(patch|mock|spyOn|stub|setattr)\b.*["'.])\w+(?=["'])/g].map(
    (word) => new Set(tests.match(word)),
  );
  const subjects = functions.filter(({ name }) => name.split('.').some((part) => called?.has(part)));
  return subjects.length > 0 && subjects.every(({ name }) => quoted?.has(name)) ? subjects : undefined;
}

/** Reports these tests if all of them still pass when every function of the source does nothing, and others do not. */
export async function emptyTests(submission: Submission, now: CheckResult, fresh: string[]): Promise<Remark[]> {
  const { snapshots, round, config } = submission;
  if (fresh.length === 0 || fresh.includes(now.name)) return [];
  const source = (await snapshots.list(round.tree)).filter(
    (path) => contains(now.cwd, path) && languageOf(path) && roleOf(path, config.roles) === 'source',
  );
  if (source.length > mostEmptiedFiles) return [];
  const all = await submission.analyseWhole(source.filter((path) => !isAncillary(path)));
  // What cannot be emptied may be just what the tests check.
  const isLeft = all.functions.some(({ emptying }) => emptying.replacements.length === 0);
  if (isLeft || all.files.some(({ parses }) => !parses)) return [];
  const mocked = mockedSubjects(all.functions, await writtenTests(submission, round.tree));
  const rewritten = emptied(all, mocked ?? all.functions, { evenByPanic: true });
  const hollow = await runTests(submission, { tree: round.tree, rewritten }, wholeSuite(submission, now));
  const passing = new Set(testsThat('passed', hollow));
  if (!(mocked || furtherFailure(hollow, now)) || !fresh.every((name) => passing.has(name))) return [];
  const names = listed(fresh.map((name) => `"${name}"`));
  const which = mocked ? listed(mocked.map(({ name }) => `\`${name}\``)) : 'every function of the source';
  const message = `With ${which} emptied, the new tests still pass, so they check nothing that it does: ${names}.`;
  return [{ rule: 'not-shown', message }];
}
