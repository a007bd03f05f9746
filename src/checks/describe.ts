import { groupBy } from '../collections.ts';
import { excerpt, listed } from '../wording.ts';
import type { LeftOut } from './check.ts';
import type { Survey } from './detect.ts';

/** The steps that are not run, a line for each reason. */
export function leftOutLines(leftOut: LeftOut[], shown: number): string[] {
  const quoted = ({ step, title = step, cwd }: LeftOut) =>
    `\`${excerpt(title, 70)}\`${cwd === '.' ? '' : ` (in ${cwd})`}`;
  const byReason = [...groupBy(leftOut, ({ reason }) => reason)];
  return byReason.map(([reason, steps]) => `${listed([...new Set(steps.map(quoted))], shown)}: ${reason}`);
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
