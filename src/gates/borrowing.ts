import {
  constants,
  copyFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  symlinkSync,
  utimesSync,
} from 'node:fs';
import { cp, mkdir, mkdtemp, rm, symlink, writeFile } from 'node:fs/promises';
import { delimiter, dirname, isAbsolute, join, posix, relative } from 'node:path';
import { attempt } from '../refusal.ts';
import { sitePackages } from '../workspace/files/environments.ts';
import { pacer } from '../workspace/files/folders.ts';
import { entryAt, readableNames } from '../workspace/files/lookup.ts';
import { foldersAbove } from '../workspace/files/paths.ts';
import { canOverlay } from '../workspace/processes/bubblewrap.ts';
import type { Copy, GateSetup } from './run-check.ts';
import { type FileOnDisk, filesAt, isBesidePackages, isToolData, type Unversioned } from './unversioned.ts';

// What a copy of the project takes from the project itself: ignored files, installed dependencies and compiled crates.

/** An ignored folder past either size is data or a download, and is borrowed instead of copied. */
const mostCopied = { files: 5000, bytes: 100 * 1024 * 1024 };

/** A link, or a file, where a folder on the way to this path should be. */
export const linkAbove = (folder: string, path: string) =>
  foldersAbove(path).find((each) => entryAt(join(folder, each))?.isDirectory() === false);

/** Removes the file first, as it or a folder above it may be a link that leads back to the project. */
export async function replace(folder: string, path: string, content: Buffer | undefined): Promise<void> {
  const [file, link] = [join(folder, path), linkAbove(folder, path)];
  if (content || !link) await rm(join(folder, link ?? path), { force: true, recursive: true });
  if (!content) return;
  await mkdir(dirname(file), { recursive: true });
  await writeFile(file, content, { mode: content.subarray(0, 2).toString() === '#!' ? 0o755 : 0o644 });
}

/** Starts from what the project has compiled, unless that is huge. Its own crates rebuild, as their source is newer. */
export async function seedCargo(from: string, to: string): Promise<void> {
  if (existsSync(to)) return;
  for (const path of ['debug/.fingerprint', 'debug/build', 'debug/deps']) {
    const files = await fewFilesAt(from, path, { files: 50_000, bytes: 10 * mostCopied.bytes });
    await copyFiles(files ?? [], from, to);
  }
}

