import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { uptime } from 'node:os';
import { join } from 'node:path';
import { platform } from '../../platform.ts';
import { codeOf } from '../../refusal.ts';
import { entryAt, namesIn, onDisk } from './lookup.ts';

// Locks, jobs and temporary files carry the name of their process, so that others can tell when it has died.

/** When a process started, in ticks since boot. Undefined once it has ended, even if nobody has reaped it. */
function startTicks(pid: number): string | undefined {
  const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return fields[0] === 'Z' ? undefined : fields[19];
}

/** Names this process in the store. The start time tells it from a later process with the same id. */
export const thisProcess = `${process.pid}-${platform().hasProc ? startTicks(process.pid) : Date.now()}`;

/** An owner that is only an id may be taken for a later process, which is not good enough for a lock. */
export function isAlive(owner: string): boolean {
  if (owner === thisProcess) return true;
  const [id, started] = owner.split('-');
  const pid = Number(id);
  try {
    if (platform().hasProc) return started === undefined ? startTicks(pid) !== undefined : startTicks(pid) === started;
    process.kill(pid, 0);
    return started === undefined || (pid !== process.pid && Number(started) > Date.now() - uptime() * 1000);
  } catch (error) {
    // Taking the living for dead would admit two owners, so running out of descriptors, say, proves nothing.
    return !['ENOENT', 'ESRCH', 'EPERM', 'EACCES'].includes(String(codeOf(error)));
  }
}

/** A new path that names this process, so that `removeTemporaries` can tell when it is abandoned. */
export function temporaryIn(folder: string): string {
  return join(folder, `.gatechart-${process.pid}-${randomUUID()}.tmp`);
}

/** Removes the temporary files and folders that dead processes left in a folder. */
export function removeTemporaries(folder: string): void {
  for (const name of entryAt(folder)?.isDirectory() ? readdirSync(onDisk(folder)) : []) {
    const owner = /^\.?gatechart-(\d+)-.*\.tmp/.exec(name)?.[1];
    if (owner && !isAlive(owner)) rmSync(onDisk(join(folder, name)), { recursive: true, force: true });
  }
}

/** Lends `use` such a path, and then removes whatever is there. */
export async function withTemporary<T>(folder: string, use: (path: string) => T | Promise<T>): Promise<T> {
  const path = temporaryIn(folder);
  try {
    return await use(path);
  } finally {
    rmSync(path, { recursive: true, force: true });
  }
}

/** Removes what has lain unchanged in a folder for that long. */
export function removeOlder(folder: string, ms: number): void {
  for (const path of namesIn(folder).map((name) => join(folder, name)))
    if (Date.now() - (entryAt(path)?.mtimeMs ?? Date.now()) > ms) rmSync(path, { recursive: true, force: true });
}
