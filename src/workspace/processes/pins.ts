// The versions of its tools that a project asks for, and where they are on this machine. Nothing is installed.

import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { platform } from '../../platform.ts';
import { attempt } from '../../refusal.ts';
import { environmentsIn, isEnvironment, pythonPackages } from '../files/environments.ts';
import { readableNames, textIn } from '../files/lookup.ts';
import { contains } from '../files/projects.ts';
import { programIn } from './environment.ts';

/** Where a command runs, and the environment that it would get in any project. */
interface Site {
  root: string;
  cwd: string;
  env: Record<string, string>;
}

interface Tool {
  program: string;
  /** Its own files, and its names in .tool-versions and mise.toml. */
  files: string[];
  names: string[];
  /** Where version managers keep it, besides asdf and mise. */
  homes(env: Record<string, string>, home: string): (string | undefined)[];
}

const tools: Tool[] = [
  {
    program: 'node',
    files: ['.nvmrc', '.node-version'],
    names: ['node', 'nodejs'],
    homes: (env, home) => [
      join(env.NVM_DIR ?? join(home, '.nvm'), 'versions/node'),
      ...[env.FNM_DIR ?? join(home, '.local/share/fnm'), join(home, 'Library/Application Support/fnm')].map((fnm) =>
        join(fnm, 'node-versions'),
      ),
      join(home, '.volta/tools/image/node'),
      join(home, '.nodenv/versions'),
    ],
  },
  {
    program: 'python3',
    files: ['.python-version'],
    names: ['python'],
    homes: (env, home) => [
      join(env.PYENV_ROOT ?? join(home, '.pyenv'), 'versions'),
      join(home, '.local/share/uv/python'),
    ],
  },
  {
    program: 'ruby',
    files: ['.ruby-version'],
    names: ['ruby'],
    homes: (_, home) => [join(home, '.rbenv/versions'), join(home, '.rubies')],
  },
  { program: 'go', files: [], names: ['go', 'golang'], homes: (_, home) => [join(home, 'sdk')] },
  ...['deno', 'bun', 'elixir', 'php'].map((program) => ({ program, files: [], names: [program], homes: () => [] })),
];

const versionIn = (text: string) => /\d+(\.\d+)*/.exec(text)?.[0] ?? '';
const satisfies = (version: string, pin: string) => `${version}.`.startsWith(`${pin}.`);
const upwards = (root: string, folder: string): string[] =>
  folder !== root && contains(root, folder) ? [folder, ...upwards(root, dirname(folder))] : [root];

/** The nearest pin of a tool. Names such as `lts/*` pin nothing. */
function pinOf({ files, names }: Tool, { root, cwd }: Site): { file: string; version: string } | undefined {
  const listed = new RegExp(`^(?:${names.join('|')})[ \\t=["']+v?(\\d+(?:\\.\\d+)*)`, 'm');
  for (const folder of upwards(root, cwd)) {
    for (const file of [...files, '.tool-versions', 'mise.toml', '.mise.toml']) {
      const text = attempt(() => textIn(join(folder, file))) ?? '';
      const version = (files.includes(file) ? /^\s*(?:v|ruby-)?(\d+(?:\.\d+)*)/m : listed).exec(text)?.[1];
      if (version) return { file, version };
    }
  }
  return undefined;
}

/** The folder with the newest installed version that a pin allows. */
function installed({ program, names, homes }: Tool, pin: string, env: Site['env']): string | undefined {
  const home = env.HOME ?? homedir();
  const managers = [env.ASDF_DATA_DIR ?? join(home, '.asdf'), env.MISE_DATA_DIR ?? join(home, '.local/share/mise')];
  const folders = [
    ...homes(env, home),
    ...managers.flatMap((manager) => names.map((name) => join(manager, 'installs', name))),
  ];
  return folders
    .flatMap((folder = '') =>
      readableNames(folder).map((name) => ({ path: join(folder, name), version: versionIn(name) })),
    )
    .filter(({ version }) => satisfies(version, pin))
    .sort((a, b) => b.version.localeCompare(a.version, 'en', { numeric: true }))
    .flatMap(({ path }) => ['bin', 'installation/bin', 'go/bin'].map((bin) => join(path, bin)))
    .find((bin) => existsSync(join(bin, program)));
}

