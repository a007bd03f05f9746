import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { logUri } from '../engine/uris.ts';
import { inCopyOf } from '../gates/in-copy.ts';
import { Refusal } from '../refusal.ts';
import { clip } from '../wording.ts';
import { textIn } from '../workspace/files/lookup.ts';
import { contains } from '../workspace/files/projects.ts';
import { type Draft, hooksFolder } from '../workspace/history/commit.ts';
import { repositoryOf } from '../workspace/history/repository.ts';
import { askGit } from '../workspace/history/user-git.ts';
import { runCommand } from '../workspace/processes/commands.ts';
import { gateSetupOf, type OpenRun } from './open.ts';

/**
 * Has git commit in a throwaway repository, so that the hooks meet all that they expect: staged files, the branch's
 * name, and a stash to write to. That repository reads the real one's objects, and has no remote.
 */
const rehearsal = `set -e
git init --quiet --bare --template= --object-format="$FORMAT" "$REHEARSAL/git"
echo "$OBJECTS" >"$REHEARSAL/git/objects/info/alternates"
export GIT_DIR="$REHEARSAL/git"
git config core.bare false
git config core.worktree "\${TOP:-$PWD}"
ls "$HOOKS" >/dev/null
git config core.hooksPath "$HOOKS"
git config user.name "$NAME"
git config user.email "$EMAIL"
git symbolic-ref HEAD "$BRANCH"
git update-ref HEAD "$PARENT"
git read-tree "$TREE"
state() { git diff --binary "$TREE" -- | git hash-object --stdin; }
before=$(state)
git commit --quiet --no-gpg-sign --cleanup=whitespace --file "$REHEARSAL/message"
[ "$(git rev-parse HEAD^{tree})" = "$TREE" ] && [ "$(state)" = "$before" ] || touch "$REHEARSAL/changed"
git log -1 --format=%B >"$REHEARSAL/message"`;

/** Runs the repository's commit hooks, confined like checks and in a copy. Returns the message as they leave it. */
export async function passHooks(open: OpenRun, draft: Draft, tree: string, message: string, signal: AbortSignal) {
  const { root } = open.place;
  const [hooks, repository] = [await hooksFolder(root), repositoryOf(root)];
  if (!hooks || !repository) return message;
  const setup = gateSetupOf(open);
  const [name, email, branch, format] = await Promise.all(
    ['config user.name', 'config user.email', 'symbolic-ref HEAD', 'rev-parse --show-object-format'].map((words) =>
      askGit(root, ...words.split(' ')),
    ),
  );
  return inCopyOf({ ...setup, checks: [] }, draft.now, signal, async ({ folder, scratch, env, mounts = [] }) => {
    const own = join(scratch, 'rehearsal');
    mkdirSync(own);
    writeFileSync(join(own, 'message'), message);
    const isInCopy = contains(root, hooks) && !contains(repository.sharedDir, hooks);
    const log = 'commit-hooks.log';
    const exit = await runCommand({
      place: open.place,
      command: rehearsal,
      copy: { folder, mounts },
      writable: [scratch],
      network: setup.network,
      confinement: setup.sandbox ? 'check' : 'none',
      timeoutMs: setup.config.check_timeout * 1000,
      logFile: join(open.folder, 'logs', log),
      signal,
      env: {
        ...{ ...setup.config.env, ...env, REHEARSAL: own, TREE: tree, PARENT: draft.parent, FORMAT: format ?? 'sha1' },
        ...{ NAME: name ?? 'gatechart', EMAIL: email ?? 'none', BRANCH: branch ?? 'refs/heads/detached' },
        ...{ OBJECTS: join(repository.sharedDir, 'objects'), TOP: repository.top === root ? '' : repository.top },
        HOOKS: isInCopy && repository.top === root ? hooks.slice(root.length + 1) : hooks,
      },
    });
    const said = clip(exit.output.trim(), 3000, logUri(open.id, log));
    if (exit.exitCode !== 0)
      throw new Refusal(`Nothing was committed: a commit hook ${exit.timedOut ? 'did not end' : 'failed'}.\n${said}`);
    if (existsSync(join(own, 'changed'))) {
      throw new Refusal(
        `Nothing was committed: a commit hook would change the files, so they would not be what was checked. Apply its change in a run with follows: "${open.id}", and commit that.\n${said}`.trimEnd(),
      );
    }
    return textIn(join(own, 'message'));
  });
}
