import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isAlive, thisProcess } from '../workspace/files/owners.ts';

// A process notes each run that it opens, so that after its death the others know where to tidy up without a search.

const folderIn = (home: string) => join(home, 'visits');

export function noteVisit(home: string, run: string): void {
  try {
    mkdirSync(join(folderIn(home), thisProcess), { recursive: true, mode: 0o700 });
    writeFileSync(join(folderIn(home), thisProcess, run), '');
  } catch {
    // A store that is full must still be readable, and nothing can be left behind in it either.
  }
}

/** The visits of processes that have ended. Every call asks, so it takes no longer for the runs of those that live. */
export function pastVisits(home: string): { run: string; forget(): void }[] {
  const ended = stillIn(folderIn(home)).filter((owner) => /^\d+-\d+$/.test(owner) && !isAlive(owner));
  return ended.flatMap((owner) => {
    const folder = join(folderIn(home), owner);
    const runs = stillIn(folder);
    if (runs.length === 0) rmSync(folder, { recursive: true, force: true });
    return runs.map((run) => ({ run, forget: () => rmSync(join(folder, run), { force: true }) }));
  });
}

/** Another process may have just removed the folder. */
function stillIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}
