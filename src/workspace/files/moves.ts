import { join, posix } from 'node:path';
import { Refusal } from '../../refusal.ts';
import { refuseUnlessRoomFor } from './edits.ts';
import { cacheNames, dependencyFolders } from './generated.ts';
import { entryAt, namesOnDisk } from './lookup.ts';
import { resolvePath, whyClosed } from './paths.ts';
import { contains, type Place } from './projects.ts';
import { missing } from './reading.ts';
import { isPrivate, isSecret, mayHoldSecrets } from './secrets.ts';

export interface Move {
  from: string;
  to: string;
  /** The files and links that move, each under its old and its new name. Installed packages and caches go along unlisted. */
  files: [from: string, to: string][];
}

/** Works out a move of a file, a link or a folder, which replaces nothing. The ledger makes it. */
export function planMove(place: Place, path: string, destination: string): Move {
  const source = resolvePath(place, path, 'delete');
  const target = resolvePath(place, destination, 'delete');
  const [from, to] = [source.relative, target.relative];
  const [entry, inTheWay] = [entryAt(source.absolute), entryAt(target.absolute)];
  if (!entry) throw missing(place, from);
  if (contains(source.absolute, target.absolute)) throw new Refusal(`${path} cannot be moved into or onto itself.`);
  if (contains(source.absolute, place.home)) throw new Refusal(`${path} holds gatechart's store. Move the rest of it.`);
  // Where the filesystem ignores case, a file is already there under its new spelling.
  const isRespelling = inTheWay?.ino === entry.ino && from.toLowerCase() === to.toLowerCase();
  if (!isRespelling && (inTheWay?.isDirectory() || (!entry.isDirectory() && /[\\/]$/.test(destination)))) {
    const whole = posix.join(to, posix.basename(from));
    throw new Refusal(`${destination} is a folder. Give the whole new path, such as ${whole}.`);
  }
  if (!isRespelling && inTheWay) throw new Refusal(`${to} already exists. To replace it, delete_file it first.`);
  refuseUnlessRoomFor(place, target);

  const files: Move['files'] = [];
  function visit(old: string, next: string): void {
    const objection = whyStays(old, next);
    if (objection) throw new Refusal(`Nothing was moved: ${objection}`);
    if (!entryAt(join(place.root, old))?.isDirectory()) return void files.push([old, next]);
    for (const name of namesOnDisk(join(place.root, old))) {
      if (![...dependencyFolders, ...cacheNames].includes(name)) visit(`${old}/${name}`, `${next}/${name}`);
    }
  }
  visit(from, to);
  return { from, to, files };
}

/** A secret file may go along with its folder, provided that its new name guards it as well as its old one. */
function whyStays(old: string, next: string): string | undefined {
  if ([isSecret, isPrivate, mayHoldSecrets].some((guards) => guards(old) && !guards(next))) {
    return `${old} may hold secrets, which the name ${next} would not protect. Ask the user to move it.`;
  }
  const closed = [old, next].find((each) => whyClosed(each, true, isSecret(old)));
  return closed && `${closed} ${whyClosed(closed, true, isSecret(old))}`;
}
