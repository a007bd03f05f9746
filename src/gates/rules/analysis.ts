// The one way in to the rules that only read files.

import type { Check } from '../../checks/check.ts';
import { groupBy } from '../../collections.ts';
import { type RoleGlobs, roleOf } from '../../workspace/files/classify.ts';
import type { Change, Snapshots } from '../../workspace/history/snapshots.ts';
import { inThread } from '../../workspace/processes/threads.ts';
import { withProbes } from '../syntax/probes.ts';
import { type Recorder, withRecording } from '../syntax/recording.ts';
import { replaced } from '../syntax/tree.ts';
import type { Analysis, readChange } from './read-change.ts';

export type { FileFacts } from './facts.ts';
export type { Analysis };

/** A change from the tree `base` to `tree`, and the checks that judge it. */
export interface Subject {
  root: string;
  snapshots: Snapshots;
  base: string;
  tree: string;
  changes: Pick<Change, 'path' | 'kind'>[];
  checks: Check[];
  /** Whether some test check gives no counts. */
  uncounted: boolean;
  roles?: RoleGlobs;
}

const mostRead = { each: 16_000_000, total: 200_000_000 };
const read = inThread<typeof readChange>('analysis');

/** What reading the changed files shows, with nothing run. */
export async function analyse(subject: Subject, signal: AbortSignal): Promise<Analysis> {
  const { root, snapshots, base, tree, checks, uncounted, roles } = subject;
  const changes = subject.changes
    .map(({ path, kind }) => ({ path, kind, role: roleOf(path, roles) }))
    .filter(({ path, role }) => role !== 'doc' || /\.(md|rst|txt)$/.test(path));
  const paths = changes.map(({ path }) => path);
  const [old, now, oldPaths, newPaths] = await Promise.all([
    snapshots.readAll(base, paths, mostRead),
    snapshots.readAll(tree, paths, mostRead),
    snapshots.list(base),
    snapshots.list(tree),
  ]);
  const files = changes.map((change) => ({ ...change, before: old.get(change.path), after: now.get(change.path) }));
  return read({ root, files, oldPaths, newPaths, checks, uncounted, roles }, signal);
}

/** The changed source, by path, with its probes. Each that runs appends its id and a newline to `markerFile`. */
export function probed({ probes, sources }: Analysis, markerFile: string): Map<string, string> {
  const byFile = groupBy(probes, ({ file }) => file);
  return new Map(
    [...sources].flatMap(([path, source]) => {
      const own = byFile.get(path);
      return own ? [[path, withProbes(source, own, markerFile)]] : [];
    }),
  );
}

/** The source, by path, in which these functions record their calls. */
export function recorded({ sources }: Analysis, functions: Analysis['functions'], recorder: Recorder) {
  return new Map(
    [...groupBy(functions, ({ file }) => file)].flatMap(([path, own], id) => {
      const [source, edits] = [sources.get(path), own.flatMap(({ recording = [] }) => recording)];
      return source ? [[path, withRecording(source, edits, recorder, id)]] : [];
    }),
  );
}

/** The source, by path, in which these functions do nothing. One that can only panic is emptied if no other can be. */
export function emptied({ sources }: Analysis, functions: Analysis['functions'], { evenByPanic = false } = {}) {
  const quiet = functions.filter(({ emptying }) => evenByPanic || !emptying.panics);
  const byFile = groupBy(quiet.length > 0 ? quiet : functions, ({ file }) => file);
  return new Map(
    [...byFile].map(([path, own]) => [
      path,
      replaced(
        sources.get(path)?.text ?? '',
        own.flatMap(({ emptying }) => emptying.replacements),
      ),
    ]),
  );
}
