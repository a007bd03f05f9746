import { statSync } from 'node:fs';
import { join } from 'node:path';
import { unlessRefused } from '../../refusal.ts';
import { namesIn } from '../../workspace/files/lookup.ts';
import { pruneSnapshots } from '../../workspace/history/snapshots.ts';
import type { Host } from '../host.ts';

const dayMs = 24 * 3600_000;

/**
 * Deletes runs that ended more than `days` ago, and with them the means to undo them. Runs that have not ended stay,
 * and so do damaged ones, which may hold the only copy of something. Returns the ids of those deleted.
 */
export async function prune({ store, settings: { home } }: Host, days: number, dryRun: boolean): Promise<string[]> {
  const isOld = (time: number, least = 0) => Date.now() - time >= Math.max(days, least) * dayMs;
  const hasExpired = (id: string) => {
    const run = store.find(id);
    // A folder with no run in it was left by a start that never answered.
    if (!run) return isOld(statSync(store.folder(id)).mtimeMs, 1);
    return run.ending !== undefined && isOld(Date.parse(run.updated_at));
  };
  const expired = store.ids().filter((id) => unlessRefused(() => hasExpired(id)));
  if (dryRun) return expired;

  for (const id of expired) store.remove(id);
  const kept = store.ids().map(store.folder);
  const projects = join(home, 'projects');
  for (const name of namesIn(projects)) await pruneSnapshots(join(projects, name), kept);
  return expired;
}
