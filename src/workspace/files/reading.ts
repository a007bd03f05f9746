import { readdirSync, readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { closest, distance } from 'fastest-levenshtein';
import { limits } from '../../limits.ts';
import { messageOf, Refusal } from '../../refusal.ts';
import { listed } from '../../wording.ts';
import { linesOf, numbered } from './lines.ts';
import { entryAt } from './lookup.ts';
import { posixRelative, resolvePath } from './paths.ts';
import type { Place } from './projects.ts';

const lineCharacters = 2000;
/** With less room than this, a file is put off until the next call rather than shown as a scrap. */
const leastShare = lineCharacters + 500;

interface Excerpt {
  /** The file that the spec names, if agents may read there. */
  path?: string;
  size: number;
  failed?: boolean;
  show(room: number): string;
}

/** Numbered lines of each `file` or `file:10-80`, within `budget` characters. A bad path is reported in its place. */
export function readFiles(
  place: Place,
  specs: string[],
  budget = limits.replyCharacters,
  onRead?: (path: string) => void,
): string {
  if (specs.length === 0) throw new Refusal('No paths were given. Pass some, such as src/a.ts or src/a.ts:10-80.');
  const waiting = [...new Set(specs)];
  const later = () => (waiting.length > 0 ? `[No room for ${listed(waiting, 10)}. Read them in another call.]` : '');
  const excerpts: Excerpt[] = [];
  let promised = 0;
  for (const spec of [...waiting]) {
    const excerpt = excerptOf(place, spec, budget);
    promised += Math.min(excerpt.size, leastShare) + 2;
    if (excerpts.length > 0 && promised + later().length > budget) break;
    excerpts.push(excerpt);
    if (excerpt.path !== undefined) onRead?.(excerpt.path);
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

/** As git judges it. */
export const isBinary = (bytes: Buffer) => bytes.subarray(0, 8000).includes(0);

/** The bytes of a text file, or a Refusal that says what is there instead. */
export function textFileBytes(place: Place, file: { absolute: string; relative: string }): Buffer {
  const { absolute, relative } = file;
  const entry = entryAt(absolute);
  if (!entry) throw new Refusal(`${relative} does not exist. ${suggestion(place, absolute)}`);
  if (entry.isDirectory()) {
    throw new Refusal(`${relative || '.'} is a folder. List it by passing it to search as glob.`);
  }
  if (!entry.isFile()) throw new Refusal(`${relative} is not a regular file. Choose another.`);
  if (entry.size > limits.fileBytes) {
    throw new Refusal(`${relative} has ${entry.size} bytes, over the limit of ${limits.fileBytes}. Use search on it.`);
  }
  const bytes = readFileSync(absolute);
  if (isBinary(bytes)) {
    throw new Refusal(`${relative} is a binary file (${bytes.length} bytes). Only text can be read or edited.`);
  }
  return bytes;
}

function excerptOf(place: Place, spec: string, budget: number): Excerpt {
  let found: string | undefined;
  try {
    const range = entryAt(join(place.root, spec)) ? null : /^(.+):(\d+)(-\d*)?$/.exec(spec);
    const [, path = spec, start = '1', end = range ? `-${start}` : '-'] = range ?? [];
    const file = resolvePath(place, path, 'read');
    found = file.relative;
    const lines = linesOf(textFileBytes(place, file));
    if (lines.length === 0) return { ...notice(`${found} is empty.`), path: found };
    const first = Math.max(1, Number(start));
    const last = Math.min(lines.length, Number(end.slice(1)) || lines.length);
    if (first > last) throw new Refusal(`${spec} is no range in ${file.relative}. Choose within 1-${lines.length}.`);
    const show = (room: number) => showLines(file.relative, lines, first, last, room);
    return { path: found, size: show(budget).length, show };
  } catch (error) {
    return { ...notice(messageOf(error)), path: found, failed: true };
  }
}

function notice(text: string): Excerpt {
  return { size: text.length, show: () => text };
}

function showLines(path: string, lines: string[], first: number, last: number, room: number): string {
  const rest = (from: number) => `\n[Rest: ${path}:${from}-${last}]`;
  let text = last - first + 1 === lines.length ? path : `${path} (${lines.length} lines)`;
  // A line that is asked for alone may take all the room.
  const width = first === last ? Math.max(lineCharacters, Math.floor(room) - text.length - 50) : lineCharacters;
  for (let number = first; number <= last; number++) {
    const line = `\n${numbered(lines[number - 1] ?? '', number, width)}`;
    const needed = text.length + line.length + (number < last ? rest(number + 1).length : 0);
    if (number > first && needed > room) return text + rest(number);
    text += line;
  }
  return text;
}

function suggestion(place: Place, absolute: string): string {
  const [folder, name] = [dirname(absolute), basename(absolute)];
  const names = entryAt(folder)?.isDirectory() ? readdirSync(folder) : [];
  const nearest = names.length > 0 ? closest(name, names) : undefined;
  if (nearest === undefined || distance(name, nearest) > 2) return 'Find it with search and a glob.';
  return `Did you mean ${posixRelative(place.root, join(folder, nearest))}?`;
}
