import * as z from 'zod';
import { findingsOf } from '../engine/findings.ts';
import type { Run } from '../engine/run.ts';
import { type RunView, whatWasShown } from '../engine/view.ts';
import type { JournalEntry } from '../store/runs.ts';
import { bullets, excerpt, inWords, listedFiles, testCounts } from '../wording.ts';

/** Users' and agents' text stays text: on one line, with nothing that Markdown or HTML would act on. */
const plain = (text: string) => text.replace(/\s*\n\s*/g, ' ').replace(/[\\`*_[\]<>|#&~$@!]/g, '\\$&');

function fenced(text: string, language: string): string {
  const longest = Math.max(2, ...(text.match(/`+/g) ?? []).map((run) => run.length));
  const fence = '`'.repeat(longest + 1);
  return `${fence}${language}\n${text.trimEnd()}\n${fence}`;
}

const part = (title: string, items: string[] = []) =>
  items.length > 0 ? [`### ${title}\n${bullets(items.map(plain))}`] : [];

function filesOf({ touched_files, renames = [] }: RunView): string[] {
  const others = touched_files.filter((path) => !renames.some(({ from, to }) => path === from || path === to));
  return [...renames.map(({ from, to }) => `${from} → ${to}`), ...others];
}

const Approval = z.object({ event: z.literal('approval'), command: z.string(), allowed: z.boolean() });

function decisionsIn(run: Run, journal: JournalEntry[]): string[] {
  const approvals = journal.flatMap((entry) => Approval.safeParse(entry).data ?? []);
  const verdicts = run.acceptances.flatMap((word) =>
    findingsOf(run).flatMap(({ id, message }) => {
      const verb = word.accepted.includes(id) ? 'Accepted' : word.declined.includes(id) && 'Not accepted';
      return verb ? `${verb} by ${word.user} ${channels[word.by]} at ${word.at}: ${message}` : [];
    }),
  );
  return [
    ...run.answers.map(
      ({ question, answer, by }) =>
        `${question} The user answered ${by ? channels[by] : "through the client's model"}: ${answer}`,
    ),
    ...approvals.map(({ command, allowed }) => `The user ${allowed ? 'allowed' : 'did not allow'}: ${command}`),
    ...verdicts,
  ];
}

const channels = { form: "in the client's form", page: 'in the run view', terminal: 'in a terminal' };

/** A run's outcome in Markdown, fit to paste into a pull request. */
export function markdownReport(run: Run, view: RunView, changedSince: string[], journal: JournalEntry[]): string {
  const { evidence } = run;
  const rows = (evidence?.checks ?? []).map((check) => {
    const result = [inWords(check.outcome), testCounts(check)].filter(Boolean).join(': ');
    return `| ${plain(check.name)} | ${plain(check.command)} | ${check.exit_code ?? ''} | ${result} | ${(check.ms / 1000).toFixed(1)} s |`;
  });
  const review = {
    self: 'self-review by the model that wrote it',
    independent: 'by a separate agent',
    skipped: 'none',
  };
  return [
    `## gatechart: ${view.status}`,
    ...(changedSince.length > 0
      ? [`**The tree has moved on since this evidence was taken:** ${plain(listedFiles(changedSince))}`]
      : []),
    run.task.includes('\n') ? `**Task:**\n${fenced(run.task, 'text')}` : `**Task:** ${plain(run.task)}`,
    ...(view.summary && view.summary !== view.diffstat ? [`**Summary:** ${plain(view.summary)}`] : []),
    ...[whatWasShown(view) ?? []].flat().map(plain),
    ...(rows.length > 0
      ? [['| Check | Command | Exit code | Result | Time |', '|---|---|---|---|---|', ...rows].join('\n')]
      : []),
    ...part('Failed before, pass now', evidence?.fixed),
    ...part(view.status === 'accepted' ? 'Accepted findings' : 'Reasons', view.reasons),
    ...part('What was asked, and of whom', decisionsIn(run, journal)),
    ...(view.suspect_diff
      ? [`### Changes to existing tests and check set-up\n${fenced(view.suspect_diff, 'diff')}`]
      : []),
    ...part('What the gate cannot judge', run.hints?.tree === run.tree ? run.hints?.found : []),
    ...part('Notes', view.notes),
    ...part(view.diffstat ?? 'Files', filesOf(view)),
    [
      `Run ${run.id} of ${plain(run.workflow)}, ${run.driver} driver, iteration ${run.iteration}.`,
      ...(run.commit ? [`Committed as ${run.commit}.`] : []),
      ...(view.review ? [`Review: ${review[view.review]}.`] : []),
      ...(evidence ? [`Checked tree ${evidence.tree} at ${evidence.at}.`] : []),
    ].join(' '),
  ].join('\n\n');
}

/** For each run of a chain, a line that a reviewer needs first, and then the whole report. */
export function pullRequestText(runs: { run: Run; view: RunView; report: string }[]): string {
  const lines = runs.map(({ run, view }) => {
    const summary = view.summary === view.diffstat ? undefined : view.summary;
    const findings = (view.findings ?? []).map(
      ({ accepted, message }) => `${accepted ? 'Accepted' : 'Open'}: ${message}`,
    );
    const said = [summary, view.evidence?.shown, ...findings].flatMap((line) => (line ? `\n  - ${plain(line)}` : []));
    return `- ${plain(excerpt(run.task, 500))} (**${inWords(view.status)}**)${said.join('')}`;
  });
  const reports = runs.map(({ run, report }) => `<details><summary>Run ${run.id}</summary>\n\n${report}\n\n</details>`);
  return [lines.join('\n'), ...reports].join('\n\n');
}
