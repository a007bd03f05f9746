import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { limits } from '../../limits.ts';
import { Refusal, succeeds } from '../../refusal.ts';
import { linkMode, rename, writeAtomically, writeDurably } from '../files/durable.ts';
import { layoutOf, noteSnapshot, pacer } from '../files/folders.ts';
import { entryAt, readJson, textIn } from '../files/lookup.ts';
import { removeTemporaries, temporaryIn } from '../files/owners.ts';
import { isStateFile } from '../files/paths.ts';
import { type Place, projectRecords, projectStore } from '../files/projects.ts';
import { createGitDir, type GitPlace, git, gitList } from './git.ts';
import { emptyTree, listTree, type Store } from './objects.ts';
import {
  asideFiles,
  fixScope,
  forcedFiles,
  hasScope,
  newFiles,
  setBulkAside,
  snapshotFolder,
  unindexedFiles,
} from './scope.ts';
import { fileFinder, type Version } from './versions.ts';

/** A tree, and the permissions that git does not keep: those of most files, and the exceptions. */
export const Snapshot = z.object({
  tree: z.string(),
  usualMode: z.number(),
  modes: z.array(z.tuple([z.string(), z.number()])),
});
export type Snapshot = z.infer<typeof Snapshot>;

/** A run's latest snapshot, with what makes the next one quick. */
const Latest = Snapshot.extend({
  /** The git index that matches `tree`. It is never changed: each snapshot works on a link to it, so none needs a lock. */
  index: z.string(),
  /** Change times that are too recent for git, which compares whole seconds, to notice a further change. */
  recent: z.array(z.tuple([z.string(), z.number()])),
  /** Forced files that are not in the index, where git would not look for them. */
  missing: z.array(z.string()),
  /** No file had a later change time once git had read it. */
  changedAt: z.number(),
});
type Latest = z.infer<typeof Latest>;
type Indexed = Store & { index: string };

const attempts = 3;
const clockSlackMs = 50;
const queues = new Map<string, Promise<unknown>>();

export const gitDirIn = (projectStoreDir: string) => join(projectStoreDir, 'snapshots.git');
export const privateGit = (place: Place) => ({ cwd: place.root, gitDir: gitDirIn(projectStore(place)) });
/** Names the run whose index the project's next run starts from. */
export const lastRunFile = (gitDir: string) => join(gitDir, 'last-run');
/** Lists every tree that the run has seen. */
export const treesFile = (runDir: string) => join(snapshotFolder(runDir), 'trees');
const latestFile = (runDir: string) => join(snapshotFolder(runDir), 'latest.json');
const firstFile = (runDir: string) => join(snapshotFolder(runDir), 'first.json');

export const latestSnapshot = (runDir: string) => readJson(latestFile(runDir), Latest);
export const firstSnapshot = (runDir: string) => readJson(firstFile(runDir), Snapshot);

/** When the run had recorded its starting point; never, if it has not. */
export const firstSnapshotTime = (runDir: string) => entryAt(firstFile(runDir))?.mtimeMs ?? Number.POSITIVE_INFINITY;

/** Stores an index as a tree of the run's, which pruning then spares. */
export async function storeTree(at: GitPlace, runDir: string): Promise<string> {
  const tree = (await git(at, ['write-tree'])).toString().trim();
  fs.appendFileSync(treesFile(runDir), `\n${tree}`);
  return tree;
}

/** Stores the project's files as they are now. */
export function capture(place: Place, runDir: string): Promise<Snapshot> {
  const next = () => captureWithRetries(place, runDir, attempts);
  const result = (queues.get(runDir) ?? Promise.resolve()).then(next, next).finally(() => {
    if (queues.get(runDir) === result) queues.delete(runDir);
  });
  queues.set(runDir, result);
  return result;
}

