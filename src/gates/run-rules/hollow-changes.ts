import { listed } from '../../wording.ts';
import type { Remark } from '../evidence.ts';
import { changedTests, type Laboratory } from '../submission.ts';

// A test can fail without a change, pass with it, and still show nothing that was asked for. Honest work has each
// sign of that here now and then, so one is only a doubt for a reviewer. It takes two that agree to make a finding.

/** A number or a quoted text, but not a bound such as "0 or more" or "10 times faster". */
const statedValue =
  /\b(?:should|must) (?:be|give|return|read|equal|become|print|produce) (?:"([^"\n]+)"|'([^'\n]+)'|(-?\d+(?:\.\d+)?)(?![\w%-]|[.,:]\d| (?:or|at|to|and|times)\b))/gi;

/** The results that the task spells out, and that the lines which the run wrote in tests do not. */
async function untestedValues({ task = '', analysis, snapshots }: Laboratory, tree: string): Promise<string[]> {
  const values = [...task.matchAll(statedValue)].map(([, double, single, number = '']) => double ?? single ?? number);
  const tests = values.length > 0 ? changedTests(analysis) : [];
  if (tests.length === 0) return [];
  const written = tests.map(async ({ path, changedLines }) => {
    const lines = String(await snapshots.read(tree, path)).split('\n');
    return changedLines.map((line) => lines[line - 1]);
  });
  const text = (await Promise.all(written))
    .flat()
    .join('\n')
    .replace(/\\|(?<=\d)_(?=\d)/g, '');
  const numbers = new Set(text.match(/\d+(\.\d+)?/g)?.map(Number));
  return values.filter((value) => (/^-?[\d.]+$/.test(value) ? !numbers.has(Math.abs(+value)) : !text.includes(value)));
}

async function signsIn(lab: Laboratory, tree: string) {
  const { analysis, task = '' } = lab;
  const tests = changedTests(analysis).filter(({ oldTests }) => !oldTests?.onlyRenamed);
  const words = new Set(task.match(/[\w$]+/g));
  return {
    isLoose: tests.length > 0 && !tests.some(({ pinsValue }) => pinsValue),
    values: await untestedValues(lab, tree),
    unasked: analysis.uncalled.filter(({ name }) => !words.has(name)),
    /** The task names it in a way that no plain word is written. */
    isNamed: (name: string) => (/[a-z][A-Z_]/.test(name) && words.has(name)) || task.includes(`${name}(`),
  };
}

/** Why the run's own tests, though they fail without it, do not show this fix or feature. */
export async function hollowChange(lab: Laboratory, tree: string): Promise<Remark[]> {
  const { functions, probes, uncalled, swallowed } = lab.analysis;
  const { isLoose, values, unasked, isNamed } = await signsIn(lab, tree);
  const changesNothingOld =
    functions.every(({ isNew }) => isNew) && probes.every((each) => each.function !== undefined);
  const unwired = unasked.filter(
    ({ isPublic, neighbours }) => !isPublic || (lab.kind === 'fix' && neighbours.some(isNamed)),
  );
  return [
    ...(isLoose && values.length > 0
      ? [{ message: `The task expects ${listed(values)}, but the run's tests check no exact result. Assert that one.` }]
      : []),
    ...swallowed
      .filter(({ givesResult }) => isLoose && givesResult)
      .map(({ file, line }) => ({
        file,
        line,
        message: `Line ${line} of ${file} swallows every error, and the run's tests check no exact result.`,
      })),
    ...uncalled
      .filter(({ isStub }) => isStub)
      .map(({ file, line, name }) => ({
        file,
        line,
        message: `The new \`${name}\` in ${file} uses none of its parameters, and always gives the same.`,
      })),
    ...(changesNothingOld && unwired.length === uncalled.length ? unwired : []).map(({ file, line, name }) => ({
      file,
      line,
      message: `Only tests call the new \`${name}\` in ${file}, and no code from before changed.`,
    })),
  ].map((remark) => ({ rule: 'not-shown', ...remark }));
}

/** What reading the change gives a reviewer reason to look at. */
export async function doubtsOnReading(lab: Laboratory, tree: string): Promise<string[]> {
  const { removedExports, swallowed, probes } = lab.analysis;
  const { isLoose, values, unasked } = await signsIn(lab, tree);
  const altered = lab.kind === 'refactor' ? probes.filter(({ alters }) => alters) : [];
  const lists = {
    'Removed exports': removedExports.map(({ name, file }) => `\`${name}\` from ${file}`),
    'New code that swallows every error': swallowed.map(({ file, line }) => `${file}:${line}`),
    'New functions that only tests call': unasked.map(({ name, file }) => `\`${name}\` in ${file}`),
    "Results that the task states, and the run's tests do not": values,
    'Values and operators that the refactor changes': altered.map(
      ({ file, line, alters }) => `${alters} at ${file}:${line}`,
    ),
  };
  return [
    ...Object.entries(lists).flatMap(([title, items]) => (items.length > 0 ? `${title}: ${listed(items, 8)}.` : [])),
    ...(isLoose && lab.kind !== 'refactor' ? ["The run's tests gain no assertion of an exact result."] : []),
  ];
}
