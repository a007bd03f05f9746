import { randomBytes } from 'node:crypto';
import { existsSync, lstatSync, renameSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { shipped } from '../../installation.ts';
import { platform } from '../../platform.ts';
import { repositoryFolders } from '../files/generated.ts';
import { entryAt, onDisk, readableNames, textIn } from '../files/lookup.ts';
import { foldersAbove, followLinks, isUnder } from '../files/paths.ts';
import { contains } from '../files/projects.ts';
import { isSecret } from '../files/secrets.ts';
import type { Sensitive } from '../search/secrets.ts';
import type { Command } from './commands.ts';
import { type Network, noNetwork } from './network.ts';
import type { Ending } from './supervisor.ts';
import { createdFolder, toolchainCaches } from './toolchain-caches.ts';

/** What a confined command may do at a real path and below it. */
export interface Rule {
  path: string;
  /** What is written to an `overlay` goes when the command ends. */
  access: 'write' | 'overlay' | 'read' | 'hide';
  /** What appears there instead, where the sandbox can mount. */
  from?: string;
  /** A folder that may change, but not be moved, since something protected lies in it. */
  pinned?: boolean;
}

/** What no rule covers is readable, and not writable. */
export interface Policy {
  rules: Rule[];
  network: Network;
  /** A folder that takes new entries, which go when the command ends. Tools such as nyc work in one there. */
  privateHome?: string;
  /** A folder whose changes go when the command ends. */
  privateCache?: string;
  /** Where the command starts, if mounts make that another path than outside. */
  cwd?: string;
}

/** Outer paths first, so that the inner ones overrule them. Of two rules for one path, the later wins. */
export const inOrder = (rules: Rule[]) => rules.toSorted((a, b) => a.path.split('/').length - b.path.split('/').length);

const words = (text: string) => text.trim().split(/\s+/);

/** In the home folder. Clients' settings are among them, since that is where the server's own key is written down. */
const credentials = [
  ...words(`
    .ssh .gnupg .aws .azure .kube .docker/config.json .docker/run .docker/desktop .colima .orbstack/run .terraform.d
    .config/gcloud .config/gh .config/glab-cli .config/op .1password .password-store .vault-token .local/share/keyrings
    .netrc .git-credentials .config/git/credentials .pgpass .pypirc .gem/credentials
    .bash_history .zsh_history .local/share/fish/fish_history
    .claude .claude.json .anthropic .config/anthropic .config/Claude .codex .cursor .gemini .config/Code/User
    .mozilla .config/google-chrome .config/chromium Library/Keychains Library/Cookies`),
  ...['Claude', 'Code/User', 'Google/Chrome', 'Firefox'].map((app) => `Library/Application Support/${app}`),
];
/** Checks need these to reach a private registry or mirror. */
const registryLogins = words(`
  .npmrc .yarnrc.yml .cargo/credentials .cargo/credentials.toml .config/pypoetry/auth.toml
  .m2/settings.xml .m2/settings-security.xml .gradle/gradle.properties`);

const reserved = ['.git', '.gatechart'];
/** Settings that name programs for an editor or client to run, unconfined. */
const startsPrograms = ['.claude', '.mcp.json', '.cursor', '.vscode', '.idea'];

function rulesFor(access: Rule['access'], paths: string[]): Rule[] {
  const real = paths.filter((path) => entryAt(path)).map((path) => (onDisk(path) === path ? followLinks(path) : path));
  return real.filter((path) => entryAt(path)).map((path) => ({ path, access }));
}

/**
 * What WSL shows of Windows: each user's profile, or only its logins where it holds a folder in use. WSLg's folder holds
 * the display's sockets and a second view of the home folder. Windows programs start by way of /run, which is private.
 */
export function windowsSide(inUse: string[], mounts = textIn('/proc/mounts')): string[] {
  const drives = mounts.split('\n').flatMap((line) => {
    const [, folder = '', type] = line.split(' ');
    const isDrive = line.includes('drvfs') || (type === 'virtiofs' && /\/[a-z]$/.test(folder));
    return isDrive ? join(folder.replaceAll('\\040', ' '), 'Users') : [];
  });
  const profiles = drives.flatMap((users) => readableNames(users).map((name) => join(users, name)));
  const logins = [...credentials, ...registryLogins, 'AppData'];
  const closed = profiles.flatMap((profile) =>
    inUse.some((path) => contains(profile, path)) ? logins.map((name) => join(profile, name)) : profile,
  );
  return [...closed, '/mnt/wslg', '/mnt/wsl/docker-desktop'];
}

/** What a command of this confinement may do. */
export function policyFor(command: Command, env: Record<string, string>, sensitive: Sensitive): Policy {
  const { place, confinement, writable = [], network = noNetwork } = command;
  const home = env.HOME ?? homedir();
  const inHome = (paths: string[]) => paths.map((path) => join(home, path));
  // yarn and Maven stop at settings that they cannot read, so these look blank instead.
  const blanked = rulesFor('hide', confinement === 'check' ? [] : inHome(registryLogins)).map((rule) => ({
    ...rule,
    from: shipped('resources/sandbox', rule.path.endsWith('.xml') ? 'blank.xml' : 'blank'),
  }));
  const ownHome = entryAt(home) ? followLinks(home) : '/';
  const [privateCache] = createdFolder(env.XDG_CACHE_HOME || join(home, '.cache'));
  const isMounted = command.copy && platform().sandbox === 'bubblewrap';
  return {
    network,
    privateCache,
    privateHome: confinement === 'check' && !/^\/(tmp|run)?$/.test(ownHome) ? ownHome : undefined,
    cwd: isMounted ? join(place.root, command.cwd ?? '.') : undefined,
    rules: [
      ...rulesFor('hide', [place.home, ...inHome(credentials)]),
      ...blanked,
      ...rulesFor('hide', windowsSide([place.root, place.project, shipped(), home])),
      // A project's hook may be a script of the user's own.
      ...rulesFor('read', confinement === 'check' ? inHome(['.claude/hooks']) : []),
      ...rulesFor('write', [...writable, ...toolchainCaches(env)]),
      ...(place.around ? checkoutRules(place.around, command, sensitive) : []),
      ...(command.copy ? copyRules(place.root, command.copy) : projectRules(command, sensitive)),
    ],
  };
}

function projectRules({ place: { root }, confinement, readOnly = [] }: Command, sensitive: Sensitive): Rule[] {
  const inProject = (paths: string[]) => paths.map((path) => join(root, path));
  // Suites need their .env, and some make and delete repositories of their own.
  const secrets = confinement === 'check' ? [] : sensitive.files.filter(isSecret);
  const repositories = confinement === 'check' ? [] : sensitive.repositories;
  const pins = new Set(confinement === 'write' ? [...secrets, ...repositories].flatMap(foldersAbove) : []);
  const fixed = new Set([...reserved, ...repositoryFolders, ...startsPrograms, ...repositories, ...readOnly]);
  return [
    { path: root, access: confinement === 'read' ? 'read' : 'write' },
    ...rulesFor('write', inProject([...pins].filter((pin) => !isUnder(pin, fixed)))).map((rule) => ({
      ...rule,
      pinned: true,
    })),
    ...rulesFor('read', inProject([...fixed])),
    ...rulesFor('hide', inProject(secrets)),
  ];
}

/** A checkout links to the project's dependencies, so the project shows too, read-only and without its secrets. */
function checkoutRules(around: string, { place, confinement }: Command, { originals = [] }: Sensitive): Rule[] {
  const secrets = confinement === 'check' ? [] : originals.filter(isSecret);
  return [...rulesFor('read', [around, place.project]), ...rulesFor('hide', secrets)];
}

function copyRules(root: string, { folder, mounts }: NonNullable<Command['copy']>): Rule[] {
  if (platform().sandbox !== 'bubblewrap') return [...rulesFor('read', [root]), ...rulesFor('write', [folder])];
  return [{ from: folder, to: '.', access: 'write' } as const, ...mounts]
    .filter(({ from }) => existsSync(from))
    .map(({ from, to, access = 'read' }) => ({ path: join(root, to), from, access }));
}

/** Assignments that send a command's temporary files to its own folder. */
export function temporaryVariables(folder: string, env: Record<string, string>): string[] {
  // Otherwise Gradle would look for a daemon that the user has running outside the sandbox.
  const gradle = `GRADLE_OPTS=${env.GRADLE_OPTS ?? ''} -Dorg.gradle.daemon.registry.base=${folder}/gradle`;
  return [...['TMPDIR', 'TMP', 'TEMP'].map((name) => `${name}=${folder}`), gradle];
}

/**
 * Linux can protect only what exists. Should a command create .git or .gatechart, that is renamed: it has no effect,
 * shows in the diff, and is not lost if it was the user who created it just then.
 */
export async function guardReservedNames<T extends Ending>(root: string, run: () => Promise<T>): Promise<T> {
  const exists = (name: string) => lstatSync(join(root, name), { throwIfNoEntry: false }) !== undefined;
  const missing = reserved.filter((name) => !exists(name));
  const renameNew = () =>
    missing.filter(exists).map((name) => {
      const renamed = `refused-${randomBytes(3).toString('hex')}${name}`;
      renameSync(join(root, name), join(root, renamed));
      return `\nCommands may not create ${name}, so it was renamed to ${renamed}.\n`;
    });
  const ending = await run().catch((error) => {
    renameNew();
    throw error;
  });
  const notes = renameNew().join('');
  return notes
    ? { ...ending, exitCode: ending.exitCode === 0 ? 1 : ending.exitCode, output: ending.output + notes }
    : ending;
}
