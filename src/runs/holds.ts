import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { dropDeadJobs } from '../engine/jobs.ts';
import { assertIdle } from '../engine/permissions.ts';
import type { Run } from '../engine/run.ts';
import { checkoutOf } from '../engine/run.ts';
import { Refusal, unlessRefused } from '../refusal.ts';
import { claimsIn, withLock } from '../store/locks.ts';
import { namesIn } from '../workspace/files/lookup.ts';
import { isAlive } from '../workspace/files/owners.ts';
import { contains, type Place } from '../workspace/files/projects.ts';
import type { Host } from './host.ts';
import { commit, leftTree, type OpenRun, openWith } from './open.ts';

// One editing run at a time holds a checkout, with the folders in and around it.

const folderOf = (host: Host) => join(host.settings.home, 'holds');
const holdersIn = (host: Host) => namesIn(folderOf(host)).filter((name) => !name.includes('.'));

/**
 * Gives a run its checkout, and does `take` before any other can ask. A holder that has been idle for ten minutes is
 * paused; any other is named in a refusal.
 */
export function holdTree<T>(host: Host, run: Run, take: () => T | Promise<T>): Promise<T> {
  if (run.judging) return Promise.resolve(take());
  mkdirSync(folderOf(host), { recursive: true, mode: 0o700 });
  const release = (id: string) => rmSync(join(folderOf(host), id), { recursive: true, force: true });
  return withLock(folderOf(host), 'all', async () => {
    const rivals = holdersIn(host).flatMap((id) => {
      const holder = id === run.id ? undefined : stillEditing(host, id);
      if (!holder) release(id);
      // One that is being merged has done its editing, and one that waits for its children lets their merges in.
      const standsAside = holder?.merging || (run.merging && holder?.children && !isBeingUndone(host, holder));
      const overlaps =
        holder &&
        !standsAside &&
        (contains(checkoutOf(holder), checkoutOf(run)) || contains(checkoutOf(run), checkoutOf(holder)));
      // Without its set-up a run can be neither continued nor cancelled, so it holds nothing.
      const setup = overlaps && unlessRefused(() => host.store.setup(id));
      return holder && setup ? [{ holder, setup }] : [];
    });
    for (const { holder } of rivals) {
      if (holder.ending || isBeingUndone(host, holder)) {
        throw new Refusal(`Run ${holder.id} is being undone in ${checkoutOf(holder)}. Call again in a moment.`);
      }
      assertIdle(holder, new Date().toISOString());
    }
    for (const { holder, setup } of rivals) {
      const idle = openWith(host, holder, setup);
      await commit(idle, { type: 'displaced', by: run.id, tree: await leftTree(idle) });
      release(holder.id);
    }
    writeFileSync(join(folderOf(host), run.id), '');
    return take();
  });
}

/** The run that is editing a checkout, if one is. */
export function holderOf(host: Host, { root }: Place): OpenRun | undefined {
  const holder = holdersIn(host)
    .map((id) => stillEditing(host, id))
    .find((run) => run && checkoutOf(run) === root);
  return holder && unlessRefused(() => openWith(host, holder, host.store.setup(holder.id)));
}

/** Holds the tree for as long as a run is being undone, even one that has ended. */
export function borrowTree<T>(open: OpenRun, work: () => Promise<T>): Promise<T> {
  return withLock(open.folder, 'undo', async () => {
    await holdTree(open.host, open.read(), () => {});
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
  dropDeadJobs(run, isAlive);
  return run.read_only || (run.ending && !isBeingUndone(host, run)) ? undefined : run;
}
