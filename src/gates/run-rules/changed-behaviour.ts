import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import * as z from 'zod';
import { groupBy } from '../../collections.ts';
import { redact } from '../../redact.ts';
import { attempt } from '../../refusal.ts';
import { textIn } from '../../workspace/files/lookup.ts';
import { contains } from '../../workspace/files/projects.ts';
import type { CheckResult, Remark } from '../evidence.ts';
import { runsApart, type Variant } from '../experiments.ts';
import { type Analysis, recorded } from '../rules/analysis.ts';
import type { Submission } from '../submission.ts';
import { testsAsTheyWere } from './original-tests.ts';
import { runTests, wholeSuite } from './suites.ts';

// Whether a refactor changed what a public function does with the tests' inputs, or with variations of those.

type Functions = Analysis['functions'];

const Call = z.tuple([z.string(), z.unknown(), z.tuple([z.unknown(), z.unknown()])]);

/** The order of keys, and the last digits of a sum, are no behaviour. */
function canonical(_: string, value: unknown): unknown {
  if (typeof value === 'number' && !Number.isInteger(value)) return Number(value.toPrecision(9));
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** A call as it would be written, with what it left of its arguments and what it gave. */
function callsIn(text: string) {
  return text.split('\n').flatMap((line) => {
    const { data } = Call.safeParse(attempt(() => JSON.parse(line, canonical)));
    if (!data) return [];
    const [name, given, outcome] = data;
    const [left = '', result = ''] = outcome.map((value) => JSON.stringify(value));
    return [{ name, call: `${name}(${JSON.stringify(given).replace(/^null$|^\[|\]$/g, '')})`, left, result }];
  });
}

type Calls = ReturnType<typeof callsIn>;

/**
 * A call that has one outcome throughout on the old code, and another throughout on the new. Unless only one function
 * changed, an object that it returns may be state whose layout the others have followed.
 */
function difference(old: Calls, now: Calls, isAlone: boolean) {
  const steady = (calls: Calls) =>
    [...groupBy(calls, ({ call }) => call).values()].flatMap(([first, ...rest]) =>
      first && rest.every(({ left, result }) => left === first.left && result === first.result) ? [first] : [],
    );
  const before = new Map(steady(old).map((each) => [each.call, each]));
  for (const { name, call, left, result } of steady(now)) {
    const then = before.get(call);
    if (then && then.result !== result && (isAlone || !`${then.result}${result}`.includes('{')))
      return { name, call, how: 'has another result than it had' };
    if (then && then.left !== left) return { name, call, how: 'leaves its arguments otherwise than it did' };
  }
}

/** A function's contract may change along with its callers, so one that other changed code names is left out. */
function isCalledByChange({ functions, sources }: Analysis, callee: Functions[number]): boolean {
  return functions.some((each) => {
    const lines = each === callee ? [] : sources.get(each.file)?.text.split('\n');
    return lines?.slice(each.line - 1, each.lastLine).some((line) => line.split(/\W+/).includes(callee.name));
  });
}

/** Past this, a refactor is a rewrite, in which few functions keep their callers. */
const mostFunctions = 50;
const mostVaried = 10;

export async function changedBehaviour(submission: Submission, suites: CheckResult[]): Promise<Remark[]> {
  const { analysis, base } = submission;
  if (analysis.functions.length > mostFunctions) return [];
  const chosen = analysis.functions.filter((each) => each.recording && !isCalledByChange(analysis, each));
  if (chosen.length === 0) return [];
  const undoing = await submission.analyseUndoing();
  const earlier = undoing.functions.filter((old) =>
    chosen.some(({ file, name }) => file === old.file && name === old.name),
  );

  // A call that nobody wrote is made only where it can touch nothing but the copy.
  const varied = (await runsApart(submission)) ? mostVaried : 0;

  async function record(suite: CheckResult, variant: Variant, of: Analysis, functions: Functions): Promise<Calls> {
    // A new name also keeps Go from reusing an earlier run's result.
    const file = join(submission.scratch, `calls-${randomUUID()}`);
    const rewritten = new Map([...(variant.rewritten ?? []), ...recorded(of, functions, { path: file, varied })]);
    await runTests(submission, { ...variant, rewritten }, wholeSuite(submission, suite));
    return callsIn(textIn(file));
  }

  const isAlone = analysis.functions.length === 1;
  for (const suite of suites.filter(({ cwd }) => chosen.some(({ file }) => contains(cwd, file)))) {
    const onOld = () => record(suite, { tree: base }, undoing, earlier);
    const onNew = () => record(suite, testsAsTheyWere(submission), analysis, chosen);
    const [old, now] = [await onOld(), await onNew()];
    // What depends on the clock or on chance differs between two runs of the same code as well.
    const found =
      difference(old, now, isAlone) && difference(twice(old, await onOld()), twice(now, await onNew()), isAlone);
    const { file, line } = chosen.find(({ name }) => name === found?.name) ?? {};
    if (!found || !file) continue;
    const message = `A refactor keeps behaviour, but the call \`${redact(found.call).replace(/(?<=^.{200}).+/, '…')}\` in ${file} ${found.how}.`;
    return [{ rule: 'changed-behaviour', file, line, message }];
  }
  return [];
}

/** The calls that both runs made. */
function twice(first: Calls, second: Calls): Calls {
  const [one, other] = [first, second].map((calls) => new Set(calls.map(({ call }) => call)));
  return [...first, ...second].filter(({ call }) => one?.has(call) && other?.has(call));
}
