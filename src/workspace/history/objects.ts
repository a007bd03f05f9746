import { existsSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { inflateSync } from 'node:zlib';
import { latestFew, memoized } from '../../collections.ts';
import { Refusal } from '../../refusal.ts';
import { pacer } from '../files/folders.ts';
import { gitList } from './git.ts';

// Reading the snapshot store. Nothing ever packs it, so each object is one deflated file, and takes no process to read.

export interface Store {
  cwd: string;
  gitDir: string;
}

/** A file in a tree: its content's id, and git's mode for it. */
export interface TreeEntry {
  id: string;
  gitMode: string;
}

/** git knows this tree without storing it. */
export const emptyTree = '4b825dc642cb6eb9a060e54bf8d69288fbee4904';
const folderMode = '40000';

const fileOf = ({ gitDir }: Store, id: string) => join(gitDir, 'objects', id.slice(0, 2), id.slice(2));

export const hasObject = (store: Store, id: string) => /^[0-9a-f]{40}$/.test(id) && existsSync(fileOf(store, id));

/** Undefined if the store lacks it. */
export function readObject(store: Store, id = ''): Buffer | undefined {
  if (!hasObject(store, id)) return undefined;
  const bytes = inflateSync(readFileSync(fileOf(store, id)));
  return bytes.subarray(bytes.indexOf(0) + 1);
}

export function assertStored(store: Store, ...trees: string[]): void {
  const lost = trees.find((tree) => tree !== emptyTree && !hasObject(store, tree));
  if (lost !== undefined)
    throw new Refusal(`The snapshot ${lost} is not in the store: it may have been pruned. Start a new run.`);
}

function entriesOf(store: Store, tree: string): Map<string, TreeEntry> {
  assertStored(store, tree);
  const bytes = readObject(store, tree) ?? Buffer.alloc(0);
  const entries = new Map<string, TreeEntry>();
  // Each is a mode, a space, a name, a NUL and the 20 bytes of an id.
  for (let start = 0; start < bytes.length; ) {
    const [space, end] = [bytes.indexOf(32, start), bytes.indexOf(0, start)];
    const entry = { id: bytes.toString('hex', end + 1, end + 21), gitMode: bytes.toString('latin1', start, space) };
    entries.set(bytes.toString('utf8', space + 1, end), entry);
    start = end + 21;
  }
  return entries;
}

const asFile = (entry?: TreeEntry) => (entry && entry.gitMode !== folderMode ? entry : null);
const asFolder = (entry?: TreeEntry) => (entry?.gitMode === folderMode ? entry.id : emptyTree);

/** Returns a function that finds the file at a path in a tree. */
export function fileLookup(store: Store, tree: string): (path: string) => TreeEntry | null {
  const entry = (path: string) => folder(posix.dirname(path)).get(posix.basename(path));
  const folder = memoized(
    (path: string): Map<string, TreeEntry> => entriesOf(store, /^[./]$/.test(path) ? tree : asFolder(entry(path))),
  );
  return (path) => asFile(entry(path));
}

interface Difference {
  path: string;
  before: TreeEntry | null;
  after: TreeEntry | null;
}

/** What differs between two trees, in order of path. Only the folders that differ are read. */
export async function compare(store: Store, from: string, to: string): Promise<Difference[]> {
  const found: Difference[] = [];
  const pace = pacer();
  const folders = [{ prefix: '', from, to }];
  for (const { prefix, from, to } of folders) {
    await pace();
    const [old, now] = [entriesOf(store, from), entriesOf(store, to)];
    for (const name of new Set([...old.keys(), ...now.keys()])) {
      const [was, is] = [old.get(name), now.get(name)];
      const [path, before, after] = [prefix + name, asFile(was), asFile(is)];
      if (!isSameEntry(before, after)) found.push({ path, before, after });
      if (asFolder(was) !== asFolder(is)) folders.push({ prefix: `${path}/`, from: asFolder(was), to: asFolder(is) });
    }
  }
  return found.sort((a, b) => (a.path < b.path ? -1 : 1));
}

export const isSameEntry = (a: TreeEntry | null, b: TreeEntry | null) => a?.id === b?.id && a?.gitMode === b?.gitMode;

const listings = latestFew<Promise<string[]>>(8);
const lastListed = new Map<string, string>();

/**
 * The paths of a tree's files, in order. One tree differs little from the last, so its list is made from that one's.
 * Callers share the array, and must not change it.
 */
export async function listTree(store: Store, tree: string): Promise<string[]> {
  assertStored(store, tree);
  const last = lastListed.get(store.gitDir);
  const list = async () => {
    if (!last || !hasObject(store, last) || !listings.has(last))
      return (await gitList(store, ['ls-tree', '-r', '-z', '--name-only', tree])).sort();
    const [paths, changes] = await Promise.all([listTree(store, last), compare(store, last, tree)]);
    const gone = new Set(changes.flatMap(({ path, after }) => (after ? [] : path)));
    const added = changes.flatMap(({ path, before }) => (before ? [] : path));
    return gone.size + added.length === 0 ? paths : [...paths.filter((path) => !gone.has(path)), ...added].sort();
  };
  if (tree === emptyTree) return [];
  const paths = listings.get(tree, list);
  lastListed.set(store.gitDir, tree);
  return paths;
}
