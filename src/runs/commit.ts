import { meaningOf } from '../catalog/meanings.ts';
import { commitMessage, type Work } from '../engine/commit-message.ts';
import { summaryOf } from '../engine/outputs.ts';
import { isLive, isSound, statusOf } from '../engine/run.ts';
import { redact } from '../redact.ts';
import { Refusal, unlessRefused } from '../refusal.ts';
import { withLock } from '../store/locks.ts';
import { listedFiles } from '../wording.ts';
import { roleOf } from '../workspace/files/classify.ts';
import { projectStore } from '../workspace/files/projects.ts';
import { type Draft, draftCommit, makeCommit, writeTree } from '../workspace/history/commit.ts';
import { askGit } from '../workspace/history/user-git.ts';
import { learnSecrets } from '../workspace/search/secrets.ts';
import { commit, type OpenRun, openRun, until } from './open.ts';

// From an ended run to a commit in the user's repository.

/** The runs that this one follows and that have not been undone, oldest first, and then itself. */
export function chainOf(open: OpenRun): OpenRun[] {
  const { follows } = meaningOf(open.read().inputs);
  const earlier = follows === undefined ? undefined : unlessRefused(() => openRun(open.host, follows));
  return [...(earlier ? chainOf(earlier).filter(({ read }) => !read().undone) : []), open];
}

/** Each run of the chain that has a change still to be committed, with the trees that it lies between. */
function pendingChanges(open: OpenRun) {
  const last = open.read();
  if (last.commit) throw new Refusal(`Run ${last.id} is already committed, as ${last.commit}.`);
  if (!isSound(last) && last.ending !== 'needs_review') {
    throw new Refusal(
      `Run ${last.id} is ${statusOf(last)}. Only a run that is verified, accepted or completed can be committed.`,
    );
  }
  if (last.judging) throw new Refusal(`Run ${last.id} only judged a change. Commit that with git.`);
  return chainOf(open).flatMap((each) => {
    const run = each.read();
    const [from, to] = [run.base, run.left_tree ?? run.tree];
    if (run.commit || run.read_only || run.checkout) return [];
    if (!run.ending) throw new Refusal(`Run ${run.id}, which this one follows, is ${statusOf(run)}. Cancel it first.`);
    return from && to && from !== to ? [{ open: each, run, from, to }] : [];
  });
}

async function assertUnmoved(open: OpenRun, changes: ReturnType<typeof pendingChanges>, now: string): Promise<void> {
  const own = await Promise.all(changes.map(({ from, to }) => open.snapshots.changes(from, to)));
  const paths = new Set(own.flat().map(({ path }) => path));
  // What the last run checked counts, even where only an earlier one changed the file.
  const since = await open.snapshots.changes(changes.at(-1)?.to ?? now, now);
  const moved = since.map(({ path }) => path).filter((path) => paths.has(path));
  if (moved.length === 0) return;
  throw new Refusal(
    `Nothing was committed: ${listedFiles(moved)} changed after run ${open.id} ended, so its verdict is for other content. If a later run did that, it can commit both only if it follows this one; otherwise commit by hand.`,
  );
}

/** What `commitRun` would commit once no finding is open, and the message that it would give it. */
export async function proposedCommit(open: OpenRun, expected?: string[]) {
  const changes = pendingChanges(open);
  await assertUnmoved(open, changes, await open.snapshots.take());
  const draft = await draftCommit(open.place, open.folder, changes);
  const files = draft.files.map(({ path }) => path);
  if (files.length === 0) throw new Refusal(`Run ${open.id} has no change that is not already in HEAD.`);
  if (expected && files.join('\0') !== expected.join('\0'))
    throw new Refusal('The files to commit have changed since they were listed, so nothing was committed.');
  const work = changes.map(({ open: { setup }, run }) => ({
    task: run.task,
    kind: run.kind,
    summary: summaryOf(setup.workflow, run),
    shown: run.evidence?.shown_by.length ? run.evidence.shown : undefined,
  }));
  const message = await messageFor(open, work, files);
  return { draft, changes, files, message, runs: changes.map(({ run }) => run.id) };
}

export async function messageFor(open: OpenRun, work: Work[], files: string[]): Promise<string> {
  const subjects = await askGit(open.place.root, 'log', '-30', '--no-merges', '--no-show-signature', '--format=%s');
  const role = (path: string) => roleOf(path, open.setup.config.roles);
  const sources = files.filter((path) => role(path) === 'source');
  const isDocumentation = files.every((path) => role(path) === 'doc');
  return commitMessage(work, sources.length > 0 ? sources : files, subjects?.split('\n') ?? [], isDocumentation);
}

/** Commits a draft, if the repository's hooks let it through unchanged and `assertStill` holds once they have run. */
export async function commitDraft(
  open: OpenRun,
  draft: Draft,
  message: string,
  signal: AbortSignal,
  assertStill = async () => {},
) {
  const { place, folder } = open;
  await learnSecrets(place);
  const tree = await writeTree(place, folder, draft);
  const { passHooks } = await import('./commit-hooks.ts');
  const final = await passHooks(open, draft, tree, redact(message), signal);
  await assertStill();
  return { commit: await makeCommit(place.root, draft.parent, tree, final), message: final.trim() };
}

/** Commits a run's change with those that it follows. `expected` are the files that a person was shown. */
export async function commitRun(open: OpenRun, { message, expected }: { message?: string; expected?: string[] }) {
  // Whoever stops waiting for a commit does not stop it.
  const { signal } = new AbortController();
  // Accepting an isolated run's findings only starts its merge.
  await until(open, (run) => !run.merging || !isLive(run), signal);
  return withLock(projectStore(open.place), 'commit', async () => {
    const unread = [open.read(), ...pendingChanges(open).map(({ run }) => run)].find(
      ({ ending }) => ending === 'needs_review',
    );
    if (unread) {
      throw new Refusal(
        `Run ${unread.id} has findings that nobody has accepted. Call resume {run: "${unread.id}"} to put them to the user, who can also run gatechart accept ${unread.id}.`,
      );
    }
    const { draft, changes, files, runs, ...proposed } = await proposedCommit(open, expected);
    const assertStill = async () => assertUnmoved(open, changes, await open.snapshots.take());
    const made = await commitDraft(open, draft, message?.trim() || proposed.message, signal, assertStill);
    for (const each of new Set([...changes.map((change) => change.open), open]))
      await commit(each, { type: 'committed', commit: made.commit });
    return { ...made, runs, files, left_out: draft.leftOut };
  });
}
