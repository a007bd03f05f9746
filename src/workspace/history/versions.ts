import { createHash } from 'node:crypto';
import type { Stats } from 'node:fs';
import { join, posix } from 'node:path';
import * as z from 'zod';
import { memoized } from '../../collections.ts';
import { limits } from '../../limits.ts';
import { readEntry } from '../files/durable.ts';
import { entryAt, isAccessible, namesOnDisk } from '../files/lookup.ts';

// What is at a path in the project, in the terms that the ledger records.

/** git's id for the content, and the mode; null for no file. A new file's mode is left to the umask. */
export const Version = z.object({ id: z.string(), mode: z.number().optional() }).nullable();
export type Version = z.infer<typeof Version>;

export const Step = z.object({ path: z.string(), before: Version, after: Version });
export type Step = z.infer<typeof Step>;

/** A version together with its bytes. */
export type Content = { id: string; mode?: number; bytes: Buffer } | null;

export function contentOf(bytes: Buffer, mode?: number): NonNullable<Content> {
  return { id: createHash('sha1').update(`blob ${bytes.length}\0`).update(bytes).digest('hex'), mode, bytes };
}

export const versionOf = (content: Version): Version => content && { id: content.id, mode: content.mode };

export function same(a: Version, b: Version): boolean {
  if (a === null || b === null) return a === b;
  return a.id === b.id && (a.mode === b.mode || a.mode === undefined || b.mode === undefined);
}

/** The id of a file or folder whose content is not kept. It stays the same when that is moved. */
export function unkeptId(entry: Stats): string {
  return ['unkept', entry.ino, entry.birthtimeMs, ...(entry.isDirectory() ? [] : [entry.size, entry.mtimeMs])].join(
    ':',
  );
}

export const isUnkept = (version: Version) => version?.id.startsWith('unkept:') === true;

/** Returns a function that reads what is at a path; a file too large to keep has no bytes. Make a new one after any change. */
export function diskReader(root: string): (path: string) => Content {
  const find = fileFinder(root);
  return (path) => {
    const entry = find(path);
    if (!entry) return null;
    if (entry.size > limits.fileBytes) return { id: unkeptId(entry), bytes: Buffer.alloc(0) };
    const { content, mode } = readEntry(join(root, path));
    return contentOf(content, mode);
  };
}

/**
 * Returns a function that finds the readable file or link at a relative path. Unlike lstat, it finds nothing beyond
 * a linked folder, nor under another spelling where the filesystem ignores case. Each folder is listed only once.
 */
export function fileFinder(root: string): (path: string) => Stats | undefined {
  function entry(path: string): Stats | undefined {
    return list(posix.dirname(path)).has(posix.basename(path)) ? entryAt(join(root, path)) : undefined;
  }

  const list = memoized((folder: string): Set<string> => {
    const open = folder === '.' || (entry(folder)?.isDirectory() && isAccessible(join(root, folder)));
    return new Set(open ? namesOnDisk(join(root, folder)) : []);
  });

  return (path) => {
    const found = entry(path);
    return found?.isSymbolicLink() || (found?.isFile() && isAccessible(join(root, path))) ? found : undefined;
  };
}
