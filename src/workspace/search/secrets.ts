import { readdirSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { limits } from '../../limits.ts';
import { learnSecret } from '../../redact.ts';
import { cacheNames, dependencyFolders } from '../files/generated.ts';
import { entryAt } from '../files/lookup.ts';
import type { Place } from '../files/projects.ts';
import { isPrivate, mayHoldSecrets, secretGlobs, secretsAmong, secretsIn } from '../files/secrets.ts';
import { git } from '../history/git.ts';
import { repositoryOf } from '../history/repository.ts';
import { ripgrep } from './ripgrep.ts';

// Finds the secrets that a command or an agent could come across, and teaches them to the redactor.

/** A project's files that may hold secrets, and its nested repositories, ignored or not. */
export interface Sensitive {
  files: string[];
  repositories: string[];
}

/** Logins in the home folder. The sandbox hides most, but there may be no sandbox. */
const logins = `.npmrc .yarnrc.yml .netrc .pgpass .pypirc .gitconfig .git-credentials .config/git/credentials .aws/credentials
  .cargo/credentials .cargo/credentials.toml .config/pypoetry/auth.toml .config/pip/pip.conf .pip/pip.conf .gem/credentials
  .m2/settings.xml .gradle/gradle.properties .docker/config.json .config/gh/hosts.yml .my.cnf .bashrc .zshrc .profile`;

/** Too large to search on every command, and their keys and certificates are somebody else's examples. */
const unsearched = [...dependencyFolders, ...cacheNames, 'venv', 'site-packages', 'target'];

/** How long a search of the project's folders stands for a read. Commands search afresh. */
const listingMs = 5000;
const listings = new Map<string, { at: number; found: Sensitive }>();
const learnt = new Map<string, string>();

/** Learns the secrets in the environment, the project and the home folder. Files that have not changed are not read again. */
export async function learnSecrets(
  { root }: Place,
  { env = {}, fresh = false }: { env?: Record<string, string>; fresh?: boolean } = {},
): Promise<Sensitive> {
  learnVariables({ ...process.env, ...env });
  const last = listings.get(root);
  const stands = last && !fresh && Date.now() - last.at < listingMs && (entryAt(root)?.mtimeMs ?? 0) < last.at;
  const listing = stands ? last : { at: Date.now(), found: await findSensitive(root) };
  listings.set(root, listing);
  learnFiles(root, listing.found.files);
  const remotes = [root, ...listing.found.repositories.map((path) => join(root, dirname(path)))].flatMap(
    (folder) => repositoryOf(folder)?.configFile ?? [],
  );
  for (const file of [...remotes, ...logins.split(/\s+/).map((name) => join(homedir(), name))]) learnFile(file, false);
  return listing.found;
}

export function learnVariables(env: Record<string, string | undefined>): void {
  const variables = Object.entries(env).map(([name, value = '']): [string, string] => [name, value]);
  for (const [name, value] of secretsAmong(variables, false)) learnSecret(name, value);
}

/** Learns from those of these files whose names say that they may hold secrets. */
export function learnFiles(root: string, paths: string[]): void {
  for (const path of paths.filter(mayHoldSecrets)) learnFile(join(root, path), isPrivate(path));
}

export function learnText(text: string, strict: boolean): void {
  for (const [name, value] of secretsIn(text, strict)) learnSecret(name, value);
}

function learnFile(file: string, strict: boolean): void {
  try {
    const entry = statSync(file, { throwIfNoEntry: false });
    const stamp = `${entry?.ctimeMs} ${entry?.size}`;
    if (!entry?.isFile() || entry.size > limits.secretFileBytes || learnt.get(file) === stamp) return;
    // The thousands of ids in Terraform's state are not secrets.
    learnText(readFileSync(file, 'utf8'), strict && !file.includes('.tfstate'));
    learnt.set(file, stamp);
  } catch {
    // What the user cannot read, no command of theirs can print.
  }
}

async function findSensitive(root: string): Promise<Sensitive> {
  const globs = [...secretGlobs, '.git', '**/.git/HEAD', '!**/.git/*/', ...unsearched.map((name) => `!${name}/`)];
  const { output } = await ripgrep(root, ['--files', '--no-ignore', ...globs.map((glob) => `--iglob=${glob}`)]);
  // ripgrep lists no links, and a top-level .env often is one.
  const links = readdirSync(root, { withFileTypes: true }).filter((entry) => entry.isSymbolicLink());
  const found = [...output.split('\0').filter(Boolean), ...links.map((link) => link.name)];
  const repositories = found.map((path) => (basename(path) === 'HEAD' ? dirname(path) : path));
  return {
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
  for (const patch of log.toString().split(/^diff --git /m)) {
    const path = /^\+\+\+ b\/(.*?)\t?$/m.exec(patch)?.[1] ?? '';
    const added = patch.match(/(?<=^\+)(?!\+\+ ).*/gm)?.join('\n') ?? '';
    if (mayHoldSecrets(path) && added.length <= limits.secretFileBytes) learnText(added, isPrivate(path));
  }
}
