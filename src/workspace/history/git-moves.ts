import { join } from 'node:path';
import * as z from 'zod';
import { memoized } from '../../collections.ts';
import { entryAt } from '../files/lookup.ts';
import type { Place } from '../files/projects.ts';
import { capture, privateGit } from './capture.ts';
import { treeOfCommit } from './commit-tree.ts';
import { mergeTrees } from './merge.ts';
import { headOf, repositoryOf } from './repository.ts';
import { compare, emptyTree } from './snapshots.ts';
import { askGit, headCommit } from './user-git.ts';

// What a pull, a checkout, a rebase or a stash has done to the files since some moment, told from git's own logs.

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
  const shared = repositoryOf(root)?.sharedDir;
  const logs = shared
    ? ['logs/refs/stash', 'reftable/tables.list'].map((log) => entryAt(join(shared, log))?.mtimeMs)
    : [];
  return [headOf(root), ...logs].join();
}

const linesOf = (text = '') => text.split('\n').filter(Boolean);
/** Newest first, each as `COMMIT HEAD@{TIME} WHAT`. */
const logOf = (root: string, most: number) =>
  askGit(
    root,
    'log',
    '--walk-reflogs',
    '--no-show-signature',
    '--date=unix',
    '--format=%H %gd %gs',
    `-${most}`,
    'HEAD',
  ).then(linesOf);
const stashesOf = (root: string) => askGit(root, 'stash', 'list', '--format=%H').then(linesOf);

/** Undefined outside a repository. */
export async function gitPosition(root: string): Promise<GitPosition | undefined> {
  if (!repositoryOf(root)) return undefined;
  const mark = gitMark(root);
  const [commit, [entry], stashes] = await Promise.all([headCommit(root), logOf(root, 1), stashesOf(root)]);
  return { commit, entry, stashes, mark };
}

/** Files went from one revision's to another's. With none, they were not there. */
interface Move {
  from?: string;
  to?: string;
  what: string;
}

/** A commit records files and changes none, unless it concludes a merge. */
const onlyRecords = /^commit( \((amend|initial)\))?:/;

async function headMoves(root: string, since: GitPosition): Promise<Move[]> {
  const log = await logOf(root, 5000);
  const end = log.indexOf(since.entry ?? '');
  if (end === -1) return [{ from: since.commit, to: await headCommit(root), what: 'HEAD moved' }];
  const moves: Move[] = [];
  let at = since.commit;
  for (const entry of log.slice(0, end).reverse()) {
    const [, to, what = ''] = /^(\w+) \S+ (.*)$/.exec(entry) ?? [];
    const last = moves.at(-1);
    // The steps of a rebase take commits away and bring them back, so only where they lead counts.
    if (!onlyRecords.test(what) && last && last.to === at) last.to = to;
    else if (!onlyRecords.test(what) && to !== at) moves.push({ from: at, to, what });
    at = to;
  }
  return moves;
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
    ...popped.map(({ from, to }) => ({ from: to, to: from, what: 'stash pop' })),
  ].filter(({ from, to }) => from !== to);
  if (moves.length === 0) return { base, moves: [] };

  // A soft reset or a dropped stash is logged like the rest, but leaves the files as they were.
  const changed = await compare(privateGit(place), base, (await capture(place, runDir)).tree);
  const paths = new Set(changed.map(({ path }) => path));
  const treeOf = memoized(async (commit?: string) => (commit ? treeOfCommit(place, runDir, commit) : emptyTree));
  let onto = base;
  for (const { from, to } of moves) {
    const merge = { from: await treeOf(from), to: await treeOf(to), onto, overrule: true };
    onto = (await mergeTrees(place, runDir, merge, (path) => paths.has(path))).tree;
  }
  return { base: onto, moves: [...new Set(moves.map(({ what }) => what.replace(/(:| [-(]).*/, '')))] };
}
