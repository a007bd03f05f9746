import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { codeOf } from '../../refusal.ts';
import { entryAt } from './lookup.ts';

/** A new path that names this process, so that `removeTemporaries` can tell when it is abandoned. */
export function temporaryIn(folder: string): string {
  return join(folder, `.gatechart-${process.pid}-${randomUUID()}.tmp`);
}

/** Removes the temporary files and folders that dead processes left in a folder. */
export function removeTemporaries(folder: string): void {
  for (const name of entryAt(folder)?.isDirectory() ? fs.readdirSync(folder) : []) {
    const owner = /^\.?gatechart-(\d+)-.*\.tmp/.exec(name)?.[1];
    if (owner && !pidExists(Number(owner))) fs.rmSync(join(folder, name), { recursive: true, force: true });
  }
}

/** Whether any process has this id. It may be a later one, so this is not good enough for a lock. */
export function pidExists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === 'EPERM';
  }
}
