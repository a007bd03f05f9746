import { excerpt, listed } from '../wording.ts';
import type { LeftOut } from './check.ts';
import { installs } from './declared/programs.ts';
import type { Survey } from './detect.ts';

/** The steps that are not run, a line for each reason. Installing comes last, as it checks nothing. */
export function leftOutLines(leftOut: LeftOut[], shown: number): string[] {
  const reasons = [...new Set(leftOut.map(({ reason }) => reason))];
  return reasons
    .sort((a, b) => Number(a === installs) - Number(b === installs))
    .map((reason) => {
      const steps = leftOut.filter((each) => each.reason === reason).map(({ step }) => `\`${step}\``);
      return `${listed(steps, shown)}: ${reason}`;
    });
}

/** What a reader of a run's ending must know about how far its checks go. */
export function caveatsOf({ checks, leftOut, problems, mismatches }: Survey): string[] {
  const guessed = checks.filter(({ source }) => source === 'guess').map(({ name }) => name);
  const doubts = checks.flatMap(({ name, doubt }) => (doubt ? `${name} (${doubt})` : []));
  const steps = excerpt(leftOutLines(leftOut, 3).join('; '), 1200);
  return [
    ...problems,
    ...mismatches,
    ...(guessed.length > 0
      ? [`Guessed, since the project declares no such check that can run here: ${listed(guessed, 6)}.`]
      : []),
    ...(doubts.length > 0 ? [`Guessed from what the project declares: ${listed(doubts, 6)}.`] : []),
    ...(steps ? [`Not run (\`gatechart doctor\` lists all): ${steps}.`] : []),
  ];
}
