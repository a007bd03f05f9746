import { outputsOf } from '../engine/outputs.ts';
import type { Run } from '../engine/run.ts';
import { changedFiles } from '../engine/run.ts';
import { runUri } from '../engine/uris.ts';
import { viewOf } from '../engine/view.ts';
import { messageOf, Refusal } from '../refusal.ts';
import { withLock } from '../store/locks.ts';
import { readMemory, updateMemory } from '../store/memory.ts';
import { clip, listed } from '../wording.ts';
import { writeAtomically } from '../workspace/files/durable.ts';
import type { Place } from '../workspace/files/projects.ts';
import { readStateFile, writeStateFile } from '../workspace/files/state-folder.ts';
import type { Snapshots } from '../workspace/history/snapshots.ts';
import type { OpenRun } from './open.ts';
import { renderTemplate } from './templates.ts';

const history = { messages: 40, characters: 2000 };
const mostEdited = 50;

/** What a run leaves for later ones. It is written before the ending is, and is safe to repeat, so a crash cannot lose it. */
export async function recordEnding(open: OpenRun, run: Run): Promise<void> {
  const { workflow } = open.setup;
  const report = workflow.chart.meta?.report_file;
  if (report && run.ending === 'completed' && outputsOf(run).length > 0) await writeReport(open, run, report);

  await forgetMendedFailures(open, run);

  const outcome = `${run.ending}. ${viewOf(workflow, run).summary ?? ''}`.trim();
  const bounded = (text: string) => clip(text, history.characters, runUri(run.id));
  await updateMemory(open.place, (memory) => {
    const files = changedFiles(run);
    if (files.length > 0 && !run.read_only) memory.edited = [...new Set([...memory.edited, run.id])].slice(-mostEdited);
    const { findings = [], tree: to = '' } = run.evidence ?? {};
    const suspects = new Set(findings.flatMap(({ weakens, file }) => (weakens && file) || []));
    memory.weakened = [
      ...memory.weakened.filter((each) => each.run !== run.id && memory.edited.includes(each.run)),
      ...[...suspects].map((file) => ({ run: run.id, file, from: run.base ?? '', to })),
    ];
    if (run.judging) return;
    const messages = [
      { run: run.id, role: 'user', content: bounded(run.task) },
      { run: run.id, role: 'assistant', content: bounded(outcome) },
    ] as const;
    const others = memory.history.filter((message) => message.run !== run.id);
    memory.history = [...others, ...messages].slice(-history.messages);
    if (
      !run.base ||
      run.checkout ||
      files.length === 0 ||
      !/fix|feature/.test(run.kind ?? '') ||
      run.ending === 'completed'
    )
      return;
    const isShown = run.evidence?.tree === run.tree && run.evidence?.shown_by.length;
    memory.unshown = isShown ? undefined : { run: run.id, base: run.base, files };
  });
}

async function forgetMendedFailures({ place, folder }: OpenRun, { baseline }: Run): Promise<void> {
  if (readMemory(place).known.length === 0) return;
  const [{ latestResults }, { stillKnown }] = await Promise.all([
    import('../gates/round.ts'),
    import('../gates/known-failures.ts'),
  ]);
  const passedBefore =
    typeof baseline === 'string' ? [] : baseline.checks.filter(({ outcome }) => outcome === 'passed');
  await updateMemory(place, (memory) => {
    memory.known = stillKnown(memory.known, [...passedBefore, ...latestResults(folder)]);
  });
}

export function clearHistory(place: Place): Promise<void> {
  return updateMemory(place, (memory) => {
    memory.history = [];
  });
}

// A report file is what a workflow leaves in .claude/ for later runs. The store remembers which tree it describes.

type Request = Pick<Run, 'task' | 'inputs'>;

function keyOf({ task, inputs: { refresh: _, ...inputs } }: Request): string {
  return JSON.stringify([task, Object.entries(inputs).sort()]);
}

/** Writes a completed run's report. The one that it replaces is kept beside it, under a name with the date. */
async function writeReport(open: OpenRun, run: Run, file: string): Promise<void> {
  const { place } = open;
  const tree = run.base ?? (await open.snapshots.take());
  const previous = readStateFile(place, file);
  if (previous !== undefined) await writeStateFile(place, `${file}.${run.updated_at.replace(/\D/g, '')}.bak`, previous);
  await writeStateFile(place, file, renderTemplate(open, run, file, []));
  await updateMemory(place, ({ reports }) => {
    reports[file] = { request: keyOf(run), tree, at: run.updated_at };
  });
}

/** Undefined if that is not known: the report came from elsewhere, or its snapshot was pruned. */
async function changedSinceReport(place: Place, snapshots: Snapshots, file: string, tree: string) {
  const report = readMemory(place).reports[file];
  try {
    return report && (await snapshots.changedPaths(report.tree, tree));
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

export async function isReportCurrent(
  place: Place,
  snapshots: Snapshots,
  file: string,
  request: Request,
): Promise<boolean> {
  if (request.inputs.refresh || readMemory(place).reports[file]?.request !== keyOf(request)) return false;
  return (
    readStateFile(place, file) !== undefined &&
    (await changedSinceReport(place, snapshots, file, await snapshots.take()))?.length === 0
  );
}

/** A report as a later run's agents get it: led by which files have changed since it was written. */
export async function recallReport(open: OpenRun, file: string, characters: number): Promise<string | undefined> {
  const text = readStateFile(open.place, file);
  if (text === undefined) return undefined;
  const tree = open.read().base ?? (await open.snapshots.take());
  const age = describeAge(await changedSinceReport(open.place, open.snapshots, file, tree));
  return `${age}\n${clip(text, characters, `read_files .claude/${file}`)}`;
}

function describeAge(changed: string[] | undefined): string {
  if (!changed) return 'Which files have changed since this was written is not known: check what you rely on.';
  if (changed.length === 0) return 'No file has changed since this was written.';
  return `Changed since this was written, so read these afresh: ${listed(changed, 30)}.`;
}

export function renderStateFile(open: OpenRun, file: string): string {
  return renderTemplate(open, open.read(), file, open.host.store.journal(open.id));
}

/** Rewrites the run's state file, if it is the latest run to use it. The file is only a view, so failing to is no failure of the run. */
export async function refreshStateFile(open: OpenRun): Promise<void> {
  const file = open.setup.workflow.chart.meta?.state_file;
  try {
    if (!file || readMemory(open.place).latest[file] !== open.id) return;
    await withLock(open.folder, 'view', () =>
      writeStateFile(open.place, file, renderStateFile(open, file), writeAtomically),
    );
  } catch (error) {
    console.error(`gatechart: could not write .claude/${file}: ${messageOf(error)}`);
  }
}
