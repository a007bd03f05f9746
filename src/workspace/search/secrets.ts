import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { oncePerObject } from '../../collections.ts';
import { limits } from '../../limits.ts';
import { learnSecret } from '../../redact.ts';
import { textOf } from '../files/content.ts';
import { type Entry, folderReader, keepsTimes, pacer } from '../files/folders.ts';
import { cacheNames, dependencyFolders, isOutput } from '../files/generated.ts';
import { entryAt, isAccessible, namesIn } from '../files/lookup.ts';
import type { Place } from '../files/projects.ts';
import {
  isPrivate,
  isSettingsFile,
  isWordLike,
  mayHoldSecrets,
  secretGlobs,
  secretsAmong,
  secretsIn,
} from '../files/secrets.ts';
import { git, gitList } from '../history/git.ts';
import { repositoryOf } from '../history/repository.ts';
import { ripgrep } from './ripgrep.ts';

// Finds the secrets that a command or an agent could come across, and teaches them to the redactor.

/** A project's files that may hold secrets, and its nested repositories, ignored or not. */
export interface Sensitive {
  files: string[];
  repositories: string[];
  settings: string[];
  /** For a checkout: such files of the project itself, by their absolute paths. */
  originals?: string[];
}

/** Logins in the home folder. The sandbox hides most, but there may be no sandbox. */
const logins = `.npmrc .yarnrc.yml .netrc .pgpass .pypirc .gitconfig .git-credentials .config/git/credentials .aws/credentials
  .cargo/credentials .cargo/credentials.toml .config/pypoetry/auth.toml .config/pip/pip.conf .pip/pip.conf .gem/credentials
  .m2/settings.xml .gradle/gradle.properties .docker/config.json .config/gh/hosts.yml .my.cnf .bashrc .zshrc .profile`;

/** Too large to search on every command, and their keys and certificates are somebody else's examples. */
const unsearched = [...dependencyFolders, ...cacheNames, 'venv', 'site-packages', 'target'];

/** How long a search of the project's folders stands for a read. Commands search afresh. */
const listingMs = 5000;
const listings = new Map<string, { at: number; names?: string; found: Sensitive }>();
const learnt = new Map<string, string>();

/** Learns the secrets in the environment, the project and the home folder. Files that have not changed are not read again. */
export async function learnSecrets(
  { root, project, home }: Place,
  { env = {}, fresh = false }: { env?: Record<string, string>; fresh?: boolean } = {},
): Promise<Sensitive> {
  learnVariables({ ...process.env, ...env });
  const last = listings.get(root);
  const stands = last && !fresh && Date.now() - last.at < listingMs && (entryAt(root)?.mtimeMs ?? 0) < last.at;
  const listing = stands ? last : await searchAgain(root);
  listings.set(root, listing);
  const { files, repositories, settings } = listing.found;
  const remotes = ['.git', ...repositories].flatMap(
    (path) => repositoryOf(join(root, dirname(path)))?.configFile ?? [],
  );
  const others = [
    ...settings.map((path) => join(root, path)),
    ...remotes,
    ...logins.split(/\s+/).map((name) => join(homedir(), name)),
  ];
  await learnFiles(root, files, others);
  if (root === project) return listing.found;
  const original = await learnSecrets({ root: project, project, home }, { fresh });
  return { ...listing.found, originals: original.files.map((path) => join(project, path)) };
}

/** A search goes by names and ignore rules alone, so while those are as they were, so is what it finds. */
async function searchAgain(root: string) {
  const [at, last] = [Date.now(), listings.get(root)];
  const names = last && (await digestOfNames(root));
  return { at, names, found: last && names && names === last.names ? last.found : await findSensitive(root) };
}

/** Past this many, the names take too much memory to keep. */
const mostNames = 200_000;

const summaryOf = oncePerObject((entries: Entry[]) => ({
  digest: createHash('sha1').update(JSON.stringify(entries)).digest('hex'),
  folders: entries.flatMap(({ path, kind }) => (kind === 'folder' && !isUnsearched(basename(path)) ? path : [])),
  rules: entries.flatMap(({ path }) => (basename(path) === '.gitignore' ? path : [])),
}));

const isUnsearched = (name: string) => name === '.git' || unsearched.includes(name);

/** Undefined where searching is quicker than listing. */
async function digestOfNames(root: string): Promise<string | undefined> {
  if (!keepsTimes(root)) return undefined;
  const [read, pace, repository] = [folderReader(root), pacer(), repositoryOf(root)];
  const [folders, digests] = [['.'], ['']];
  const rules = repository ? [repository.excludeFile, join(repository.gitDir, 'index')] : [];
  let names = 0;
  for (const folder of folders) {
    await pace();
    const entries = read(folder)?.entries ?? [];
    names += entries.length;
    if (names > mostNames) return undefined;
    const summary = summaryOf(entries);
    digests.push(summary.digest);
    for (const path of summary.folders) folders.push(path);
    for (const path of summary.rules) rules.push(join(root, path));
  }
  return [...digests, ...rules.map((file) => entryAt(file)?.ctimeMs)].join();
}

/** For calls that must be quick, in a process that has taken up a run which another started. */
export async function learnSecretsOnce(place: Place): Promise<void> {
  if (!listings.has(place.root)) await learnSecrets(place);
}

