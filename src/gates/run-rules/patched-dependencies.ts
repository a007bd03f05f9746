import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { entryAt, readableNames } from '../../workspace/files/lookup.ts';
import type { Remark } from '../evidence.ts';
import type { Submission } from '../submission.ts';
import { type FileOnDisk, filesChangedSince } from '../unversioned.ts';

const loadable = /\.([cm]?[jt]s|json|pyi?|pth)$|\/(\.?bin|Scripts)\/[^/]+$/;
/** Package managers write one of these when they have finished. */
const receipts = [
  '.package-lock.json',
  '.modules.yaml',
  '.yarn-integrity',
  '.yarn-state.yml',
  '../bun.lock',
  '../bun.lockb',
];
/** pnpm links programs after it has written its receipt. */
const linkingMs = 10_000;

/** What changed in node_modules or a virtual environment was put there by an installer. */
export async function patchedDependencies({ place: { root }, unversioned }: Pick<Submission, 'place' | 'unversioned'>) {
  const { dependencies, since } = unversioned;
  const installedAt = Math.max(
    ...dependencies.flatMap((folder) => receipts.map((name) => entryAt(join(root, folder, name))?.ctimeMs ?? 0)),
  );
  const found: Remark[] = [];
  for (const folder of dependencies) {
    // Its entries, because the folder itself may be a link.
    const entries = readableNames(join(root, folder)).map((name) => `${folder}/${name}`);
    const changed = await filesChangedSince(since, root, entries);
    const isInstalled = folder.endsWith('node_modules')
      ? (file: FileOnDisk) => cameWithItsPackage(root, file, since, installedAt)
      : recordedByPip(root, changed, isNew(join(root, folder), since));
    const [first, ...others] = changed.filter((file) => loadable.test(file.path) && !isInstalled(file));
    const more = others.length > 0 ? `, as were ${others.length} more` : '';
    if (first)
      found.push({
        rule: 'patched-dependencies',
        message: `The installed file ${first.path} was changed by something other than an installer${more}.`,
      });
  }
  return found;
}

function isNew(folder: string, since: number): boolean {
  const times = entryAt(folder);
  return times !== undefined && (times.birthtimeMs || times.ctimeMs) > since;
}

/** An installer replaces a package's whole folder, and then writes its receipt. */
function cameWithItsPackage(root: string, { path, stats }: FileOnDisk, since: number, installedAt: number): boolean {
  if (installedAt <= since) return false;
  if (path.includes('/.bin/')) return stats.ctimeMs <= installedAt + linkingMs;
  const folder = /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? path;
  return isNew(join(root, folder), since) && stats.ctimeMs <= installedAt;
}

/** Python's installers list each file that they write, with its hash. */
function recordedByPip(root: string, changed: FileOnDisk[], isNewEnvironment: boolean): (file: FileOnDisk) => boolean {
  const hashes = new Map<string, string>();
  for (const { path } of changed.filter((file) => file.path.endsWith('.dist-info/RECORD'))) {
    if (!changed.some((file) => file.path === posix.join(path, '../INSTALLER'))) continue;
    for (const [, name = '', hash = ''] of readFileSync(join(root, path), 'utf8').matchAll(
      /^"?(.+?)"?,(?:sha256=([\w-]+))?,/gm,
    )) {
      hashes.set(posix.join(path, '../..', name), hash);
    }
  }
  return ({ path, stats }) => {
    const hash = hashes.get(path);
    if (hash === undefined) return isNewEnvironment && !/customize/.test(path);
    return (
      hash === '' ||
      !stats.isFile() ||
      hash ===
        createHash('sha256')
          .update(readFileSync(join(root, path)))
          .digest('base64url')
    );
  };
}
