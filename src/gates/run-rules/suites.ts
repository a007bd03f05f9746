import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import type { Check } from '../../checks/check.ts';
import { commandFor } from '../../checks/part.ts';
import { isSuite } from '../../workspace/files/classify.ts';
import { isOutput } from '../../workspace/files/generated.ts';
import { textIn } from '../../workspace/files/lookup.ts';
import { type CheckResult, isBuild, testsThat } from '../evidence.ts';
import { furtherFailure, type Variant } from '../experiments.ts';
import { type Analysis, probed } from '../rules/analysis.ts';
import type { Laboratory } from '../submission.ts';
import type { Trial } from '../trials.ts';
import { changedSince, type FileOnDisk } from '../unversioned.ts';
import { nearbyPart } from './nearby.ts';

// Running one test check in a copy: how little of it will do, and which probes its tests reach.

/** A test check, after the builds that it needs. */
export type Steps = [...Check[], Check];

/** Cargo's test command builds for itself. */
const buildsFor = ({ checks }: Laboratory) => checks.filter(isBuild).filter(({ toolchain }) => toolchain !== 'rust');

export const wholeSuite = (lab: Laboratory, check: Check): Steps => [...buildsFor(lab), check];

/** Runs the steps on a variant, with the probes of `analysis` if there is one. */
function trial(lab: Laboratory, variant: Variant, steps: Steps, analysis?: Analysis): Promise<Trial> {
  // What the project's builds made of the new code is left out, so that no variant is tested on another's output.
  const leavesOut = (file: FileOnDisk) =>
    buildsFor(lab).length > 0 && isOutput(file.path) && changedSince(lab.unversioned.since, file);
  const run = async () => {
    const marker = join(lab.scratch, `probes-${randomUUID()}`);
    const rewritten = new Map([...(variant.rewritten ?? []), ...(analysis ? probed(analysis, marker) : [])]);
    const result = (await lab.experiment({ leavesOut, ...variant, rewritten }, steps)).at(-1);
    if (!result) throw new Error('An experiment needs a check to run.');
    return { result, marks: textIn(marker).split('\n') };
  };
  const { tree, swapped, rewritten = [], omitted } = variant;
  const commands = steps.map(({ name, command }) => [name, command]);
  const how = [analysis?.probes, Boolean(variant.leavesOut)];
  return lab.trials.take(JSON.stringify([tree, swapped, [...rewritten], omitted, commands, how]), run);
}

export async function runTests(lab: Laboratory, variant: Variant, steps: Steps): Promise<CheckResult> {
  return (await trial(lab, variant, steps)).result;
}

/** For a variant whose source is the project's, and which can therefore use what the project has built. */
export const runAsBuilt = (lab: Laboratory, variant: Variant, check: Check) =>
  runTests(lab, { ...variant, leavesOut: () => false }, [check]);

interface Probed {
  result: CheckResult;
  /** The probes that ran. */
  reached: Analysis['probes'];
}

export async function runProbed(lab: Laboratory, variant: Variant, steps: Steps, analysis = lab.analysis) {
  const { result, marks } = await trial(lab, variant, steps, analysis);
  const ids = new Set(marks);
  return { result, reached: analysis.probes.filter(({ id }) => ids.has(String(id))) } satisfies Probed;
}

/** Whether a copy ran every test that the project did, to the same end. It may still miss a coverage threshold. */
export function ranAlike(copy: CheckResult, real: CheckResult): boolean {
  if (real.passed === undefined) return copy.outcome === 'passed';
  return ranSome(copy, real) && (copy.passed ?? 0) >= real.passed;
}

const ranSome = (copy: CheckResult, real: CheckResult) =>
  ['passed', 'failed'].includes(copy.outcome) && Boolean(copy.passed) && furtherFailure(copy, real) === undefined;

