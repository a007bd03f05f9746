import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { learnSecret, redact } from '../../redact.ts';
import { Refusal } from '../../refusal.ts';
import { entryAt, textIn } from '../files/lookup.ts';
import { temporaryIn } from '../files/owners.ts';
import type { Place } from '../files/projects.ts';
import { isPrivate, mayHoldSecrets, secretsIn } from '../files/secrets.ts';
import { learnSecrets } from '../search/secrets.ts';
import { capture, gitDirIn, lastRunFile, latestSnapshot, privateGit, treesFile } from './capture.ts';
import { type GitPlace, git, gitList, readBlobs } from './git.ts';
import { setAside, snapshotFolder } from './scope.ts';

export interface Change {
  path: string;
  kind: 'added' | 'modified' | 'deleted';
  added: number;
  removed: number;
}

/** A file that went, and a new one with much the same content. The counts are of the lines that differ. */
export interface Rename extends Pick<Change, 'added' | 'removed'> {
  from: string;
  to: string;
}

/** A run's view of the project's private git directory. Several calls, runs and processes may use it at once. */
export interface Snapshots {
  /** The id of the project's files as they are now, state files aside. A run's first take fixes its ignore rules. */
  take(): Promise<string>;
  /** A renamed file is here twice, as deleted and as added. */
  changes(from: string, to: string): Promise<Change[]>;
  /** Just their paths. With no `to`, those that differ now. */
  changedPaths(from: string, to?: string): Promise<string[]>;
  renames(from: string, to: string): Promise<Rename[]>;
  /** A unified diff, with renames. Secret files are named, but their content is never shown. */
  diff(from: string, to: string, paths?: string[]): Promise<string>;
  read(tree: string, path: string): Promise<Buffer | undefined>;
  /** These files, read in one batch. Those that would pass either size in bytes are left out. */
  readAll(tree: string, paths: string[], most: { each: number; total: number }): Promise<Map<string, Buffer>>;
  list(tree: string): Promise<string[]>;
  /** Writes a tree out. Given the git index that the last call for this folder left, it writes only what differs. */
  copyTo(tree: string, folder: string, index?: string): Promise<void>;
  /** Leaves new files that checks wrote out of this run's later snapshots, until a tool writes one. */
  setAside(paths: string[]): Promise<void>;
  /** The files in the latest snapshot that had changed after that time when it was taken. */
  modifiedSince(epochMs: number): Promise<string[]>;
}

/** git knows this tree without storing it. */
export const emptyTree = '4b825dc642cb6eb9a060e54bf8d69288fbee4904';
const treeId = /^[0-9a-f]{40}$/;

/** Trees never change, and a run keeps asking about its first and its latest. */
const listings = new Map<string, Promise<Map<string, string>>>();
const listingsKept = 3;

/** The id of each file's content, by path. */
function filesOf(at: GitPlace, tree: string): Promise<Map<string, string>> {
  const key = at.gitDir + tree;
  const read = async () => {
    const entries = await withTrees(at, [tree], () => gitList(at, ['ls-tree', '-r', '-z', tree]));
    // Each is a mode, `blob`, an id, a tab and a path.
    return new Map(entries.map((entry) => [entry.slice(53), entry.slice(12, 52)]));
  };
  const isKnown = at.gitDir && treeId.test(tree) && hasObject(at.gitDir, tree);
  const files = (isKnown ? listings.get(key) : undefined) ?? read();
  listings.delete(key);
  listings.set(key, files);
  for (const old of [...listings.keys()].slice(0, -listingsKept)) listings.delete(old);
  files.catch(() => listings.delete(key));
  return files;
}

