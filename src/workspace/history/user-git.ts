import { childEnvironment } from '../processes/environment.ts';
import { inLists, runGit } from './git.ts';

// The user's own repository, with their configuration: identity, signing, line endings and filters.

/** None of these runs a hook, which a run may have edited, or takes a lock that the user's own git could meet. */
const settings = ['--no-optional-locks', '-c', 'core.fsmonitor=false', '-c', 'core.hooksPath=/dev/null'];

export async function userGit(root: string, args: string[], more: { input?: string | Buffer; index?: string } = {}) {
  const env = { ...(await childEnvironment()), LC_ALL: 'C', GIT_INDEX_FILE: more.index };
  return runGit(settings, args, { cwd: root, env }, more.input);
}

export const userGitList = (root: string, args: string[], items: string[] = [], index?: string) =>
  inLists(items, (input) => userGit(root, args, { input, index }));

/** What git says, or nothing if it fails, as it does for a setting or a revision that is not there. */
export const askGit = (root: string, ...args: string[]) =>
  userGit(root, args).then(
    (output) => output.toString().trim(),
    () => undefined,
  );

export const headCommit = (root: string) => askGit(root, 'rev-parse', '--verify', '--quiet', 'HEAD');

/** A file of a revision, as checking it out would write it. */
export const committedFile = (root: string, revision: string, path: string) =>
  userGit(root, ['cat-file', '--filters', `${revision}:./${path}`]).catch(() => undefined);
