import { groupBy } from '../collections.ts';
import { excerpt, listed } from '../wording.ts';
import { type Check, cannotTell, type LeftOut, mayNeed } from './check.ts';
import type { Survey } from './detect.ts';

/** The steps that are not run, a line for each reason. */
export function leftOutLines(leftOut: LeftOut[], shown: number): string[] {
  const quoted = ({ step, title = step, cwd }: LeftOut) =>
    `\`${excerpt(title, 70)}\`${cwd === '.' ? '' : ` (in ${cwd})`}`;
  const lines = [...groupBy(leftOut, ({ reason }) => reason)].map(([reason, steps]) => ({
    reason,
    steps: listed([...new Set(steps.map(quoted))], shown),
  }));
  // One step may be left out for several reasons.
  return [...groupBy(lines, ({ steps }) => steps)].map(
    ([steps, alike]) => `${steps}: ${alike.map(({ reason }) => reason).join(', and ')}`,
  );
}

/** What a reader of a run's ending must know about how far its checks go. */
export function caveatsOf({ leftOut, problems, mismatches }: Survey): string[] {
  // Every project has these, and they must not bury a linter that did not run.
  const rank = ({ reason }: LeftOut) =>
    Number(/^(installs|runs on|is a system|is an action|is not known)/.test(reason));
  const lines = leftOutLines(
    leftOut.toSorted((a, b) => rank(a) - rank(b)),
    3,
  );
  const steps = excerpt(lines.join('; '), 1200);
  return [...problems, ...mismatches, ...(steps ? [`Not run (\`gatechart doctor\` lists all): ${steps}.`] : [])];
}

/** The checks that are still guesses. One that has passed had all that it needs, and one that counted tests is a suite. */
export function guessesAmong(checks: Check[], results: { name: string; outcome: string; passed?: number }[] = []) {
  function isSettled({ name, kind, doubt = '' }: Check) {
    const result = results.find((each) => each.name === name && each.outcome === 'passed');
    if (kind !== 'test') return result && doubt.startsWith(mayNeed);
    return result?.passed && (doubt.startsWith(mayNeed) || doubt.startsWith(cannotTell));
  }
  const guessed = checks.filter(({ source }) => source === 'guess').map(({ name }) => name);
  const doubts = checks
    .filter((check) => check.doubt && !isSettled(check))
    .map(({ name, doubt }) => `${name} (${doubt})`);
  return [
    ...(guessed.length > 0
      ? [`Guessed, since the project declares no such check that can run here: ${listed(guessed, 6)}.`]
      : []),
    ...(doubts.length > 0 ? [`Guessed from what the project declares: ${listed(doubts, 6)}.`] : []),
  ];
}
