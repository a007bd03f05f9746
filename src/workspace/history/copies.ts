import { randomUUID } from 'node:crypto';
import { mkdirSync, realpathSync, renameSync, type Stats, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir, uptime } from 'node:os';
import { basename, dirname, join } from 'node:path';
import * as z from 'zod';
import { attempt, succeeds } from '../../refusal.ts';
import { layoutOf, pacer } from '../files/folders.ts';
import { entryAt, namesOnDisk, onDisk, readableNames, readJson } from '../files/lookup.ts';
import { removeTemporaries, thisProcess } from '../files/owners.ts';
import { foldersAbove, isUnder } from '../files/paths.ts';
import { type Place, projectStore } from '../files/projects.ts';
import { privateGit } from './capture.ts';
import { compare, fileLookup, listTree, readObject, type Store } from './objects.ts';
import type { Snapshots } from './snapshots.ts';
import { unkeptId } from './versions.ts';

// Writing out a large project takes seconds, so a few copies are kept in the store, and only what differs is written.
// A copy is taken by renaming it after its process, and put back once it is clean. So no two users share one, and
// one whose process was killed is never used again.

const mostKept = 3;
const keptMs = 7 * 24 * 3600_000;

const poolIn = (projectStoreDir: string) => join(projectStoreDir, 'copies');
const claimIn = (folder: string) => join(folder, `gatechart-${process.pid}-${randomUUID()}.tmp`);
const remove = (path: string) => rm(onDisk(path), { recursive: true, force: true, maxRetries: 5 });
const wasRenamed = (from: string, to: string) => succeeds(() => renameSync(from, to));
const placesIn = (pool: string) => Array.from({ length: mostKept }, (_, index) => join(pool, `kept-${index}`));

/** Written whenever the copy is known to hold just this tree. */
const Label = z.object({ tree: z.string(), by: z.string() });
const labelFile = (slot: string) => join(slot, 'label');

/** Nothing syncs a copy, so one from before this machine started may have lost some of its content. */
function labelOf(slot: string) {
  const age = Date.now() - (entryAt(labelFile(slot))?.mtimeMs ?? 0);
  return age < Math.min(keptMs, uptime() * 1000) ? readJson(labelFile(slot), Label) : undefined;
}

export const hasCopy = (place: Place) => placesIn(poolIn(projectStore(place))).some(labelOf);

export interface Loan {
  /** Holds the tree's files and nothing else. The folder around it is the borrower's too. */
  folder: string;
  /** None of those files is older than this. */
  since: Date;
  /** A borrower who knows every path that it changes sets this, and the rest of the copy then needs no checking. */
  changed?: string[];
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
  const [pool, store] = [poolIn(projectStore(place)), privateGit(place)];
  mkdirSync(pool, { recursive: true, mode: 0o700 });
  removeTemporaries(pool);
  // The store's path may hold spaces, which many scripts cannot take.
  const slot = claimIn(statSync(tmpdir()).dev === statSync(pool).dev ? realpathSync(tmpdir()) : pool);
  const copy = { store, slot, root: join(slot, 'work', basename(place.project)) };
  const [work, made] = [dirname(copy.root), join(slot, 'made')];
  const create = async () => {
    await remove(slot);
    mkdirSync(slot, { mode: 0o700 });
    for (const folder of [made, work, copy.root]) mkdirSync(folder);
    await snapshots.copyTo(tree, copy.root);
    await label(copy, tree, true);
  };
  const update = async () => {
    const last = Label.parse(labelOf(slot));
    const changes = (await compare(store, last.tree, tree)).map(({ path }) => path);
    await mend(copy, tree, [...changes, ...(last.by === thisProcess ? [] : await findDamage(copy, last.tree))]);
  };
  try {
    const isKept = !fresh && placesIn(pool).some((kept) => wasRenamed(kept, slot));
    await (isKept ? update().catch(create) : create());
    const loan: Loan = { folder: copy.root, since: statSync(made).mtime };
    const putBack = async () => {
      for (const name of namesOnDisk(work)) if (name !== basename(copy.root)) await remove(join(work, name));
      await mend(copy, tree, loan.changed ?? (await findDamage(copy, tree)));
      placesIn(pool).some((kept) => wasRenamed(slot, kept));
    };
    // A copy that cannot be cleaned is not kept.
    return await use(loan).finally(() => fresh || putBack().catch(() => {}));
  } finally {
    await remove(slot);
  }
}

