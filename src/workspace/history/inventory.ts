import { randomUUID } from 'node:crypto';
import { mkdirSync, rmSync, type Stats } from 'node:fs';
import { join, posix } from 'node:path';
import * as z from 'zod';
import { oncePerObject } from '../../collections.ts';
import { limits } from '../../limits.ts';
import { readEntry, writeDurably } from '../files/durable.ts';
import { type Entry, folderReader, lookAround, pacer } from '../files/folders.ts';
import { dependencyFolders, isBuildFolder, isGenerated, repositoryFolders } from '../files/generated.ts';
import { appendBytes, readBytes } from '../files/log.ts';
import { entryAt, isAccessible, namesIn, readJson } from '../files/lookup.ts';
import { isStateFile } from '../files/paths.ts';
import { contentOf, unkeptId } from './versions.ts';

// All that a snapshot leaves out: ignored files, names that are not UTF-8, large files, and the folders themselves.
// Before a command runs, each such file is either copied or made read-only, so that the command cannot lose it.

const Kept = z.object({
  id: z.string(),
  mode: z.number(),
  /** While this stays the same, the file need not be read again. */
  stamp: z.string(),
  /** Where its copy is, in the run's `spare` folder. */
  pack: z.string(),
  offset: z.number(),
  length: z.number(),
});
export type Kept = z.infer<typeof Kept>;

/** `generated` can be made again, so it stays writable. The others must not be changed. */
const Unkept = z.object({
  id: z.string(),
  why: z.enum(['generated', 'large', 'unreadable']),
  /** For installed packages: changes when one is added or removed, or loses one of its top-level files. */
  packages: z.string().optional(),
});
type Unkept = z.infer<typeof Unkept>;

const byPath = <T>(value: z.ZodType<T>) =>
  z.array(z.tuple([z.string(), value])).transform((entries) => new Map(entries));

const Inventory = z.object({
  kept: byPath(Kept),
  /** Files and whole folders. */
  unkept: byPath(Unkept),
  folders: byPath(z.object({ id: z.string(), mode: z.number() })),
});
export type Inventory = z.infer<typeof Inventory>;

/** Holds the copies only while the run lasts. What a command did change, the ledger keeps for good. */
export const spareFolder = (runDir: string) => join(runDir, 'spare');

export const readInventory = (runDir: string, name: string) => readJson(join(spareFolder(runDir), name), Inventory);

export function saveInventory(runDir: string, name: string, { kept, unkept, folders }: Inventory): void {
  const text = JSON.stringify({ kept: [...kept], unkept: [...unkept], folders: [...folders] });
  mkdirSync(spareFolder(runDir), { recursive: true, mode: 0o700 });
  writeDurably(join(spareFolder(runDir), name), text, spareFolder(runDir));
}

export const spareBytes = (runDir: string, { pack, offset, length }: Kept) =>
  readBytes(join(spareFolder(runDir), pack), offset, length);

/** Deletes every copy but those that this inventory has. */
export function keepOnly(runDir: string, { kept }: Inventory): void {
  const packs = new Set([...kept.values()].map(({ pack }) => pack));
  const stale = namesIn(spareFolder(runDir)).filter((name) => name.endsWith('.pack') && !packs.has(name));
  for (const name of stale) rmSync(join(spareFolder(runDir), name), { force: true });
}

/** An outermost file or folder that the snapshot lacks, and what is in it. It is kept, or not, as a whole. */
interface Item extends Omit<Inventory, 'kept'> {
  path: string;
  entry: Stats;
  files: Map<string, Stats>;
  weight: number;
  /** A build can make it again, so if it is too large to keep it stays writable. */
  isOutput: boolean;
}

/** What each file weighs besides its bytes, so that the one limit also bounds how many are looked at. */
const fileWeight = 4096;
const limitFor = ({ isOutput }: Item) => limits.keptBytes / (isOutput ? 10 : 1);
/** A file that changed this recently could change again within the same tick of its clock. */
const clockSlackMs = 50;

/** Lists what `inSnapshot` lacks, and copies the files that `last` does not already have. */
export async function takeInventory(root: string, runDir: string, inSnapshot: string[], last?: Inventory) {
  const inventory: Inventory = { kept: new Map(), unkept: new Map(), folders: new Map() };
  const items = await findItems(root, inSnapshot, inventory, last);
  const files = new Map<string, Stats>();
  let room = limits.keptBytes;
  for (const item of items.sort((a, b) => Number(a.isOutput) - Number(b.isOutput) || a.weight - b.weight)) {
    room -= item.weight > limitFor(item) ? 0 : item.weight;
    if (room < 0 || item.weight > limitFor(item)) {
      inventory.unkept.set(item.path, { id: unkeptId(item.entry), why: item.isOutput ? 'generated' : 'large' });
    } else {
      for (const [path, entry] of item.files) files.set(path, entry);
      for (const [path, unkept] of item.unkept) inventory.unkept.set(path, unkept);
      for (const [path, folder] of item.folders) inventory.folders.set(path, folder);
    }
  }
  await copyFiles(root, runDir, files, inventory, last);
  return inventory;
}

