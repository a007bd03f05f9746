import { findWeakening } from '../../../src/gates/weakening/weakening.ts';
import { openSnapshots } from '../../../src/workspace/history/snapshots.ts';
import { folderWith } from '../../support/folders.ts';

/** Snapshots a project; `judge` then finds the weakening in it without running this test command. */
export async function startTrial(root: string, command = 'true') {
  const place = { root, home: folderWith() };
  const snapshots = openSnapshots(place, place.home);
  const base = await snapshots.take();
  const checks = [{ name: 'test', kind: 'test', command, cwd: '.', toolchain: 'config' }];
  const { signal } = new AbortController();
  const judge = async () => {
    const tree = await snapshots.take();
    const changes = await snapshots.changes(base, tree);
    return findWeakening({
      place,
      runDir: place.home,
      snapshots,
      base,
      tree,
      changes,
      checks,
      before: [],
      after: [],
      signal,
    });
  };
  return { place, judge };
}
