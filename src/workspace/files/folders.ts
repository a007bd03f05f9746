import { constants, type Dirent, readdirSync, type Stats, statfsSync, statSync } from 'node:fs';
import { setImmediate } from 'node:timers/promises';
import { latestFew, memoized, oncePerObject } from '../../collections.ts';
import { platform } from '../../platform.ts';
import { attempt } from '../../refusal.ts';
import { entryAt, isAccessible, namesOnDisk, onDisk } from './lookup.ts';
import { foldersAboveAll } from './paths.ts';

// A run looks through the project's folders many times, and few of them change in between. A folder's change time
// moves whenever an entry comes or goes, so while that stands, one stat call does the work of listing it again.

export interface Entry {
  path: string;
  kind: 'file' | 'link' | 'folder' | 'other';
}

export interface Folder {
  stats: Stats;
  entries: Entry[];
}

/** Returns a function to await in a long loop. It lets other calls in every few milliseconds. */
export function pacer(): () => Promise<void> | undefined {
  let since = performance.now();
  return () => {
    if (performance.now() - since < 10) return undefined;
    return setImmediate().then(() => {
      since = performance.now();
    });
  };
}

/** A folder that changed this recently could change again within one tick of the coarsest clock. */
const tickMs = 2000;
/** ext4, XFS, Btrfs, ZFS, F2FS, tmpfs and overlayfs. A network's or a virtual machine's share may not keep folders' times. */
const localTypes = [0xef53, 0x58465342, 0x9123683e, 0x2fc12fc1, 0xf2f52010, 0x01021994, 0x794c7630];

/** Whether this folder's filesystem can be trusted to move a folder's change time. */
export const keepsTimes = memoized(
  (path: string, _device?: number) => {
    const type = platform().isPosix ? attempt(() => statfsSync(onDisk(path)).type) : undefined;
    // macOS gives APFS no fixed number, but starts from it.
    return type !== undefined && (localTypes.includes(type) || type === statfsSync('/').type);
  },
  (path, device = entryAt(path)?.dev) => device,
);

const kindOf = (entry?: Dirent | Stats): Entry['kind'] =>
  entry?.isFile() ? 'file' : entry?.isDirectory() ? 'folder' : entry?.isSymbolicLink() ? 'link' : 'other';

function entriesIn(path: string, prefix: string): Entry[] | undefined {
  if (!isAccessible(path, constants.R_OK | constants.X_OK)) return undefined;
  const entries = attempt(() => readdirSync(onDisk(path), { withFileTypes: true }));
  if (entries?.every(({ name }) => !name.includes('\ufffd')))
    return entries.map((entry) => ({ path: prefix + entry.name, kind: kindOf(entry) }));
  const names = attempt(() => namesOnDisk(path));
  return names?.map((name) => ({ path: prefix + name, kind: kindOf(entryAt(`${path}/${name}`)) }));
}

const projects = latestFew<{ known: Map<string, Folder & { checkedAt: number }>; snapshotAt: number }>(6);
const projectAt = (root: string) => projects.get(root, () => ({ known: new Map(), snapshotAt: Infinity }));

/**
 * Returns a function that lists a folder of the project; undefined if that cannot be read, or is a link. One that has
 * been checked after `since` is not checked again.
 */
export function folderReader(root: string, since = Infinity): (folder: string) => Folder | undefined {
  const [{ known }, checkedAt] = [projectAt(root), performance.now()];
  return (folder) => {
    const last = known.get(folder);
    if (last && last.checkedAt > since) return last;
    const [path, prefix] = folder === '.' ? [root, ''] : [`${root}/${folder}`, `${folder}/`];
    const stats = prefix ? entryAt(path) : attempt(() => statSync(root));
    if (last && stats && isUnchanged(last.stats, stats)) return Object.assign(last, { checkedAt });
    known.delete(folder);
    if (!stats?.isDirectory()) return undefined;
    const isSettled = stats.ctimeMs < Date.now() - tickMs && keepsTimes(path, stats.dev);
    const entries = entriesIn(path, prefix);
    if (entries && isSettled) known.set(folder, { stats, entries, checkedAt });
    return entries && { stats, entries };
  };
}

const isUnchanged = (a: Stats, b: Stats) =>
  a.ctimeMs === b.ctimeMs && a.mtimeMs === b.mtimeMs && a.ino === b.ino && a.dev === b.dev;

/** A tree's paths, for looking up. */
export const layoutOf = oncePerObject((paths: string[]) => {
  const [files, folders] = [new Set(paths), foldersAboveAll(paths)];
  /** A folder's entries, but for the plain files that the tree has. */
  const notFiles = oncePerObject((entries: Entry[]) =>
    entries.filter(({ path, kind }) => kind !== 'file' || !files.has(path)),
  );
  return { files, folders, notFiles };
});

/** How long the look that a snapshot takes at the folders serves whatever goes with that snapshot. */
const standsMs = 500;

/** Returns whether this is the first that this process takes there. */
export function noteSnapshot(root: string): boolean {
  const project = projectAt(root);
  const isFirst = project.snapshotAt === Infinity;
  project.snapshotAt = performance.now();
  return isFirst;
}

/** Goes through the folders that hold these files, and finds the outermost entries that are neither, as of the latest snapshot or later. */
export async function lookAround(root: string, paths: string[]) {
  const read = folderReader(root, Math.max(projectAt(root).snapshotAt, performance.now() - standsMs));
  const [known, pace] = [layoutOf(paths), pacer()];
  const folders = new Map<string, Folder>();
  const outside: Entry[] = [];
  const links: string[] = [];
  const queue = ['.'];
  for (const path of queue) {
    await pace();
    const folder = read(path);
    if (folder) folders.set(path, folder);
    else if (path !== '.') outside.push({ path, kind: 'folder' });
    for (const entry of folder ? known.notFiles(folder.entries) : []) {
      if (entry.kind === 'link') links.push(entry.path);
      if (entry.kind === 'folder' && known.folders.has(entry.path)) queue.push(entry.path);
      else if (entry.kind === 'folder' || !known.files.has(entry.path)) outside.push(entry);
    }
  }
  return { folders, outside, links };
}
