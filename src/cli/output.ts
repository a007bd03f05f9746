import type { Moment, OpenRun } from '../service/index.ts';
import {
  mayCommit,
  meaningsOf,
  type Run,
  type RunView,
  reviewToTell,
  type Status,
  statusOf,
  viewOf,
  whatWasShown,
} from '../service/index.ts';
import { jsonEscape, printable, spelledOut } from '../visible.ts';
import { costOf, elapsed, excerpt, inWords, testCounts } from '../wording.ts';

const styles: Record<Moment['tone'], number | undefined> = {
  plain: undefined,
  quiet: 2,
  good: 32,
  bad: 31,
  attention: 33,
};

/** Writes a line. All that the terminal commands print comes through here, so no text acts as an escape sequence. */
export function say(stream: NodeJS.WriteStream, text: string, tone: Moment['tone'] = 'plain'): void {
  const style = stream.isTTY && stream.hasColors() ? styles[tone] : undefined;
  const shown = style ? `\x1b[${style}m${printable(text)}\x1b[0m` : printable(text);
  stream.write(shown.endsWith('\n') ? shown : `${shown}\n`);
}

/** JSON leaves some control characters as they are. Escaped, they parse to the same value. */
export function sayJson(value: unknown): void {
  const escaped = (character: string) => (printable(character) === character ? character : jsonEscape(character));
  say(process.stdout, JSON.stringify(value, null, 2).replace(/[^\n -~]/g, escaped));
}

/** Indents text from a model or a project, so that no line of it looks like gatechart's own. */
export const indented = (text: string) => text.replace(/^(?=.)/gm, '  ');

export function table(rows: string[][]): string {
  const cells = rows.map((row) => row.map((cell) => printable(cell).replace(/\s+/g, ' ')));
  const widthOf = (column: number) => Math.max(...cells.map((row) => row[column]?.length ?? 0));
  const widths = cells[0]?.map((_, column) => widthOf(column)) ?? [];
  const line = (row: string[]) => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  ');
  return cells.map((row) => line(row).trimEnd()).join('\n');
}

/** 1 is for refusals, as in every command. */
const exitCodes: Record<Status, number> = {
  verified: 0,
  accepted: 0,
  completed: 2,
  needs_review: 3,
  failed: 4,
  cancelled: 5,
  waiting: 6,
  blocked: 7,
  paused: 8,
  running: 9,
};

/** `completed` is success for a run that was not to change code. For any other, it means that nothing was shown. */
export function exitCodeOf(run: Run): number {
  const isSuccess = run.read_only || run.judging || run.children || meaningsOf(run).task_list;
  return run.ending === 'completed' && isSuccess ? 0 : exitCodes[statusOf(run)];
}

export function sayMoment(stream: NodeJS.WriteStream, open: OpenRun, startedAt: string, moment: Moment): void {
  const width = Math.max(0, ...open.setup.workflow.phases.map(({ id }) => id.length));
  const time = elapsed(startedAt, moment.at).padStart(6);
  say(stream, `${time}  ${(moment.phase ?? '').padEnd(width)}  ${moment.text}`, moment.tone);
}

function nextStep(run: Run, view: RunView): string | undefined {
  const { id } = run;
  if (run.undone) return `gatechart undo ${id} --redo brings the changes back.`;
  if (run.ending) {
    const hasChanges = view.touched_files.length > 0;
    const undo = run.judging ? '' : `; gatechart undo ${id} reverts it`;
    const accept = run.ending === 'needs_review' && `gatechart accept ${id} puts each finding to you.`;
    const commit = hasChanges && mayCommit(run) && `gatechart commit ${id} commits it.`;
    const change = hasChanges && `gatechart show ${id} --diff shows the change${undo}.`;
    const { task_list } = meaningsOf(run);
    const work = task_list && `gatechart run tasks --file ${task_list} works through the list.`;
    return [accept, change, commit, work].filter(Boolean).join(' ') || undefined;
  }
  const carryOn = (answer = '') =>
    run.driver === 'api' ? `gatechart resume ${id}${answer}` : `the resume tool of its MCP client`;
  if (view.status === 'paused') return `Continue with ${carryOn()}`;
  if (view.question?.type === 'approval') return `Decide with gatechart approve ${id}, then continue with ${carryOn()}`;
  return view.status === 'running' ? undefined : `Answer with ${carryOn(' "ANSWER"')}`;
}

