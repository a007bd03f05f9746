import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { Refusal } from '../../refusal.ts';
import { entryAt } from '../files/lookup.ts';
import { temporaryIn, withTemporary } from '../files/owners.ts';
import { isStateFile, posixRelative } from '../files/paths.ts';
import type { Place } from '../files/projects.ts';
import { capture, privateGit, storeTree } from './capture.ts';
import { type GitPlace, git, gitList } from './git.ts';
import { governingRepository } from './ignore-rules.ts';
import { repositoryOf } from './repository.ts';
import { snapshotFolder } from './scope.ts';
import { userGitList } from './user-git.ts';

// A commit of the user's repository as a snapshot, so that it can be compared with the files as they are.

/** Empty if git fails. */
const line = (at: GitPlace, args: string[]) =>
  git(at, args).then(
    (output) => output.toString().trim(),
    () => '',
  );

const unfinished = { MERGE_HEAD: 'merge', CHERRY_PICK_HEAD: 'cherry-pick', REVERT_HEAD: 'revert' };

/** Half-way through a merge, the files hold the other side's work as well as the change. */
export async function assertNoMerge(root: string): Promise<void> {
  const gitDir = repositoryOf(root)?.gitDir;
  if (!gitDir) return;
  const command = Object.entries(unfinished).find(([file]) => existsSync(join(gitDir, file)))?.[1];
  if (command) {
    throw new Refusal(
      `A ${command} is in progress in ${root}, so its files cannot be told from the change. Finish it with git ${command} --continue, or drop it with git ${command} --abort.`,
    );
  }
  const [conflict] = await gitList({ cwd: root }, ['ls-files', '-z', '--unmerged']);
  if (conflict) {
    throw new Refusal(`${conflict.split('\t')[1]} has an unresolved conflict. Resolve it and git add it, or abort.`);
  }
}

/** The commit at which HEAD left `ref`. */
export async function mergeBase(root: string, ref: string): Promise<string> {
  if (!(await governingRepository(root))) {
    throw new Refusal(
      `${root} is not in a git repository, so there is no commit to compare its files with. Run git init and commit them, or name another folder with --project.`,
    );
  }
  await assertNoMerge(root);
  const at = { cwd: root };
  const resolve = (name: string) =>
    line(at, ['rev-parse', '--verify', '--quiet', '--end-of-options', `${name}^{commit}`]);
  const [head, other] = await Promise.all([resolve('HEAD'), resolve(ref)]);
  if (!head) throw new Refusal(`The branch in ${root} has no commit to compare its files with. Make one first.`);
  const base = other && (await line(at, ['merge-base', head, other]));
  if (base) return base;
  if ((await line(at, ['rev-parse', '--is-shallow-repository'])) === 'true') {
    throw new Refusal(
      `This clone is shallow, and ${other ? `does not reach back to where HEAD left ${ref}` : `lacks ${ref}`}. Run git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*', or give actions/checkout fetch-depth: 0.`,
    );
  }
  if (other) throw new Refusal(`HEAD and ${ref} have no commit in common. Name the branch that this one began from.`);
  const remedy = (await resolve(`origin/${ref}`)) ? `Did you mean origin/${ref}?` : 'Check its name, or git fetch it.';
  throw new Refusal(`There is no branch or commit ${ref} in ${root}. ${remedy}`);
}

/** Each path's `mode type id`. */
async function entriesOf(at: GitPlace, tree: string): Promise<Map<string, string>> {
  const entries = await gitList(at, ['ls-tree', '-r', '-z', tree]);
  return new Map(entries.map((entry) => [entry.slice(entry.indexOf('\t') + 1), entry.slice(0, entry.indexOf('\t'))]));
}

const within = (entries: Map<string, string>, folder: string) =>
  new Map(
    [...entries].flatMap(([path, entry]) => (path.startsWith(folder) ? [[path.slice(folder.length), entry]] : [])),
  );