/** Poetry keeps a project's environment in its cache, under a hash of the project's path. */
function poetryEnvironments(folder: string, env: Site['env']): string[] {
  if (!existsSync(join(folder, 'poetry.lock'))) return [];
  const home = join(env.POETRY_CACHE_DIR ?? join(platform().folders(env).cache, 'pypoetry'), 'virtualenvs');
  const hash = createHash('sha256').update(folder).digest('base64url').slice(0, 8);
  return readableNames(home).flatMap((name) => (name.includes(`-${hash}-py`) ? join(home, name) : []));
}

function virtualEnvironment({ root, cwd, env }: Site): string | undefined {
  const candidates = upwards(root, cwd).flatMap((folder) => [
    ...environmentsIn(folder),
    ...poetryEnvironments(folder, env),
  ]);
  return candidates.find(isEnvironment);
}

/** The PATH of a developer who works in this folder: its virtual environment, Composer's programs and pinned versions first. */
export function projectPath(site: Site, ownLast = false): string {
  const environment = virtualEnvironment(site);
  const pinned = tools.map((tool) => {
    const pin = pinOf(tool, site);
    return pin && installed(tool, pin.version, site.env);
  });
  const composer = upwards(site.root, site.cwd)
    .map((folder) => join(folder, 'vendor/bin'))
    .find(existsSync);
  const own = [environment && join(environment, platform().python.scripts), composer];
  // CI may set up a program that a developer has only as a package. It comes last, so that it can stand in for no other.
  const packages = upwards(site.root, site.cwd).map((folder) => join(folder, 'node_modules/.bin'));
  const users = [...pinned, site.env.PATH];
  return [...(ownLast ? [...users, ...own] : [...own, ...users]), ...packages.filter(existsSync)]
    .filter(Boolean)
    .join(delimiter);
}

/** Asks a program on the user's PATH, never one of the project's: this runs outside the sandbox. */
async function versionOnPath(program: string, { root, env }: Site): Promise<string | undefined> {
  const path = programIn(env, program);
  if (!path || contains(root, path)) return undefined;
  const asked = promisify(execFile)(path, [program === 'go' ? 'version' : '--version'], {
    env,
    cwd: homedir(),
    timeout: 5000,
  });
  return asked.then(
    ({ stdout }) => /\d+(\.\d+)+/.exec(stdout.replace(/^Erlang.*/, ''))?.[0],
    () => undefined,
  );
}

/** A sentence for each pinned version that commands here will not get. */
export async function unmetPins(site: Site): Promise<string[]> {
  const sentences = tools.map(async (tool) => {
    const pin = pinOf(tool, site);
    if (!pin || installed(tool, pin.version, site.env) || (tool.program === 'python3' && virtualEnvironment(site)))
      return [];
    const version = await versionOnPath(tool.program, site);
    if (version && satisfies(version, pin.version)) return [];
    return `${pin.file} pins ${tool.names[0]} ${pin.version}, which is not installed${version ? `: commands run on ${version}` : ''}.`;
  });
  return (await Promise.all(sentences)).flat();
}

/** A hook's program at the version that pre-commit pins: the project's own, one that pre-commit installed, or PATH's. */
export async function pinnedProgram(
  program: string,
  pin: string,
  site: Site,
): Promise<{ path?: string; problem?: string }> {
  const versionOf = (environment: string) => pythonPackages(environment).find(({ name }) => name === program)?.version;
  const own = virtualEnvironment(site);
  const version = (own && versionOf(own)) ?? (await versionOnPath(program, site));
  if (version === pin) return {};
  const { PRE_COMMIT_HOME, XDG_CACHE_HOME, HOME = homedir() } = site.env;
  const cache = PRE_COMMIT_HOME ?? join(XDG_CACHE_HOME ?? join(HOME, '.cache'), 'pre-commit');
  const environments = readableNames(cache).flatMap((repo) =>
    readableNames(join(cache, repo))
      .filter((name) => name.startsWith('py_env'))
      .map((name) => join(cache, repo, name)),
  );
  const cached = environments.find((environment) => versionOf(environment) === pin);
  if (cached) return { path: join(cached, 'bin', program) };
  return {
    problem: `pre-commit pins ${program} ${pin}, ${version ? `but ${version} is installed` : 'which is not installed'}`,
  };
}
