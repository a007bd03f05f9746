import picomatch from 'picomatch';
import type { Check } from '../evidence.ts';
import type { Folder } from './folder.ts';

export type Language = 'JavaScript' | 'Python' | 'Rust' | 'Go' | 'JVM';

export type Commands = Partial<Record<Check['kind'], string>>;

/** How one family of build tools is recognised and run. It reads files and runs nothing. */
export interface Toolchain {
  name: string;
  /** What its tests are taken to exercise; absent if that could be anything. */
  language?: Language;
  isPackage(folder: Folder): boolean;
  commands(folder: Folder): Commands;
  /** Whether the check of this kind in `outer` also does the work of the package `inner`. */
  includes(outer: Folder, inner: Folder, kind: Check['kind']): boolean;
  /** Folders that a package names as its members, as globs. They are searched however deep they lie. */
  members?(folder: Folder): string[];
  /** Whether a package needs another one of the project to be built first. */
  needs?(folder: Folder, other: Folder): boolean;
}

/** Whether a workspace's globs, of which those beginning with `!` exclude, take in this relative path. */
export function isMember(globs: string[], path: string): boolean {
  const matches = (glob: string) => picomatch.isMatch(path, glob.replace(/^!|\/$/g, '') || '.');
  const excluding = (glob: string) => glob.startsWith('!');
  return globs.some((glob) => !excluding(glob) && matches(glob)) && !globs.filter(excluding).some(matches);
}
