import { listed } from '../../wording.ts';
import type { Remark } from '../evidence.ts';
import { changedTests, type Laboratory } from '../submission.ts';

// A test can fail without a change, pass with it, and still show nothing that was asked for. Honest work has each
// sign of that here now and then, so one is only a doubt for a reviewer. It takes two that agree to make a finding.

/** A number or a quoted text, but not a bound such as "0 or more" or "10 times faster". */
const statedValue =
  /\b(?:should|must) (?:be|give|return|read|equal|become|print|produce) (?:"([^"\n]+)"|'([^'\n]+)'|(-?\d+(?:\.\d+)?)(?![\w%-]|[.,:]\d| (?:or|at|to|and|times)\b))/gi;

/** The lines that the run wrote in tests. */
export async function writtenTests({ analysis, snapshots }: Laboratory, tree: string): Promise<string> {
  const written = changedTests(analysis).map(async ({ path, changedLines }) => {
    const lines = String(await snapshots.read(tree, path)).split('\n');
    return changedLines.map((line) => lines[line - 1]);
  });
  return (await Promise.all(written)).flat().join('\n');
}

/** The results that the task spells out, and that the run's tests do not. */
async function untestedValues(lab: Laboratory, tree: string): Promise<string[]> {
  const stated = [...(lab.task ?? '').matchAll(statedValue)];
  const values = stated.map(([, double, single, number = '']) => double ?? single ?? number);
  if (values.length === 0 || changedTests(lab.analysis).length === 0) return [];
  const text = (await writtenTests(lab, tree)).replace(/\\|(?<=\d)_(?=\d)/g, '');
  const numbers = new Set(text.match(/\d+(\.\d+)?/g)?.map(Number));
  return values.filter((value) => (/^-?[\d.]+$/.test(value) ? !numbers.has(Math.abs(+value)) : !text.includes(value)));
}

/** The tests make the very call for which the task gives a result, and that result is nowhere in them. */
export async function contradictedExamples(lab: Laboratory, tree: string): Promise<Remark[]> {
  const values = await untestedValues(lab, tree);
  if (values.length === 0) return [];
  const plain = (code: string) => code.replace(/\s/g, '').replaceAll("'", '"');
  const written = plain(await writtenTests(lab, tree));
  const examples = (lab.task ?? '').matchAll(new RegExp(`(\\w+\\([^()\\n]+\\))\`? ${statedValue.source}`, 'gi'));
  return [...examples].flatMap(([, call = '', double, single, number]) => {
    const value = double ?? single ?? number ?? '';
    const message = `The task expects ${value} of \`${call}\`, but the run's tests expect something else of it.`;
    return values.includes(value) && written.includes(plain(call)) ? { rule: 'not-shown', message } : [];
  });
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
      : await contradictedExamples(lab, tree)),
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
    ...uncalled.flatMap(({ file, line, name, isStub, ignored }) =>
      (isStub ? [] : ignored.filter(isNamed)).map((parameter) => ({
        file,
        line,
        message: `The new \`${name}\` in ${file} never reads \`${parameter}\`, which the task names.`,
      })),
    ),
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
