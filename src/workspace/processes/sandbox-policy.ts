import { randomBytes } from 'node:crypto';
import { lstatSync, readdirSync, renameSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { isSecret, secretGlobs } from '../files/secrets.ts';
import type { Command } from './commands.ts';
import type { Policy } from './sandbox.ts';
import { type Ending, supervise } from './supervisor.ts';
import { toolchainCaches } from './toolchain-caches.ts';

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
/** Too large to search on every command, and their keys and certificates are somebody else's examples. */
const dependencies = ['node_modules', '.venv', 'venv', 'site-packages', 'target', '.gradle', '__pycache__'];

/** What a command of this confinement may do in its project. */
export async function policyFor(command: Command, env: Record<string, string>): Promise<Policy> {
  const { place, confinement, writable = [] } = command;
  const inHome = (paths: string[]) => paths.map((path) => join(env.HOME ?? homedir(), path));
  const readOnly = [...reserved, ...startsPrograms].map((name) => join(place.root, name));
  const hidden = [place.home, ...inHome(credentials)];
  const visible = [place.root];
  if (confinement === 'check') {
    return {
      network: true,
      writable: [place.root, ...writable, ...toolchainCaches(env)],
      readOnly,
      hidden: [...hidden, ...serviceSockets(env)],
      visible,
    };
  }
  const { secrets, repositories } = await findSensitive(command, env);
  return {
    network: false,
    writable: confinement === 'write' ? [place.root, ...writable] : writable,
    readOnly: [...readOnly, ...repositories],
    hidden: [...hidden, ...secrets],
    blanked: inHome(registryLogins),
    visible,
  };
}

/** Checks may use Unix sockets, but not those of services that would sign, or run a program, on their behalf. */
function serviceSockets({ XDG_RUNTIME_DIR: session, SSH_AUTH_SOCK: agent }: Record<string, string>): string[] {
  const inSession = words('bus systemd docker.sock podman keyring gcr gnupg');
  return [
    ...words('/var/run/docker.sock /run/podman /run/containerd /run/dbus /run/systemd/private'),
    ...(session ? inSession.map((name) => join(session, name)) : []),
    ...(agent ? [agent] : []),
  ];
}

/** The project's secret files and nested repositories, ignored or not. */
async function findSensitive({ place: { root }, signal }: Command, env: Record<string, string>) {
  const { rgPath } = await import('@vscode/ripgrep');
  const globs = [...secretGlobs, '.git', '**/.git/HEAD', '!**/.git/*/', ...dependencies.map((name) => `!${name}/`)];
  const argv = [
    rgPath,
    '--no-config',
    '--files',
    '--null',
    '--hidden',
    '--no-ignore',
    '--no-messages',
    ...globs.map((glob) => `--iglob=${glob}`),
  ];
  const { output, exitCode } = await supervise({ argv, cwd: root, env, timeoutMs: 30_000, signal });
  // 1 is for finding nothing, and 2 for a folder that the user, and so the command, cannot read.
  if (exitCode === null || exitCode > 2) {
    throw new Error(
      `The command was not run, because ripgrep could not search ${root} for secret files. ${output.slice(0, 300)}`,
    );
  }
  // ripgrep lists no links, and a top-level .env often is one.
  const links = readdirSync(root, { withFileTypes: true }).filter((entry) => entry.isSymbolicLink());
  const found = [...output.split('\0').filter(Boolean), ...links.map((link) => link.name)];
  const repositories = found.map((path) => (basename(path) === 'HEAD' ? dirname(path) : path));
  return {
    secrets: found.filter((path) => isSecret(path)).map((path) => join(root, path)),
    repositories: repositories.filter((path) => basename(path) === '.git').map((path) => join(root, path)),
  };
}

/**
 * Linux can protect only what exists. Should a command create .git or .gatechart, that is renamed: it has no effect,
 * shows in the diff, and is not lost if it was the user who created it just then.
 */
export async function guardReservedNames(root: string, run: () => Promise<Ending>): Promise<Ending> {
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
