import { existsSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { textIn } from '../files/lookup.ts';

/** The user's git repository around a folder: the top of its work tree, and its `info/exclude` file. */
export function repositoryOf(folder: string): { top: string; excludeFile: string } | undefined {
  const dotGit = join(folder, '.git');
  // In a worktree or a submodule, `.git` is a file that points at the real folder.
  const gitDir = statSync(dotGit, { throwIfNoEntry: false })?.isFile()
    ? resolve(folder, textIn(dotGit).replace('gitdir:', '').trim())
    : dotGit;
  if (!existsSync(join(gitDir, 'HEAD'))) return dirname(folder) === folder ? undefined : repositoryOf(dirname(folder));
  return { top: folder, excludeFile: resolve(gitDir, textIn(join(gitDir, 'commondir')).trim(), 'info', 'exclude') };
}
