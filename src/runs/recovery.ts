import { existsSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf, Refusal } from '../refusal.ts';
import { claimsIn } from '../store/locks.ts';
import { isAlive, removeTemporaries } from '../workspace/files/owners.ts';
import { projectStore } from '../workspace/files/projects.ts';
import { ledgerFolder } from '../workspace/history/ledger-log.ts';
import { tellParentAfterCrash } from './family.ts';
import { type Host, isAllowed } from './host.ts';
import { inTurn, openRun } from './open.ts';
import { refreshStateFile } from './records.ts';

/** If another process has the run's turn, it recovered the files on taking it, so a longer wait would gain nothing. */
const patienceMs = 250;

/** Clears up after processes that have died, before each call. What it cannot do now is left for the next. */
export async function recoverAbandoned(host: Host): Promise<void> {
  for (const { run, forget } of host.store.abandoned()) {
    try {
      if (await recoverRun(host, run)) forget();
    } catch (error) {
      // A damaged run is left as it is found.
      if (error instanceof Refusal) forget();
      else console.error(`gatechart: could not recover run ${run}: ${messageOf(error)}`);
    }
  }
}

/** False if the project is left for a server that may work in it. */
async function recoverRun(host: Host, id: string): Promise<boolean> {
  const { store, settings } = host;
  const folder = store.folder(id);
  const run = store.find(id);
  sweep(join(settings.home, 'holds'));
  if (!run) {
    // A start that never answered, unless it has saved files.
    if (!existsSync(ledgerFolder(folder))) store.remove(id);
    return true;
  }
  const wasBusy = abandonedIn(folder).length > 0;
  if (wasBusy) {
    if (!isAllowed(host, run)) return false;
    const open = openRun(host, id);
    // Taking the turn is what recovers the files.
    await inTurn(open, async () => {}, AbortSignal.timeout(patienceMs)).catch(unlessTimeout);
    await refreshStateFile(open);
    removeTemporaries(join(run.project, '.claude'));
    removeTemporaries(tmpdir());
    if (run.ending) open.ledger.dropSpares();
  }
  if (run.listed?.parent) {
    if (!isAllowed(host, run)) return false;
    await tellParentAfterCrash(openRun(host, id));
  }
  for (const each of [folder, projectStore({ project: run.project, home: settings.home })]) sweep(each);
  return true;
}

function unlessTimeout(error: unknown): void {
  if (!(error instanceof DOMException)) throw error;
}

const abandonedIn = (folder: string) => claimsIn(folder).filter(({ owner }) => !isAlive(owner));

/** Removes dead processes' temporary files and locks, here and one level down. A turn goes only once its files are recovered. */
function sweep(folder: string): void {
  if (!existsSync(folder)) return;
  const below = readdirSync(folder, { withFileTypes: true }).filter((entry) => entry.isDirectory());
  for (const each of [folder, ...below.map(({ name }) => join(folder, name))]) {
    removeTemporaries(each);
    for (const { name, file } of abandonedIn(each)) if (name !== 'turn') rmSync(file, { force: true });
  }
}