interface KeptCopy {
  store: Store;
  slot: string;
  root: string;
}

/** Records that a copy is clean. Moving a folder does not touch the files in it, so each folder's identity is noted too. */
async function label({ store, slot, root }: KeptCopy, tree: string, hasNewFolders: boolean): Promise<void> {
  if (hasNewFolders) {
    const folders = ['.', ...layoutOf(await listTree(store, tree)).folders];
    const ids = folders.map((path) => [path, identityOf(statSync(join(root, path)))]);
    writeFileSync(join(slot, 'folders'), JSON.stringify(ids));
  }
  writeFileSync(labelFile(slot), JSON.stringify({ tree, by: thisProcess }));
}

const identityOf = (entry?: Stats) => (entry?.isDirectory() ? `${unkeptId(entry)} ${entry.mode}` : 'none');

/** The paths at which a copy is not as it was labelled. git would overlook a `.git`, a socket and most changes of mode. */
async function findDamage({ store, slot, root }: KeptCopy, tree: string): Promise<string[]> {
  const ids = new Map(readJson(join(slot, 'folders'), z.array(z.tuple([z.string(), z.string()]))));
  if (identityOf(entryAt(root)) !== ids.get('.')) throw new Error('The copy has been replaced.');
  const paths = await listTree(store, tree);
  const [{ files, folders }, { ctimeMs }, pace] = [layoutOf(paths), statSync(labelFile(slot)), pacer()];
  const found = new Set(namesOnDisk(root));
  const damaged: string[] = [];
  for (const path of found) {
    await pace();
    const entry = entryAt(`${root}/${path}`);
    if (folders.has(path) && identityOf(entry) === ids.get(path)) {
      for (const name of namesOnDisk(`${root}/${path}`)) found.add(`${path}/${name}`);
    } else if (!entry || !files.has(path) || entry.ctimeMs >= ctimeMs) damaged.push(path);
  }
  return [...damaged, ...paths.filter((path) => !found.has(path))];
}

/** Makes a copy match its tree at these paths, and below them. */
async function mend(copy: KeptCopy, tree: string, wrong: string[]): Promise<void> {
  const { store, root } = copy;
  const paths = await listTree(store, tree);
  const [{ files, folders }, find, pace] = [layoutOf(paths), fileLookup(store, tree), pacer()];
  const outermost = new Set(wrong.map((path) => foldersAbove(path).find((each) => !folders.has(each)) ?? path));
  // In order, so that a link goes before any path that would lead through it.
  for (const path of [...outermost].sort()) await remove(join(root, path));
  const hasFolders = [...outermost].some((path) => folders.has(path));
  const missing = hasFolders
    ? paths.filter((path) => isUnder(path, outermost))
    : [...outermost].filter((path) => files.has(path));
  let hasNewFolders = false;
  for (const path of missing) {
    await pace();
    const [entry, file] = [find(path), join(root, path)];
    const content = readObject(store, entry?.id);
    if (!content) throw new Error(`The store has lost its copy of ${path}.`);
    if (mkdirSync(dirname(file), { recursive: true })) hasNewFolders = true;
    if (entry?.gitMode === '120000') symlinkSync(content, file);
    else writeFileSync(file, content, { flag: 'wx', mode: entry?.gitMode === '100755' ? 0o777 : 0o666 });
  }
  await label(copy, tree, hasNewFolders);
}

/** Deletes the copies that nobody is using: of every project, or only those that are too old to use. */
export async function pruneCopies(home: string, which: 'all' | 'stale'): Promise<void> {
  // Another user's leftovers there cannot be removed.
  attempt(() => removeTemporaries(tmpdir()));
  const projects = join(home, 'projects');
  for (const pool of readableNames(projects).map((name) => poolIn(join(projects, name)))) {
    removeTemporaries(pool);
    for (const kept of placesIn(pool)) {
      const claim = claimIn(pool);
      if ((which === 'all' || !labelOf(kept)) && wasRenamed(kept, claim)) await remove(claim);
    }
  }
}
