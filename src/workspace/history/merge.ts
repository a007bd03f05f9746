import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { withTemporary } from '../files/owners.ts';
import { foldersAbove, foldersAboveAll } from '../files/paths.ts';
import type { Place } from '../files/projects.ts';
import { privateGit, storeTree } from './capture.ts';
import { findGit, git, gitList } from './git.ts';
import { compare, isSameEntry, readObject, type TreeEntry } from './objects.ts';
import { snapshotFolder } from './scope.ts';

/** The change between two versions, to be made to a third. */
interface Merge<Version> {
  from: Version;
  to: Version;
  onto: Version;
  /** Where both changed the same lines, take `to`'s instead of writing conflict markers. */
  overrule?: boolean;
}

/** Merges line by line. Binary content cannot be merged, and has no `content`. */
export async function mergeText({ from, to, onto, overrule }: Merge<Buffer>) {
  const program = await findGit();
  return withTemporary(tmpdir(), (folder) => {
    mkdirSync(folder, { mode: 0o700 });
    const files = { current: onto, before: from, incoming: to };
    for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
    const args = ['merge-file', '--stdout', ...(overrule ? ['--theirs'] : []), ...Object.keys(files)];
    // Its exit code is the number of conflicts, up to 127.
    const { status, stdout } = spawnSync(program, args, { cwd: folder, maxBuffer: Infinity, windowsHide: true });
    return { isClean: status === 0, content: status !== null && status < 128 ? stdout : undefined };
  });
}

const isPlainFile = (entry: TreeEntry | null) => entry?.gitMode.startsWith('100');

/**
 * Merges snapshots into a new one, and names the files that conflict. One that cannot hold conflict markers stays as
 * `onto` has it. `only` limits which of the change's paths are taken.
 */
export async function mergeTrees(place: Place, runDir: string, merge: Merge<string>, only?: (path: string) => boolean) {
  const at = privateGit(place);
  const theirs = await compare(at, merge.from, merge.onto);
  const meanwhile = new Map(theirs.map(({ path, after }) => [path, after]));
  const entries = new Map<string, TreeEntry | null>();
  const conflicts: string[] = [];
  for (const { path, before, after } of await compare(at, merge.from, merge.to)) {
    const current = meanwhile.get(path);
    if (only?.(path) === false || (current !== undefined && isSameEntry(current, after))) continue;
    const merged = current === undefined ? undefined : await mergeEntries(before, after, current);
    if (merged?.entry || current === undefined || merge.overrule) entries.set(path, merged?.entry ?? after);
    if (current !== undefined && !merged?.isClean) conflicts.push(path);
  }
  // Where one side has a file and the other a folder, git would silently replace the one with the other.
  const theirFiles = theirs.flatMap(({ path, after }) => (after && entries.get(path) !== null ? path : []));
  const [files, folders] = [new Set(theirFiles), foldersAboveAll(theirFiles)];
  for (const [path, entry] of merge.overrule ? [] : entries) {
    if (!entry || !(folders.has(path) || foldersAbove(path).some((folder) => files.has(folder)))) continue;
    entries.delete(path);
    conflicts.push(path);
  }
  if (entries.size === 0) return { tree: merge.onto, conflicts };

  const lines = [...entries].map(([path, entry]) => `${entry?.gitMode ?? 0} ${entry?.id ?? '0'.repeat(40)}\t${path}`);
  return withTemporary(snapshotFolder(runDir), async (index) => {
    await git({ ...at, index }, ['read-tree', merge.onto]);
    await gitList({ ...at, index }, ['update-index', '-z', '--index-info'], lines);
    return { tree: await storeTree({ ...at, index }, runDir), conflicts };
  });

  async function mergeEntries(before: TreeEntry | null, after: TreeEntry | null, current: TreeEntry | null) {
    if (!after || !current || ![after, current].every(isPlainFile)) return undefined;
    const empty = Buffer.alloc(0);
    const [to = empty, onto = empty, from = empty] = [after, current, before].map((each) => readObject(at, each?.id));
    const { isClean, content } = await mergeText({ from, to, onto, overrule: merge.overrule });
    const id = content && (await git(at, ['hash-object', '-w', '--stdin'], content)).toString().trim();
    const gitMode = after.gitMode === before?.gitMode ? current.gitMode : after.gitMode;
    return id ? { isClean, entry: { id, gitMode } } : undefined;
  }
}
