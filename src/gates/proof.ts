import { openSnapshots } from '../workspace/snapshots.ts';
import { isOutput } from './by-products.ts';
import { languageOf, uncovered } from './coverage.ts';
import { type Result, resultFor, succeeded } from './result.ts';
import type { Round } from './round.ts';
import type { GateSetup } from './run-check.ts';
import { within } from './toolchains/folder.ts';
import { changedCode } from './verdict.ts';
import { roleOf } from './weakening/roles.ts';
import { listed } from './wording.ts';

/** Why a test check that passed shows nothing; undefined if it does show something. */
function whyIdle(result: Result, before: Result | undefined): string | undefined {
  if (!succeeded(result)) return undefined;
  if (result.runner !== 'unknown') return result.passed ? undefined : `${result.name} ran no tests.`;
  // Whatever the command is, it looks at the code if the change turned it from failing to passing.
  if (before?.outcome === 'failed' && !before.passed && before.tests.length === 0) return undefined;
  return `${result.name} exits with 0, but its runner is unknown and it was not seen to fail, so nothing shows that tests ran.`;
}

async function untested({ place, runDir }: GateSetup, round: Round): Promise<string[]> {
  const tests = round.results.filter(({ kind }) => kind === 'test');
  if (tests.length === 0) return ['The project has no test check. Name one as checks.test in .gatechart/config.json.'];
  const idleness = (result: Result) => whyIdle(result, resultFor(round.baseline?.results, result.name));

  let listing: Promise<string[]> | undefined;
  const testFiles = () => {
    listing ??= openSnapshots(place, runDir)
      .list(round.tree)
      .then((paths) => paths.filter((path) => roleOf(path) === 'test'));
    return listing;
  };
  const checks = tests.filter((result) => !idleness(result));
  const missed = await uncovered({ root: place.root, checks, testFiles }, changedCode(round));
  // A suite with nothing in it matters only where the change is.
  const idle = tests
    .filter(({ cwd }) => checks.length === 0 || missed.some((path) => within(cwd, path)))
    .flatMap((result) => idleness(result) ?? []);
  return [...idle, ...(missed.length > 0 && checks.length > 0 ? [`No test check covers ${listed(missed)}.`] : [])];
}

function rewrites({ baseline, restless }: Round): string[] {
  const unsettled = restless.filter((path) => languageOf(path));
  // These became part of the run's starting point, where no later comparison would see them.
  const early = baseline?.written.filter((path) => !isOutput(path) && !['source', 'doc'].includes(roleOf(path))) ?? [];
  return [
    ...(unsettled.length > 0
      ? [`The checks rewrite ${listed(unsettled)} every time, so they never ran on the final files.`]
      : []),
    ...(early.length > 0 ? [`Tests or their set-up changed while the baseline ran: ${listed(early)}.`] : []),
  ];
}

/** Why checks that pass would still not prove this change. */
export async function gapsInProof(setup: GateSetup, round: Round, fixed: string[]): Promise<string[]> {
  if (round.changes.every(({ path }) => round.written.includes(path))) return ['Nothing changed.'];
  if (changedCode(round).length === 0 && fixed.length === 0) return ['Only documentation changed.'];
  return [...(await untested(setup, round)), ...rewrites(round)];
}
