import { readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { closest, distance } from 'fastest-levenshtein';
import { limits } from '../../limits.ts';
import { messageOf, Refusal } from '../../refusal.ts';
import { listed } from '../../wording.ts';
import { isBinary, type Picture, pictureTypeOf } from './content.ts';
import { linesOf, partOfLine } from './lines.ts';
import { lookAlikePath } from './look-alikes.ts';
import { entryAt, readableNames } from './lookup.ts';
import { resolvePath } from './paths.ts';
import type { Place } from './projects.ts';

const lineCharacters = 2000;
/** With less room than this, a file is put off until the next call rather than shown as a scrap. */
const leastShare = lineCharacters + 500;
const mostPictures = 10;

interface Excerpt {
  /** The file that the spec names, if agents may read there. */
  path?: string;
  picture?: Picture;
  size: number;
  failed?: boolean;
  show(room: number): string;
}

/**
 * Numbered lines of each `file`, `file:10-80` or `file:line:column`, within `budget` characters. A bad path is reported
 * in its place. Pictures are named, and go to `onRead`.
 */
export function readFiles(
  place: Place,
  specs: string[],
  budget = limits.replyCharacters,
  onRead?: (path: string, picture?: Picture) => void,
): string {
  if (specs.length === 0) throw new Refusal('No paths were given. Pass some, such as src/a.ts or src/a.ts:10-80.');
  const waiting = [...new Set(specs)];
  const later = () => (waiting.length > 0 ? `[No room for ${listed(waiting, 10)}. Read them in another call.]` : '');
  const excerpts: Excerpt[] = [];
  let promised = 0;
  for (const spec of [...waiting]) {
    const excerpt = excerptOf(place, spec, budget);
    promised += (excerpt.picture ? excerpt.size : Math.min(excerpt.size, leastShare)) + 2;
    if (excerpts.length > 0 && promised + later().length > budget) break;
    excerpts.push(excerpt);
    if (excerpt.path !== undefined) onRead?.(excerpt.path, excerpt.picture);
    waiting.shift();
  }
  // The smallest go first, so that the room they leave is shared among the larger ones.
  const shown = new Map<Excerpt, string>();
  let room = budget - later().length;
  for (const excerpt of excerpts.toSorted((a, b) => a.size - b.size)) {
    const text = excerpt.show(room / (excerpts.length - shown.size) - 2);
    shown.set(excerpt, text);
    room -= text.length + 2;
  }
  const reply = [...excerpts.map((excerpt) => shown.get(excerpt)), later()].filter(Boolean).join('\n\n');
  if (waiting.length === 0 && excerpts.every((excerpt) => excerpt.failed)) throw new Refusal(reply);
  return reply;
}

interface File {
  absolute: string;
  relative: string;
}

/** The bytes of a text file, or a Refusal that says what is there instead. */
export const textFileBytes = (place: Place, file: File) => refuseIfBinary(file, fileBytes(place, file));

function fileBytes(place: Place, { absolute, relative }: File): Buffer {
  const entry = entryAt(absolute);
  if (!entry) throw missing(place, relative);
  if (entry.isDirectory()) {
    throw new Refusal(`${relative || '.'} is a folder. List it by passing it to search as glob.`);
  }
  if (!entry.isFile()) throw new Refusal(`${relative} is not a regular file. Choose another.`);
  if (entry.size > limits.fileBytes) {
    throw new Refusal(`${relative} has ${entry.size} bytes, over the limit of ${limits.fileBytes}. Use search on it.`);
  }
  return readFileSync(absolute);
}

function refuseIfBinary({ relative }: File, bytes: Buffer): Buffer {
  if (!isBinary(bytes)) return bytes;
  throw new Refusal(
    `${relative} is a binary file (${bytes.length} bytes). Only text can be edited, and only text or PNG, JPEG, GIF and WebP pictures read.`,
  );
}

/** A file whose name only looks like a range is taken by that name. */
export function parseSpec({ root }: Place, spec: string) {
  const range = entryAt(join(root, spec)) ? null : /^(.+?):(\d+)(?:-(\d*)|:(\d+))?$/.exec(spec);
  const [, path = spec, start = '1', end = range ? start : '', column = '1'] = range ?? [];
  return { path, first: Math.max(1, Number(start)), last: Number(end) || Infinity, column: Number(column) };
}

function excerptOf(place: Place, spec: string, budget: number): Excerpt {
  let found: string | undefined;
  try {
    const wanted = parseSpec(place, spec);
    const file = resolvePath(place, wanted.path, 'read');
    found = file.relative;
    const bytes = fileBytes(place, file);
    const mimeType = pictureTypeOf(bytes);
    if (mimeType) return pictureExcerpt(found, bytes, mimeType, budget);
    const lines = linesOf(refuseIfBinary(file, bytes));
    if (lines.length === 0) return { ...notice(`${found} is empty.`), path: found };
    const range = { ...wanted, path: found, last: Math.min(lines.length, wanted.last) };
    if (range.first > range.last)
      throw new Refusal(`${spec} is no range in ${found}. Choose within 1-${lines.length}.`);
    const show = (room: number) => showLines(lines, range, room);
    return { path: found, size: show(budget).length, show };
  } catch (error) {
    return { ...notice(messageOf(error)), path: found, failed: true };
  }
}

function notice(text: string): Excerpt {
  return { size: text.length, show: () => text };
}

/** A picture takes as great a share of the reply's room as it does of the bytes that pictures may have. */
function pictureExcerpt(path: string, bytes: Buffer, mimeType: Picture['mimeType'], budget: number): Excerpt {
  if (bytes.length > limits.pictureBytes) {
    throw new Refusal(
      `${path} has ${bytes.length} bytes, and a picture may have ${limits.pictureBytes}. Scale a copy down.`,
    );
  }
  return {
    ...notice(`${path} is a picture (${mimeType}, ${bytes.length} bytes).`),
    path,
    picture: { mimeType, data: bytes.toString('base64') },
    size: budget * Math.max(bytes.length / limits.pictureBytes, 1 / mostPictures),
  };
}

function showLines(lines: string[], { path, first, last, column }: ReturnType<typeof parseSpec>, room: number): string {
  const rest = (from: number) => `\n[Rest: ${path}:${from}-${last}]`;
  let text = last - first + 1 === lines.length ? path : `${path} (${lines.length} lines)`;
  // A line that is asked for alone may take all the room.
  const width = first === last ? Math.max(lineCharacters, Math.floor(room) - 2 * text.length - 100) : lineCharacters;
  for (let number = first; number <= last; number++) {
    const line = `\n${number}\t${partOfLine(lines[number - 1] ?? '', `${path}:${number}`, width, column)}`;
    const needed = text.length + line.length + (number < last ? rest(number + 1).length : 0);
    if (number > first && needed > room) return text + rest(number);
    text += line;
  }
  return text;
}

/** The refusal for a path where there is nothing, with the one that may have been meant. */
export function missing({ root }: Place, path: string): Refusal {
  const [folder, name] = [posix.dirname(path), posix.basename(path)];
  const names = readableNames(join(root, folder));
  const nearest = names.length > 0 ? closest(name, names) : undefined;
  const meant = lookAlikePath(root, path) ?? (nearest && distance(name, nearest) <= 2 && posix.join(folder, nearest));
  return new Refusal(`${path} does not exist. ${meant ? `Did you mean ${meant}?` : 'Find it with search and a glob.'}`);
}