async function captureWithRetries(place: Place, runDir: string, left: number): Promise<Snapshot> {
  if (!fs.existsSync(place.root)) {
    throw new Refusal(`The project ${place.root} is gone. Put it back, or start a new run.`);
  }
  const at = { ...privateGit(place), index: temporaryIn(snapshotFolder(runDir)) };
  createGitDir(at.gitDir);
  fs.mkdirSync(snapshotFolder(runDir), { recursive: true, mode: 0o700 });
  try {
    const own = hasScope(runDir) ? checkOut(runDir, at.index) : undefined;
    const latest = await update(place, runDir, at, own ?? begin(place, runDir, at));
    if (own && JSON.stringify(own) === JSON.stringify({ ...latest, index: own.index })) fs.rmSync(at.index);
    else publish(runDir, at, latest, own);
    // A checkout's index would be a cold start for the project.
    if (!own && place.root === place.project) writeAtomically(lastRunFile(at.gitDir), runDir, snapshotFolder(runDir));
    return { tree: latest.tree, usualMode: latest.usualMode, modes: latest.modes };
  } catch (error) {
    fs.rmSync(at.index, { force: true });
    // git gives up on a file that changes while it is being read.
    if (left === 1) throw error;
    return captureWithRetries(place, runDir, left - 1);
  }
}

/** Writes a snapshot's files into an empty checkout and makes it that run's first, so that none has to be read back. */
export async function restore(place: Place, runDir: string, snapshot: Snapshot, files: string[]): Promise<void> {
  const at = { ...privateGit(place), index: temporaryIn(snapshotFolder(runDir)) };
  fs.mkdirSync(snapshotFolder(runDir), { recursive: true, mode: 0o700 });
  await git(at, ['-c', 'checkout.workers=0', 'read-tree', '--reset', '-u', snapshot.tree]);
  const [modes, pace, written] = [new Map(snapshot.modes), pacer(), new Set(files)];
  const recent: Latest['recent'] = [];
  for (const path of files) {
    await pace();
    const file = entryAt(join(at.cwd, path));
    if (!file) continue;
    const mode = modes.get(path) ?? usualModeOf(snapshot, (file.mode & 0o100) !== 0);
    if (file.isFile() && mode !== (file.mode & 0o7777)) fs.chmodSync(join(at.cwd, path), mode);
    recent.push([path, file.ctimeMs]);
  }
  // Otherwise git would read back every file as young as the index. `recent` does that job.
  if (fs.existsSync(at.index)) fs.utimesSync(at.index, new Date(), Date.now() / 1000 + 1);
  const missing = forcedFiles(projectRecords(runDir)).filter((path) => !written.has(path));
  publish(runDir, at, { ...snapshot, index: `index-${randomUUID()}`, recent, missing, changedAt: Date.now() });
}

/** Links a run's latest index to `index`, unless it is gone, and returns what goes with it. */
function checkOut(runDir: string, index: string): Latest | undefined {
  const latest = latestSnapshot(runDir);
  return latest && succeeds(() => fs.linkSync(join(snapshotFolder(runDir), latest.index), index)) ? latest : undefined;
}

/** A starting point for a run without one: the project's last index if the run is new, else an empty one. */
function begin(place: Place, runDir: string, at: Indexed): Latest {
  const lastRun = hasScope(runDir) ? '' : textIn(lastRunFile(at.gitDir));
  const warm = lastRun ? checkOut(lastRun, at.index) : undefined;
  const missing = forcedFiles(runDir);
  if (warm) return { ...warm, missing };
  const usualMode = fs.statSync(place.root).mode & 0o777;
  return { tree: emptyTree, usualMode, modes: [], index: '', recent: [], missing, changedAt: 0 };
}

/** The files in scope that a tree lacks and, as a run's scope is fixed, those of the tree that are not in it. */
async function againstScope(place: Place, runDir: string, at: Indexed, tree: string) {
  const isFirstLook = noteSnapshot(at.cwd);
  // A hook's process takes one snapshot, and git is quicker at that than anything that prepares for the next.
  if (hasScope(runDir))
    return { added: await (isFirstLook ? unindexedFiles(runDir, at) : newFiles(runDir, at, tree)), dropped: [] };
  const [inScope, paths] = await Promise.all([fixScope(place, runDir, at), listTree(at, tree)]);
  const { files } = layoutOf(paths);
  return {
    added: [...inScope].filter((path) => !files.has(path)),
    dropped: paths.filter((path) => !inScope.has(path)),
  };
}

