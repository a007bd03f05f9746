import { accessSync, constants, readdirSync, type Stats } from 'node:fs';
import { join, posix } from 'node:path';
import { entryAt } from '../files/lookup.ts';

/**
 * Returns a function that finds the readable file or link at a relative path. Unlike lstat, it finds nothing beyond
 * a linked folder, nor under another spelling where the filesystem ignores case. Each folder is listed only once.
 */
export function surveyor(root: string): (path: string) => Stats | undefined {
  const listings = new Map<string, Set<string>>();

  function entry(path: string): Stats | undefined {
    const folder = posix.dirname(path);
    const names = listings.get(folder) ?? list(folder);
    listings.set(folder, names);
    return names.has(posix.basename(path)) ? entryAt(join(root, path)) : undefined;
  }

  function list(folder: string): Set<string> {
    const open = folder === '.' || (entry(folder)?.isDirectory() && isReadable(join(root, folder)));
    return new Set(open ? readdirSync(join(root, folder)) : []);
  }

  return (path) => {
    const found = entry(path);
    return found?.isSymbolicLink() || (found?.isFile() && isReadable(join(root, path))) ? found : undefined;
  };
}

function isReadable(path: string): boolean {
  try {
    accessSync(path, constants.R_OK);
    return true;
  } catch {
    return false;
  }
}
