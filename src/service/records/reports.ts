import type { Run } from '../../engine/run.ts';
import { Refusal } from '../../refusal.ts';
import { readMemory, updateMemory } from '../../store/memory.ts';
import type { OpenRun } from '../../tools/open-run.ts';
import { clip, listed } from '../../wording.ts';
import type { Place } from '../../workspace/files/projects.ts';
import { readStateFile, writeStateFile } from '../../workspace/files/state-folder.ts';
import type { Snapshots } from '../../workspace/history/snapshots.ts';
import { renderTemplate } from './templates.ts';

// A report file is what a workflow leaves in .claude/ for later runs. The store remembers which tree it describes.

type Request = Pick<Run, 'task' | 'inputs'>;

function keyOf({ task, inputs: { refresh: _, ...inputs } }: Request): string {
  return JSON.stringify([task, Object.entries(inputs).sort()]);
}

/** Writes a completed run's report. The one that it replaces is kept beside it, under a name with the date. */
export async function writeReport(open: OpenRun, run: Run, file: string): Promise<void> {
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
    return report && (await snapshots.changes(report.tree, tree)).map(({ path }) => path);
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
