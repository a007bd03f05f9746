import { randomUUID } from 'node:crypto';
import { join, posix } from 'node:path';
import { quote } from 'shell-quote';
import type { Check } from '../../checks/check.ts';
import { isSuite } from '../../workspace/files/classify.ts';
import { isOutput } from '../../workspace/files/generated.ts';
import { textIn } from '../../workspace/files/lookup.ts';
import { type CheckResult, isBuild, testsThat } from '../evidence.ts';
import { furtherFailure, type Variant } from '../experiments.ts';
import { type Analysis, probed } from '../rules/analysis.ts';
import type { Laboratory } from '../submission.ts';
import type { Trial } from '../trials.ts';
import { changedSince, type FileOnDisk } from '../unversioned.ts';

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
  if (analysis && analysis !== lab.analysis) return run();
  const { tree, swapped, rewritten = [], omitted } = variant;
  const commands = steps.map(({ name, command }) => [name, command]);
  const how = [Boolean(analysis), Boolean(variant.leavesOut)];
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
function ranPart(copy: CheckResult, real: CheckResult): boolean {
  const [passed, failures] = [new Set(testsThat('passed', real)), new Set(real.failures.map(({ name }) => name))];
  const failsAlike = !copy.understood || copy.failures.every(({ name }) => failures.has(name));
  return ranSome(copy, real) && failsAlike && testsThat('passed', copy).every((name) => passed.has(name));
}

/** The check's command for these test files alone, where its runner is known to take them. */
export function narrowed({ command, cwd, runner = '' }: CheckResult, paths: string[]): string | undefined {
  if (paths.length === 0 || paths.length > 50 || /[;&|<>`\n]| -c /.test(command)) return undefined;
  const files = paths.map((path) => posix.relative(cwd, path));
  if (runner === 'junit' && /\bmvnw? /.test(command) && paths.every((path) => /Tests?\.java$/.test(path))) {
    const classes = files.map((file) => posix.basename(file, '.java')).join();
    return `${command} ${quote([`-Dtest=${classes}`])} -Dsurefire.failIfNoSpecifiedTests=false`;
  }
  if (!paths.every(isSuite)) return undefined;
  if (runner === 'go' && command.endsWith(' ./...'))
    return command.slice(0, -'./...'.length) + quote([...new Set(files.map((file) => `./${posix.dirname(file)}`))]);
  if (!/^(node:test|jest|vitest|mocha|ava|pytest)$/.test(runner)) return undefined;
  return `${command}${/^npm (?!.* -- )/.test(command) ? ' --' : ''} ${quote(files)}`;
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

/** The cheapest way to run these test files in a copy that gives what the project gave. Undefined if none does. */
export async function findControl(lab: Laboratory, tree: string, real: CheckResult, paths: string[]) {
  const command = narrowed(real, paths);
  const part = command ? { ...real, command } : real;
  const whole = wholeSuite(lab, real);
  const ways: Steps[] = [...(whole.length > 1 || command ? [[part] satisfies Steps] : []), whole];
  if (whole.length > 1 && command) ways.splice(1, 0, wholeSuite(lab, part));
  const agrees = (result: CheckResult) => (result.command === command ? ranPart : ranAlike)(result, real);

  for (const steps of lab.analysis.probes.length > 0 ? ways : []) {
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
