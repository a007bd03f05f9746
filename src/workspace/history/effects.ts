import { chmodSync } from 'node:fs';
import { join, posix } from 'node:path';
import { linkMode, writeDurably } from '../files/durable.ts';
import { entryAt, onDisk } from '../files/lookup.ts';
import { foldersAbove, isUnder } from '../files/paths.ts';
import type { Place } from '../files/projects.ts';
import { isPrivate } from '../files/secrets.ts';
import { capture, privateGit, type Snapshot, versionsIn } from './capture.ts';
import { type Inventory, readInventory, saveInventory, spareBytes, takeInventory } from './inventory.ts';
import { type Began, type Effects, ledgerFolder, readAccount, saveBytes } from './ledger-log.ts';
import { compare, readObject } from './objects.ts';
import { headOf } from './repository.ts';
import { openSnapshots } from './snapshots.ts';
import { diskReader, isUnkept, type Step, same, versionOf } from './versions.ts';

// What a command or the checks did to the project, found by comparing all of it before and after.

export interface State {
  snapshot: Snapshot;
  inventory: Inventory;
}

/** A step, and whether the file was outside the snapshot throughout. */
type Difference = Step & { ignored: boolean };

/** A person can hardly have saved a file during a command that was over this soon. */
const instantMs = 1000;

export async function takeState(place: Place, runDir: string, taken?: Snapshot): Promise<State> {
  const snapshot = taken ?? (await capture(place, runDir));
  const files = await openSnapshots(place, runDir).list(snapshot.tree);
  const inventory = await takeInventory(place.root, runDir, files, readInventory(runDir, 'latest'));
  // The next inventory has no use for the folders.
  saveInventory(runDir, 'latest', { ...inventory, folders: new Map() });
  return { snapshot, inventory };
}

/** What has changed since a command began. A file written after `deadline` is someone else's work. */
export async function effectsOf(
  place: Place,
  runDir: string,
  began: Began,
  ms: number,
  deadline: number,
  recorded = readInventory(runDir, began.id),
) {
  const after = await readableState(place, runDir, began.before, recorded);
  // Without a record of the ignored files, none of them is taken to have changed.
  const before = { snapshot: began.before, inventory: recorded ?? after.inventory };
  const unkept = compareUnkept(place, began, before.inventory, after.inventory);
  const movedTo = new Set(unkept.moved.flat());
  const isNews = ({ path, after }: Step) =>
    !isUnder(path, movedTo) && (after === null || (entryAt(join(place.root, path))?.ctimeMs ?? 0) <= deadline);
  const found = (await differences(place, before, after)).filter(isNews);

  const { differences: rest, notes } = await putSecretsBack(place, runDir, began, found, before.inventory);
  const steps = attribute(runDir, began, rest, ms, began.head !== undefined && began.head !== headOf(place.root));
  const effects: Effects = {
    ...steps,
    ...unkept,
    ...compareFolders(place, began, before.inventory, after.inventory),
    notes,
    saved: saveBytes(runDir, bytesToSave(runDir, steps, before.inventory), false),
  };
  return { effects, inventory: after.inventory };
}

/** What a command made unreadable is made readable again, since nothing else could show what became of it. */
async function readableState(place: Place, runDir: string, snapshot: Snapshot, inventory?: Inventory): Promise<State> {
  const rootMode = entryAt(place.root)?.mode ?? 0o700;
  if ((rootMode & 0o500) !== 0o500) chmodSync(place.root, rootMode | 0o500);
  const state = await takeState(place, runDir);
  const closed = [...state.inventory.unkept].filter(([, { why }]) => why === 'unreadable').map(([path]) => path);
  const wasOpen = new Set(closed.length > 0 ? await openSnapshots(place, runDir).list(snapshot.tree) : []);
  const reopened = closed.filter((path) => {
    const entry = entryAt(join(place.root, path));
    const isOwn = entry !== undefined && entry.uid === process.getuid?.();
    if (!isOwn || !(wasOpen.has(path) || inventory?.kept.has(path) || inventory?.folders.has(path))) return false;
    const mode = entry.mode | (entry.isDirectory() ? 0o500 : 0o400);
    chmodSync(onDisk(join(place.root, path)), mode);
    return mode !== entry.mode;
  });
  return reopened.length > 0 ? readableState(place, runDir, snapshot, inventory) : state;
}

