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

const keepsTimes = memoized(
  (path: string, _: Stats) => {
    const type = platform().isPosix ? attempt(() => statfsSync(onDisk(path)).type) : undefined;
    // macOS gives APFS no fixed number, but starts from it.
    return type !== undefined && (localTypes.includes(type) || type === statfsSync('/').type);
  },
  (_, { dev }) => dev,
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

const listed = latestFew<Map<string, Folder>>(6);

/** Returns a function that lists a folder of the project as it is now; undefined if that cannot be read, or is a link. */
export function folderReader(root: string): (folder: string) => Folder | undefined {
  const known = listed.get(root, () => new Map());
  return (folder) => {
    const [path, prefix] = folder === '.' ? [root, ''] : [`${root}/${folder}`, `${folder}/`];
    const [last, stats] = [known.get(folder), prefix ? entryAt(path) : attempt(() => statSync(root))];
    if (!stats?.isDirectory()) return undefined;
    const { ctimeMs, mtimeMs, ino, dev } = last?.stats ?? {};
    if (ctimeMs === stats.ctimeMs && mtimeMs === stats.mtimeMs && ino === stats.ino && dev === stats.dev) return last;
    const isSettled = stats.ctimeMs < Date.now() - tickMs && keepsTimes(path, stats);
    const entries = entriesIn(path, prefix);
    if (entries && isSettled) known.set(folder, { stats, entries });
    return entries && { stats, entries };
  };
}

/** A tree's paths, for looking up. */
export const layoutOf = oncePerObject((paths: string[]) => ({
  files: new Set(paths),
  folders: foldersAboveAll(paths),
}));

/** Goes through the folders that hold these files, and finds the outermost entries that are neither. */
export async function lookAround(root: string, paths: string[]) {
  const [read, known, pace] = [folderReader(root), layoutOf(paths), pacer()];
  const folders = new Map<string, Folder>();
  const outside: Entry[] = [];
  const links: string[] = [];
  const queue = ['.'];
  for (const path of queue) {
    await pace();
    const folder = read(path);
    if (folder) folders.set(path, folder);
    else if (path !== '.') outside.push({ path, kind: 'folder' });
    for (const entry of folder?.entries ?? []) {
      if (entry.kind === 'link') links.push(entry.path);
      if (entry.kind === 'folder' && known.folders.has(entry.path)) queue.push(entry.path);
      else if (entry.kind === 'folder' || !known.files.has(entry.path)) outside.push(entry);
    }
  }
  return { folders, outside, links };
}
