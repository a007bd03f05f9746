import { existsSync, type Stats, statSync } from 'node:fs';
import { mkdir, readdir, writeFile } from 'node:fs/promises';
import { join, posix } from 'node:path';
import { isEnvironment } from '../workspace/files/environments.ts';
import { lookAround } from '../workspace/files/folders.ts';
import { cacheNames, dependencyFolders, editorFolders, repositoryFolders } from '../workspace/files/generated.ts';
import { entryAt } from '../workspace/files/lookup.ts';

// The files that are on disk but in no snapshot, and when they changed.

const startMark = (runDir: string) => join(runDir, 'dependencies-recorded');

/**
 * Marks the moment after which a change to such a file counts as the run's; the first call stands.
 * A file's change time cannot be set back, so one mark does the work of hashing all of node_modules.
 */
export async function markStart(runDir: string): Promise<void> {
  if (existsSync(startMark(runDir))) return;
  await mkdir(runDir, { recursive: true });
  await writeFile(startMark(runDir), '');
}

/** The outermost files and folders that no snapshot holds, tools' own data aside. */
export interface Unversioned {
  /** node_modules folders and virtual environments. */
  dependencies: string[];
  others: string[];
  /** Symbolic links, in a snapshot or not. What lies behind them may be in none. */
  links: string[];
  /** When the run began; never, if that was not recorded. */
  since: number;
}

const toolData = new Set([...repositoryFolders, ...editorFolders, ...cacheNames, ...dependencyFolders]);
const toolDataByPattern = /(^|\/)\.\w*-?cache$|\.tsbuildinfo$|node_modules\/\.(te?mp|vite[\w-]*|astro|[\w-]*cache)$/;

/** What a tool keeps beside the packages: an installer's state, a generated client, a cache. Checks write there. */
export const isBesidePackages = (path: string) => /node_modules\/\.(?!(bin|pnpm|store)$)[^/]+$/.test(path);

/** What tools keep for themselves, and no check's result depends on. */
export function isToolData(path: string): boolean {
  const name = posix.basename(path);
  return (toolData.has(name) && name !== 'node_modules' && name !== '.venv') || toolDataByPattern.test(path);
}

/** Packages have folders with these names too, so they count only where they are outermost. */
const toolOutput = /(^|\/)(target|coverage|htmlcov)$/;

export async function findUnversioned(root: string, runDir: string, snapshotFiles: string[]): Promise<Unversioned> {
  const { outside, links } = await lookAround(root, snapshotFiles);
  const paths = outside.map(({ path }) => path).filter((path) => !isToolData(path) && !toolOutput.test(path));
  const isInstalled = (path: string) => posix.basename(path) === 'node_modules' || isEnvironment(join(root, path));
  return {
    dependencies: paths.filter(isInstalled),
    others: paths.filter((path) => !isInstalled(path)),
    links: links.filter((path) => !isInstalled(path)),
    since: statSync(startMark(runDir), { throwIfNoEntry: false })?.mtimeMs ?? Number.POSITIVE_INFINITY,
  };
}

export interface FileOnDisk {
  path: string;
  stats: Stats;
}

/** The files and links at or below this path. */
export async function* filesAt(
  root: string,
  path: string,
  isSkipped?: (path: string) => boolean,
): AsyncGenerator<FileOnDisk> {
  const stats = isToolData(path) || isSkipped?.(path) ? undefined : entryAt(join(root, path));
  if (stats?.isFile() || stats?.isSymbolicLink()) yield { path, stats };
  if (!stats?.isDirectory()) return;
  // Checks leave folders that vanish, and ones that only a container's user may read.
  for (const name of await readdir(join(root, path)).catch(() => []))
    yield* filesAt(root, posix.join(path, name), isSkipped);
}

/** pnpm and uv share files between projects, and each new hard link moves the change time. */
export const changedSince = (since: number, { stats }: FileOnDisk) =>
  (stats.nlink > 1 ? stats.mtimeMs : stats.ctimeMs) > since;

export async function filesChangedSince(since: number, root: string, paths: string[]): Promise<FileOnDisk[]> {
  const changed: FileOnDisk[] = [];
  for (const path of paths)
    for await (const file of filesAt(root, path, isBesidePackages)) if (changedSince(since, file)) changed.push(file);
  return changed;
}
