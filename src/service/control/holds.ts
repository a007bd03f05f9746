import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Run, statusOf } from '../../engine/run.ts';
import { Refusal, unlessRefused } from '../../refusal.ts';
import { claimsIn, withLock } from '../../store/locks.ts';
import type { OpenRun } from '../../tools/open-run.ts';
import { isAlive } from '../../workspace/files/owners.ts';
import { contains } from '../../workspace/files/projects.ts';
import type { Host } from '../host.ts';
import { noticeDeaths } from '../jobs/jobs.ts';
import { movesSince, positionOf } from '../records/moves.ts';

const idleMs = 10 * 60_000;

/**
 * Gives a tree, with the folders in and around it, to one editing run, and does `take` before any other can ask.
 * A holder that has been idle for ten minutes is paused; any other is named in a refusal.
 */
export function holdTree<T>(
  host: Host,
  { id, project }: Pick<Run, 'id' | 'project'>,
  take: () => T | Promise<T>,
): Promise<T> {
  const folder = join(host.settings.home, 'holds');
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  return withLock(folder, 'all', async () => {
    const release = (holder: string) => rmSync(join(folder, holder), { recursive: true, force: true });
    const rivals = readdirSync(folder)
      .filter((name) => name !== id && !name.includes('.'))
      .flatMap((name) => {
        const holder = stillEditing(host, name);
        if (!holder) release(name);
        return holder && (contains(holder.project, project) || contains(project, holder.project)) ? [holder] : [];
      })
      .filter((rival) => !isDamaged(host, rival));
    for (const rival of rivals) refuseUnlessIdle(host, rival);
    for (const rival of rivals) {
      await host.store.update(rival.id, (run) => {
        if (run.ending) return [];
        const before = positionOf(run);
        noticeDeaths(run);
        refuseUnlessIdle(host, run);
        run.pause = `It sat idle, and run ${id} took the tree.`;
        run.updated_at = new Date().toISOString();
        return movesSince(before, run);
      });
      release(rival.id);
    }
    release(id);
    writeFileSync(join(folder, id), '');
    return take();
  });
}

/** Holds the tree for as long as a run is being undone, even one that has ended. */
export function borrowTree<T>(host: Host, open: OpenRun, work: () => Promise<T>): Promise<T> {
  return withLock(open.folder, 'undo', async () => {
    await holdTree(host, open.read(), () => {});
    return work();
  });
}

function isBeingUndone({ store }: Host, { id }: Run): boolean {
  return claimsIn(store.folder(id)).some(({ name, owner }) => name === 'undo' && isAlive(owner));
}

/** A run that is gone or damaged holds nothing. */
function stillEditing(host: Host, id: string): Run | undefined {
  const run = unlessRefused(() => host.store.read(id));
  if (!run) return undefined;
  noticeDeaths(run);
  return run.read_only || (run.ending && !isBeingUndone(host, run)) ? undefined : run;
}

/** Without its set-up a run can be neither continued nor cancelled. */
const isDamaged = ({ store }: Host, { id }: Run) => unlessRefused(() => store.setup(id)) === undefined;

function refuseUnlessIdle(host: Host, run: Run): void {
  if (run.ending || isBeingUndone(host, run)) {
    throw new Refusal(`Run ${run.id} is being undone in ${run.project}. Call again in a moment.`);
  }
  if (Object.keys(run.jobs).length === 0 && Date.now() - Date.parse(run.updated_at) >= idleMs) return;
  throw new Refusal(
    `Run ${run.id} (${statusOf(run)}: ${JSON.stringify(run.task.slice(0, 80))}) is editing ${run.project}. Call resume or cancel with run: "${run.id}" first, or wait until it has been idle for ten minutes.`,
  );
}
