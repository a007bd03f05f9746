import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Run, statusOf } from '../engine/run.ts';
import { Refusal } from '../refusal.ts';
import { withLock } from '../store/locks.ts';
import { contains } from '../workspace/projects.ts';
import type { Host } from './host.ts';
import { noticeDeaths } from './jobs.ts';
import { movesSince, positionOf } from './moves.ts';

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
    const release = (holder: string) => rmSync(join(folder, holder), { force: true });
    const rivals = readdirSync(folder)
      .filter((name) => name !== id && !name.includes('.'))
      .flatMap((name) => {
        const holder = stillEditing(host, name);
        if (!holder) release(name);
        return holder && (contains(holder.project, project) || contains(project, holder.project)) ? [holder] : [];
      });
    for (const rival of rivals) refuseUnlessIdle(rival);
    for (const rival of rivals) {
      await host.store.update(rival.id, (run) => {
        const before = positionOf(run);
        noticeDeaths(run);
        refuseUnlessIdle(run);
        run.pause = `It sat idle, and run ${id} took the tree.`;
        run.updated_at = new Date().toISOString();
        return movesSince(before, run);
      });
      release(rival.id);
    }
    writeFileSync(join(folder, id), '');
    return take();
  });
}

/** A run that is gone or damaged holds nothing. */
function stillEditing(host: Host, id: string): Run | undefined {
  try {
    const run = host.store.read(id);
    noticeDeaths(run);
    return run.ending || run.read_only ? undefined : run;
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

function refuseUnlessIdle(run: Run): void {
  if (Object.keys(run.jobs).length === 0 && Date.now() - Date.parse(run.updated_at) >= idleMs) return;
  throw new Refusal(
    `Run ${run.id} (${statusOf(run)}: ${JSON.stringify(run.task.slice(0, 80))}) is editing ${run.project}. Call resume or cancel with run: "${run.id}" first, or wait until it has been idle for ten minutes.`,
  );
}