/** Does no I/O: all the state is on disk. */
export function openSnapshots(place: Place, runDir: string): Snapshots {
  const at = privateGit(place);
  const take = async () => (await capture(place, runDir)).tree;
  const list = async (tree: string) => [...(await filesOf(at, tree)).keys()];
  return {
    take,
    list,
    changes: async (from, to) => (await compare(at, from, to)).map(({ before, after, ...change }) => change),
    changedPaths: async (from, to) => (await compare(at, from, to ?? (await take()))).map(({ path }) => path),
    renames: (from, to) => renames(at, from, to),
    async diff(from, to, paths) {
      await learnSecrets(place);
      return redact(await diff(at, from, to, paths));
    },
    read: async (tree, path) => (await readAll(at, tree, [path], { each: Infinity, total: Infinity })).get(path),
    readAll: (tree, paths, most) => readAll(at, tree, paths, most),
    async copyTo(tree, folder, index) {
      for (const each of [folder, snapshotFolder(runDir)]) mkdirSync(each, { recursive: true, mode: 0o700 });
      const copy = { ...at, cwd: folder, index: index ?? temporaryIn(snapshotFolder(runDir)) };
      await withTrees(at, [tree], () => git(copy, ['read-tree', '--reset', '-u', tree])).finally(
        () => index ?? rmSync(copy.index, { force: true }),
      );
    },
    setAside: async (paths) => setAside(runDir, paths),
    async modifiedSince(epochMs) {
      const latest = latestSnapshot(runDir);
      if (latest && latest.changedAt <= epochMs) return [];
      const paths = await list(latest?.tree ?? (await take()));
      return paths.filter((path) => (entryAt(join(place.root, path))?.ctimeMs ?? 0) > epochMs);
    },
  };
}

/** So few files can be read before their sizes are known. */
const fewFiles = 10;

async function readAll(at: GitPlace, tree: string, paths: string[], most: { each: number; total: number }) {
  const files = paths.length > 0 ? await filesOf(at, tree) : new Map<string, string>();
  const idsOf = (some: string[]) => some.map((path) => files.get(path) ?? '');
  const fitting = (some: string[], sizes: number[]) => {
    let room = most.total;
    return some.filter((_, index) => {
      const size = sizes[index] ?? 0;
      if (size > Math.min(most.each, room)) return false;
      room -= size;
      return true;
    });
  };
  let wanted = [...new Set(paths)].filter((path) => files.has(path));
  if (wanted.length > fewFiles) {
    const sizes = await git(at, ['cat-file', '--batch-check=%(objectsize)'], `${idsOf(wanted).join('\n')}\n`);
    wanted = fitting(wanted, sizes.toString().split('\n').map(Number));
  }
  const blobs = await readBlobs(at, idsOf(wanted));
  const fit = new Set(
    fitting(
      wanted,
      blobs.map((blob) => blob?.length ?? 0),
    ),
  );
  return new Map(
    wanted.flatMap((path, index) => (blobs[index] && fit.has(path) ? [[path, blobs[index]] as const] : [])),
  );
}

/** Frees what only deleted runs needed. What was stored in the last hour stays, as a starting run may need it. */
export async function pruneSnapshots(projectStoreDir: string, keptRunDirs: string[]): Promise<void> {
  const at = { cwd: projectStoreDir, gitDir: gitDirIn(projectStoreDir) };
  if (!existsSync(at.gitDir)) return;
  const runs = [...keptRunDirs, textIn(lastRunFile(at.gitDir))].filter(Boolean);
  const trees = new Set(runs.flatMap((runDir) => textIn(treesFile(runDir)).split('\n')));
  // Other projects' runs are among those kept, and their trees are not here.
  const here = [...trees].filter((tree) => treeId.test(tree) && hasObject(at.gitDir, tree));
  const entries = here.map((tree) => `040000 tree ${tree}\t${tree}\n`);
  const kept = await git(at, ['mktree'], entries.join(''));
  await git(at, ['prune', '--expire=1.hour.ago', kept.toString().trim()]);
}

/** A file in a tree: its content's id, and git's mode for it. */
export interface TreeEntry {
  id: string;
  gitMode: string;
}

/** What differs between two trees, in git's order, with each file's entry on either side. */
export async function compare(
  at: GitPlace,
  from: string,
  to: string,
): Promise<(Change & { before: TreeEntry | null; after: TreeEntry | null })[]> {
  const fields = await differences(at, from, to);
  // Two fields for each file's raw record come first, then one for each file's line counts.
  const count = fields.length / 3;
  const entry = (gitMode = '', id = '') => (gitMode === '000000' ? null : { id, gitMode });
  return fields.slice(2 * count).map((counts, index) => {
    const [oldMode, newMode, oldId, newId] = (fields[2 * index] ?? '').slice(1).split(' ');
    const [before, after] = [entry(oldMode, oldId), entry(newMode, newId)];
    const [added = 0, removed = 0] = counts.split('\t', 2).map((lines) => Number(lines) || 0);
    const kind = before ? (after ? 'modified' : 'deleted') : 'added';
    return { path: fields[2 * index + 1] ?? '', kind, added, removed, before, after };
  });
}