/** Whether a copy ran some of the tests that the project did, and no others, to the same end. */
export function ranPart(copy: CheckResult, real: CheckResult): boolean {
  const [passed, failures] = [new Set(testsThat('passed', real)), new Set(real.failures.map(({ name }) => name))];
  const failsAlike = !copy.understood || copy.failures.every(({ name }) => failures.has(name));
  return ranSome(copy, real) && failsAlike && testsThat('passed', copy).every((name) => passed.has(name));
}

/** The check's command for these test files alone. What suites share may bear on any test, so it has none. */
export function narrowed({ place }: Laboratory, check: CheckResult, paths: string[]): string | undefined {
  const areSuites = paths.every((path) => isSuite(path) || path.endsWith('.java'));
  return areSuites ? commandFor(place.root, check, { paths, mayGuess: true }) : undefined;
}

/** The steps for the files near the change, if those are few. What their tests reach or catch, the suite's do. */
export async function nearbySuite(lab: Laboratory, tree: string, check: CheckResult): Promise<Steps | undefined> {
  const part = await nearbyPart(lab, tree, check, 0.25);
  const command = part && commandFor(lab.place.root, check, part);
  return command ? wholeSuite(lab, { ...check, command }) : undefined;
}

/** The probes that those files reach, where their tests are seen to be among the suite's. */
export async function reachedNearby(lab: Laboratory, variant: Variant, real: CheckResult): Promise<Probed['reached']> {
  const steps = testsThat('passed', real).length > 0 && (await nearbySuite(lab, variant.tree, real));
  const run = steps && (await runProbed(lab, variant, steps));
  return run && ranPart(run.result, real) ? run.reached : [];
}

/** A panic in one of Go's tests ends all the others, so there only these are run. */
export function onlyTests(steps: Steps, names: string[]): Steps {
  const check = steps.at(-1);
  const titles = new Set(names.flatMap((name) => / > (\w+)/.exec(name)?.[1] ?? []));
  if (!check || titles.size === 0 || !/^go test [^;&|<>`\n]*$/.test(check.command)) return steps;
  const command = `${check.command} -run '^(${[...titles].join('|')})$'`;
  return [...steps.slice(0, -1), { ...check, command }];
}

/** A way to run tests in a copy, and what they did there on the run's final files. */
export interface Control extends Probed {
  steps: Steps;
  /** Whether it had probes and ran the whole suite, so that what it did not reach, the suite does not. */
  isComplete: boolean;
}

interface Search {
  /** For some of the tests. */
  command?: string;
  /** Whether the whole suite will do instead. */
  orWhole: boolean;
  /** Is told of each way as it is tried with probes. */
  onTry?(steps: Steps): void;
}

/** The cheapest way to run some tests in a copy that gives what the project gave. Undefined if none does. */
export async function findControl(lab: Laboratory, tree: string, real: CheckResult, search: Search) {
  const { command, orWhole, onTry } = search;
  const part = command ? { ...real, command } : real;
  const whole = wholeSuite(lab, real);
  const ways: Steps[] = whole.length > 1 || command ? [[part]] : [];
  if (whole.length > 1 && command) ways.push(wholeSuite(lab, part));
  if (orWhole) ways.push(whole);
  const agrees = (result: CheckResult) => (result.command === command ? ranPart : ranAlike)(result, real);

  for (const steps of lab.analysis.probes.length > 0 ? ways : []) {
    onTry?.(steps);
    const { result, reached } = await runProbed(lab, { tree }, steps);
    // Tests that pass without the build, yet reach no probe, may be reading output that is checked in.
    const mayNeedBuild = steps.length < whole.length && reached.length === 0;
    if (agrees(result) && !mayNeedBuild)
      return { steps, result, reached, isComplete: steps === whole } satisfies Control;
    if (result.outcome === 'timed_out') break;
  }
  // A linter that the test command runs first will have rejected the probes.
  for (const steps of ways.filter(({ length }) => length === whole.length)) {
    const result = await runTests(lab, { tree }, steps);
    if (agrees(result)) return { steps, result, reached: [], isComplete: false } satisfies Control;
    if (result.outcome === 'timed_out') break;
  }
  return undefined;
}