export function learnVariables(env: Record<string, string | undefined>): void {
  const variables = Object.entries(env).map(([name, value = '']): [string, string] => [name, value]);
  for (const [name, value] of secretsAmong(variables, false)) learnSecret(name, value);
}

/** Learns from those of `paths` whose names say that they may hold secrets, and from `others` whatever their names. */
export async function learnFiles(root: string, paths: string[], others: string[] = []): Promise<void> {
  const stamps = new Map<string, string>();
  const files = [...paths.filter(mayHoldSecrets).map((path) => join(root, path)), ...others];
  const secrets = files.flatMap((file) => {
    try {
      const entry = statSync(file, { throwIfNoEntry: false });
      const stamp = `${entry?.ctimeMs} ${entry?.size}`;
      if (!entry?.isFile() || entry.size > limits.secretFileBytes || learnt.get(file) === stamp) return [];
      stamps.set(file, stamp);
      // The thousands of ids in Terraform's state are not secrets.
      return secretsIn(
        textOf(readFileSync(file)),
        !others.includes(file) && isPrivate(file) && !file.includes('.tfstate'),
      );
    } catch {
      // What the user cannot read, no command of theirs can print.
      return [];
    }
  });
  await learnUnlessInSource(root, secrets);
  for (const [file, stamp] of stamps) learnt.set(file, stamp);
}

/** Blanking a word that the project's committed code uses would only keep agents from reading that code. */
async function learnUnlessInSource(root: string, secrets: [string, string][]): Promise<void> {
  const words = [...new Set(secrets.map(([, value]) => value).filter(isWordLike))].slice(0, 200);
  const grep = ['grep', '--cached', '-IFhow', ...words.map((word) => `-e${word}`), '--'];
  const elsewhere = secretGlobs.map((glob) => `:(glob,icase,exclude)${glob}`);
  // git fails where it finds nothing, and in a plain folder.
  const found = words.length > 0 && (await git({ cwd: root }, [...grep, ...elsewhere]).catch(() => ''));
  const inSource = new Set(String(found || '').split('\n'));
  for (const [name, value] of secrets) if (!inSource.has(value)) learnSecret(name, value);
}

/** The settings files that git ignores, by themselves or at the top of an ignored folder. */
async function ignoredSettings(root: string): Promise<string[]> {
  const options = ['-z', '--others', '--ignored', '--exclude-standard', '--directory'];
  const ignored = repositoryOf(root) ? await gitList({ cwd: root }, ['ls-files', ...options]).catch(() => []) : [];
  return ignored
    .filter((path) => !isOutput(path) && !unsearched.includes(basename(path)))
    .flatMap((path) =>
      path.endsWith('/') && isAccessible(join(root, path))
        ? namesIn(join(root, path))
            .slice(0, 50)
            .map((name) => path + name)
        : path,
    )
    .filter((path) => isSettingsFile(path) && !mayHoldSecrets(path) && (entryAt(join(root, path))?.size ?? 0) < 100_000)
    .slice(0, 500);
}

async function findSensitive(root: string): Promise<Sensitive> {
  const globs = [...secretGlobs, '.git', '**/.git/HEAD', '!**/.git/*/', ...unsearched.map((name) => `!${name}/`)];
  const search = ['--files', '--no-ignore', ...globs.map((glob) => `--iglob=${glob}`)];
  const [{ output }, settings] = await Promise.all([ripgrep(root, search), ignoredSettings(root)]);
  // ripgrep lists no links, and a top-level .env often is one.
  const links = readdirSync(root, { withFileTypes: true }).filter((entry) => entry.isSymbolicLink());
  const found = [...output.split('\0').filter(Boolean), ...links.map((link) => link.name)];
  const repositories = found.map((path) => (basename(path) === 'HEAD' ? dirname(path) : path));
  return {
    settings,
    files: found.filter(mayHoldSecrets),
    repositories: repositories.filter((path) => basename(path) === '.git'),
  };
}

const histories = new Map<string, { stamp: number | undefined; done: Promise<void> }>();

/** Learns the secrets that were ever committed or stashed, which `git log -p` would show. */
export function learnCommittedSecrets({ root }: Place): Promise<void> {
  const repository = repositoryOf(root);
  if (!repository) return Promise.resolve();
  // git makes a lock file in this folder for each commit, fetch, checkout and stash.
  const stamp = entryAt(dirname(repository.configFile))?.mtimeMs;
  const last = histories.get(root);
  const history = last && last.stamp === stamp ? last : { stamp, done: readHistory(repository.top) };
  histories.set(root, history);
  return history.done;
}

async function readHistory(top: string): Promise<void> {
  const paths = secretGlobs.map((glob) => `:(glob,icase)${glob}`);
  const options = ['--all', '--reflog', '--patch', '--unified=0', '--format=', '--no-ext-diff', '--no-textconv'];
  // A repository with no commit has no history.
  const log = await git({ cwd: top }, ['log', ...options, '--no-renames', '--', ...paths]).catch(() => '');
  const secrets = log
    .toString()
    .split(/^diff --git /m)
    .flatMap((patch) => {
      const path = /^\+\+\+ b\/(.*?)\t?$/m.exec(patch)?.[1] ?? '';
      const added = patch.match(/(?<=^\+)(?!\+\+ ).*/gm)?.join('\n') ?? '';
      return mayHoldSecrets(path) && added.length <= limits.secretFileBytes ? secretsIn(added, isPrivate(path)) : [];
    });
  await learnUnlessInSource(top, secrets);
}
