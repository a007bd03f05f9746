import { join } from 'node:path';
import * as z from 'zod';
import { memoized } from '../../collections.ts';
import { entryAt, textIn } from '../files/lookup.ts';
import type { Place } from '../files/projects.ts';
import { capture, privateGit } from './capture.ts';
import { treeOfCommit } from './commit-tree.ts';
import { mergeTrees } from './merge.ts';
import { compare, emptyTree } from './objects.ts';
import { headOf, repositoryOf } from './repository.ts';
import { askGit, headCommit } from './user-git.ts';

// What a pull, a checkout, a rebase or a stash has done to the files since some moment, told from git's own logs.
// `git restore` and `git stash apply` leave no entry there, so they count as edits.

/** Where the user's git stood. */
export const GitPosition = z.object({
  commit: z.string().optional(),
  /** The newest entry of HEAD's log. */
  entry: z.string().optional(),
  stashes: z.array(z.string()),
  /** `gitMark` then. */
  mark: z.string(),
});
export type GitPosition = z.infer<typeof GitPosition>;

/** Changes whenever git moves, and takes no process to read. */
export function gitMark(root: string): string {
  const { sharedDir: shared, gitDir = '' } = repositoryOf(root) ?? {};
  const logs = shared
    ? ['logs/refs/stash', 'reftable/tables.list'].map((log) => entryAt(join(shared, log))?.mtimeMs)
    : [];
  return [headOf(root), ...logs, shared && textIn(join(gitDir, 'MERGE_HEAD'))].join();
}

const linesOf = (text = '') => text.split('\n').filter(Boolean);

/** Newest first. git is not asked if it certainly keeps no log of this name. */
async function logOf(root: string, ref: string, ...options: string[]): Promise<string[]> {
  const { gitDir = '', sharedDir = '' } = repositoryOf(root) ?? {};
  if (![join(gitDir, 'logs', ref), join(sharedDir, 'logs', ref), join(sharedDir, 'reftable')].some(entryAt)) return [];
  return linesOf(await askGit(root, 'log', '--walk-reflogs', '--no-show-signature', ...options, ref, '--'));
}

/** Each is `COMMIT HEAD@{TIME} WHAT`. */
const headLog = (root: string, most: number) => logOf(root, 'HEAD', '--date=unix', '--format=%H %gd %gs', `-${most}`);
const stashesOf = (root: string) => logOf(root, 'refs/stash', '--format=%H');

/** Undefined outside a repository. */
export async function gitPosition(root: string): Promise<GitPosition | undefined> {
  if (!repositoryOf(root)) return undefined;
  const mark = gitMark(root);
  const [commit, [entry], stashes] = await Promise.all([headCommit(root), headLog(root, 1), stashesOf(root)]);
  return { commit, entry, stashes, mark };
}

/** Files went from one revision's to another's. With none, they were not there. */
interface Move {
  from?: string;
  to?: string;
  what: string;
}

/** These bring in nobody else's work. A commit that concludes a merge does. */
const isOwnWork = /^(commit( \((amend|initial)\))?|revert):/;

async function headMoves(root: string, since: GitPosition): Promise<Move[]> {
  const log = await headLog(root, 5000);
  const end = log.indexOf(since.entry ?? '');
  if (end === -1) return [{ from: since.commit, to: await headCommit(root), what: 'HEAD moved' }];
  const moves: Move[] = [];
  let at = since.commit;
  for (const entry of log.slice(0, end).reverse()) {
    const [, to, what = ''] = /^(\w+) \S+ (.*)$/.exec(entry) ?? [];
    const [last, verb] = [
      moves.at(-1),
      isOwnWork.test(what) ? 'commit' : what.replace(/^commit \(|[:)].*| [-(].*/g, ''),
    ];
    // The steps of a rebase take commits away and bring them back, so only where they lead counts.
    if (last && [last.what, verb].every((each) => each !== 'commit' && each !== 'reset')) last.to = to;
    else if (to !== at) moves.push({ from: at, to, what: verb });
    at = to;
  }
  return moves;
}

/** A merge that has stopped at a conflict has brought its files, and is in no log yet. */
async function unfinishedMerge(root: string): Promise<Move[]> {
  const to = await askGit(root, 'rev-parse', '--verify', '--quiet', 'MERGE_HEAD');
  return to ? [{ from: await askGit(root, 'merge-base', 'HEAD', to), to, what: 'merge' }] : [];
}

/** A stash takes work away: from its own commit to its first parent, and the untracked files in its third. */
async function stashMoves(root: string, stashes: string[]): Promise<Move[]> {
  const moves: Move[] = [];
  for (const stash of stashes) {
    const [parent, , untracked] = linesOf(await askGit(root, 'rev-parse', `${stash}^@`));
    if (parent) moves.push({ from: stash, to: parent, what: 'stash' });
    if (untracked) moves.push({ from: untracked, what: 'stash' });
  }
  return moves;
}

/** `base`, a snapshot from when git stood at `since`, with all that git has brought or taken away since then. */
export async function baseAfterMoves(place: Place, runDir: string, base: string, since: GitPosition) {
  const { root } = place;
  const stashes = await stashesOf(root);
  const popped = await stashMoves(
    root,
    since.stashes.filter((stash) => !stashes.includes(stash)),
  );
  const moves = [
    ...(await stashMoves(root, stashes.filter((stash) => !since.stashes.includes(stash)).reverse())),
    ...(await headMoves(root, since)),
    ...(await unfinishedMerge(root)),
    ...popped.map(({ from, to }) => ({ from: to, to: from, what: 'stash pop' })),
  ].filter(({ from, to }) => from !== to);
  const verbs = [...new Set(moves.map(({ what }) => what))].filter((what) => what !== 'commit');
  if (verbs.length === 0) return { base, moves: [] };

  const { tree: now } = await capture(place, runDir);
  const differing = async (from: string, to: string) =>
    new Set((await compare(privateGit(place), from, to)).map(({ path }) => path));
  const changed = await differing(base, now);
  const treeOf = memoized(async (commit?: string) => (commit ? treeOfCommit(place, runDir, commit) : emptyTree));
  const apply = async (from: string, to: string, onto: string, but = new Set<string>()) =>
    (await mergeTrees(place, runDir, { from, to, onto, overrule: true }, (path) => changed.has(path) && !but.has(path)))
      .tree;

  let onto = base;
  const committed: [after: string, before: string][] = [];
  for (const move of moves) {
    const [from, to, before] = [await treeOf(move.from), await treeOf(move.to), onto];
    // A soft reset is logged like a hard one, a dropped stash like a popped one, and an applied one not at all.
    // Only the files tell: making a move again changes them if it was not made, and reversing it does if it was.
    let unmoved: Set<string> | undefined;
    if (/reset|pop/.test(move.what)) unmoved = await differing(now, await apply(from, to, now));
    if (move.what === 'stash') {
      const gone = await differing(now, await apply(to, from, now));
      unmoved = new Set([...changed].filter((path) => !gone.has(path)));
    }
    onto = await apply(from, to, onto, unmoved);
    if (move.what === 'commit') committed.unshift([onto, before]);
  }
  // What was written and committed meanwhile stays the run's, whichever way it has gone through git since.
  for (const [after, before] of committed) onto = await apply(after, before, onto);
  return { base: onto, moves: verbs };
}
