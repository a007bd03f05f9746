import { readlinkSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, posix, relative, resolve, sep } from 'node:path';
import { Refusal, succeeds } from '../../refusal.ts';
import { entryAt } from './lookup.ts';
import { contains, type Place } from './projects.ts';
import { isSecret } from './secrets.ts';

const maxLinks = 40;
const gitFolder = /(^|\/)\.git[. ]*(\/|$)/i;
const settings =
  /(^|\/)(\.gatechart|\.claude\/(agents|skills|hooks|settings(\.local)?\.json)|\.mcp\.json|\.(cursor|vscode)\/mcp\.json)(\/|$)/i;

/**
 * Where an agent's path really leads, or a Refusal if agents may not go there. The file need not exist.
 * Links are followed, except that `delete` means a link itself.
 */
export function resolvePath(
  place: Pick<Place, 'root' | 'home'> & Partial<Place>,
  path: string,
  access: 'read' | 'write' | 'delete',
): { absolute: string; relative: string } {
  if (path === '' || path.includes('\0')) throw new Refusal('That is not a path. Give one relative to the project.');
  const named = resolve(place.root, path);
  const absolute = access === 'delete' ? join(followLinks(dirname(named)), basename(named)) : followLinks(named);
  // A checkout has only links to the project's dependencies.
  if (
    access === 'read' &&
    place.around &&
    place.project &&
    contains(place.root, named) &&
    contains(place.project, absolute) &&
    !whyClosed(posixRelative(place.root, named), false)
  )
    return resolvePath({ root: place.project, home: place.home }, absolute, access);
  if (!contains(place.root, absolute)) {
    throw new Refusal(`${path} leads outside the project. Give a path within ${place.root}.`);
  }
  if (contains(place.home, absolute) && !contains(place.home, place.root))
    throw new Refusal(`${path} is in gatechart's store. Use inspect to read a run.`);
  // The name counts as well as the target: `.env` is no less secret for being a link.
  for (const each of [absolute, named].filter((candidate) => contains(place.root, candidate))) {
    const reason = whyClosed(posixRelative(place.root, each), access !== 'read');
    if (reason) throw new Refusal(`${path} ${reason}`);
  }
  return { absolute, relative: posixRelative(place.root, absolute) };
}

export function whyClosed(path: string, writing: boolean, mayBeSecret = false): string | undefined {
  if (gitFolder.test(path)) return "is git's own data, which is closed to agents. Work on the project's files.";
  if (!mayBeSecret && isSecret(path))
    return 'may hold secrets, so it is closed to agents. Ask the user for what you need from it.';
  if (!writing) return undefined;
  if (settings.test(path)) return 'sets the rules for agents, so they cannot change it. Ask the user to.';
  if (isStateFile(path)) return 'is a state file, which gatechart writes itself. Leave it as it is.';
  return undefined;
}

export function isStateFile(path: string): boolean {
  return /(^|\/)\.claude\/[^/]*\.local\.md[^/]*$/i.test(path);
}

export function posixRelative(from: string, to: string): string {
  return relative(from, to).split(sep).join('/');
}

/** The folders that lead to a path, outermost first. */
export function foldersAbove(path: string): string[] {
  const parent = posix.dirname(path);
  return parent === '.' ? [] : [...foldersAbove(parent), parent];
}

/** Every folder that leads to one of these paths. */
export function foldersAboveAll(paths: string[]): Set<string> {
  const folders = new Set<string>();
  const add = (path: string) => {
    const parent = path.slice(0, Math.max(path.lastIndexOf('/'), 0));
    if (parent === '' || folders.has(parent)) return;
    add(parent);
    folders.add(parent);
  };
  paths.forEach(add);
  return folders;
}

/** Whether a relative path is one of these, or lies in one. */
export function isUnder(path: string, places: { has(path: string): boolean }): boolean {
  return [...foldersAbove(path), path].some((each) => places.has(each));
}

/** Like realpath, for a path that may not exist and a link that may dangle. */
export function followLinks(path: string, followed = 0): string {
  try {
    return realpathSync.native(path);
  } catch {
    if (dirname(path) === path) return path;
    const here = join(followLinks(dirname(path), followed), basename(path));
    if (!entryAt(here)?.isSymbolicLink()) return here;
    if (followed === maxLinks) throw new Refusal(`${path} is a loop of links. Give the path of a real file.`);
    return followLinks(resolve(dirname(here), readlinkSync(here)), followed + 1);
  }
}

/** Whether there is something at this path that an agent may read. */
export function existsIn(place: Place, path: string): boolean {
  return succeeds(() => statSync(resolvePath(place, path, 'read').absolute));
}
