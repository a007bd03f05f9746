import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { Refusal } from '../../refusal.ts';
import { listed } from '../../wording.ts';
import { entryAt } from '../files/lookup.ts';
import type { Place } from '../files/projects.ts';
import { capture, firstSnapshot, privateGit } from './capture.ts';
import { gitList, readBlobs } from './git.ts';
import { openLedger } from './ledger.ts';
import { readAccount, savedBytes } from './ledger-log.ts';
import { compare } from './snapshots.ts';
import { foldersAbove, type Replacement, removeEmpty, transact } from './transaction.ts';
import { diskReader, type Step, same, type Version, versionsIn } from './versions.ts';

export interface UndoResult {
  restored: string[];
  /** Changed since the run began by other hands, and left alone. */
  others: string[];
}

/** A version to put back, provided that the file passes a test of nobody else having changed it. */
interface Target {
  version: Version;
  isSafe(current: Version): boolean;
}

/**
 * Puts back what the run's tools and commands changed, or with `all` whatever differs from `base`.
 * On a conflict it changes nothing and names the files. What it replaces is kept for `redoRun`.
 */
export async function undoRun(
  place: Place,
  runDir: string,
  options: { base: string; all?: boolean; dryRun?: boolean },
): Promise<UndoResult> {
  await openLedger(place, runDir).recover();
  const at = privateGit(place);
  const now = await capture(place, runDir);
  const changes = await compare(at, options.base, now.tree);
  const { histories, folders } = readAccount(runDir);
  const targets = new Map([...histories].map(([path, steps]) => [path, reversalOf(steps)]));
  const spareFolders = [...folders];
  if (options.all) {
    const inBase = new Set(await gitList(at, ['ls-tree', '-r', '-t', '-z', '--name-only', options.base]));
    const atBase = versionsIn(firstSnapshot(runDir) ?? now);
    for (const [path, { version }] of targets) {
      if (inBase.has(path)) targets.delete(path);
      else targets.set(path, { version, isSafe: () => true });
    }
    for (const { path, before } of changes) {
      targets.set(path, { version: atBase(path, before), isSafe: () => true });
      spareFolders.push(...foldersAbove(path).filter((folder) => !inBase.has(folder)));
    }
  }
  const remedy = options.all ? 'Move what is in the way' : 'Undo with all: true to discard those changes too';
  const replacements = await plan(place, runDir, targets, 'Nothing was undone', `${remedy}, or revert by hand.`);
  if (!options.dryRun && replacements.length > 0) transact(place, runDir, 'undo', replacements, spareFolders);
  else if (!options.dryRun && histories.size > 0) removeEmpty(place, spareFolders);
  const others = changes.filter(
    ({ path, before }) => !targets.has(path) || targets.get(path)?.version?.id !== before?.id,
  );
  return { restored: replacements.map(({ path }) => path), others: others.map(({ path }) => path) };
}

/** Reverses the last undo, unless one of its files has changed since. */
export async function redoRun(place: Place, runDir: string, options: { dryRun?: boolean }): Promise<UndoResult> {
  await openLedger(place, runDir).recover();
  const undo = readAccount(runDir).undos.at(-1)?.intent;
  if (undo === undefined) throw new Refusal('This run has no undo to reverse. Its files are as they were left.');
  const targets = new Map(undo.steps.map((step) => [step.path, reversalOf([step])]));
  const replacements = await plan(place, runDir, targets, 'Nothing was redone', 'Revert those changes first.');
  if (!options.dryRun) transact(place, runDir, 'redo', replacements, undo.folders);
  return { restored: replacements.map(({ path }) => path), others: [] };
}

/** Going back to before the first step is safe if each later state is the one that the step before it left. */
function reversalOf(steps: Step[]): Target {
  const version = steps[0]?.before ?? null;
  const unbroken = steps.every(
    ({ before }, index) => same(before, version) || same(before, steps[index - 1]?.after ?? null),
  );
  return { version, isSafe: (current) => unbroken && same(current, steps.at(-1)?.after ?? null) };
}

async function plan(
  place: Place,
  runDir: string,
  targets: Map<string, Target>,
  outcome: string,
  remedy: string,
): Promise<Replacement[]> {
  const { saved } = readAccount(runDir);
  const ids = [...targets.values()].flatMap(({ version }) => (version && !saved.has(version.id) ? version.id : []));
  const blobs = await readBlobs(privateGit(place), ids);
  const fromGit = new Map(ids.map((id, index) => [id, blobs[index]]));
  // The files are read after the last wait, so that what is judged here is what gets replaced.
  const read = diskReader(place.root);
  const replacements = [...targets].flatMap(([path, { version }]) => {
    const before = read(path);
    if (same(before, version)) return [];
    if (version === null) return { path, before, after: null };
    const bytes = fromGit.get(version.id) ?? savedBytes(runDir, version.id);
    if (!bytes) throw new Refusal(`${outcome}: the store has lost its copy of ${path}. Revert by hand.`);
    return { path, before, after: { ...version, bytes } };
  });
  const deleted = new Set(replacements.flatMap(({ path, after }) => (after ? [] : path)));
  const conflicts = replacements.flatMap(({ path, before, after }) => {
    if (!targets.get(path)?.isSafe(before)) return path;
    return after && !before ? obstacles(place.root, path, deleted) : [];
  });
  if (conflicts.length > 0) {
    throw new Refusal(
      `${outcome}, because something else changed ${listed([...new Set(conflicts)].sort(), 20)}. ${remedy}`,
    );
  }
  return replacements.sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** What would still be in the way of a new file after the deletions: a file or link above it, or files below it. */
function obstacles(root: string, path: string, deleted: Set<string>): string[] {
  const above = foldersAbove(path).find((folder) => entryAt(join(root, folder))?.isDirectory() === false);
  // A deleted file can itself be in the way under another spelling, where the filesystem ignores case.
  const found = above === undefined ? filesAt(root, path) : [above];
  return found.filter((each) => !deleted.has(each) && ![...deleted].some((gone) => sameFile(root, gone, each)));
}

function filesAt(root: string, path: string): string[] {
  const entry = entryAt(join(root, path));
  if (!entry?.isDirectory()) return entry ? [path] : [];
  return readdirSync(join(root, path)).flatMap((name) => filesAt(root, `${path}/${name}`));
}

function sameFile(root: string, a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase() && entryAt(join(root, a))?.ino === entryAt(join(root, b))?.ino;
}
