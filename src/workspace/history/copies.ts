import { randomUUID } from 'node:crypto';
import { mkdirSync, realpathSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { attempt } from '../../refusal.ts';
import { pacer } from '../files/folders.ts';
import { entryAt, namesOnDisk, onDisk, readableNames } from '../files/lookup.ts';
import { removeTemporaries } from '../files/owners.ts';
import { foldersAboveAll } from '../files/paths.ts';
import { type Place, projectStore } from '../files/projects.ts';
import type { Snapshots } from './snapshots.ts';

// Writing out a large project takes seconds, so a few copies are kept in the store, and only what differs is written.
// A copy is taken by renaming it after its process, and put back once it is clean. So no two users share one, and
// one whose process was killed is never used again.

const mostKept = 3;
const keptMs = 7 * 24 * 3600_000;

const poolIn = (projectStoreDir: string) => join(projectStoreDir, 'copies');
const claimIn = (folder: string) => join(folder, `gatechart-${process.pid}-${randomUUID()}.tmp`);
const remove = (path: string) => rm(onDisk(path), { recursive: true, force: true, maxRetries: 5 });
const wasRenamed = (from: string, to: string) => attempt(() => renameSync(from, to) ?? true) === true;
const placesIn = (pool: string) => Array.from({ length: mostKept }, (_, index) => join(pool, `kept-${index}`));

export const hasCopy = (place: Place) => placesIn(poolIn(projectStore(place))).some((kept) => entryAt(kept));

export interface Loan {
  /** Holds the tree's files and nothing else. The folder around it is the borrower's too. */
  folder: string;
  /** None of those files is older than this. */
  since: Date;
}

interface Terms {
  /** Every file must be newer than anything that exists now. */
  fresh?: boolean;
}

/** Lends `use` a copy of a tree. */
export async function borrowCopy<T>(
  place: Place,
  snapshots: Snapshots,
  tree: string,
  use: (loan: Loan) => Promise<T>,
  { fresh = false }: Terms = {},
): Promise<T> {
  const pool = poolIn(projectStore(place));
  mkdirSync(pool, { recursive: true, mode: 0o700 });
  removeTemporaries(pool);
  // The store's path may hold spaces, which many scripts cannot take.
  const slot = claimIn(statSync(tmpdir()).dev === statSync(pool).dev ? realpathSync(tmpdir()) : pool);
  const name = basename(place.project);
  const [work, made, lent] = [join(slot, 'work'), join(slot, 'made'), join(slot, 'lent')];
  const checkOut = () => snapshots.copyTo(tree, join(work, name), join(slot, 'index'));
  const create = async () => {
    await remove(slot);
    mkdirSync(slot, { mode: 0o700 });
    for (const folder of [made, work, join(work, name)]) mkdirSync(folder);
    await checkOut();
  };
  try {
    const isKept = !fresh && placesIn(pool).some((kept) => wasRenamed(kept, slot));
    await (isKept ? checkOut().catch(create) : create());
    writeFileSync(lent, tree);
    const [{ mode, mtime }, { ctimeMs }] = [statSync(made), statSync(lent)];
    const putBack = async () => {
      const files = (await snapshots.list(tree)).map((path) => `${name}/${path}`);
      await sweep(work, files, { ctimeMs, mode });
      placesIn(pool).some((kept) => wasRenamed(slot, kept));
    };
    // A copy that cannot be cleaned is not kept.
    return await use({ folder: join(work, name), since: mtime }).finally(() => fresh || putBack().catch(() => {}));
  } finally {
    await remove(slot);
  }
}

/**
 * Removes all that is not one of these files, untouched since that change time, or a folder above one, with that mode.
 * `git clean` would leave a `.git` or a socket, and git overlooks most changes of mode.
 */
async function sweep(root: string, files: string[], clean: { ctimeMs: number; mode: number }): Promise<void> {
  const [known, folders, pace] = [new Set(files), foldersAboveAll(files), pacer()];
  const paths = [''];
  for (const path of paths) {
    await pace();
    const entry = entryAt(`${root}/${path}`.replace(/\/$/, ''));
    if (entry?.mode === clean.mode && (path === '' || folders.has(path))) {
      for (const name of namesOnDisk(join(root, path))) paths.push(path ? `${path}/${name}` : name);
    } else if (!entry || !known.has(path) || entry.ctimeMs >= clean.ctimeMs) await remove(join(root, path));
  }
}

/** Deletes the copies that nobody is using: of every project, or only of those that have had no use for a week. */
export async function pruneCopies(home: string, which: 'all' | 'stale'): Promise<void> {
  // Another user's leftovers there cannot be removed.
  attempt(() => removeTemporaries(tmpdir()));
  const projects = join(home, 'projects');
  for (const pool of readableNames(projects).map((name) => poolIn(join(projects, name)))) {
    removeTemporaries(pool);
    for (const kept of placesIn(pool)) {
      const isStale = Date.now() - (entryAt(join(kept, 'lent'))?.mtimeMs ?? 0) > keptMs;
      const claim = claimIn(pool);
      if ((which === 'all' || isStale) && wasRenamed(kept, claim)) await remove(claim);
    }
  }
}