/** Trees never change, and a run asks about the same two at every step after its last edit. */
let lastCompared = { from: '', to: '', fields: [''] };

async function differences(at: GitPlace, from: string, to: string): Promise<string[]> {
  const areStored = [from, to].every((tree) => at.gitDir && treeId.test(tree) && hasObject(at.gitDir, tree));
  if (areStored && from === to) return [];
  if (areStored && from === lastCompared.from && to === lastCompared.to) return lastCompared.fields;
  const args = ['diff-tree', '-r', '-z', '--raw', '--numstat', from, to];
  const fields = await withTrees(at, [from, to], () => gitList(at, args));
  lastCompared = { from, to, fields };
  return fields;
}

function hasObject(gitDir: string, id: string): boolean {
  return existsSync(join(gitDir, 'objects', id.slice(0, 2), id.slice(2)));
}

async function renames(at: GitPlace, from: string, to: string): Promise<Rename[]> {
  const changes = await compare(at, from, to);
  if (changes.every(({ before }) => before) || changes.every(({ after }) => after)) return [];
  const output = await git(at, ['diff-tree', '-r', '-z', '-M', '--diff-filter=R', '--numstat', from, to]);
  const records = output.toString().matchAll(/([\d-]+)\t([\d-]+)\t\0([^\0]+)\0([^\0]+)\0/g);
  return [...records].map(([, added, removed, from = '', to = '']) => ({
    from,
    to,
    added: Number(added) || 0,
    removed: Number(removed) || 0,
  }));
}

async function diff(at: GitPlace, from: string, to: string, paths?: string[]): Promise<string> {
  const args = ['diff-tree', '-r', '-z', '-M', '--raw', '-p', from, to];
  const output = await withTrees(at, [from, to], () => git(at, args));
  // The raw records name the files exactly, in the order of the patches that follow them.
  const text = output.toString();
  const end = text.indexOf('\0\0');
  const records = text.slice(0, end + 1).matchAll(/:[^\0]* (?:R\d+\0([^\0]+)|(\w))\0([^\0]+)\0/g);
  // A change between file and link is shown as two patches.
  const files = [...records].flatMap(([, oldName, status, name = '']) => {
    const names = [oldName ?? name, name];
    return status === 'T' ? [names, names] : [names];
  });
  const patches = text.slice(end + 2).split(/(?<=\n)(?=diff --git )/);
  const wanted = (name: string) => paths?.some((path) => name === path || name.startsWith(`${path}/`)) ?? true;
  const shown = files.map((names, index) => {
    if (!names.some(wanted)) return '';
    if (names.some(isPrivate)) {
      return `diff --git a/${names.join(' b/')}\n[May hold secrets, so the change is not shown.]\n`;
    }
    // The old lines may hold a secret that is no longer on disk.
    const old = names.some(mayHoldSecrets) ? (patches[index]?.match(/(?<=^-).*/gm)?.join('\n') ?? '') : '';
    for (const secret of secretsIn(old, false)) learnSecret(...secret);
    return patches[index]?.replace(/\nindex [^\n]*(?=\n--- )/, '');
  });
  return shown.join('');
}

/** Runs something that reads trees, and explains its failure if one of them is not in the store. */
async function withTrees<T>(at: GitPlace, trees: string[], read: () => Promise<T>): Promise<T> {
  const refusal = (tree: string) =>
    new Refusal(`The snapshot ${tree} is not in the store: it may have been pruned. Start a new run.`);
  for (const tree of trees) if (!treeId.test(tree)) throw refusal(tree);
  try {
    return await read();
  } catch (error) {
    if (error instanceof Refusal) throw error;
    for (const tree of trees) await git(at, ['cat-file', '-e', tree]).catch(() => Promise.reject(refusal(tree)));
    throw error;
  }
}
