import { existsSync, lstatSync, type Stats, statSync } from 'node:fs';
import { mkdir, readdir, writeFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import type { Place } from '../../workspace/files/projects.ts';
import type { Trial } from './trial.ts';

const startMark = (runDir: string) => join(runDir, 'dependencies-recorded');

/**
 * Marks the moment after which a change to a file that snapshots leave out counts as the run's; the first call stands.
 * A file's change time cannot be set back, so one mark does the work of hashing all of node_modules.
 */
export async function recordDependencies(_place: Place, runDir: string): Promise<void> {
  if (existsSync(startMark(runDir))) return;
  await mkdir(runDir, { recursive: true });
  await writeFile(startMark(runDir), '');
}

/** The outermost files and folders that are on disk but in no snapshot, caches aside. */
export interface Unversioned {
  /** node_modules folders and virtual environments. */
  dependencies: string[];
  others: string[];
  /** When the run began; never, if that was not recorded. */
  since: number;
}

const cache =
  /(^|\/)(\.(git|hg|svn|jj|claude|idea|vscode|gradle|tox|nox|turbo|next|nuxt|svelte-kit|hypothesis|nyc_output|tap|terraform|pnpm-store|\w*-?cache)|__pycache__)$|node_modules\/\.(?!(bin|pnpm|store)$)[^/]+$/;
/** Packages have folders with these names too, so they count only where they are outermost. */
const toolOutput = /(^|\/)(target|coverage|htmlcov)$/;

export async function findUnversioned({ place: { root }, runDir, snapshots, tree }: Trial): Promise<Unversioned> {
  const versioned = new Set(await snapshots.list(tree));
  const folders = new Set(['.']);
  for (const path of versioned) {
    for (let folder = posix.dirname(path); !folders.has(folder); folder = posix.dirname(folder)) folders.add(folder);
  }
  const unversionedIn = async (folder: string) =>
    (await namesIn(join(root, folder)))
      .map((name) => (folder === '.' ? name : `${folder}/${name}`))
      .filter((path) => !versioned.has(path) && !folders.has(path) && !cache.test(path) && !toolOutput.test(path));
  const entries = (await Promise.all([...folders].map(unversionedIn))).flat();
  const isInstalled = (path: string) =>
    posix.basename(path) === 'node_modules' || existsSync(join(root, path, 'pyvenv.cfg'));
  return {
    dependencies: entries.filter(isInstalled),
    others: entries.filter((path) => !isInstalled(path)),
    since: statSync(startMark(runDir), { throwIfNoEntry: false })?.mtimeMs ?? Number.POSITIVE_INFINITY,
  };
}

/** Checks leave folders that vanish or that only a container's user may read. */
export function namesIn(folder: string): Promise<string[]> {
  return readdir(folder).catch(() => []);
}

export interface FileOnDisk {
  path: string;
  stats: Stats;
}

/** The files and links at or below this path. */
export async function* filesAt(root: string, path: string): AsyncGenerator<FileOnDisk> {
  const stats = cache.test(path) ? undefined : lstatSync(join(root, path), { throwIfNoEntry: false });
  if (stats?.isFile() || stats?.isSymbolicLink()) yield { path, stats };
  if (stats?.isDirectory()) for (const name of await namesIn(join(root, path))) yield* filesAt(root, `${path}/${name}`);
}

export async function filesChangedSince(since: number, root: string, paths: string[]): Promise<FileOnDisk[]> {
  const changed: FileOnDisk[] = [];
  for (const path of paths) {
    for await (const file of filesAt(root, path)) {
      // pnpm and uv share files between projects, and each new hard link moves the change time.
      const { nlink, mtimeMs, ctimeMs } = file.stats;
      if ((nlink > 1 ? mtimeMs : ctimeMs) > since) changed.push(file);
    }
  }
  return changed;
}
