import { constants, existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { messageOf, Refusal } from '../../refusal.ts';
import { listedFiles } from '../../wording.ts';
import { isAccessible } from '../files/lookup.ts';
import { withTemporary } from '../files/owners.ts';
import type { Place } from '../files/projects.ts';
import { capture, privateGit } from './capture.ts';
import { assertNoMerge, treeOfCommit, wayTo } from './commit-tree.ts';
import { governingRepository } from './ignore-rules.ts';
import { mergeText, mergeTrees } from './merge.ts';
import { compare, readObject } from './objects.ts';
import { repositoryOf } from './repository.ts';
import { snapshotFolder } from './scope.ts';
import { askGit, headCommit, userGit, userGitList } from './user-git.ts';

// Commits changes between snapshots to the user's repository, and nothing else that is in their files or their index.

/** A commit that is worked out, and not yet made. */
export interface Draft {
  parent: string;
  files: Awaited<ReturnType<typeof compare>>;
  /** Files with uncommitted changes that are not part of it. */
  leftOut: string[];
}

/** Makes these changes, in turn, to HEAD's files, but for those in `without`. */
export async function draftCommit(
  place: Place,
  runDir: string,
  changes: { from: string; to: string }[],
  without = new Set<string>(),
): Promise<Draft> {
  const { root } = place;
  const repository = await governingRepository(root);
  if (!repository) throw new Refusal(`${root} is not in a git repository, so there is nothing to commit to.`);
  await assertNoMerge(root);
  if (['rebase-merge', 'rebase-apply'].some((folder) => existsSync(join(repository.gitDir, folder))))
    throw new Refusal(
      `A rebase is in progress in ${root}, and would take the commit with it if aborted. Finish it first.`,
    );
  const parent = await headCommit(root);
  if (!parent) throw new Refusal('This branch has no commit yet. Make the first one by hand.');

  const at = privateGit(place);
  const [{ tree: now }, head] = await Promise.all([capture(place, runDir), treeOfCommit(place, runDir, parent)]);
  const uncommitted = new Set((await compare(at, head, now)).map(({ path }) => path));
  const ignored = new Set(await ignoredAmong(root, [...uncommitted]));
  let onto = head;
  for (const change of changes) {
    const merged = await mergeTrees(
      place,
      runDir,
      { ...change, onto },
      (path) => uncommitted.has(path) && !ignored.has(path) && !without.has(path),
    );
    if (merged.conflicts.length > 0) {
      throw new Refusal(
        `Nothing was committed: in ${listedFiles(merged.conflicts)}, the change builds on lines that were uncommitted before it, and cannot be taken apart from them. Commit by hand, with git add -p. If an earlier run wrote those lines, commit that one first.`,
      );
    }
    onto = merged.tree;
  }
  const leftOut = (await compare(at, onto, now)).flatMap(({ path }) => (ignored.has(path) ? [] : path));
  const files = await compare(at, head, onto);
  const nested = files.flatMap(({ path }) =>
    repositoryOf(dirname(join(root, path)))?.top === repository.top ? [] : path,
  );
  if (nested.length > 0) {
    throw new Refusal(
      `Nothing was committed: ${listedFiles(nested)} belongs to a submodule or another repository. Commit by hand.`,
    );
  }
  return { parent, files, leftOut };
}

/** check-ignore fails when it finds none. */
const ignoredAmong = (root: string, paths: string[]) =>
  userGitList(root, ['check-ignore', '-z', '--stdin'], paths).catch(() => []);

/** Stores the draft's files in the user's repository, through their filters, and returns its tree there. */
export async function writeTree(place: Place, runDir: string, { parent, files, leftOut }: Draft): Promise<string> {
  const { top, prefix } = wayTo(place.root);
  const shared = new Set(leftOut);
  const entries: string[] = [];
  for (const { path, after } of files.filter(({ path }) => shared.has(path))) {
    const input = readObject(privateGit(place), after?.id);
    const id = input && (await userGit(top, ['hash-object', '-w', '--stdin', `--path=${prefix}${path}`], { input }));
    entries.push(`${after?.gitMode ?? 0} ${String(id ?? '0'.repeat(parent.length)).trim()}\t${prefix}${path}`);
  }
  const whole = files.flatMap(({ path }) => (shared.has(path) ? [] : prefix + path));
  return withTemporary(snapshotFolder(runDir), async (index) => {
    await userGit(top, ['read-tree', parent], { index });
    await userGitList(top, ['update-index', '-z', '--add', '--remove', '--replace', '--stdin'], whole, index);
    await userGitList(top, ['update-index', '-z', '--index-info'], entries, index);
    return String(await userGit(top, ['write-tree'], { index })).trim();
  });
}

/** The repository's folder of hooks, if a commit would run any of them. */
export async function hooksFolder(root: string): Promise<string | undefined> {
  const { top = root, sharedDir = '' } = repositoryOf(root) ?? {};
  // The last value is the one with which `userGit` turns hooks off.
  const configured = (await askGit(root, 'config', '--path', '--get-all', 'core.hooksPath'))?.split('\n').at(-2);
  const folder = resolve(top, configured ?? join(sharedDir, 'hooks'));
  const hooks = ['pre-commit', 'prepare-commit-msg', 'commit-msg', 'post-commit'];
  return hooks.some((hook) => isAccessible(join(folder, hook), constants.X_OK)) ? folder : undefined;
}

/** By changed path. */
async function rawDiff(top: string, args: string[]) {
  const fields = await userGitList(top, args.toSpliced(1, 0, '-r', '-z', '--raw', '--no-renames'));
  const pairs = fields.flatMap((path, index) => {
    const [, mode = '', oldId = '', id = ''] = fields[index - 1]?.slice(1).split(' ') ?? [];
    return index % 2 === 1 ? [[path, { oldId, mode, id }] as const] : [];
  });
  return new Map(pairs);
}

/** The index entries to go with the commit: its own files, with whatever else the user had staged in them. */
async function indexAfter(top: string, parent: string, tree: string): Promise<string[]> {
  const staged = await rawDiff(top, ['diff-index', '--cached', parent]);
  const blob = (id: string) => userGit(top, ['cat-file', 'blob', id]).catch(() => Buffer.alloc(0));
  const entries: string[] = [];
  for (const [path, { oldId, mode, id }] of await rawDiff(top, ['diff-tree', parent, tree])) {
    const theirs = staged.get(path)?.id ?? id;
    let merged = id;
    if (theirs !== id) {
      const { isClean, content } = await mergeText({
        from: await blob(oldId),
        to: await blob(id),
        onto: await blob(theirs),
      });
      if (!isClean)
        throw new Refusal(
          `Nothing was committed: you have staged another version of ${path}. Unstage it, or commit it first.`,
        );
      merged = String(await userGit(top, ['hash-object', '-w', '--stdin'], { input: content })).trim();
    }
    entries.push(`${mode} ${merged}\t${path}`);
  }
  return entries;
}

/** Makes the commit, with the user's identity and signature, and moves their branch to it unless that has moved. */
export async function makeCommit(root: string, parent: string, tree: string, message: string): Promise<string> {
  const { top } = wayTo(root);
  const entries = await indexAfter(top, parent, tree);
  const lock = resolve(top, `${await askGit(top, 'rev-parse', '--git-path', 'index')}.lock`);
  if (existsSync(lock))
    throw new Refusal(`Nothing was committed: another git command holds ${lock}. Call again when it is done.`);
  const sign = (await askGit(top, 'config', '--bool', 'commit.gpgSign')) === 'true' ? ['-S'] : [];
  let commit: string;
  try {
    commit = String(
      await userGit(top, ['commit-tree', ...sign, '-p', parent, tree], { input: `${message.trim()}\n` }),
    ).trim();
    await userGit(top, ['update-ref', '-m', `commit: ${message.split('\n')[0]}`, 'HEAD', commit, parent]);
  } catch (error) {
    throw new Refusal(`Nothing was committed. ${messageOf(error)}`);
  }
  await userGitList(top, ['update-index', '-z', '--index-info'], entries);
  return commit;
}
