import { chmodSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Refusal } from '../../refusal.ts';
import { listed } from '../../wording.ts';
import { rename } from '../files/durable.ts';
import { isCache, isOutput } from '../files/generated.ts';
import { entryAt, namesOnDisk, onDisk } from '../files/lookup.ts';
import { foldersAbove, isUnder } from '../files/paths.ts';
import type { Place } from '../files/projects.ts';
import { capture, firstSnapshot, privateGit, versionsIn } from './capture.ts';
import { gitList } from './git.ts';
import { openLedger } from './ledger.ts';
import { type Account, readAccount, savedBytes } from './ledger-log.ts';
import { compare, readObject } from './objects.ts';
import { type Replacement, removeEmpty, transact } from './transaction.ts';
import { diskReader, isUnkept, type Step, same, type Version } from './versions.ts';

export interface UndoResult {
  restored: string[];
  /** Changed since the run began by other hands, or perhaps by them, and left alone. */
  others: string[];
  /** Those of `others` that were handed in as the run's change and are still so, as with a client's own edits. */
  offered?: string[];
  /** Build output, dependencies and large data, of which there is no copy: those that went, and those that the run left. */
  lost?: string[];
  left?: string[];
}

/** Refuses an undo or a redo, because something else has changed these files. */
export class Conflict extends Refusal {
  paths: string[];
  constructor(message: string, paths: string[]) {
    super(message);
    this.paths = paths;
  }
}

/** A version to put back, provided that the file passes a test of nobody else having changed it. */
interface Target {
  version: Version;
  isSafe(current: Version): boolean;
  /** If it is not safe, it is left and named, and does not hold up the rest. */
  optional?: boolean;
}

/**
 * Puts back what the run's tools, commands and checks changed, and whatever differs from `base` in the paths of `also`, or with `all` anywhere.
 * On a conflict it changes nothing and names the files. What it replaces is kept for `redoRun`.
 */
export async function undoRun(
  place: Place,
  runDir: string,
  options: { base: string; all?: boolean; also?: string[]; dryRun?: boolean },
): Promise<UndoResult> {
  await openLedger(place, runDir).recover();
  const at = privateGit(place);
  const now = await capture(place, runDir);
  const account = readAccount(runDir);
  const isThere = (path: string) => entryAt(join(place.root, path)) !== undefined;
  const moves = new Map([...account.moved].filter(([to, from]) => isThere(to) && !isThere(from)));
  const changes = (await compare(at, options.base, now.tree)).filter(({ path }) => !isUnder(path, moves));

  let targets = new Map<string, Target>();
  for (const [path, steps] of account.histories) {
    targets.set(path, { ...reversalOf(steps), optional: steps.every(({ incidental }) => incidental) });
  }
  const spareFolders = [...account.folders];
  const read = diskReader(place.root);
  const isWanted = (path: string) => options.all || isUnder(path, new Set(options.also));
  if (options.all || options.also) {
    const inBase = new Set(await gitList(at, ['ls-tree', '-r', '-t', '-z', '--name-only', options.base]));
    const base = { changes, inBase, atBase: versionsIn(firstSnapshot(runDir) ?? now) };
    const further = [...everythingSinceBase(place, account, targets, base)].filter(([path]) => isWanted(path));
    targets = new Map([...[...targets].filter(([path]) => !isWanted(path)), ...further]);
    const oldFolders = new Set([...inBase, ...(account.found?.folders ?? [])]);
    spareFolders.push(...further.flatMap(([path]) => foldersAbove(path)).filter((folder) => !oldFolders.has(folder)));
  }

  const remedy = options.all
    ? 'Move what is in the way'
    : 'To discard those changes too, undo with those paths as also, or with all: true';
  const { replacements, skipped } = plan(place, runDir, targets, 'Nothing was undone', `${remedy}, or revert by hand.`);
  const folders = [...account.modes].filter(([path, mode]) => {
    const entry = entryAt(join(place.root, path));
    return account.undos.length === 0 && !(entry?.isDirectory() && (entry.mode & 0o7777) === mode);
  });
  const others = [
    ...changes
      .filter(({ path, before }) => !targets.has(path) || targets.get(path)?.version?.id !== before?.id)
      .map(({ path }) => path),
    ...[...account.uncertain]
      .filter(
        ([path, was]) =>
          !isWanted(path) &&
          !isOutput(path) &&
          !same(was, targets.has(path) ? (targets.get(path)?.version ?? null) : read(path)),
      )
      .map(([path]) => path),
    ...skipped,
  ];
  const files = [...replacements.map(({ path }) => path), ...moves.values()];
  const implied = new Set(files.flatMap(foldersAbove));
  const restored = [...files, ...folders.flatMap(([path]) => (implied.has(path) ? [] : `${path}/`))].sort();

  if (!options.dryRun) {
    if (restored.length > 0) transact(place, runDir, 'undo', replacements, spareFolders);
    for (const [to, from] of moves) move(place, to, from);
    if (restored.length > 0 || account.undos.length === 0) removeEmpty(place, spareFolders);
    restoreFolders(place, folders);
  }
  return { restored, others: [...new Set(others)].sort(), ...beyondUndo(account, targets, isThere) };
}

interface Base {
  changes: Awaited<ReturnType<typeof compare>>;
  inBase: Set<string>;
  atBase: ReturnType<typeof versionsIn>;
}