function packagesIn(root: string, children: string[]): string {
  const packages = children.filter((path) => !posix.basename(path).startsWith('.'));
  const stamps = packages.map((path) => {
    const entry = entryAt(join(root, path));
    return `${posix.basename(path)} ${entry?.mtimeMs} ${entry?.mode}`;
  });
  return contentOf(Buffer.from(stamps.sort().join('\n'))).id;
}

const folderOf = oncePerObject((entry: Stats) => ({ id: unkeptId(entry), mode: entry.mode & 0o7777 }));
const pathOf = ({ path }: Entry) => path;

async function findItems(
  root: string,
  inSnapshot: string[],
  { folders }: Inventory,
  last?: Inventory,
): Promise<Item[]> {
  const [pace, read, around] = [pacer(), folderReader(root), await lookAround(root, inSnapshot)];
  const items: Item[] = [];
  for (const [path, { stats }] of around.folders) folders.set(path, folderOf(stats));

  async function add(item: Item, path: string, entry: Stats): Promise<void> {
    await pace();
    const leave = (why: Unkept['why'], packages?: string) =>
      void item.unkept.set(path, { id: unkeptId(entry), why, packages });
    if (entry.isDirectory()) {
      const children = read(path)?.entries.map(pathOf);
      if (!children) return leave('unreadable');
      if (dependencyFolders.includes(posix.basename(path))) return leave('generated', packagesIn(root, children));
      if (isGenerated(path, children)) return leave('generated');
      item.folders.set(path, folderOf(entry));
      for (const child of children) {
        const inner = item.weight <= limitFor(item) && entryAt(join(root, child));
        if (inner) await add(item, child, inner);
      }
    } else if (isGenerated(path, [])) leave('generated');
    else if (entry.isFile() && entry.size > limits.fileBytes) leave(item.isOutput ? 'generated' : 'large');
    else if (entry.isFile() && !isAccessible(join(root, path))) leave('unreadable');
    else if (entry.isFile() || entry.isSymbolicLink()) {
      item.files.set(path, entry);
      item.weight += entry.size + fileWeight;
    }
  }

  for (const { path } of around.outside) {
    await pace();
    const entry = repositoryFolders.includes(path) || isStateFile(path) ? undefined : entryAt(join(root, path));
    if (!entry) continue;
    const isOutput =
      entry.isDirectory() && isBuildFolder(path, around.folders.get(posix.dirname(path))?.entries.map(pathOf) ?? []);
    const item = { path, entry, files: new Map(), unkept: new Map(), folders: new Map(), weight: 0, isOutput };
    // Finding that a folder is too large takes the longest, so that is done once in a run.
    const before = last?.unkept.get(path);
    if (before?.id === unkeptId(entry) && entry.isDirectory() && (isOutput || before.why === 'large'))
      item.weight = Number.POSITIVE_INFINITY;
    else await add(item, path, entry);
    items.push(item);
  }
  // The server itself writes the state files, and makes their folder.
  for (const item of items) for (const path of item.files.keys()) if (isStateFile(path)) item.files.delete(path);
  return items;
}

/** The new copies go into one file, so that one sync makes them all durable. */
async function copyFiles(root: string, runDir: string, files: Map<string, Stats>, into: Inventory, last?: Inventory) {
  const pace = pacer();
  const pack = `${randomUUID()}.pack`;
  const copies = new Map([...(last?.kept.values() ?? [])].map((kept) => [kept.id, kept]));
  let end = 0;
  for (const [path, entry] of files) {
    const stamp = Date.now() - entry.ctimeMs < clockSlackMs ? '' : `${entry.ino} ${entry.size} ${entry.ctimeMs}`;
    const unchanged = last?.kept.get(path);
    if (unchanged && stamp !== '' && unchanged.stamp === stamp) {
      into.kept.set(path, unchanged);
      continue;
    }
    await pace();
    // Another program may have deleted it since it was listed.
    if (!entryAt(join(root, path))) continue;
    const { content, mode } = readEntry(join(root, path));
    const { id } = contentOf(content);
    const copy = copies.get(id) ?? { id, mode, stamp, pack, offset: end, length: content.length };
    if (!copies.has(id)) end = appendBytes(join(spareFolder(runDir), pack), content, { sync: false });
    copies.set(id, copy);
    into.kept.set(path, { ...copy, mode, stamp });
  }
  if (end > 0) appendBytes(join(spareFolder(runDir), pack), Buffer.alloc(0));
}
