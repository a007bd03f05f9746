import { existsSync, linkSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { latestFew } from '../../collections.ts';
import { limits } from '../../limits.ts';
import { languageOf } from '../files/classify.ts';
import { writeDurably } from '../files/durable.ts';
import { type Entry, folderReader, lookAround, pacer } from '../files/folders.ts';
import { entryAt, onDisk, textIn } from '../files/lookup.ts';
import { temporaryIn, withTemporary } from '../files/owners.ts';
import { isStateFile } from '../files/paths.ts';
import type { Place } from '../files/projects.ts';
import { type GitPlace, gitList } from './git.ts';
import { foreignFolders, literalRule, outerRules, ownRules } from './ignore-rules.ts';
import { listTree, type Store } from './objects.ts';

// Which files a run's snapshots cover. It is fixed at the run's start, so editing .gitignore neither hides a change
// nor exposes an ignored file to undo.

const Paths = z.array(z.string());
const emptyBlob = 'e69de29bb2d1d6434b8b29ae775ad8c2e48c5391';
// A .gitignore that ignores itself must still be found.
const keepIgnoreFiles = '!.gitignore';

export const snapshotFolder = (runDir: string) => join(runDir, 'snapshots');
const rulesFile = (runDir: string) => join(snapshotFolder(runDir), 'ignore');
const forcedFile = (runDir: string) => join(snapshotFolder(runDir), 'forced.json');
const asideFile = (runDir: string) => join(snapshotFolder(runDir), 'aside.json');

export const hasScope = (runDir: string) => existsSync(rulesFile(runDir));

/** Fixes the run's ignore rules, and returns the files that are in scope now. */
export async function fixScope(place: Place, runDir: string, at: GitPlace): Promise<Set<string>> {
  const folder = snapshotFolder(runDir);
  const trackedHere = trackedFiles(place.root, '');
  const outer = await outerRules(place);
  const found = await withTemporary(folder, (outerFile) => {
    writeFileSync(outerFile, `${outer.join('\n')}\n`);
    const rules = [`--exclude-from=${outerFile}`, '--exclude-per-directory=.gitignore', `--exclude=${keepIgnoreFiles}`];
    return walk({ ...at, index: temporaryIn(folder) }, rules);
  });
  const trackedBelow = await Promise.all(found.repositories.map((nested) => trackedFiles(place.root, nested)));
  const foreign = foreignFolders(place, found.files);
  const prefixes = foreign.map((path) => `${path}/`).filter((path) => existsSync(join(place.root, path)));
  const files = new Set(found.files.filter((path) => !prefixes.some((prefix) => path.startsWith(prefix))));
  const forced = [await trackedHere, ...trackedBelow].flatMap((paths) => paths.filter((path) => !files.has(path)));
  const fixed = [...outer, ...ownRules(place, found.files), ...foreign.map((path) => `${literalRule(path)}/`)];
  if (forced.length > 0) writeDurably(forcedFile(runDir), JSON.stringify(forced), folder);
  writeDurably(rulesFile(runDir), `${[...fixed, keepIgnoreFiles].join('\n')}\n`, folder);
  for (const path of forced) files.add(path);
  return files;
}

/** What was ignored or set aside in a folder stays so when the folder moves. */
export function carryRules(runDir: string, from: string, to: string): void {
  const spellings = [`${literalRule(from)}/`, `${literalRule(from).slice(1)}/`];
  const rules = textIn(rulesFile(runDir)).split('\n');
  const carried = rules.flatMap((rule) => {
    const sign = rule.startsWith('!') ? '!' : '';
    const start = spellings.find((each) => rule.startsWith(sign + each) && rule !== sign + each);
    return start ? [rule, `${sign}${literalRule(to)}/${rule.slice(sign.length + start.length)}`] : rule;
  });
  if (carried.length > rules.length) writeDurably(rulesFile(runDir), carried.join('\n'), snapshotFolder(runDir));
  const aside = [...asideFiles(runDir)].filter((path) => path.startsWith(`${from}/`));
  setAside(
    runDir,
    aside.map((path) => to + path.slice(from.length)),
  );
}

/** Files in scope that the index lacks, other than forced ones. */
export async function unindexedFiles(runDir: string, at: GitPlace & { index: string }): Promise<string[]> {
  return (await walk(at, [`--exclude-from=${rulesFile(runDir)}`])).files;
}

/** For each set of rules, whether they ignore the paths that git has been asked about. */
const answers = latestFew<Map<string, boolean>>(4);

/** The same for a tree, from what this process knows of the folders. Unless some name is new, git need not be asked. */
export async function newFiles(runDir: string, store: Store, tree: string): Promise<string[]> {
  const [rules, read] = [textIn(rulesFile(runDir)), folderReader(store.cwd)];
  const isIgnored = answers.get(rules, () => new Map());
  // No rule ignores a .gitignore, so one in a folder is ignored only if the folder is.
  const question = ({ path, kind }: Entry) => (kind === 'folder' ? `${path}/.gitignore` : path);
  const files: string[] = [];
  let { outside: entries } = await lookAround(store.cwd, await listTree(store, tree));
  while (entries.length > 0) {
    const storable = entries.filter(
      ({ path }) => onDisk(path) === path && !/(^|\/)\.git$/.test(path) && !isStateFile(path),
    );
    const unknown = storable.map(question).filter((path) => !isIgnored.has(path));
    const ignored = unknown.length > 0 ? await checkIgnore(runDir, store, rules, unknown) : [];
    for (const [index, path] of unknown.entries()) isIgnored.set(path, ignored[index] === true);
    const inScope = storable.filter((entry) => !isIgnored.get(question(entry)));
    for (const { path, kind } of inScope) if (kind !== 'folder') files.push(path);
    entries = inScope.flatMap(({ path, kind }) => (kind === 'folder' && read(path)?.entries) || []);
  }
  return files;
}

/** Whether these rules ignore each path. git is asked in an empty folder, where it finds no other rules. */
function checkIgnore(runDir: string, { gitDir }: Store, rules: string, paths: string[]): Promise<boolean[]> {
  const args = ['--no-literal-pathspecs', 'check-ignore', '-z', '--stdin', '--no-index', '--verbose', '--non-matching'];
  // git fails unless some rule matches, as one does the last of these.
  const asked = [...paths, '.gitignore'].map((path) => `./${path}`);
  return withTemporary(snapshotFolder(runDir), async (cwd) => {
    mkdirSync(cwd);
    writeFileSync(join(cwd, '.gitignore'), rules);
    const fields = await gitList({ gitDir, cwd }, args, asked);
    // The third of a path's four fields is the rule that decides.
    return paths.map((_, index) => /^[^!]/.test(fields[4 * index + 2] ?? ''));
  });
}

/** Files that the rules would ignore, but that the user's git tracks. */
export const forcedFiles = (runDir: string) => readPaths(forcedFile(runDir));

export const asideFiles = (runDir: string) => new Set(readPaths(asideFile(runDir)));

export function setAside(runDir: string, paths: string[]): void {
  if (paths.length > 0) writeAside(runDir, new Set([...asideFiles(runDir), ...paths]));
}

/**
 * Sets aside the untracked data among new files that would swell the store: each large file, then the largest of the
 * rest until they fit. Code always stays, and so does what the user's git tracks.
 */
export async function setBulkAside(root: string, runDir: string, added: string[]): Promise<void> {
  const [aside, pace] = [asideFiles(runDir), pacer()];
  const data: { path: string; size: number }[] = [];
  for (const path of added.filter((each) => !aside.has(each) && !languageOf(each))) {
    await pace();
    data.push({ path, size: entryAt(join(root, path))?.size ?? 0 });
  }
  const bulkAmong = (files: typeof data) => {
    let total = 0;
    const isPastLimit = ({ size }: { size: number }) => {
      total += size;
      return size > limits.snapshotFileBytes || total > limits.snapshotDataBytes;
    };
    return files.toSorted((a, b) => a.size - b.size).filter(isPastLimit);
  };
  if (bulkAmong(data).length === 0) return;
  const tracked = new Set(await trackedFiles(root, ''));
  setAside(
    runDir,
    bulkAmong(data.filter(({ path }) => !tracked.has(path))).map(({ path }) => path),
  );
}

/** Brings files that were set aside back into scope. */
export function bringBack(runDir: string, paths: string[]): void {
  const aside = asideFiles(runDir);
  if (paths.filter((path) => aside.delete(path)).length > 0) writeAside(runDir, aside);
}

function writeAside(runDir: string, paths: Set<string>): void {
  mkdirSync(snapshotFolder(runDir), { recursive: true, mode: 0o700 });
  writeDurably(asideFile(runDir), JSON.stringify([...paths]), snapshotFolder(runDir));
}

function readPaths(file: string): string[] {
  return Paths.parse(JSON.parse(textIn(file) || '[]'));
}

async function trackedFiles(root: string, folder: string): Promise<string[]> {
  // This fails in a plain folder, where nothing is tracked.
  const paths = await gitList({ cwd: join(root, folder) }, ['ls-files', '-z']).catch(() => []);
  return paths.map((path) => folder + path);
}

/** Lists the files that an index lacks, those in nested repositories included. */
async function walk(
  at: GitPlace & { index: string },
  rules: string[],
): Promise<{ files: string[]; repositories: string[] }> {
  const files = await gitList(at, ['ls-files', '-z', '--others', ...rules]);
  const repositories = files.filter((path) => path.endsWith('/'));
  if (repositories.length === 0) return { files, repositories };
  // git stops at a nested repository, unless the index already has some file in it.
  return withTemporary(dirname(at.index), async (index) => {
    if (existsSync(at.index)) linkSync(at.index, index);
    const placeholders = repositories.map((folder) => `100644 ${emptyBlob}\t${folder}.gatechart-placeholder`);
    await gitList({ ...at, index }, ['update-index', '-z', '--index-info'], placeholders);
    const below = await walk({ ...at, index }, rules);
    return { files: below.files, repositories: [...repositories, ...below.repositories] };
  });
}

/** Makes one run's snapshots cover the same files as another's. These paths are left out too, even as links. */
export function copyScope(from: string, to: string, leftOut: string[]): void {
  const folder = snapshotFolder(to);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  for (const file of [forcedFile, asideFile]) writeDurably(file(to), textIn(file(from)), folder);
  writeDurably(rulesFile(to), `${textIn(rulesFile(from))}${leftOut.map(literalRule).join('\n')}\n`, folder);
}