/** Brings the index up to date with the disk. When nothing changed, that takes one process. */
async function update(place: Place, runDir: string, at: Indexed, last: Latest): Promise<Latest> {
  const thisSecond = Math.floor((Date.now() - clockSlackMs) / 1000) * 1000;
  const [changed, { added, dropped }] = await Promise.all([
    last.tree === emptyTree ? [] : gitList(at, ['diff-files', '-z', '--name-only']),
    againstScope(place, runDir, at, last.tree),
  ]);
  await setBulkAside(at.cwd, runDir, added);
  const [isNew, isChanged, leftOut] = [
    new Set([...added, ...last.missing]),
    new Set([...changed, ...dropped]),
    new Set([...asideFiles(runDir), ...dropped]),
  ];
  const [wasRecent, modes] = [new Map(last.recent), new Map(last.modes)];
  const [find, pace] = [fileFinder(at.cwd), pacer()];
  const stale: string[] = [];
  const fresh: string[] = [];
  const absent = new Set<string>();
  const recent: Latest['recent'] = [];
  for (const path of new Set([...isNew, ...changed, ...wasRecent.keys(), ...leftOut])) {
    await pace();
    const file = find(path);
    const noticed = isNew.has(path) || isChanged.has(path);
    if (!file || file.size > limits.fileBytes || leftOut.has(path) || isStateFile(path)) {
      if (isChanged.has(path) || wasRecent.has(path) || (file && !isNew.has(path))) stale.push(path);
      modes.delete(path);
      absent.add(path);
      continue;
    }
    if (file.ctimeMs >= thisSecond) recent.push([path, file.ctimeMs]);
    if (!noticed && wasRecent.get(path) === file.ctimeMs) continue;
    if (!noticed) stale.push(path);
    fresh.push(path);
    const mode = file.mode & 0o7777;
    if (file.isSymbolicLink() || mode === usualModeOf(last, (mode & 0o100) !== 0)) modes.delete(path);
    else modes.set(path, mode);
  }
  if (stale.length > 0) await gitList(at, ['update-index', '-z', '--force-remove', '--stdin'], stale);
  if (fresh.length > 0) await gitList(at, ['update-index', '-z', '--add', '--remove', '--replace', '--stdin'], fresh);
  let { changedAt } = last;
  for (const path of fresh) {
    await pace();
    changedAt = Math.max(changedAt, entryAt(join(at.cwd, path))?.ctimeMs ?? 0);
  }
  const same = stale.length + fresh.length === 0;
  return {
    tree: same ? last.tree : (await git(at, ['write-tree'])).toString().trim(),
    usualMode: last.usualMode,
    modes: [...modes],
    index: `index-${randomUUID()}`,
    recent,
    missing: absent.size > 0 ? forcedFiles(runDir).filter((path) => absent.has(path)) : [],
    changedAt,
  };
}

function usualModeOf({ usualMode }: Snapshot, executable: boolean): number {
  return executable ? usualMode : usualMode & 0o666;
}

function publish(runDir: string, at: Indexed, latest: Latest, previous?: Latest): void {
  const folder = snapshotFolder(runDir);
  // git writes no index for an empty project.
  if (fs.existsSync(at.index)) rename(at.index, join(folder, latest.index));
  if (latest.tree !== previous?.tree) fs.appendFileSync(treesFile(runDir), `\n${latest.tree}`);
  if (!fs.existsSync(firstFile(runDir))) {
    writeDurably(firstFile(runDir), JSON.stringify(Snapshot.parse(latest)), folder);
  }
  writeAtomically(latestFile(runDir), JSON.stringify(latest), folder);
  const superseded = fs.readdirSync(folder).filter((name) => name.startsWith('index-') && name !== latest.index);
  for (const name of superseded) fs.rmSync(join(folder, name), { force: true });
  removeTemporaries(folder);
}

/** Returns a function that gives the version of a snapshot's entry, with the permissions that git leaves out. */
export function versionsIn(
  snapshot: Snapshot,
): (path: string, entry: { id: string; gitMode: string } | null) => Version {
  const modes = new Map(snapshot.modes);
  return (path, entry) => {
    if (entry === null) return null;
    if (entry.gitMode === '120000') return { id: entry.id, mode: linkMode };
    return { id: entry.id, mode: modes.get(path) ?? usualModeOf(snapshot, entry.gitMode === '100755') };
  };
}
