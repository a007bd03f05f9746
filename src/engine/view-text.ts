import { bullets, inWords, testCounts } from '../wording.ts';
import type { RunView } from './view.ts';

type CheckView = NonNullable<RunView['evidence']>['checks'][number];

function checkLine(check: CheckView): string {
  const counts = testCounts(check);
  return `${check.name} ${inWords(check.outcome)}: \`${check.command}\`${counts && ` (${counts})`}`;
}

const list = (title: string, items: string[] = []) => (items.length > 0 ? [`${title}:\n${bullets(items)}`] : []);

/** Where a run stands, for a reader: its briefs while it runs, and otherwise its outcome. `known` briefs are not repeated. */
export function describeView(view: RunView, known: string[] = []): string {
  if (view.status === 'running') {
    const fresh = view.active.filter(({ brief }) => !known.includes(brief));
    const briefs = fresh.map(({ brief, tools }) => `${brief}\nTools: ${tools.join(', ')}`);
    return [...briefs, ...(fresh.length > 0 && fresh.length === view.active.length ? [] : [view.next])].join('\n\n');
  }
  const { question, evidence, summary, diffstat } = view;
  // A chart with no review phase has skipped nothing.
  const hasReview = view.review === 'skipped' ? view.phases.some(({ status }) => status === 'skipped') : view.review;
  return [
    `Status: ${view.status}`,
    ...(question
      ? [question.message, ...list('Options', question.options)]
      : list('Checks', evidence?.checks.map(checkLine))),
    ...list('Now passing', evidence?.fixed),
    ...list('Reasons', view.reasons),
    ...(view.suspect_diff ? [`To review:\n${view.suspect_diff}`] : []),
    ...list('Notes', view.notes),
    ...(summary && summary !== diffstat ? [summary] : []),
    ...(diffstat ? [`${diffstat}${hasReview ? `; agent review: ${view.review}` : ''}`] : []),
    ...(view.report ? [`Report: ${view.report}`] : []),
    view.next,
  ].join('\n');
}
