import { existsSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { entryAt, textIn } from '../files/lookup.ts';

export type Repository = Record<'top' | 'excludeFile' | 'configFile' | 'gitDir' | 'sharedDir', string>;

/** The user's git repository around a folder: the top of its work tree, and its settings. */
export function repositoryOf(folder: string): Repository | undefined {
  const dotGit = join(folder, '.git');
  // In a worktree or a submodule, `.git` is a file that points at the real folder.
  const gitDir = statSync(dotGit, { throwIfNoEntry: false })?.isFile()
    ? resolve(folder, textIn(dotGit).replace('gitdir:', '').trim())
    : dotGit;
  if (!existsSync(join(gitDir, 'HEAD'))) return dirname(folder) === folder ? undefined : repositoryOf(dirname(folder));
  const sharedDir = resolve(gitDir, textIn(join(gitDir, 'commondir')).trim());
  const [excludeFile, configFile] = [join(sharedDir, 'info', 'exclude'), join(sharedDir, 'config')];
  return { top: folder, excludeFile, configFile, gitDir, sharedDir };
}

/** Changes with each commit, checkout, pull, reset and stash in the user's repository. */
export function headOf(folder: string): string {
  const gitDir = repositoryOf(folder)?.gitDir;
  return gitDir ? `${textIn(join(gitDir, 'HEAD'))}${entryAt(join(gitDir, 'logs/HEAD'))?.size}` : '';
}
