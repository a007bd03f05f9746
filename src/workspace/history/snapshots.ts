import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { latestFew } from '../../collections.ts';
import { learnSecret, redact } from '../../redact.ts';
import { pacer } from '../files/folders.ts';
import { entryAt, textIn } from '../files/lookup.ts';
import { withTemporary } from '../files/owners.ts';
import type { Place } from '../files/projects.ts';
import { isPrivate, mayHoldSecrets, secretsIn } from '../files/secrets.ts';
import { learnSecrets } from '../search/secrets.ts';
import { capture, gitDirIn, lastRunFile, latestSnapshot, privateGit, treesFile } from './capture.ts';
import { git } from './git.ts';
import { assertStored, compare, fileLookup, hasObject, listTree, readObject, type Store } from './objects.ts';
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
  /** These files. Those that would pass either size in bytes are left out. */
  readAll(tree: string, paths: string[], most: { each: number; total: number }): Promise<Map<string, Buffer>>;
  /** Callers share the array, and must not change it. */
  list(tree: string): Promise<string[]>;
  copyTo(tree: string, folder: string): Promise<void>;
  /** Leaves new files that checks wrote out of this run's later snapshots, until a tool writes one. */
  setAside(paths: string[]): Promise<void>;
  /** The files in the latest snapshot that had changed after that time when it was taken. */
  modifiedSince(epochMs: number): Promise<string[]>;
}

/** Does no I/O: all the state is on disk. */
export function openSnapshots(place: Place, runDir: string): Snapshots {
  const at = privateGit(place);
  const take = async () => (await capture(place, runDir)).tree;
  const list = (tree: string) => listTree(at, tree);
  return {
    take,
    list,
    changes: (from, to) => changes(at, from, to),
    changedPaths: async (from, to) => (await compare(at, from, to ?? (await take()))).map(({ path }) => path),
    renames: (from, to) => renames(at, from, to),
    async diff(from, to, paths) {
      await learnSecrets(place);
      return redact(await diff(at, from, to, paths));
    },
    read: async (tree, path) => (await readAll(at, tree, [path], { each: Infinity, total: Infinity })).get(path),
    readAll: (tree, paths, most) => readAll(at, tree, paths, most),
    async copyTo(tree, folder) {
      for (const each of [folder, snapshotFolder(runDir)]) mkdirSync(each, { recursive: true, mode: 0o700 });
      assertStored(at, tree);
      await withTemporary(snapshotFolder(runDir), (index) =>
        git({ ...at, cwd: folder, index }, ['read-tree', '--reset', '-u', tree]),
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

async function readAll(at: Store, tree: string, paths: string[], most: { each: number; total: number }) {
  const [find, pace, contents] = [fileLookup(at, tree), pacer(), new Map<string, Buffer>()];
  let room = most.total;
  for (const path of new Set(paths)) {
    await pace();
    const content = readObject(at, find(path)?.id);
    if (!content || content.length > Math.min(most.each, room)) continue;
    contents.set(path, content);
    room -= content.length;
  }
  return contents;
}

/** Frees what only deleted runs needed. What was stored in the last hour stays, as a starting run may need it. */
export async function pruneSnapshots(projectStoreDir: string, keptRunDirs: string[]): Promise<void> {
  const at = { cwd: projectStoreDir, gitDir: gitDirIn(projectStoreDir) };
  if (!existsSync(at.gitDir)) return;
  const runs = [...keptRunDirs, textIn(lastRunFile(at.gitDir))].filter(Boolean);
  const trees = new Set(runs.flatMap((runDir) => textIn(treesFile(runDir)).split('\n')));
  // Other projects' runs are among those kept, and their trees are not here.
  const here = [...trees].filter((tree) => hasObject(at, tree));
  const entries = here.map((tree) => `040000 tree ${tree}\t${tree}\n`);
  const kept = await git(at, ['mktree'], entries.join(''));
  await git(at, ['prune', '--expire=1.hour.ago', kept.toString().trim()]);
}

/** Trees never change, and a run asks about the same two at every step after its last edit. */
const answers = latestFew<Promise<string>>(4);

async function diffTree(at: Store, from: string, to: string, options: string[]): Promise<string> {
  assertStored(at, from, to);
  const args = ['diff-tree', '-r', '-z', ...options, from, to];
  return from === to ? '' : answers.get(args.join(), async () => (await git(at, args)).toString());
}

async function changes(at: Store, from: string, to: string): Promise<Change[]> {
  const [differences, output] = await Promise.all([compare(at, from, to), diffTree(at, from, to, ['--numstat'])]);
  const counts = new Map([...output.matchAll(/(\d+)\t(\d+)\t([^\0]+)\0|[^\0]+\0/g)].map((match) => [match[3], match]));
  return differences.map(({ path, before, after }) => {
    const [, added = 0, removed = 0] = counts.get(path) ?? [];
    const kind = before ? (after ? 'modified' : 'deleted') : 'added';
    return { path, kind, added: Number(added), removed: Number(removed) };
  });
}

async function renames(at: Store, from: string, to: string): Promise<Rename[]> {
  const changes = await compare(at, from, to);
  if (changes.every(({ before }) => before) || changes.every(({ after }) => after)) return [];
  const output = await diffTree(at, from, to, ['-M', '--diff-filter=R', '--numstat']);
  const records = output.matchAll(/([\d-]+)\t([\d-]+)\t\0([^\0]+)\0([^\0]+)\0/g);
  return [...records].map(([, added, removed, from = '', to = '']) => ({
    from,
    to,
    added: Number(added) || 0,
    removed: Number(removed) || 0,
  }));
}

async function diff(at: Store, from: string, to: string, paths?: string[]): Promise<string> {
  // The raw records name the files exactly, in the order of the patches that follow them.
  const text = await diffTree(at, from, to, ['-M', '--raw', '-p']);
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
