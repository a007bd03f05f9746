import { cpSync, existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { logUri } from '../engine/uris.ts';
import { inCopyOf } from '../gates/in-copy.ts';
import { Refusal } from '../refusal.ts';
import { clip } from '../wording.ts';
import { textIn } from '../workspace/files/lookup.ts';
import { posixRelative } from '../workspace/files/paths.ts';
import { contains } from '../workspace/files/projects.ts';
import { hooksFolder } from '../workspace/history/commit.ts';
import { git } from '../workspace/history/git.ts';
import { type Repository, repositoryOf } from '../workspace/history/repository.ts';
import { openSnapshots } from '../workspace/history/snapshots.ts';
import { askGit } from '../workspace/history/user-git.ts';
import { runCommand } from '../workspace/processes/commands.ts';
import { gateSetupOf, type OpenRun } from './open.ts';

// Git's commit hooks run in a rehearsal: git commits in a copy of the whole repository, which reads the real one's
// objects and settings. So the hooks meet all that they expect, such as staged files, branches and a stash to write to.

const rehearsal = `set -e
ls "$(git config core.hooksPath)" >/dev/null
git read-tree "$GATECHART_TREE"
state() { git diff --binary "$GATECHART_TREE" -- | git hash-object --stdin; }
before=$(state)
git commit --quiet --no-gpg-sign --cleanup=whitespace --file .git/message
[ "$(git rev-parse HEAD^{tree})" = "$GATECHART_TREE" ] && [ "$(state)" = "$before" ] || touch .git/changed
git log -1 --no-show-signature --format=%B >.git/message`;

/** Makes `folder` a repository that stands where the user's does, whose git directory a command will find at `real`. */
async function imitate({ top, sharedDir }: Repository, folder: string, real: string, hooks: string): Promise<void> {
  const [format, branch, head, refs] = await Promise.all([
    askGit(top, 'rev-parse', '--show-object-format'),
    askGit(top, 'symbolic-ref', 'HEAD'),
    askGit(top, 'rev-parse', 'HEAD'),
    askGit(top, 'for-each-ref', '--format=%(objectname) %(refname)', 'refs/heads', 'refs/remotes', 'refs/tags'),
  ]);
  const inRepository = contains(sharedDir, hooks) && join(real, posixRelative(sharedDir, hooks));
  await git({ cwd: folder }, ['init', '--quiet', '--template=', `--object-format=${format}`]);
  const own = (name: string) => join(folder, '.git', name);
  writeFileSync(own('objects/info/alternates'), join(real, 'objects'));
  writeFileSync(own('HEAD'), `${branch ? `ref: ${branch}` : head}\n`);
  if (refs) writeFileSync(own('packed-refs'), `${refs}\n`);
  if (existsSync(join(sharedDir, 'shallow'))) cpSync(join(sharedDir, 'shallow'), own('shallow'));
  // The later setting wins.
  const hooksPath = inRepository || (contains(top, hooks) ? posixRelative(top, hooks) : hooks);
  const lines = [
    '[include]',
    `path = ${JSON.stringify(join(real, 'config'))}`,
    '[core]',
    `hooksPath = ${JSON.stringify(hooksPath)}`,
  ];
  writeFileSync(own('config'), `${lines.join('\n')}\n`, { flag: 'a' });
}

/** Runs the repository's commit hooks, confined like checks. Returns the message as they leave it. */
export async function passHooks(open: OpenRun, tree: string, message: string, signal: AbortSignal): Promise<string> {
  const [hooks, repository] = [await hooksFolder(open.place.root), repositoryOf(open.place.root)];
  if (!hooks || !repository) return message;
  const { top, sharedDir } = repository;
  const place = { project: top, root: top, home: open.place.home };
  if (contains(top, place.home))
    throw new Refusal(`The hooks of ${top} cannot be confined, since the store is in it. Commit by hand.`);
  // A project that is one folder of a repository has no snapshot of the rest.
  const runDir = top === open.place.root ? open.folder : join(open.folder, 'repository');
  const setup = { ...gateSetupOf(open), place, runDir, checks: [], base: '' };
  const log = 'commit-hooks.log';

  return inCopyOf(
    setup,
    await openSnapshots(place, runDir).take(),
    signal,
    async ({ folder, scratch, env, mounts }) => {
      rmSync(join(folder, '.git'), { recursive: true, force: true });
      await imitate(repository, folder, mounts ? join(top, '.git/real') : sharedDir, hooks);
      mkdirSync(join(folder, '.git/real'));
      writeFileSync(join(folder, '.git/message'), message);
      const borrowed = (mounts ?? []).filter(({ to }) => to !== '.git');
      const exit = await runCommand({
        place,
        command: rehearsal,
        copy: { folder, mounts: [...borrowed, { from: sharedDir, to: '.git/real' }] },
        writable: [scratch],
        network: setup.network,
        confinement: setup.sandbox ? 'check' : 'none',
        timeoutMs: setup.config.check_timeout * 1000,
        logFile: join(open.folder, 'logs', log),
        env: { ...setup.config.env, ...env, GATECHART_TREE: tree },
        signal,
      });
      const said = clip(exit.output.trim(), 3000, logUri(open.id, log));
      if (exit.exitCode !== 0)
        throw new Refusal(`Nothing was committed: a commit hook ${exit.timedOut ? 'did not end' : 'failed'}.\n${said}`);
      if (existsSync(join(folder, '.git/changed'))) {
        throw new Refusal(
          `Nothing was committed: a commit hook would change the files, so they would not be what was checked. Apply its change in a run with follows: "${open.id}", and commit that.\n${said}`.trimEnd(),
        );
      }
      return textIn(join(folder, '.git/message'));
    },
  );
}