/** The way from the top of a repository down to a folder of it. */
export function wayTo(folder: string) {
  const top = repositoryOf(folder)?.top ?? folder;
  return { top, prefix: top === folder ? '' : `${posixRelative(top, folder)}/` };
}

/**
 * Of these entries, writes out those that differ from the files on disk, and returns their paths. git does the comparing
 * and the writing, in an index of our own, since only it knows the user's line endings and filters.
 */
async function checkOutChanged(folder: string, entries: [string, string][], mirror: string, index: string) {
  if (entries.length === 0) return [];
  const { top, prefix } = wayTo(folder);
  const asUser = (args: string[], input: string[] = []) =>
    userGitList(top, ['-c', 'core.splitIndex=false', ...args], input, index);
  await asUser(
    ['update-index', '-z', '--index-info'],
    entries.map(([path, entry]) => `${entry}\t${prefix}${path}`),
  );
  await asUser(['update-index', '-q', '--refresh']);
  const changed = await asUser(['diff-files', '-z', '--name-only']);
  await asUser(['checkout-index', '-z', `--prefix=${mirror}/`, '--stdin'], changed);
  return changed.map((path) => path.slice(prefix.length));
}

/** The paths at which a snapshot differs from a commit. Those that the commit has are written below `mirror`, which stands for the repository's top. */
async function differences(
  folder: string,
  commit: string,
  now: Map<string, string>,
  mirror: string,
  scratch: string,
): Promise<string[]> {
  const at = { cwd: folder };
  const [then, listed] = await Promise.all([entriesOf(at, commit), gitList(at, ['ls-files', '-z', '-t'])]);
  const skipped = listed.filter((entry) => entry.startsWith('S ')).map((entry) => entry.slice(2));
  const sparse = new Set(skipped.filter((path) => !entryAt(join(folder, path))));
  const suspects = [...then].filter(
    ([path, entry]) => entry.includes(' blob ') && now.get(path) !== entry && !sparse.has(path) && !isStateFile(path),
  );
  const found = await checkOutChanged(folder, suspects, mirror, temporaryIn(scratch));
  const submodules = [...then].filter(([, entry]) => entry.includes(' commit '));
  for (const [path, entry] of submodules) {
    const [inner, pinned] = [join(folder, path), entry.replace(/.* /, '')];
    const isHere = repositoryOf(inner)?.top === inner && (await line({ cwd: inner }, ['cat-file', '-t', pinned]));
    if (!isHere) continue;
    const below = await differences(
      inner,
      pinned,
      within(now, `${path}/`),
      join(mirror, wayTo(folder).prefix, path),
      scratch,
    );
    found.push(...below.map((each) => `${path}/${each}`));
  }
  const isAdded = (path: string) => !then.has(path) && !submodules.some(([inner]) => path.startsWith(`${inner}/`));
  return [...found, ...[...now.keys()].filter(isAdded)];
}

/** The id, in the snapshot store, of the project's files as a commit has them. Neither they nor the repository change. */
export async function treeOfCommit(place: Place, runDir: string, commit: string): Promise<string> {
  const { tree } = await capture(place, runDir);
  return withTemporary(snapshotFolder(runDir), async (scratch) => {
    const mirror = join(scratch, 'files');
    const at = { ...privateGit(place), cwd: join(mirror, wayTo(place.root).prefix), index: join(scratch, 'index') };
    mkdirSync(at.cwd, { recursive: true, mode: 0o700 });
    const paths = await differences(place.root, commit, await entriesOf(at, tree), mirror, scratch);
    if (paths.length === 0) return tree;
    await git(at, ['read-tree', tree]);
    await gitList(at, ['update-index', '-z', '--force-remove', '--stdin'], paths);
    const written = paths.filter((path) => entryAt(join(at.cwd, path))?.isDirectory() === false);
    await gitList(at, ['update-index', '-z', '--add', '--replace', '--stdin'], written);
    return storeTree(at, runDir);
  });
}
