import { createHash } from 'node:crypto';
import { realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { attempt, Refusal } from '../../refusal.ts';
import { entryAt } from './lookup.ts';

/** A project as the user knows it, and the store that keeps its runs, snapshots and grants. Both are real paths. */
export interface Project {
  project: string;
  home: string;
}

/** Where a run works: one checkout of a project. All of a project's checkouts share its settings and its part of the store. */
export interface Place extends Project {
  /** The checkout's folder, which is the project's own unless the run has a copy to itself. */
  root: string;
  /** For such a copy: the folder that holds it, with links to what lies around the project. */
  around?: string;
}

export const checkoutFolder = (runDir: string) => join(runDir, 'checkout');

/** Where an isolated run keeps its snapshots of the project itself, as a run's own folder does those of its checkout. */
export const projectRecords = (runDir: string) => join(runDir, 'project');

/** Claude Desktop passes an option that the user left empty as its literal placeholder. */
export const isPlaceholder = (value: string) => /^\$\{.*\}$/.test(value);

/** The real paths of the folders that the server may work in. Those that do not exist are skipped. */
export function allowedFolders(given: string[], cwd: string): string[] {
  const named = given.filter((path) => path !== '' && !isPlaceholder(path));
  if (named.length > 0) return [...new Set(named.flatMap((path) => realFolder(cwd, path) ?? []))];
  const here = realFolder(cwd, '.');
  return here === undefined || here === dirname(here) || here === realFolder(cwd, '~') ? [] : [here];
}

/** The real path of the project that a call means: a path in an allowed folder, or such a folder's name. */
export function resolveProject(folders: string[], requested?: string): string {
  const [first] = folders;
  if (first === undefined) {
    throw new Refusal('No project folder is allowed. Start the server with --project and the path of a folder.');
  }
  const allowed = folders.join(', ');
  if (!requested) {
    if (folders.length === 1) return first;
    throw new Refusal(`There are several projects. Pass one as project: ${allowed}.`);
  }
  const found = folders.flatMap(
    (folder) => realFolder(folder, requested) ?? (basename(folder) === requested ? folder : []),
  );
  const [project, other] = new Set(found.filter((path) => folders.some((folder) => contains(folder, path))));
  if (other !== undefined) throw new Refusal(`${requested} could be ${project} or ${other}. Pass the full path.`);
  if (project !== undefined) return project;
  throw new Refusal(
    found.length === 0
      ? `The project ${requested} is not a folder. Pass a folder within ${allowed}.`
      : `The project ${requested} is outside the allowed folders (${allowed}). Pass one of them, or ask the user to add it with --project.`,
  );
}

/** Whether `path` is `folder` or lies below it. Links are not followed. */
export function contains(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== '..' && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

/** The store's folder for this project. It may not exist yet. */
export function projectStore(place: Project): string {
  return join(place.home, 'projects', createHash('sha256').update(place.project).digest('hex').slice(0, 16));
}

function realFolder(from: string, path: string): string | undefined {
  const real = attempt(() => realpathSync.native(resolve(from, path.replace(/^~(?=$|[\\/])/, homedir))));
  return real && entryAt(real)?.isDirectory() ? real : undefined;
}
