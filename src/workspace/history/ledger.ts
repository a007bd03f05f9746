import { randomUUID } from 'node:crypto';
import { closeSync, futimes, openSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Refusal } from '../../refusal.ts';
import { linkMode } from '../files/durable.ts';
import type { FileWrite } from '../files/edits.ts';
import { entryAt } from '../files/lookup.ts';
import type { Place } from '../files/projects.ts';
import { pidExists } from '../files/temporaries.ts';
import { capture, privateGit } from './capture.ts';
import { type Began, ledgerFolder, readAccount, record } from './ledger-log.ts';
import { bringBack } from './scope.ts';
import { compare } from './snapshots.ts';
import { foldersAbove, settle, transact } from './transaction.ts';
import { contentOf, diskReader, same, versionsIn } from './versions.ts';

/** What the run's own tools and commands changed, kept on disk. The caller holds the run's lock. */
export interface Ledger {
  /** Makes every write or none, even across a crash or a full disk. What they replace is saved, ignored files too. */
  apply(writes: FileWrite[]): Promise<void>;
  /** Attributes to the run what changes while `command` runs, even if it throws or this process dies. */
  during<T>(command: () => Promise<T>): Promise<T>;
  /** Completes or rolls back what a crash cut short. Cheap when there is nothing to do. */
  recover(): Promise<void>;
  touched(): string[];
}

const heartbeatMs = 500;
/** How long after its last heartbeat a dead process's command may still have been writing. */
const afterlifeMs = 2000;
/** Past this, a living process with the same id is some other process. */
const silenceMs = 10_000;
const running = new Set<string>();

export function openLedger(place: Place, runDir: string): Ledger {
  const heartbeatFile = (command: Began) => join(ledgerFolder(runDir), `${command.id}.alive`);
  const lastHeard = (command: Began) => entryAt(heartbeatFile(command))?.mtimeMs ?? command.at;

  function abandonedCommands(): Began[] {
    const elsewhere = (command: Began) =>
      command.pid !== process.pid && pidExists(command.pid) && Date.now() - lastHeard(command) < silenceMs;
    return [...readAccount(runDir).commands.values()].filter((each) => !running.has(each.id) && !elsewhere(each));
  }

  async function end(command: Began, deadline: number): Promise<void> {
    record(runDir, { type: 'ended', id: command.id, ...(await effectsOf(place, runDir, command, deadline)) });
    rmSync(heartbeatFile(command), { force: true });
  }

  async function recover(): Promise<void> {
    settle(place, runDir);
    for (const command of abandonedCommands()) await end(command, lastHeard(command) + afterlifeMs);
  }

  return {
    recover,
    touched: () => [...readAccount(runDir).touched].sort(),

    async apply(writes) {
      // Normally nothing is awaited, so no other edit can come between planning these writes and making them.
      if (abandonedCommands().length > 0) await recover();
      else settle(place, runDir);
      const read = diskReader(place.root);
      const contents = new Map(writes.map(({ path, content }) => [path, content]));
      const replacements = [...contents].map(([path, content]) => {
        const before = read(path);
        if (!before && entryAt(join(place.root, path))) {
          throw new Refusal(`${path} cannot be read under that name, so it cannot be saved for undo. Check the path.`);
        }
        return {
          path,
          before,
          after: content && contentOf(content, before?.mode === linkMode ? undefined : before?.mode),
        };
      });
      bringBack(runDir, [...contents.keys()]);
      const changes = replacements.filter(({ before, after }) => !same(before, after));
      if (changes.length > 0) transact(place, runDir, 'edit', changes);
    },

    async during(command) {
      await recover();
      const [id, at] = [randomUUID(), Date.now()];
      const began: Began = { type: 'began', id, pid: process.pid, at, before: await capture(place, runDir) };
      record(runDir, began);
      const descriptor = openSync(heartbeatFile(began), 'w');
      const heartbeat = setInterval(() => futimes(descriptor, new Date(), new Date(), () => {}), heartbeatMs).unref();
      running.add(id);
      try {
        return await command();
      } finally {
        clearInterval(heartbeat);
        closeSync(descriptor);
        await end(began, Number.POSITIVE_INFINITY).finally(() => running.delete(id));
      }
    },
  };
}

/** What has changed since a command began. A file written after `deadline` is someone else's work. */
async function effectsOf(place: Place, runDir: string, { before, at }: Began, deadline: number) {
  const after = await capture(place, runDir);
  const [was, is] = [versionsIn(before), versionsIn(after)];
  const steps = (await compare(privateGit(place), before.tree, after.tree))
    .filter(({ path, kind }) => kind === 'deleted' || (entryAt(join(place.root, path))?.ctimeMs ?? 0) <= deadline)
    .map((change) => ({
      path: change.path,
      before: was(change.path, change.before),
      after: is(change.path, change.after),
    }));
  const parents = new Set(steps.flatMap((step) => (step.before ? [] : foldersAbove(step.path))));
  const folders = [...parents].filter((folder) => (entryAt(join(place.root, folder))?.birthtimeMs ?? 0) > at + 1);
  return { steps, folders };
}