/** The targets for `all`: the run's own, those that may be somebody else's, and whatever else differs from the base. */
function everythingSinceBase(
  { root }: Place,
  account: Account,
  own: Map<string, Target>,
  { changes, inBase, atBase }: Base,
) {
  const read = diskReader(root);
  const versions = new Map([...[...own].map(([path, { version }]) => [path, version] as const), ...account.uncertain]);
  // For a file of the base, the ledger adds only what two trees do not show: a change of mode.
  for (const [path, version] of versions) if (inBase.has(path) && version?.id !== read(path)?.id) versions.delete(path);
  const ignored = account.found?.ignored ?? [];
  const wasIgnored = new Set(ignored.map(({ path }) => path));
  for (const { path, before } of changes) {
    if (before || !(wasIgnored.has(path) || account.existed.get(path) || versions.get(path)))
      versions.set(path, atBase(path, before));
  }
  // A file that seems new may be an ignored one that somebody moved.
  const added = new Set(changes.flatMap(({ before, after }) => (after && !before ? after.id : [])));
  for (const { path, before } of ignored) {
    if (before && added.has(before.id) && !entryAt(join(root, path))) versions.set(path, before);
  }
  return new Map([...versions].map(([path, version]): [string, Target] => [path, { version, isSafe: () => true }]));
}

/** Reverses the last undo, unless one of its files has changed since. */
export async function redoRun(place: Place, runDir: string, options: { dryRun?: boolean }): Promise<UndoResult> {
  await openLedger(place, runDir).recover();
  const { undos, moved } = readAccount(runDir);
  const undo = undos.at(-1)?.intent;
  if (undo === undefined) throw new Refusal('This run has no undo to reverse. Its files are as they were left.');
  const targets = new Map(undo.steps.map((step) => [step.path, reversalOf([step])]));
  const { replacements } = plan(place, runDir, targets, 'Nothing was redone', 'Revert those changes first.');
  if (!options.dryRun) {
    for (const [to, from] of undos.length === 1 ? moved : []) move(place, from, to);
    transact(place, runDir, 'redo', replacements, undo.folders);
  }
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

function plan(place: Place, runDir: string, targets: Map<string, Target>, outcome: string, remedy: string) {
  const read = diskReader(place.root);
  const wanted = [...targets].flatMap(([path, { version }]): Replacement[] => {
    const before = read(path);
    if (same(before, version) || isUnkept(version)) return [];
    if (version === null) return [{ path, before, after: null }];
    const bytes = savedBytes(runDir, version.id) ?? readObject(privateGit(place), version.id);
    if (!bytes) throw new Refusal(`${outcome}: the store has lost its copy of ${path}. Revert by hand.`);
    return [{ path, before, after: { ...version, bytes } }];
  });
  const isSafe = ({ path, before }: Replacement) => targets.get(path)?.isSafe(before) && !isUnkept(before);
  const deleted = new Set(wanted.filter((each) => !each.after && isSafe(each)).map(({ path }) => path));
  const inTheWay = (each: Replacement) => {
    if (!isSafe(each)) return [each.path];
    return each.after && !each.before ? obstacles(place.root, each.path, deleted) : [];
  };
  const blocked = new Map(
    wanted.map((each) => [each, inTheWay(each)] as const).filter(([, paths]) => paths.length > 0),
  );
  // SQLite would replay an old journal into a database that has moved on.
  for (const each of wanted) {
    const database = /^(.*)-(wal|shm|journal)$/.exec(each.path)?.[1];
    const stays = (path: string) => !targets.has(path) || [...blocked.keys()].some((other) => other.path === path);
    if (database && each.after && read(database) && stays(database)) blocked.set(each, [each.path]);
  }
  const conflicts = [...blocked].flatMap(([{ path }, paths]) => (targets.get(path)?.optional ? [] : paths));
  if (conflicts.length > 0) {
    const paths = [...new Set(conflicts)].sort();
    const isLarge = [...blocked.keys()].some(({ before }) => isUnkept(before));
    throw new Conflict(
      `${outcome}, because something else changed ${listed(paths, 20)}. ${isLarge ? 'A file that has grown too large to keep must be moved away first. ' : ''}${remedy}`,
      paths,
    );
  }
  return {
    replacements: wanted.filter((each) => !blocked.has(each)).sort((a, b) => (a.path < b.path ? -1 : 1)),
    skipped: [...blocked.keys()].map(({ path }) => path),
  };
}

function beyondUndo({ lost, made }: Account, targets: Map<string, Target>, isThere: (path: string) => boolean) {
  const gone = [...lost].filter((path) => !isCache(path) || !isThere(path)).sort();
  const left = [...made].filter((path) => isThere(path) && !isCache(path) && !targets.has(path)).sort();
  return { ...(gone.length > 0 && { lost: gone }), ...(left.length > 0 && { left }) };
}

function move({ root }: Place, from: string, to: string): void {
  if (!entryAt(join(root, from)) || obstacles(root, to, new Set()).length > 0) return;
  mkdirSync(onDisk(dirname(join(root, to))), { recursive: true });
  rename(join(root, from), join(root, to));
}

/** The modes are set innermost first, since a folder's may close it. */
function restoreFolders({ root }: Place, folders: [path: string, mode: number][]): void {
  const isFree = (path: string) =>
    [...foldersAbove(path), path].every((each) => entryAt(join(root, each))?.isDirectory() ?? true);
  const free = folders.filter(([path]) => isFree(path)).sort(([a], [b]) => b.length - a.length);
  for (const [path] of free) mkdirSync(onDisk(join(root, path)), { recursive: true });
  for (const [path, mode] of free) chmodSync(onDisk(join(root, path)), mode);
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
  return namesOnDisk(join(root, path)).flatMap((name) => filesAt(root, `${path}/${name}`));
}

function sameFile(root: string, a: string, b: string): boolean {
  return a.toLowerCase() === b.toLowerCase() && entryAt(join(root, a))?.ino === entryAt(join(root, b))?.ino;
}
