import { chmodSync, copyFileSync, existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { Config } from '../catalog/config.ts';
import { copyFiles, editableInstalls, fewFilesAt, relink } from '../gates/borrowing.ts';
import { findUnversioned, type Unversioned } from '../gates/unversioned.ts';
import { withLock } from '../store/locks.ts';
import { editorFolders, isOutput } from '../workspace/files/generated.ts';
import { entryAt, namesIn } from '../workspace/files/lookup.ts';
import { temporaryIn } from '../workspace/files/owners.ts';
import { posixRelative } from '../workspace/files/paths.ts';
import { checkoutFolder, type Place, projectRecords, projectStore } from '../workspace/files/projects.ts';
import { capture, privateGit, restore } from '../workspace/history/capture.ts';
import { git, gitList } from '../workspace/history/git.ts';
import { governingRepository } from '../workspace/history/ignore-rules.ts';
import { readAccount } from '../workspace/history/ledger-log.ts';
import type { Repository } from '../workspace/history/repository.ts';
import { asideFiles, copyScope } from '../workspace/history/scope.ts';
import { openSnapshots } from '../workspace/history/snapshots.ts';
import { prepareWrites } from '../workspace/history/tree-writes.ts';
import { commit, ignoredWrites, ledgerEvent, type OpenRun } from './open.ts';

// A run's own copy of the project, in the store. It borrows what is installed, and leaves no trace in the user's git.

/** Copies the project's files as they are now. Returns where to, their tree, and the variables that commands need there. */
export async function createCheckout(place: Place, runDir: string, config: Config) {
  const { project } = place;
  const records = projectRecords(runDir);
  const snapshots = openSnapshots(place, records);
  const [repository, snapshot] = await Promise.all([
    governingRepository(project),
    whileStill(place, () => capture(place, records)),
  ]);
  const top = repository?.top ?? project;
  const copyOfTop = join(checkoutFolder(runDir), basename(top));
  const root = join(copyOfTop, posixRelative(top, project));

  mkdirSync(checkoutFolder(runDir), { recursive: true, mode: 0o700 });
  if (repository) await cloneHistory(repository, copyOfTop);
  mkdirSync(root, { recursive: true });
  chmodSync(root, snapshot.usualMode | 0o700);
  const files = await snapshots.list(snapshot.tree);
  const [unversioned] = await Promise.all([
    findUnversioned(project, records, files),
    restore({ ...place, root }, runDir, snapshot, files),
  ]);

  const borrowed = [...unversioned.dependencies, ...(await copyIgnored(place, records, root, unversioned))];
  if (top !== project) linkSurroundings(top, project, root);
  await relink(project, root, borrowed, { ...unversioned, links: [] });
  copyScope(records, runDir, borrowed);
  return { root, origin: snapshot.tree, env: await editableInstalls({ place, config }, root, unversioned) };
}

/** A repository of its own, for tools that ask git. It reads the user's objects, and can write nothing of theirs. */
async function cloneHistory({ top, gitDir, excludeFile }: Repository, to: string): Promise<void> {
  const options = ['--quiet', '--shared', '--no-checkout', '--single-branch', '--template='];
  await git({ cwd: top }, ['clone', ...options, '--config=remote.origin.pushurl=nowhere', top, to]);
  mkdirSync(join(to, '.git/info'), { recursive: true });
  if (existsSync(excludeFile)) copyFileSync(excludeFile, join(to, '.git/info/exclude'));
  for (const name of namesIn(gitDir).filter((each) => /^(index|sharedindex\.\w+)$/.test(each)))
    copyFileSync(join(gitDir, name), join(to, '.git', name));
}

/** Copies the ignored files, or with a .worktreeinclude only those that it lists and build output. Returns those too large to. */
async function copyIgnored(place: Place, records: string, to: string, { others, dependencies }: Unversioned) {
  const { project } = place;
  const rules = join(project, '.worktreeinclude');
  const isSelective = existsSync(rules);
  const args = [
    'ls-files',
    '-z',
    '--others',
    '--ignored',
    `--exclude-from=${rules}`,
    '--',
    ...others,
    ...editorFolders,
  ];
  const listed = isSelective ? await gitList({ ...privateGit(place), index: temporaryIn(records) }, args) : [];
  // An installer's receipt tells cached results of one install from those of another.
  const receipts = dependencies
    .filter((folder) => basename(folder) === 'node_modules')
    .flatMap((folder) => namesIn(join(project, folder)).map((name) => `${folder}/${name}`))
    .filter((path) => basename(path).startsWith('.') && entryAt(join(project, path))?.isFile());
  const single = [...listed, ...receipts].flatMap((path) => {
    const stats = entryAt(join(project, path));
    return stats ? { path, stats } : [];
  });
  await copyFiles(single, project, to);
  const aside = asideFiles(records);
  const large: string[] = [];
  for (const path of others.filter((each) => !isSelective || isOutput(`${each}/`) || aside.has(each))) {
    const files = await fewFilesAt(project, path);
    if (files) await copyFiles(files, project, to);
    else if (!isOutput(`${path}/`) && !entryAt(join(to, path))) large.push(path);
  }
  return large;
}

/** A project that is one folder of a repository may use what lies around it, such as shared settings. */
function linkSurroundings(top: string, folder: string, copy: string): void {
  for (const name of namesIn(dirname(folder))) {
    const link = join(dirname(copy), name);
    if (!entryAt(link)) symlinkSync(join(dirname(folder), name), link, 'junction');
  }
  if (dirname(folder) !== top) linkSurroundings(top, dirname(folder), dirname(copy));
}

export const projectOf = ({ place }: OpenRun) => ({ project: place.project, root: place.project, home: place.home });
export const isMerged = ({ folder }: OpenRun) => readAccount(folder).isMerged;

/** Keeps a checkout from being made of a merge that is half written. */
export function whileStill<T>(place: Place, work: () => T | Promise<T>): Promise<T> {
  mkdirSync(projectStore(place), { recursive: true, mode: 0o700 });
  return withLock(projectStore(place), 'files', work);
}

/** A merge takes only what snapshots hold, so a checkout with any other work of the run's must outlive it. */
export async function keepIgnoredWrites(open: OpenRun, tree: string): Promise<void> {
  const unseen = await ignoredWrites(open, tree);
  if (unseen.length > 0 && !open.read().kept_checkout) await commit(open, { type: 'checkoutKept', unseen });
}

/** Makes a run whose checkout holds no change one of the project's own. The caller holds its turn. */
export async function leaveCheckout(open: OpenRun): Promise<void> {
  const { base = '' } = open.read();
  await keepIgnoredWrites(open, base);
  (await prepareWrites(projectOf(open), open.folder, { from: base, to: base }))('merge');
}

export async function removeCheckout({ folder, read }: OpenRun): Promise<void> {
  if (!read().kept_checkout) await rm(checkoutFolder(folder), { recursive: true, force: true, maxRetries: 5 });
}

/** Removes an ended run's checkout, unless it holds work that is not in the project. The caller holds the run's turn. */
export async function closeCheckout(open: OpenRun): Promise<void> {
  const { origin, ending, base } = open.read();
  if (!origin || !ending) return;
  if (!isMerged(open)) {
    if (open.ledger.touched().length > 0 || (await open.snapshots.take()) !== base) return;
    await leaveCheckout(open);
    await commit(open, ledgerEvent(open));
  }
  await removeCheckout(open);
}
