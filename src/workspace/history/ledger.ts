import { randomUUID } from 'node:crypto';
import { closeSync, futimes, mkdirSync, openSync, rmSync } from 'node:fs';
import { join, posix } from 'node:path';
import { limits } from '../../limits.ts';
import { Refusal } from '../../refusal.ts';
import { listedFiles } from '../../wording.ts';
import { linkMode } from '../files/durable.ts';
import type { FileWrite } from '../files/edits.ts';
import { isCache, isLinkedProgram, isOutput } from '../files/generated.ts';
import { entryAt, namesIn } from '../files/lookup.ts';
import { isAlive } from '../files/owners.ts';
import type { Place } from '../files/projects.ts';
import { firstSnapshotTime, type Snapshot } from './capture.ts';
import { effectsOf, takeState } from './effects.ts';
import { type Inventory, keepOnly, saveInventory, spareFolder } from './inventory.ts';
import { type Account, type Began, ledgerFolder, readAccount, record } from './ledger-log.ts';
import { headOf } from './repository.ts';
import { bringBack } from './scope.ts';
import { finishInterrupted, transact } from './transaction.ts';
import { type Content, contentOf, diskReader, isUnkept, same, versionOf } from './versions.ts';

/** What the run's tools, commands, checks and hooks changed, kept on disk so that it can be put back. */
export interface Ledger {
  /** Makes every write or none, even across a crash or a full disk. The caller holds the run's turn. */
  apply(writes: FileWrite[]): Promise<void>;
  /**
   * Records what changes while `work` runs, even if it throws or this process dies. `writes` are the files that a
   * command is plainly meant to write, or null for checks. `work` is given the paths that could not be copied, and must keep them from being changed.
   * A snapshot is taken before, unless the caller has just `taken` one, and after.
   */
  during<T>(writes: string[] | null, work: (readOnly: string[]) => Promise<T>, taken?: Snapshot): Promise<T>;
  /** Notes that the run has read these files as they are now. */
  saw(paths: string[]): void;
  /** Completes or rolls back what a crash cut short. Cheap when there is nothing to do. The caller holds the turn. */
  recover(): Promise<void>;
  touched(): string[];
  isUndone(): boolean;
  /** What a person should know of the changes that no diff shows. */
  notes(): string[];
  /** Deletes the copies of files that nothing changed, unless a command is still running. */
  dropSpares(): void;
}

const heartbeatMs = 500;
/** How long after its last heartbeat a dead process's command may still have been writing. */
const afterlifeMs = 2000;
/** Past this, a living process with the same id is some other process. */
const silenceMs = 10_000;
/** Each is a mount, and a sandbox with thousands is slow to start. */
const mostReadOnly = 200;

const running = new Set<string>();

export function openLedger(place: Place, runDir: string): Ledger {
  const heartbeatFile = (id: string) => join(ledgerFolder(runDir), `${id}.alive`);
  const lastHeard = (id: string) => entryAt(heartbeatFile(id))?.mtimeMs ?? 0;

  function abandonedCommands(): Began[] {
    const elsewhere = ({ id, pid }: Began) =>
      pid !== process.pid && isAlive(String(pid)) && Date.now() - lastHeard(id) < silenceMs;
    return [...readAccount(runDir).commands.values()].filter((each) => !running.has(each.id) && !elsewhere(each));
  }

  /** Whether a command, other than this one, may still need the spare copies. */
  function areSparesInUse(own?: string): boolean {
    const beating = namesIn(ledgerFolder(runDir)).flatMap((name) => /^(.*)\.alive$/.exec(name)?.[1] ?? []);
    const recent = beating.filter((id) => Date.now() - lastHeard(id) < silenceMs);
    return [...recent, ...readAccount(runDir).commands.keys()].some((id) => id !== own);
  }

  async function end(began: Began, ms: number, deadline: number, before?: Inventory): Promise<void> {
    const { effects, inventory } = await effectsOf(place, runDir, began, ms, deadline, before);
    record(runDir, { type: 'ended', id: began.id, ...effects });
    for (const file of [heartbeatFile(began.id), join(spareFolder(runDir), began.id)]) rmSync(file, { force: true });
    if (!areSparesInUse(began.id)) keepOnly(runDir, inventory);
  }

  async function endAbandoned(): Promise<void> {
    for (const began of abandonedCommands()) {
      const last = lastHeard(began.id) || began.at;
      await end(began, last - began.at, last + afterlifeMs);
    }
  }

  async function recover(): Promise<void> {
    finishInterrupted(place, runDir);
    await endAbandoned();
  }

  async function begin(id: string, writes: string[] | null, taken?: Snapshot) {
    const { snapshot, inventory } = await takeState(place, runDir, taken);
    saveInventory(runDir, id, inventory);
    if (!readAccount(runDir).found) {
      const ignored = [...inventory.kept].map(([path, kept]) => ({ path, before: versionOf(kept), after: null }));
      record(runDir, { type: 'found', folders: [...inventory.folders.keys()], ignored });
    }
    const began: Began = {
      type: 'began',
      id,
      pid: process.pid,
      at: Date.now(),
      before: snapshot,
      writes,
      head: headOf(place.root),
    };
    record(runDir, began);
    return { began, inventory, readOnly: readOnlyPaths(place, inventory, readAccount(runDir), writes === null) };
  }

  return {
    recover,
    touched: () => [...readAccount(runDir).touched].sort(),
    isUndone: () => readAccount(runDir).undos.length > 0,
    notes: () => notesOn(place, readAccount(runDir)),

    dropSpares() {
      if (!areSparesInUse()) rmSync(spareFolder(runDir), { recursive: true, force: true });
    },

    saw(paths) {
      const [read, { seen }] = [diskReader(place.root), readAccount(runDir)];
      const files = paths.map((path): [string, string] => [path, read(path)?.id ?? '']);
      const news = files.filter(([path, id]) => id !== '' && seen.get(path) !== id);
      if (news.length > 0) record(runDir, { type: 'read', files: news });
    },

    async apply(writes) {
      // Normally nothing is awaited, so no other edit can come between planning these writes and making them.
      if (abandonedCommands().length > 0) await recover();
      else finishInterrupted(place, runDir);
      const read = diskReader(place.root);
      const replacements = [...new Map(writes.map((write) => [write.path, write])).values()].map((write) => {
        const { path, content } = write;
        const before = read(path);
        refuseUnlessReplaceable(place, runDir, write, before);
        const mode = before?.mode === linkMode ? undefined : before?.mode;
        return { path, before, after: content && contentOf(content, mode) };
      });
      bringBack(
        runDir,
        replacements.map(({ path }) => path),
      );
      const changes = replacements.filter(({ before, after }) => !same(before, after));
      if (changes.length > 0) transact(place, runDir, 'edit', changes);
    },

    async during(writes, work, taken) {
      // Checks run outside the turn, while another process may be in the middle of an edit.
      await (writes === null ? endAbandoned() : recover());
      const id = randomUUID();
      mkdirSync(ledgerFolder(runDir), { recursive: true, mode: 0o700 });
      const descriptor = openSync(heartbeatFile(id), 'w');
      const heartbeat = setInterval(() => futimes(descriptor, new Date(), new Date(), () => {}), heartbeatMs).unref();
      running.add(id);
      try {
        const { began, inventory, readOnly } = await begin(id, writes, taken);
        return await work(readOnly).finally(() =>
          end(began, Date.now() - began.at, Number.POSITIVE_INFINITY, inventory),
        );
      } finally {
        clearInterval(heartbeat);
        closeSync(descriptor);
        running.delete(id);
        if (!readAccount(runDir).commands.has(id)) rmSync(heartbeatFile(id), { force: true });
      }
    },
  };
}