/** Each copy keeps its file's time, or gets `latest` if that is earlier. A file that is there already stays. */
export async function copyFiles(files: FileOnDisk[], from: string, to: string, latest = new Date()): Promise<void> {
  const pace = pacer();
  for (const { path, stats } of files) {
    await pace();
    const [source, copy] = [join(from, path), join(to, path)];
    if (linkAbove(to, path)) continue;
    // A file that the project's own checks have just removed is not missed.
    attempt(() => {
      mkdirSync(dirname(copy), { recursive: true });
      if (stats.isSymbolicLink()) return symlinkSync(readlinkSync(source), copy);
      copyFileSync(source, copy, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
      utimesSync(copy, stats.atime, Math.min(stats.mtimeMs, latest.getTime()) / 1000);
    });
  }
}

export async function fewFilesAt(root: string, path: string, most = mostCopied): Promise<FileOnDisk[] | undefined> {
  const files: FileOnDisk[] = [];
  let bytes = 0;
  for await (const file of filesAt(root, path)) {
    bytes += file.stats.size;
    if (files.push(file) > most.files || bytes > most.bytes) return undefined;
  }
  return files;
}

type Mount = NonNullable<Copy['mounts']>[number];

/** bubblewrap takes 9,000 arguments, and a mount is three. */
const mostMounts = 2500;

/** Shows the copy what it borrows, and the project's repository. Nothing that is written there reaches the project. */
export async function mountsFor(root: string, folder: string, borrowed: string[]): Promise<Mount[]> {
  const mounts: Mount[] = [];
  for (const path of ['.git', ...borrowed]) {
    const from = join(root, path);
    if (path !== '.git' && entryAt(from)?.isSymbolicLink()) {
      await cp(from, join(folder, path), { verbatimSymlinks: true });
      continue;
    }
    const isFolder = entryAt(from)?.isDirectory();
    const entries = isFolder ? entriesOf(root, path) : [];
    const isOverlaid = isFolder && (await canOverlay(from));
    const canSplit =
      isFolder && /(^|\/)(node_modules|\.git)$/.test(path) && mounts.length + entries.length < mostMounts;
    if (canSplit && !isOverlaid) {
      // Without an overlay, only a folder of the copy's own can take new entries.
      const own = await mkdtemp(folder);
      await mkdir(join(own, path), { recursive: true });
      mounts.push({ from: join(own, path), to: path, access: 'write' });
      const isLoose = (entry: string) => isBesidePackages(entry) || !entryAt(join(root, entry))?.isDirectory();
      for (const to of await copySome(root, own, entries, isLoose)) mounts.push({ from: join(root, to), to });
      continue;
    }
    mounts.push({ from, to: path, access: isOverlaid ? 'overlay' : 'read' });
    // A cache holds what was made from the project's code, which must not pass for the copy's.
    for (const cache of entries.filter((entry) => isToolData(entry) && entryAt(join(root, entry))?.isDirectory()))
      mounts.push({ from: await mkdtemp(folder), to: cache, access: 'write' });
  }
  return mounts;
}

const entriesOf = (root: string, path: string) => readableNames(join(root, path)).map((name) => posix.join(path, name));

/** Copies the wanted paths, unless they are huge, and returns the others. Caches are in neither. */
async function copySome(root: string, to: string, paths: string[], isWanted: (path: string) => boolean) {
  const rest: string[] = [];
  for (const path of paths.filter((each) => !isToolData(each))) {
    const files = isWanted(path) ? await fewFilesAt(root, path) : undefined;
    if (files) await copyFiles(files, root, to);
    else rest.push(path);
  }
  return rest;
}

/** Where the copy has this file of the project's own. Undefined for an installed one, or one outside the project. */
function ownFile(root: string, folder: string, file: string): string | undefined {
  const path = relative(root, file);
  const isOwn = !/^\.\.|node_modules|site-packages/.test(path) && !isAbsolute(path);
  return isOwn ? join(folder, path) : undefined;
}

/** Where nothing can be mounted, links what the copy borrows. node_modules goes entry by entry, so that a workspace's packages are the copy's own. */
export async function relink(root: string, folder: string, borrowed: string[], { links }: Unversioned): Promise<void> {
  const link = async (target: string, path: string) => {
    await replace(folder, path, undefined);
    await mkdir(dirname(join(folder, path)), { recursive: true });
    await symlink(target, join(folder, path), 'junction');
  };
  const borrow = async (path: string): Promise<void> => {
    if (/(^|\/)node_modules(\/(@[^/]+|\.bin))?$/.test(path)) {
      const packages = await copySome(root, folder, entriesOf(root, path), isBesidePackages);
      await Promise.all(packages.map(borrow));
      return;
    }
    const target = attempt(() => realpathSync(join(root, path)));
    const own = target && target !== join(root, path) ? ownFile(root, folder, target) : undefined;
    if (target) await link(own ?? target, path);
  };
  const isLink = (path: string) => entryAt(join(folder, path))?.isSymbolicLink();
  for (const path of [...borrowed, ...links.filter(isLink)]) await borrow(path);
  // A package that is one member of a workspace has its dependencies in a folder above it.
  for (let above = dirname(root); above !== dirname(above); above = dirname(above)) {
    if (existsSync(join(above, 'node_modules'))) return link(join(above, 'node_modules'), '../node_modules');
  }
}

/** An editable install names the project's folders by their absolute paths. This puts the copy's ahead of them. */
export async function editableInstalls(
  { place: { root }, config }: Pick<GateSetup, 'place' | 'config'>,
  folder: string,
  { dependencies }: Unversioned,
) {
  const folders: string[] = [];
  for (const site of dependencies.flatMap((path) => sitePackages(join(root, path)))) {
    for (const name of readableNames(site).filter((each) => /\.pth$|^_+editable.*\.py$/.test(each))) {
      const paths = readFileSync(join(site, name), 'utf8')
        .split(/['"\r\n]/)
        .filter(isAbsolute);
      // A .pth file lists folders to import from; a finder lists the packages themselves.
      folders.push(...(name.endsWith('.pth') ? paths : paths.map(dirname)));
    }
  }
  const inherited = (config.env.PYTHONPATH ?? process.env.PYTHONPATH)?.split(delimiter) ?? [];
  const moved = [...inherited.filter(isAbsolute), ...folders].flatMap((path) => ownFile(root, folder, path) ?? []);
  return moved.length > 0 ? { PYTHONPATH: [...moved, ...inherited].join(delimiter) } : undefined;
}
