import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { memoized } from '../../collections.ts';
import { Refusal } from '../../refusal.ts';
import { programIn } from './environment.ts';

/** Scoop and others put only a shim on PATH, so git is asked where it really is: ROOT/mingw64/libexec/git-core. */
const programsOf = memoized((git: string) =>
  promisify(execFile)(git, ['--exec-path'], { windowsHide: true }).then(
    ({ stdout }) => stdout.trim(),
    () => dirname(git),
  ),
);

/** The bash that commands run in on Windows. The one on PATH is usually WSL's, which would run them in another system. */
export async function gitBash(env: Record<string, string>): Promise<string> {
  const git = programIn(env, 'git');
  const programs = git && (await programsOf(git));
  const onPath = programIn(env, 'bash') ?? '';
  const found = [
    ...(programs ? ['.', '..', '../..', '../../..'].map((up) => join(programs, up, 'bin/bash.exe')) : []),
    ...(/[\\/](System32|WindowsApps)[\\/]/i.test(onPath) ? [] : [onPath]),
  ].find(existsSync);
  if (found) return found;
  throw new Refusal(
    'Commands need the bash of Git for Windows, and there is none. Run `winget install Git.Git`, and restart gatechart.',
  );
}