function checkRows({ evidence }: Run): string {
  const checks = evidence?.checks ?? [];
  const failures = checks.flatMap((check) => {
    // What the sandbox or this machine caused happened before the run too, but is no fault of the project's.
    const isHindered = check.outcome === 'could_not_run' || check.denied || check.needs;
    const lines = check.failures.map(({ name, age, file, line, message }) => {
      if (age === 'old') return `${isHindered ? 'did not pass here' : 'old failure'}: ${name}`;
      const cause = [file && [file, line].filter(Boolean).join(':'), excerpt(message, 200)].filter(Boolean).join(': ');
      return `new failure: ${name}${cause && `\n${indented(cause)}`}`;
    });
    return [...new Set(lines), ...(check.all_failures ? [`Only the first failures of ${check.name} are listed.`] : [])];
  });
  const rows = checks.map((check) => [check.name, inWords(check.outcome), check.command, testCounts(check)]);
  return [table(rows), ...failures].join('\n');
}

/** Prints where a run stands, on stdout. `changedSince`: the files that changed after its checks ran. */
export function sayOutcome(open: OpenRun, run: Run, asJson: boolean | undefined, changedSince?: string[]): void {
  const view = viewOf(open.setup.workflow, run);
  const next = nextStep(run, view);
  if (asJson) sayJson({ ...view, task: run.task, project: run.project, changed_since: changedSince, next });
  else sayInWords(run, view, changedSince, next);
}

function sayInWords(run: Run, view: RunView, changedSince: string[] | undefined, next: string | undefined): void {
  const { question, summary, diffstat } = view;
  const usage = Object.values(run.usage);
  const lines = (items: string[] = []) => items.join('\n');
  const sections = {
    Task: run.task,
    Summary: summary === diffstat ? undefined : summary,
    [question?.type === 'approval' ? 'Asks for a permission in this project' : 'Question']: question?.command
      ? undefined
      : question?.message,
    Options: lines(question?.options),
    'Asks to run outside the sandbox': question?.command && spelledOut(question.command),
    Tasks: table(
      (view.children ?? []).map(({ task, status, run = '', title }) => [
        task,
        inWords(status),
        run,
        excerpt(title, 70),
      ]),
    ),
    Shown: run.ending && whatWasShown(view),
    [view.status === 'accepted' ? 'Accepted' : 'Reasons']: lines(view.reasons),
    Checks: checkRows(run),
    'Now passing': lines(view.evidence?.fixed),
    'Changed since the checks ran': lines(changedSince),
    'To review': view.suspect_diff,
    Files: lines(view.touched_files),
    'Not merged, and kept in': view.checkout,
    Notes: lines(view.notes),
    Report: view.report,
  };
  const facts = [
    `${run.workflow} ${run.id}`,
    run.iteration > 1 && `iteration ${run.iteration}`,
    diffstat,
    run.commit && `committed as ${run.commit.slice(0, 10)}`,
    !run.read_only && reviewToTell(view) && `review ${view.review}`,
    usage.length > 0 && costOf(usage),
  ];
  const isGood = exitCodeOf(run) === 0 && !changedSince?.length;
  const tone = isGood ? 'good' : view.status === 'failed' ? 'bad' : 'attention';
  say(process.stdout, `${view.status}${run.undone ? ' (undone)' : ''}: ${facts.filter(Boolean).join(' · ')}`, tone);
  for (const [title, text] of Object.entries(sections)) if (text) say(process.stdout, `${title}\n${indented(text)}`);
  if (next) say(process.stdout, next, 'quiet');
}
