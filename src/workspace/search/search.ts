import { readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import picomatch from 'picomatch';
import { limits } from '../../limits.ts';
import { redact } from '../../redact.ts';
import { attempt, Refusal } from '../../refusal.ts';
import { isBinary } from '../files/content.ts';
import { linesOf, partOfLine } from '../files/lines.ts';
import { readBytes } from '../files/log.ts';
import { entryAt } from '../files/lookup.ts';
import { posixRelative, resolvePath } from '../files/paths.ts';
import { contains, type Place } from '../files/projects.ts';
import { isSecret } from '../files/secrets.ts';
import { alwaysIgnored, governingRepository, literalRule, personalIgnoreFile } from '../history/ignore-rules.ts';
import { ripgrep } from './ripgrep.ts';
import { learnFiles, learnSecrets } from './secrets.ts';

interface Query {
  pattern?: string;
  glob?: string;
  context?: number;
  page?: number;
}

/** A file, and its numbered lines as ripgrep prints them. */
interface Found {
  path: string;
  lines: string;
}

const ownRulesOnly = ['--no-require-git', '--no-ignore-parent', '--ignore-file=.gitignore'];
const maxContext = 20;
const lineCharacters = 300;
/** ripgrep would pass over source with a NUL in it, so it searches every file, and binary ones are left out afterwards. */
const matching = ['--heading', '--column', '--with-filename', '--crlf', '--text', '--max-columns-preview'];
const pageCharacters = limits.replyCharacters - 200;

/**
 * Lines that match a regular expression, under the name of their file; with no pattern, the files themselves.
 * Ignored files are searched only where the glob names their folder, and secret files never.
 */
export async function search(place: Place, query: Query, signal: AbortSignal): Promise<string> {
  const { pattern, glob, context = 0, page = 1 } = query;
  const { folder, names, accepts } = scopeOf(place, glob);
  const what = pattern ? [...matching, `--max-columns=${lineCharacters}`] : ['--files'];
  if (pattern) what.push(`--context=${Math.min(context, maxContext)}`, `--regexp=${pattern}`);
  if (pattern && /\n|(?<!\\)\\n/.test(pattern)) what.push('--multiline');
  const [ignored] = await Promise.all([ignoring(place), learnSecrets(place)]);
  const args = [...ignored, ...what, ...names, '--', folder || '.'];
  const { output, complete } = await ripgrep(place.root, args, signal);
  const found = (pattern ? parseMatches(output) : parseFiles(output))
    .filter(({ path }) => accepts(path) && !isSecret(path) && !(pattern && isBinaryFile(join(place.root, path))))
    .sort((a, b) => (a.path < b.path ? -1 : 1));
  await learnFiles(place.root, pattern ? found.map(({ path }) => path) : []);
  if (found.length === 0 && complete) {
    return `No ${pattern ? 'matches' : 'files'}. Ignored files are searched only when glob names their folder.`;
  }
  const pages = paginate(found.map((file) => aroundMatches(place, file)));
  const shown = pages[page - 1];
  if (shown === undefined) throw new Refusal(`There is no page ${page}. Choose within 1-${pages.length}.`);
  if (!complete) return `${shown}\n[Too many results to page through. Narrow the pattern or the glob.]`;
  if (page === pages.length) return shown;
  return `${shown}\n[Page ${page} of ${pages.length}, ${found.length} files in all. Pass page: ${page + 1}, or narrow the search.]`;
}

/** Where to look and what to keep. ripgrep's own --glob would override the ignore rules, which a file type does not. */
function scopeOf(place: Place, glob: string | undefined) {
  const everything = { names: [], accepts: () => true };
  if (!glob) return { folder: '', ...everything };
  const scanned = picomatch.scan(glob, { unescape: true });
  if (entryAt(join(place.root, glob)) || (!scanned.isGlob && !scanned.negated && glob.includes('/'))) {
    const { absolute, relative } = resolvePath(place, glob, 'read');
    const entry = entryAt(absolute);
    if (!entry?.isFile() && !entry?.isDirectory()) {
      throw new Refusal(`${glob} is not a file or a folder. Try a glob such as **/${posix.basename(glob)}.`);
    }
    return { folder: relative, ...everything };
  }
  const anywhere = !glob.includes('/');
  const { relative: folder } = resolvePath(place, (!anywhere && !scanned.negated && scanned.base) || '.', 'read');
  const matches = picomatch(anywhere || scanned.negated ? glob : scanned.glob, { dot: true, basename: anywhere });
  const name = /(?:^|\/)((?:[\w.*-]|\{[\w.,-]+\})+)$/.exec(glob)?.[1];
  return {
    folder,
    names: name && !scanned.negated && !name.includes('**') ? [`--type-add=named:${name}`, '--type=named'] : [],
    accepts: (path: string) => matches(folder ? path.slice(folder.length + 1) : path),
  };
}

/** ripgrep's options for leaving out what snapshots leave out. */
async function ignoring(place: Place): Promise<string[]> {
  const store = contains(place.root, place.home) ? [literalRule(posixRelative(place.root, place.home))] : [];
  const [repository, personal] = await Promise.all([governingRepository(place.root), personalIgnoreFile(place.root)]);
  return [
    ...['**/.claude/*.local.md*', ...alwaysIgnored, ...store].map((rule) => `--glob=!${rule}`),
    ...(entryAt(personal) ? [`--ignore-file=${personal}`] : []),
    ...(repository ? [] : ownRulesOnly),
  ];
}

const withoutDot = (path: string) => (path.startsWith('./') ? path.slice(2) : path);

function parseFiles(output: string): Found[] {
  const paths = output.split('\0').slice(0, -1);
  return paths.map((path) => ({ path: withoutDot(path), lines: '' }));
}

function parseMatches(output: string): Found[] {
  const blocks = output.replaceAll('\r\n', '\n').split('\n\n');
  return blocks.flatMap((block) => {
    const end = block.indexOf('\0');
    return end < 0 ? [] : { path: withoutDot(block.slice(0, end)), lines: block.slice(end + 1).replace(/\n$/, '') };
  });
}

const isBinaryFile = (file: string) => attempt(() => isBinary(readBytes(file, 0, 8000)));

/** Drops ripgrep's columns. Of a long line it prints the start, so that is replaced by the part around the first match. */
function aroundMatches({ root }: Place, { path, lines }: Found): Found {
  const file = join(root, path);
  let whole: string[] | undefined;
  const shown = lines.split('\n').map((printed) => {
    const [start = '', number, byte] = /^(\d+)(?::(\d+):|-)/.exec(printed) ?? [];
    const [label, text] = [byte ? `${number}:` : start, printed.slice(start.length)];
    if (!/ \[\.\.\. (omitted end of long line|\d+ more match(es)?)\]$/.test(text)) return label + text;
    whole ??= attempt(() => ((entryAt(file)?.size ?? 0) <= limits.fileBytes ? linesOf(readFileSync(file)) : [])) ?? [];
    const line = whole[Number(number) - 1];
    if (line === undefined) return label + text;
    const column = redact(Buffer.from(line).toString('utf8', 0, Number(byte ?? 1))).length;
    return label + partOfLine(line, `${path}:${number}`, lineCharacters, column - lineCharacters / 3);
  });
  return { path, lines: shown.join('\n') };
}

/** Cuts at lines. A file that runs over onto the next page is named there again. */
function paginate(found: Found[]): string[] {
  const pages: string[] = [];
  let page = '';
  for (const { path, lines } of found) {
    let rest = lines;
    for (;;) {
      const room = pageCharacters - page.length - path.length - 2;
      const end = rest.length <= room ? rest.length : rest.lastIndexOf('\n', room);
      if (end >= 0) page += end > 0 ? `${path}\n${rest.slice(0, end)}\n` : `${path}\n`;
      if (end === rest.length) break;
      pages.push(page.slice(0, -1));
      page = '';
      rest = rest.slice(end + 1);
    }
  }
  return [...pages, page.slice(0, -1)];
}
