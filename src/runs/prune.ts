import { statSync } from 'node:fs';
import { join } from 'node:path';
import { memoized } from '../collections.ts';
import { unlessRefused } from '../refusal.ts';
import { entryAt, namesIn } from '../workspace/files/lookup.ts';
import { projectRecords } from '../workspace/files/projects.ts';
import { pruneCopies } from '../workspace/history/copies.ts';
import { pruneSnapshots } from '../workspace/history/snapshots.ts';
import type { Host } from './host.ts';

const dayMs = 24 * 3600_000;

/**
 * Deletes runs that ended more than `days` ago, and with them the means to undo them. Runs that have not ended stay,
 * and so do damaged ones and those with unmerged work, which may hold the only copy of something. Returns the ids of those deleted.
 */
export async function prune({ store, settings: { home } }: Host, days: number, dryRun: boolean): Promise<string[]> {
  const isOld = (time: number, least = 0) => Date.now() - time >= Math.max(days, least) * dayMs;
  const hasExpired = (id: string) => {
    const run = store.find(id);
    // A folder with no run in it was left by a start that never answered.
    if (!run) return isOld(statSync(store.folder(id)).mtimeMs, 1);
    const holdsWork = run.kept_checkout || (run.checkout && !run.undone);
    return run.ending !== undefined && !holdsWork && isOld(Date.parse(run.updated_at));
  };
  const expired = store.ids().filter((id) => unlessRefused(() => hasExpired(id)));
  if (dryRun) return expired;

  for (const id of expired) store.remove(id);
  const kept = store
    .ids()
    .map(store.folder)
    .flatMap((folder) => [folder, projectRecords(folder)]);
  const projects = join(home, 'projects');
  for (const name of namesIn(projects)) await pruneSnapshots(join(projects, name), kept);
  await pruneCopies(home, 'all');
  return expired;
}

/** Past either size, the user is offered the deletion of runs that ended over `days` ago. */
export const pruneThreshold = { days: 7, megabytes: 250, files: 20_000 };

/** Stops counting at the threshold, so that it takes no longer however large the store is. */
function isLarge(home: string): boolean {
  const paths = [home];
  let bytes = 0;
  for (const path of paths) {
    const entry = entryAt(path);
    bytes += entry?.size ?? 0;
    if (entry?.isDirectory()) for (const name of namesIn(path)) paths.push(join(path, name));
    if (bytes > pruneThreshold.megabytes * 1024 ** 2 || paths.length > pruneThreshold.files) return true;
  }
  return false;
}

/** Reads runs from the oldest on, and only until one is old and ended, or began too lately to be. */
function hasOldEndedRun({ store }: Host): boolean {
  const isOld = (time: string) => Date.now() - Date.parse(time) >= pruneThreshold.days * dayMs;
  for (const id of store.ids().reverse()) {
    const run = unlessRefused(() => store.find(id));
    if (run?.ending && isOld(run.updated_at)) return true;
    if (run && !isOld(run.started_at)) return false;
  }
  return false;
}

const isLargeThisHour = memoized(isLarge, (home) => `${home} ${Math.floor(Date.now() / 3600_000)}`);

/** What to tell the user, if the store has grown and pruning would help. A process measures it once an hour at most. */
export function pruneOffer(host: Host): string | undefined {
  if (!hasOldEndedRun(host) || !isLargeThisHour(host.settings.home)) return undefined;
  const { days } = pruneThreshold;
  return `gatechart's store is getting large. Runs that ended over ${days} days ago can be deleted under Runs in the run view, or with \`gatechart prune --days ${days}\`.`;
}
