import { randomInt } from 'node:crypto';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import * as z from 'zod';
import { redactAll } from '../redact.ts';
import { Refusal } from '../refusal.ts';
import { appendEntries, readEntries } from '../workspace/files/log.ts';
import { namesIn, readableNames } from '../workspace/files/lookup.ts';
import { isAlive, thisProcess } from '../workspace/files/owners.ts';
import { openDocument, readDocument } from './document.ts';
import { withLock } from './locks.ts';

/** One thing that happened in a run. */
const JournalEntry = z.looseObject({ at: z.string(), event: z.string(), phase: z.string().optional() });
export type JournalEntry = z.infer<typeof JournalEntry>;

/** Runs on disk, each in `runs/ID`: a fixed `setup.json`, a small `run.json` that changes, and `journal.jsonl`. */
export interface RunStore<Run, Setup> {
  /** Makes the folder of a new run. The run exists once `create` has returned. */
  reserve(): string;
  create(id: string, setup: Setup, run: Run, entries: JournalEntry[]): void;
  folder(id: string): string;
  /** Newest first. */
  ids(): string[];
  find(id: string): Run | undefined;
  read(id: string): Run;
  setup(id: string): Setup;
  journal(id: string): JournalEntry[];
  remove(id: string): void;
  /** Replaces a run and adds to its journal. Both are on disk when this resolves; if it throws, neither. */
  update<Next extends { run: Run; journal: JournalEntry[] }>(
    id: string,
    next: (run: Run) => Promise<Next>,
  ): Promise<Next>;
  /** A process notes each run that it opens, so that after its death the others know where to recover without a search. */
  noteOpened(id: string): void;
  /** The runs that dead processes had open. Every call asks, so it takes no longer for the runs of those that live. */
  abandoned(): { run: string; forget(): void }[];
}

const isId = (text: string) => /^[0-9a-z]{1,32}$/.test(text);

const unknownRun = (id: string) =>
  new Refusal(`There is no run ${JSON.stringify(id)}. Call status with no arguments to list recent runs.`);

export function openRunStore<Run, Setup>(
  home: string,
  schemas: { run: z.ZodType<Run>; setup: z.ZodType<Setup> },
): RunStore<Run, Setup> {
  const Stored = z.object({ journal_bytes: z.int(), run: schemas.run });
  const runs = join(home, 'runs');

  function folder(id: string): string {
    if (!isId(id)) throw unknownRun(id);
    return join(runs, id);
  }
  const file = (id: string, name: string) => join(folder(id), name);

  function load<T>(id: string, name: string, schema: z.ZodType<T>): T {
    const data = readDocument(file(id, name), schema);
    if (data === undefined) throw unknownRun(id);
    return data;
  }

  function save(id: string, run: Run, journalBytes: number, entries: JournalEntry[]): void {
    // The document records the journal's length, so a line that a crash left unacknowledged is never read, and is replaced.
    const journal_bytes =
      entries.length === 0
        ? journalBytes
        : appendEntries(file(id, 'journal.jsonl'), redactAll(entries), { after: journalBytes });
    openDocument(file(id, 'run.json'), Stored, { journal_bytes, run }).write();
  }

  return {
    folder,
    reserve() {
      // Ids sort by age, and are short because a model repeats one in every call.
      const id = Date.now().toString(36) + randomInt(36 ** 2, 36 ** 3).toString(36);
      mkdirSync(runs, { recursive: true, mode: 0o700 });
      noteOpened(home, id);
      mkdirSync(folder(id), { mode: 0o700 });
      return id;
    },
    create(id, setup, run, entries) {
      openDocument(file(id, 'setup.json'), schemas.setup, setup).write();
      save(id, run, 0, entries);
    },
    ids: () => namesIn(runs).filter(isId).sort().reverse(),
    find: (id) => readDocument(file(id, 'run.json'), Stored)?.run,
    read: (id) => load(id, 'run.json', Stored).run,
    setup: (id) => load(id, 'setup.json', schemas.setup),
    journal(id) {
      const { journal_bytes } = load(id, 'run.json', Stored);
      const { entries } = readEntries(file(id, 'journal.jsonl'), JournalEntry, 0, journal_bytes);
      // A run does not depend on its journal, so a damaged line is marked as such and hides no other.
      return entries.map((entry) => entry ?? { at: '', event: 'damaged' });
    },
    remove(id) {
      // The document goes first, so that a crash leaves no run that is half there.
      rmSync(file(id, 'run.json'), { force: true });
      rmSync(folder(id), { recursive: true, force: true });
    },
    noteOpened: (id) => noteOpened(home, id),
    abandoned: () => abandonedIn(home),
    async update(id, next) {
      await nextSlot();
      return withLock(folder(id), 'state', async () => {
        const { run, journal_bytes } = load(id, 'run.json', Stored);
        const result = await next(run);
        save(id, result.run, journal_bytes, result.journal);
        return result;
      });
    },
  };
}

let line = Promise.resolve();

/**
 * Resolves for one caller on each turn of the event loop, in order. A durable write blocks the process, so when many
 * runs write at once, this lets a call that only reads in between them rather than after them all.
 */
function nextSlot(): Promise<void> {
  line = line.then(() => setImmediate());
  return line;
}

const openedFolder = (home: string) => join(home, 'visits');

function noteOpened(home: string, run: string): void {
  try {
    mkdirSync(join(openedFolder(home), thisProcess), { recursive: true, mode: 0o700 });
    writeFileSync(join(openedFolder(home), thisProcess, run), '');
  } catch {
    // A store that is full must still be readable, and nothing can be left behind in it either.
  }
}

function abandonedIn(home: string): { run: string; forget(): void }[] {
  const ended = readableNames(openedFolder(home)).filter((owner) => /^\d+-\d+$/.test(owner) && !isAlive(owner));
  return ended.flatMap((owner) => {
    const folder = join(openedFolder(home), owner);
    // Another process may have just removed the folder.
    const runs = readableNames(folder);
    if (runs.length === 0) rmSync(folder, { recursive: true, force: true });
    return runs.map((run) => ({ run, forget: () => rmSync(join(folder, run), { force: true }) }));
  });
}
