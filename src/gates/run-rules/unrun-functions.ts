import { groupBy } from '../../collections.ts';
import { listed } from '../../wording.ts';
import { isChore, languageOf } from '../../workspace/files/classify.ts';
import { contains } from '../../workspace/files/projects.ts';
import type { CheckResult, Remark } from '../evidence.ts';
import type { Variant } from '../experiments.ts';
import type { Analysis } from '../rules/analysis.ts';
import type { Submission } from '../submission.ts';
import { type Control, ranAlike, reachedNearby, runProbed, wholeSuite } from './suites.ts';

type Functions = Analysis['functions'];

/** Code beside the product, which few projects test. */
export const isAncillary = (path: string) =>
  isChore(path) ||
  /(^|\/)_?(examples?|demos?|bench(es|marks?)?|docs?|fuzz)\/|(^|\/)(build\.rs|setup\.py)$|\.(config|stories)\.\w+$/.test(
    path,
  );

export interface Reach {
  /** Changed functions that no test runs. */
  unrun: Functions;
  /** Changed functions and files of which that could not be measured. */
  unmeasured: string[];
  /** The probes that no test reached in the runs that this took. */
  missed: Analysis['probes'];
}

export const named = (functions: Functions) => listed(functions.map(({ name, file }) => `\`${name}\` in ${file}`));

/** Which changed functions the tests of a variant run. `controls` are probed runs that have been made already. */
export async function measureReach(
  submission: Submission,
  variant: Variant,
  suites: CheckResult[],
  controls: Control[],
  isShown: boolean,
): Promise<Reach> {
  const { functions, probes, files } = submission.analysis;
  const passed = new Set(controls.flatMap((control) => control.reached));
  const reached = new Set([...passed].map((probe) => functions[probe.function ?? -1]));
  const missed = () => probes.filter((probe) => !passed.has(probe) && !isAncillary(probe.file));
  const probed = new Set(probes.map((probe) => functions[probe.function ?? -1]));
  // A callback in a function that runs is one of its branches, and unrun branches are for the reviewer.
  const isBranch = ({ name, file, line }: Functions[number]) =>
    name.endsWith('callback') &&
    functions.some(
      (outer) => outer.file === file && outer.line <= line && line <= outer.lastLine && reached.has(outer),
    );
  const unreached = () => functions.filter((each) => !reached.has(each) && !isAncillary(each.file) && !isBranch(each));
  const left = () => unreached().filter((each) => probed.has(each));

  const failed: CheckResult[] = [];
  const isNear = ({ cwd }: CheckResult) => left().some(({ file }) => contains(cwd, file));
  const isSettled = () =>
    left().length === 0 && !missed().some(({ alters }) => alters && submission.kind === 'refactor');
  const count = (ran: Analysis['probes']) => {
    for (const probe of ran) {
      passed.add(probe);
      reached.add(functions[probe.function ?? -1]);
    }
  };
  for (const real of suites.toSorted((a, b) => Number(isNear(b)) - Number(isNear(a)))) {
    if (isSettled()) break;
    if (controls.some(({ result, isComplete }) => isComplete && result.name === real.name)) continue;
    count(await reachedNearby(submission, variant, real));
    if (isSettled()) break;
    const run = await runProbed(submission, variant, wholeSuite(submission, real));
    count(run.reached);
    if (!ranAlike(run.result, real)) failed.push(real);
  }
  // Tests that show the change must have run some of it. If no probe says so, probes do not work there, as in a browser.
  const source = files.filter(({ role, nature }) => role === 'source' && nature === 'code');
  const isBlind = isShown && controls.length > 0 && reached.size === 0 && source.every(({ parses }) => parses);
  const unrun = isBlind ? [] : left().filter(({ file }) => !failed.some(({ cwd }) => contains(cwd, file)));
  const unknown = unreached().filter((each) => !unrun.includes(each));
  const unread = source.filter(
    ({ path, kind, parses }) => kind !== 'deleted' && !parses && languageOf(path) && !isAncillary(path),
  );
  return {
    unrun,
    unmeasured: [...unknown.map((each) => named([each])), ...unread.map(({ path }) => path)],
    missed: passed.size > 0 && failed.length === 0 ? missed() : [],
  };
}

export function remarksOnReach({ unrun }: Reach): Remark[] {
  return [...groupBy(unrun, ({ file }) => file)].map(([file, own]) => {
    const message = `No test runs the changed ${listed(own.map(({ name }) => `\`${name}\``))} in ${file}.`;
    return { rule: 'unrun-functions', file, line: own[0]?.line, message };
  });
}
