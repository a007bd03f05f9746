import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isAlive, thisProcess } from './owners.ts';

// A process notes each run that it opens, so that after its death the others know where to tidy up without a search.

const folderIn = (home: string) => join(home, 'visits');

export function noteVisit(home: string, run: string): void {
  try {
    mkdirSync(folderIn(home), { recursive: true, mode: 0o700 });
    writeFileSync(join(folderIn(home), `${run}.${thisProcess}`), '');
  } catch {
    // A store that is full must still be readable, and nothing can be left behind in it either.
  }
}

/** The visits of processes that have ended. */
export function pastVisits(home: string): { run: string; forget(): void }[] {
  const folder = folderIn(home);
  return (existsSync(folder) ? readdirSync(folder) : []).flatMap((name) => {
    const [, run, owner] = /^(\w+)\.(\d+-\d+)$/.exec(name) ?? [];
    return run && owner && !isAlive(owner) ? [{ run, forget: () => rmSync(join(folder, name), { force: true }) }] : [];
  });
}
