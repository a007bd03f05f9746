import { existsSync, lstatSync, readdirSync, readFileSync, type Stats, statSync } from 'node:fs';

// Ways to look at a path where there may be nothing.

/** What is at a path, without following a final link; undefined if nothing can be seen there. */
export function entryAt(path: string): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** A file's text, or '' if there is no such file. */
export function textIn(file: string): string {
  return statSync(file, { throwIfNoEntry: false })?.isFile() ? readFileSync(file, 'utf8') : '';
}

/** The names in a folder, or none if there is no such folder. */
export function namesIn(folder: string): string[] {
  return existsSync(folder) ? readdirSync(folder) : [];
}
