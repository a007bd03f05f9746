import { chmodSync, rmdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { attempt, messageOf, Refusal } from '../../refusal.ts';
import { install, nearestFolder, stage, syncFolder } from '../files/durable.ts';
import { entryAt, namesOnDisk, onDisk } from '../files/lookup.ts';
import { removeTemporaries } from '../files/owners.ts';
import { foldersAbove } from '../files/paths.ts';
import type { Place } from '../files/projects.ts';
import { type Intent, ledgerFolder, readAccount, record, saveBytes, savedBytes } from './ledger-log.ts';
import { type Content, diskReader, same, versionOf } from './versions.ts';

export interface Replacement {
  path: string;
  before: Content;
  after: Content;
}

/**
 * Makes every replacement or none. What they replace is saved first, so that `finishInterrupted` can put it back after a crash.
 * Those of `spareFolders` that end up empty are removed.
 */
export function transact(
  place: Place,
  runDir: string,
  purpose: Intent['purpose'],
  replacements: Replacement[],
  spareFolders: string[] = [],
  caughtUp?: Intent['caughtUp'],
): void {
  const { saved, histories, unfinished } = readAccount(runDir);
  if (unfinished) {
    throw new Refusal("gatechart's store cannot be written, so no file was changed. Free some disk space.");
  }
  const unsaved = new Map<string, Buffer>();
  for (const { path, before } of replacements) {
    // One edit is atomic as it is, and undo has no use for a version between two of the run's own.
    const passing = purpose === 'edit' && replacements.length === 1 && histories.get(path)?.at(-1)?.after?.id;
    if (before && before.id !== passing && !saved.has(before.id)) unsaved.set(before.id, before.bytes);
  }
  const steps = replacements.map(({ path, before, after }) => ({
    path,
    before: versionOf(before),
    after: versionOf(after),
  }));
  const parents = new Set(replacements.flatMap(({ path, after }) => (after ? foldersAbove(path) : [])));
  const folders = [...parents].filter((folder) => !entryAt(join(place.root, folder))?.isDirectory());
  try {
    record(runDir, { type: 'intent', purpose, caughtUp, steps, folders, saved: saveBytes(runDir, unsaved, true) });
    put(place, runDir, replacements, spareFolders, purpose !== 'edit');
  } catch (error) {
    if (!finishInterrupted(place, runDir)) {
      throw new Refusal(
        `The files could not be written, so none was changed (${messageOf(error)}). Fix that and retry.`,
      );
    }
    return;
  }
  conclude(runDir, true);
}

/** Ends a transaction that was cut short: it stands if every write landed, and is otherwise rolled back. */
export function finishInterrupted(given: Place, runDir: string): boolean {
  const intent = readAccount(runDir).unfinished;
  if (intent === undefined) return false;
  const place = intent.purpose === 'merge' ? { ...given, root: given.project } : given;
  const nearby = intent.steps.flatMap(({ path }) => foldersAbove(path));
  for (const folder of new Set(['.', ...nearby])) removeTemporaries(join(place.root, folder));
  removeTemporaries(ledgerFolder(runDir));
  const read = diskReader(place.root);
  const landed = intent.steps.filter(({ path, after }) => same(read(path), after));
  const made = landed.length === intent.steps.length;
  if (!made) {
    const back = landed.map(({ path, before }) => ({ path, after: before && { ...before, bytes: kept(before.id) } }));
    put(place, runDir, back, intent.folders);
  }
  conclude(runDir, made);
  return made;

  function kept(id: string): Buffer {
    const bytes = savedBytes(runDir, id);
    if (bytes === undefined) throw new Error(`The ledger in ${runDir} has lost the bytes of ${id}.`);
    return bytes;
  }
}

/** The disk may be full. The files are in order then, and the next `finishInterrupted` reads the outcome from them. */
const conclude = (runDir: string, made: boolean) => attempt(() => record(runDir, { type: 'outcome', made }));

function put(
  place: Place,
  runDir: string,
  writes: Omit<Replacement, 'before'>[],
  spareFolders: string[],
  mayOpen = false,
): void {
  const staged = new Map<string, string>();
  const closed = mayOpen ? openFolders(place, [...writes.map(({ path }) => path), ...spareFolders]) : [];
  try {
    // Everything that needs space comes before the first change, so a full disk changes nothing.
    for (const { path, after } of writes) {
      const file = join(place.root, path);
      if (after) staged.set(file, stage(file, after.bytes, ledgerFolder(runDir), after.mode));
    }
    for (const { path, after } of writes) if (!after) rmSync(onDisk(join(place.root, path)));
    removeEmpty(place, spareFolders);
    for (const [file, temporary] of staged) {
      if (entryAt(file)?.isDirectory()) removeEmptyTree(file);
      install(temporary, file);
      staged.delete(file);
    }
  } finally {
    for (const temporary of staged.values()) rmSync(onDisk(temporary), { force: true });
    for (const [folder, mode] of closed) if (entryAt(folder)?.isDirectory()) chmodSync(onDisk(folder), mode);
  }
  for (const folder of new Set(writes.map(({ path }) => dirname(join(place.root, path))))) {
    syncFolder(nearestFolder(folder));
  }
}

/** Removes those of the folders that hold nothing, innermost first, and none that lies beyond a link. */
export function removeEmpty(place: Place, folders: string[]): void {
  const isFolder = (path: string) => entryAt(join(place.root, path))?.isDirectory();
  for (const folder of folders.toSorted((a, b) => b.length - a.length)) {
    const path = join(place.root, folder);
    if ([...foldersAbove(folder), folder].every(isFolder) && namesOnDisk(path).length === 0) rmdirSync(onDisk(path));
  }
}

/** Throws if there is any file in it. */
function removeEmptyTree(folder: string): void {
  for (const name of namesOnDisk(folder))
    if (entryAt(join(folder, name))?.isDirectory()) removeEmptyTree(join(folder, name));
  rmdirSync(onDisk(folder));
}

/** A command can change a file in a read-only folder, and undo must be able to as well. Returns the modes to put back. */
function openFolders({ root }: Place, paths: string[]): [string, number][] {
  return [...new Set(['.', ...paths.flatMap(foldersAbove)])].flatMap((folder): [string, number][] => {
    const [path, entry] = [join(root, folder), entryAt(join(root, folder))];
    if (!entry?.isDirectory() || entry.mode & 0o200 || entry.uid !== process.getuid?.()) return [];
    chmodSync(onDisk(path), entry.mode | 0o200);
    return [[path, entry.mode]];
  });
}
