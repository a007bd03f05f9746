import { homedir, userInfo } from 'node:os';
import { delimiter, isAbsolute } from 'node:path';
import { memoized } from '../../collections.ts';
import { platform } from '../../platform.ts';
import { supervise } from './supervisor.ts';

const systemFolder = /^(\/usr|\/usr\/local|\/opt\/homebrew|\/snap)?\/(s?bin|games)\/?$/;
const addedByNpm = /[\\/](node_modules[\\/]\.bin|node-gyp-bin)$/;
const loginTimeoutMs = 5000;

/** The folders that the user's terminal would search for a program, given the environment that we inherited. */
export async function searchPath(env: Record<string, string>): Promise<string[]> {
  const given = foldersOf(env.PATH).filter((folder) => !(env.npm_execpath && addedByNpm.test(folder)));
  if (!platform().isPosix) return given;
  const system = given.filter((folder) => systemFolder.test(folder));
  const fromDesktop = system.length === given.length || (env.SHELL && !env.TERM);
  if (!fromDesktop) return given;
  // A desktop app guesses at folders, such as every version of Node that nvm has. The shell is not shown them, since
  // nvm keeps a version that it finds on PATH.
  return [...new Set([...(await loginPath({ ...env, PATH: system.join(delimiter) })), ...given])];
}

function foldersOf(path = ''): string[] {
  return path.split(delimiter).filter((folder) => isAbsolute(folder));
}

const loginPath = memoized(
  (env: Record<string, string>) => askLoginShell(env).catch(() => []),
  (env) => [env.SHELL, env.HOME, env.PATH].join('\0'),
);

// Interactive too, since that is where nvm, pyenv and their like are set up. `env` reads the same in every shell.
async function askLoginShell(env: Record<string, string>): Promise<string[]> {
  const argv = [env.SHELL || userInfo().shell || '/bin/sh', '-i', '-l', '-c', 'echo; /usr/bin/env'];
  const { stdout } = await supervise({ argv, cwd: homedir(), env, timeoutMs: loginTimeoutMs });
  const assignment = stdout.split('\n').findLast((line) => line.startsWith('PATH='));
  return foldersOf(assignment?.slice('PATH='.length));
}
