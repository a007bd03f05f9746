import { type SpawnOptionsWithoutStdio, spawn } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { platform } from '../../platform.ts';
import { Refusal } from '../../refusal.ts';
import { writeDurably } from '../files/durable.ts';
import { findProgram } from '../processes/environment.ts';

/** Where git runs. Without `gitDir` it finds the user's repository, which must only ever be read. */
export interface GitPlace {
  cwd: string;
  gitDir?: string;
  index?: string;
}

const settings = [
  'core.fsmonitor=false',
  'core.quotePath=false',
  'core.longPaths=true',
  'core.looseCompression=1',
  'core.fsync=loose-object',
  'core.fsyncMethod=batch',
  `core.fileMode=${platform().isPosix}`,
  'safe.directory=*',
].flatMap((setting) => ['-c', setting]);

let program: string | undefined;

/** The path of git, or a Refusal that names the remedy. */
export async function findGit(): Promise<string> {
  program ??= await findProgram('git');
  if (program !== undefined) return program;
  throw new Refusal(
    'git is not on PATH, and gatechart needs it to track and undo changes. Install it (https://git-scm.com), then call again.',
  );
}

/** Runs git untouched by the user's configuration and environment, and returns what it printed. */
export function git(at: GitPlace, args: string[], input: string | Buffer = ''): Promise<Buffer> {
  const env = {
    PATH: process.env.PATH,
    LC_ALL: 'C',
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_CONFIG_GLOBAL: '/dev/null',
    GIT_ATTR_NOSYSTEM: '1',
    GIT_LITERAL_PATHSPECS: at.gitDir && '1',
    GIT_DIR: at.gitDir,
    GIT_WORK_TREE: at.gitDir && at.cwd,
    GIT_INDEX_FILE: at.index,
  };
  return runGit(settings, args, { cwd: at.cwd, env }, input);
}

export async function runGit(
  options: string[],
  args: string[],
  where: SpawnOptionsWithoutStdio,
  input?: string | Buffer,
) {
  const child = spawn(await findGit(), [...options, ...args], { ...where, windowsHide: true });
  // If git stops reading, its exit code says why.
  child.stdin.on('error', () => {}).end(input);
  const exit = new Promise((resolve, reject) => child.on('close', resolve).on('error', reject));
  const [code, output, errors] = await Promise.all([exit, child.stdout.toArray(), text(child.stderr)]);
  if (code !== 0) throw new Error(`git ${args[0]} failed: ${errors.trim()}`);
  return Buffer.concat(output);
}

/** For commands given `-z`: sends and returns lists. */
export async function inLists(items: string[], run: (input: string) => Promise<Buffer>): Promise<string[]> {
  return (await run(items.map((item) => `${item}\0`).join(''))).toString().split('\0').slice(0, -1);
}

export const gitList = (at: GitPlace, args: string[], items: string[] = []) =>
  inLists(items, (input) => git(at, args, input));

/** Makes an empty git directory that stores files byte for byte. Unlike `git init`, several processes may race. */
export function createGitDir(gitDir: string): void {
  const head = join(gitDir, 'HEAD');
  if (existsSync(head)) return;
  const attributes = join(gitDir, 'info', 'attributes');
  for (const folder of [join(gitDir, 'objects'), join(gitDir, 'refs'), dirname(attributes)]) {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
  }
  writeDurably(attributes, '* -text -filter -ident -working-tree-encoding !eol !diff\n', gitDir);
  writeDurably(head, 'ref: refs/heads/unused\n', gitDir);
}
