import { openSnapshots } from '../workspace/history/snapshots.ts';
import { withExperiments } from './experiments.ts';
import type { Copy, GateSetup } from './run-check.ts';
import { changedSince, type FileOnDisk, findUnversioned } from './unversioned.ts';

/** Lends `use` a copy of a tree, in which nothing can touch the project, whose own files are `current`. */
export async function inCopyOf<T>(
  setup: GateSetup,
  tree: string,
  signal: AbortSignal,
  use: (copy: Copy) => Promise<T>,
  current = tree,
) {
  const snapshots = openSnapshots(setup.place, setup.runDir);
  const unversioned = await findUnversioned(setup.place.root, setup.runDir, await snapshots.list(current));
  // The run's first files go with the ignored ones that it found, and not with those that it has written since.
  const leavesOut = (file: FileOnDisk) => tree === setup.base && changedSince(unversioned.since, file);
  return withExperiments({ setup, snapshots, unversioned }, signal, ({ inCopy }) =>
    inCopy({ tree, leavesOut }, setup.checks, use),
  );
}