async function differences(place: Place, before: State, after: State): Promise<Difference[]> {
  const [was, is] = [versionsIn(before.snapshot), versionsIn(after.snapshot)];
  const changes = await compare(privateGit(place), before.snapshot.tree, after.snapshot.tree);
  const inTree = new Map(changes.map((change) => [change.path, change]));
  const read = diskReader(place.root);
  // Nothing is known of what was in a folder that was not kept, so nothing there can be called new.
  const wasUnkept = (path: string) => isUnder(path, before.inventory.unkept);
  const paths = new Set([...inTree.keys(), ...before.inventory.kept.keys(), ...after.inventory.kept.keys()]);
  const found = [...paths].flatMap((path): Difference[] => {
    const change = inTree.get(path);
    const old = was(path, change?.before ?? null) ?? versionOf(before.inventory.kept.get(path) ?? null);
    const now = is(path, change?.after ?? null) ?? versionOf(after.inventory.kept.get(path) ?? read(path));
    return same(old, now) || (!old && wasUnkept(path)) ? [] : [{ path, before: old, after: now, ignored: !change }];
  });
  return [...found, ...modeChanges(before.snapshot, after.snapshot, paths, read)];
}

/** git keeps only whether a file may be run, so two trees do not show a change from 600 to 644. */
function modeChanges(before: Snapshot, after: Snapshot, seen: Set<string>, read: ReturnType<typeof diskReader>) {
  const [old, now] = [new Map(before.modes), new Map(after.modes)];
  const paths = [...new Set([...old.keys(), ...now.keys()])].filter((path) => old.get(path) !== now.get(path));
  return paths.flatMap((path): Difference[] => {
    const content = seen.has(path) ? null : read(path);
    if (!content) return [];
    const gitMode = (content.mode ?? 0) & 0o100 ? '100755' : '100644';
    const was = versionsIn(before)(path, { id: content.id, gitMode });
    return [{ path, before: was, after: versionOf(content), ignored: false }];
  });
}

/**
 * No system says which process wrote a file. Putting back what went loses nothing, so that is always the run's. Any
 * other change is the run's only if the command was meant to write the file, moved it there or was over in an instant. Once the
 * user's git has moved, nothing is certain.
 */
function attribute(runDir: string, { id, writes }: Began, found: Difference[], ms: number, hasGitMoved: boolean) {
  const { histories, commands } = readAccount(runDir);
  const start = commands.get(id)?.position ?? 0;
  const gone = new Set(found.flatMap(({ before, after }) => (before && !after ? before.id : [])));
  const goneFromView = new Set(
    found.flatMap(({ before, after, ignored }) => (before && !after && !ignored ? before.id : [])),
  );
  const meant = new Set(writes?.map((path) => posix.basename(path)));
  const steps: Pick<Effects, 'steps' | 'incidental' | 'uncertain'> = { steps: [], incidental: [], uncertain: [] };
  for (const { ignored, ...step } of found) {
    const { path, before, after } = step;
    if (writes === null) {
      const wasEdited = (histories.get(path)?.at(-1)?.position ?? -1) > start;
      if (before && !wasEdited) steps[after || hasGitMoved ? 'uncertain' : 'incidental'].push(step);
      continue;
    }
    const isCertain = !after || ms < instantMs || meant.has(posix.basename(path)) || (!before && gone.has(after.id));
    // Source that was moved to where snapshots cannot see it is still the run's change.
    const isIncidental = ignored && !(!before && after && goneFromView.has(after.id));
    steps[!isCertain || hasGitMoved ? 'uncertain' : isIncidental ? 'incidental' : 'steps'].push(step);
  }
  return steps;
}

