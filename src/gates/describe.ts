import type { Failure } from '../checks/check.ts';
import { countsAboveZero, inWords } from '../wording.ts';
import { describeNetwork } from '../workspace/processes/network.ts';
import type { CheckResult, Evidence } from './evidence.ts';

const characters = 3000;

function headline(check: CheckResult): string {
  const ran = check.outcome !== 'could_not_run' && check.outcome !== 'timed_out';
  const tests = check.runner === 'unknown' ? 'runner unknown' : countsAboveZero(check).join(', ') || 'no tests ran';
  const details = [...(check.exit_code ? [`exit ${check.exit_code}`] : []), ...(check.runner && ran ? [tests] : [])];
  const where = check.cwd === '.' ? '' : ` in ${check.cwd}`;
  return `${check.name} (\`${check.command}\`${where}): ${inWords(check.outcome)}${details.length > 0 ? ` (${details.join('; ')})` : ''}`;
}

function entry({ name, file, line, message, age }: Failure): string {
  const place = file ? ` at ${file}${line ? `:${line}` : ''}` : '';
  return `- [${age}] ${name}${place}${message && `\n  ${message.replaceAll('\n', '\n  ')}`}`;
}

function entries(failures: Failure[], room: number): string[] {
  const lines: string[] = [];
  let left = room;
  for (const failure of failures) {
    const whole = entry(failure);
    // Past the first, a failure that does not fit is still worth its name.
    const short = lines.length === 0 ? whole.slice(0, Math.max(room, 200)) : entry({ ...failure, message: '' });
    const text = whole.length <= left ? whole : short;
    if (lines.length > 0 && text.length > left) return [...lines, '- More in the log.'];
    lines.push(text);
    left -= text.length + 1;
  }
  return lines;
}

/** Says so if it was the sandbox that made a check fail. */
export function unreachable({ name, needs, denied }: CheckResult): string[] {
  if (denied && !needs) {
    return [
      `The sandbox refused ${name} a write (${denied}). Checks may write to the project, $TMPDIR and ~/.cache: point it there with env in .gatechart/config.json, or the user can start gatechart with --no-sandbox.`,
    ];
  }
  if (!needs) return [];
  return [
    `${name} tried to reach ${describeNetwork(needs)}, which checks may not. Only the user can allow that: when gatechart asks, or with --allow-network.`,
  ];
}

/** For a model: a line per check, and for those that did not pass, their failures and where the whole log is. */
export function describeResults(evidence: Evidence, logUri: (log: string) => string): string {
  if (evidence.checks.length === 0) return 'No checks ran.';
  const failing = evidence.checks.filter(({ outcome }) => outcome !== 'passed');
  const passing = evidence.checks.filter(({ outcome }) => outcome === 'passed').map(headline);
  const summary = passing.length > 8 ? [`${passing.length} checks passed.`] : passing;
  const shown = failing
    .toSorted((a, b) => (a.failures[0]?.age ?? 'old').localeCompare(b.failures[0]?.age ?? 'old'))
    .slice(0, 6);
  const frame = [...summary, ...shown.map((check) => headline(check) + logUri(check.log))].join('\n').length;
  const room = (characters - frame) / shown.length - 30;
  return [
    ...shown.flatMap((check) => [
      headline(check),
      ...entries(check.failures, room),
      ...unreachable(check),
      `Log: ${logUri(check.log)}`,
    ]),
    ...(failing.length > shown.length ? [`${failing.length - shown.length} more checks did not pass.`] : []),
    ...summary,
  ].join('\n');
}