function refuseUnlessReplaceable(
  { root }: Place,
  runDir: string,
  { path, content, whole }: FileWrite,
  now: Content,
): void {
  const entry = entryAt(join(root, path));
  if (!entry) return;
  if (!now)
    throw new Refusal(`${path} cannot be read under that name, so it cannot be saved for undo. Check the path.`);
  if (isUnkept(now)) {
    throw new Refusal(
      `${path} is over ${limits.fileBytes / 2 ** 20} MB, too large to keep for undo. Ask the user to change it.`,
    );
  }
  const seen = readAccount(runDir).seen.get(path);
  const hasChanged = seen === undefined ? entry.ctimeMs > firstSnapshotTime(runDir) : seen !== now.id;
  if (whole && hasChanged && !content?.equals(now.bytes) && now.mode !== linkMode) {
    throw new Refusal(
      `${path} has changed since this run last saw it, so this could lose someone's work. Read it again with read_files in this run, then decide.`,
    );
  }
}

/** What has no copy and cannot be made again. What the run itself made is its own, and checks must write their logs and programs. */
function readOnlyPaths({ root }: Place, { unkept }: Inventory, { made }: Account, forChecks: boolean): string[] {
  const isRemade = (path: string) => forChecks && (isOutput(path) || isLinkedProgram(join(root, path)));
  let paths = [...unkept]
    .filter(([path, { why }]) => why !== 'generated' && !made.has(path) && !isRemade(path))
    .map(([path]) => path);
  while (paths.length > mostReadOnly) {
    const crowds = new Map<string, number>();
    for (const folder of paths.map(posix.dirname)) crowds.set(folder, (crowds.get(folder) ?? 0) + 1);
    const [[fullest = '.'] = []] = [...crowds].sort(([a, one], [b, other]) => other - one || b.length - a.length);
    paths = [...paths.filter((path) => fullest !== '.' && !path.startsWith(`${fullest}/`)), fullest];
  }
  return paths;
}

function notesOn({ root }: Place, { histories, uncertain, lost, notes }: Account): string[] {
  const read = diskReader(root);
  const changed = [...histories]
    .filter(
      ([path, [first]]) => first?.incidental && first.before && !isOutput(path) && !same(first.before, read(path)),
    )
    .map(([path]) => path);
  const unsure = [...uncertain].filter(([path, before]) => !isOutput(path) && !same(before, read(path)));
  const gone = [...lost].filter((path) => !isCache(path) || !entryAt(join(root, path)));
  const say = (paths: string[], text: string) => (paths.length > 0 ? [`${text}: ${listedFiles(paths)}.`] : []);
  return [
    ...notes,
    ...say(changed, 'Deleted or changed by a command or a check, and put back by undo'),
    ...say(
      unsure.map(([path]) => path),
      'Changed while a command or a check ran, perhaps by you, so undo puts them back only if asked',
    ),
    ...say(
      gone.sort((a, b) => Number(isCache(a)) - Number(isCache(b))),
      'Deleted or changed, and beyond undo, which keeps no build output, dependencies or large data',
    ),
  ];
}