/** The earlier bytes that only the spare copies have. Undo needs no version between two of the run's own. */
function bytesToSave(runDir: string, effects: ReturnType<typeof attribute>, { kept }: Inventory) {
  const { histories, uncertain, saved } = readAccount(runDir);
  const needed = [
    ...[...effects.steps, ...effects.incidental].filter(
      ({ path, before }) => !same(before, histories.get(path)?.at(-1)?.after ?? null),
    ),
    ...effects.uncertain.filter(({ path }) => !uncertain.has(path)),
  ];
  const copies = needed.flatMap(({ path }) => kept.get(path) ?? []).filter(({ id }) => !saved.has(id));
  return new Map(copies.map((copy) => [copy.id, spareBytes(runDir, copy)]));
}

/** Suites overwrite and delete `.env` for their own ends. A person's edit, unlike theirs, keeps most of its lines. */
async function putSecretsBack(place: Place, runDir: string, began: Began, found: Difference[], { kept }: Inventory) {
  const notes: string[] = [];
  const read = diskReader(place.root);
  const rest = new Set(found);
  for (const step of began.writes === null ? found.filter(({ path }) => isPrivate(path)) : []) {
    const { path, before, after } = step;
    const copy = kept.get(path);
    if (!before || isUnkept(after) || (!copy && began.head !== headOf(place.root))) continue;
    const old = copy ? spareBytes(runDir, copy) : readObject(privateGit(place), before.id);
    const now = read(path);
    const isInTheWay = foldersAbove(path).some((folder) => entryAt(join(place.root, folder))?.isDirectory() === false);
    if (!old || isInTheWay || (now ? isEditOf(old, now.bytes) : entryAt(join(place.root, path)))) continue;
    const aside = join(ledgerFolder(runDir), `${began.id}-${posix.basename(path)}`);
    if (now) writeDurably(aside, now.bytes, ledgerFolder(runDir), now.mode === linkMode ? linkMode : 0o600);
    writeDurably(join(place.root, path), old, ledgerFolder(runDir), before.mode);
    const what = now
      ? `overwritten while checks ran, so it was put back. What replaced it is in ${aside}`
      : 'deleted while checks ran, so it was put back';
    notes.push(`${path} was ${what}.`);
    rest.delete(step);
  }
  if (notes.length > 0) await capture(place, runDir);
  return { differences: [...rest], notes };
}

function isEditOf(old: Buffer, now: Buffer): boolean {
  const linesIn = (bytes: Buffer) => bytes.toString().match(/\S.*/g) ?? [];
  const remaining = new Set(linesIn(now));
  const stays = linesIn(old).filter((line) => remaining.has(line));
  return stays.length * 2 > linesIn(old).length;
}

function compareUnkept(
  { root }: Place,
  { writes }: Began,
  before: Inventory,
  after: Inventory,
): Pick<Effects, 'moved' | 'made' | 'lost'> {
  const whereIs = new Map([...after.folders, ...after.unkept].map(([path, { id }]) => [id, path]));
  const moved: Effects['moved'] = [];
  const lost: string[] = [];
  for (const [path, { id, why, packages }] of before.unkept) {
    const [whereNow, now] = [whereIs.get(id), after.unkept.get(path)];
    const isThere = entryAt(join(root, path)) !== undefined;
    const isMeant = writes?.some((each) => each.split('/').includes(posix.basename(path)));
    const hasChanged = why === 'generated' ? now?.packages !== packages || isMeant : now && !whereNow;
    if (whereNow !== undefined && whereNow !== path && !isThere) moved.push([path, whereNow]);
    else if (!isThere || hasChanged) lost.push(path);
  }
  const existed = (path: string) => before.folders.has(path) || isUnder(path, before.unkept);
  const made = [...after.unkept.keys()].filter((path) => !existed(path) && !moved.some(([, to]) => to === path));
  return { moved, made, lost };
}

function compareFolders({ root }: Place, { writes }: Began, before: Inventory, after: Inventory) {
  const modes = [...before.folders].flatMap(([path, { mode }]): Effects['modes'] => {
    const entry = after.folders.has(path) ? undefined : entryAt(join(root, path));
    const now = entry?.isDirectory() ? entry.mode & 0o7777 : after.folders.get(path)?.mode;
    return now === mode ? [] : [[path, mode]];
  });
  const isNew = (path: string) => !before.folders.has(path) && !isUnder(path, before.unkept);
  return { modes, folders: writes === null ? [] : [...after.folders.keys()].filter(isNew) };
}
