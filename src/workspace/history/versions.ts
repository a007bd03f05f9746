import { createHash } from 'node:crypto';
import { join } from 'node:path';
import * as z from 'zod';
import { linkMode, readEntry } from '../files/durable.ts';
import { type Snapshot, usualModeOf } from './capture.ts';
import type { TreeEntry } from './snapshots.ts';
import { surveyor } from './survey.ts';

/** What is at a path: git's id for its content, and its mode; null for no file. A new file's mode is left to the umask. */
export const Version = z.object({ id: z.string(), mode: z.number().optional() }).nullable();
export type Version = z.infer<typeof Version>;

export const Step = z.object({ path: z.string(), before: Version, after: Version });
export type Step = z.infer<typeof Step>;

/** A version together with its bytes. */
export type Content = { id: string; mode?: number; bytes: Buffer } | null;

export function contentOf(bytes: Buffer, mode?: number): Content {
  return { id: createHash('sha1').update(`blob ${bytes.length}\0`).update(bytes).digest('hex'), mode, bytes };
}

/** Returns a function that reads what is at a path. Make a new one after changing files. */
export function diskReader(root: string): (path: string) => Content {
  const survey = surveyor(root);
  return (path) => {
    if (!survey(path)) return null;
    const { content, mode } = readEntry(join(root, path));
    return contentOf(content, mode);
  };
}

/** Returns a function that gives the version of a snapshot's entry, with the permissions that git leaves out. */
export function versionsIn(snapshot: Snapshot): (path: string, entry: TreeEntry | null) => Version {
  const modes = new Map(snapshot.modes);
  return (path, entry) => {
    if (entry === null) return null;
    if (entry.gitMode === '120000') return { id: entry.id, mode: linkMode };
    return { id: entry.id, mode: modes.get(path) ?? usualModeOf(snapshot, entry.gitMode === '100755') };
  };
}

export function same(a: Version, b: Version): boolean {
  if (a === null || b === null) return a === b;
  return a.id === b.id && (a.mode === b.mode || a.mode === undefined || b.mode === undefined);
}
