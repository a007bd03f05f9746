import { execFileSync } from 'node:child_process';

/** Runs git in a folder, without this machine's configuration. */
export const gitIn =
  (cwd: string) =>
  (...args: string[]) =>
    execFileSync('git', args, {
      cwd,
      encoding: 'utf8',
      stdio: 'pipe',
      env: { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1', GIT_CONFIG_GLOBAL: '/dev/null' },
    }).trimEnd();

/** Makes a folder a repository, with everything in it committed. */
export function committed(folder: string, message = 'Start') {
  const git = gitIn(folder);
  git('init', '-q', '-b', 'main');
  git('config', 'user.name', 'Tester');
  git('config', 'user.email', 'tester@example.com');
  git('add', '-A');
  git('commit', '-q', '-m', message);
  return git;
}
