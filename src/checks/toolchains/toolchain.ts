import picomatch from 'picomatch';
import { memoized } from '../../collections.ts';
import type { Check } from '../check.ts';
import type { Folder } from './folder.ts';

export type Language = 'JavaScript' | 'Python' | 'Rust' | 'Go' | 'JVM';

type Commands = Partial<Record<Check['kind'], string>>;

/** How one family of build tools is recognised and run. It reads files and runs nothing. */
export interface Toolchain {
  name: string;
  /** What its tests are taken to exercise; absent if that could be anything. */
  language?: Language;
  isPackage(folder: Folder): boolean;
  /** How its checks begin, in CI or in a script, once launchers and the program's folder are taken off. */
  programs: Partial<Record<Check['kind'], RegExp>>;
  /** Such a command as gatechart runs it: offline, and naming the tests that pass. */
  adapt?(command: string, folder: Folder): string;
  /** Calls of the package's own scripts, for where CI names none. */
  declared?(folder: Folder): Commands;
  /** The usual commands, for where the project declares none. */
  guess?(folder: Folder): Commands;
  /** Whether the check of this kind in `outer` also does the work of the package `inner`. */
  includes?(outer: Folder, inner: Folder, kind: Check['kind']): boolean;
  /** Folders that a package names as its members, as globs. They are searched however deep they lie. */
  members?(folder: Folder): string[];
  /** Whether a package needs another one of the project to be built first. */
  needs?(folder: Folder, other: Folder): boolean;
}

const matcherOf = memoized((glob: string) => picomatch(glob.replace(/^!|\/$/g, '') || '.'));

/** Whether a workspace's globs, of which those beginning with `!` exclude, take in this relative path. */
export function isMember(globs: string[], path: string): boolean {
  const matches = (glob: string) => matcherOf(glob)(path);
  const excluding = (glob: string) => glob.startsWith('!');
  return globs.some((glob) => !excluding(glob) && matches(glob)) && !globs.filter(excluding).some(matches);
}
