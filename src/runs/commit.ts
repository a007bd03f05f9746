import { meaningOf } from '../catalog/meanings.ts';
import { commitMessage, type Work } from '../engine/commit-message.ts';
import { summaryOf } from '../engine/outputs.ts';
import { isLive, isSound, statusOf } from '../engine/run.ts';
import { redact } from '../redact.ts';
import { Refusal, unlessRefused } from '../refusal.ts';
import { withLock } from '../store/locks.ts';
import { listedFiles } from '../wording.ts';
import { languageOf, roleOf } from '../workspace/files/classify.ts';
import { isUnder } from '../workspace/files/paths.ts';
import { projectStore } from '../workspace/files/projects.ts';
import { type Draft, draftCommit, makeCommit, writeTree } from '../workspace/history/commit.ts';
import { readAccount } from '../workspace/history/ledger-log.ts';
import { askGit } from '../workspace/history/user-git.ts';
import { learnSecrets } from '../workspace/search/secrets.ts';
import { changedByHand, hasOpenFinding } from './findings.ts';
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
  if (!isSound(last) && last.ending !== 'needs_review') {
    throw new Refusal(
      `Run ${last.id} is ${statusOf(last)}. Only a run that is verified, accepted or completed can be committed.`,
    );
  }
  if (last.judging) throw new Refusal(`Run ${last.id} only judged a change. Commit that with git.`);
  return chainOf(open).flatMap((each) => {
    const run = each.read();
    const [from, to] = [run.base, run.left_tree ?? run.tree];
    // This run's own commit may have been taken back, and then HEAD tells.
    if ((run.commit && run.commit !== last.commit) || run.read_only || run.checkout) return [];
    if (run.ending && (!from || !to || from === to)) return [];
    if (from && to && (isSound(run) || run.ending === 'needs_review')) return [{ open: each, run, from, to }];
    throw new Refusal(
      `Nothing was committed: run ${run.id}, which this one follows, is ${statusOf(run)}, so its change was never judged to the end. gatechart judge judges all that is uncommitted; then commit by hand.`,
    );
  });
}

type Changes = ReturnType<typeof pendingChanges>;

/** Refuses if a hand has changed the chain's files between two of its runs, or since the last. */
async function assertUnmoved(open: OpenRun, changes: Changes): Promise<void> {
  const paths: string[] = [];
  for (const [index, { run, from, to }] of changes.entries()) {
    paths.push(...(await open.snapshots.changedPaths(from, to)));
    const next = changes[index + 1];
    const between = next && (await open.snapshots.changedPaths(to, next.from));
    const moved = between?.filter((path) => paths.includes(path)) ?? (await changedByHand(open, paths));
    if (moved.length === 0) continue;
    throw new Refusal(
      `Nothing was committed: ${listedFiles(moved)} changed after run ${run.id} ended, so its verdict is for other content. Put that back, or commit by hand.`,
    );
  }
}

/**
 * The files that changed in mid-run by some other means, in a run that wrote with gatechart's tools. They may be the
 * user's own work. Where those tools wrote nothing, the client's own did, and all of the change is taken for the run's.
 */
function strays({ open, run }: Changes[number]): string[] {
  const { touched, uncertain, histories } = readAccount(open.folder);
  const isOwn = (path: string) => touched.has(path) || uncertain.has(path) || histories.has(path);
  return touched.size > 0 ? (run.change?.files ?? []).filter((path) => !isOwn(path)) : [];
}

export interface CommitOptions {
  message?: string;
  /** Which of the files that changed by other means go in too. */
  also?: string[];
  /** The files that a person was shown. */
  expected?: string[];
  /** A person sees the list of files, so code that changed by other means goes in without a question. */
  isShown?: boolean;
}

/** What `commitRun` would commit once no finding is open, and the message that it would give it. */
export async function proposedCommit(open: OpenRun, { also, expected, isShown }: CommitOptions = {}) {
  const changes = pendingChanges(open);
  await assertUnmoved(open, changes);
  const doubtful = changes.flatMap(strays);
  const code = doubtful.filter(
    (path) => languageOf(path) || /test|fixture|setup/.test(roleOf(path, open.setup.config.roles)),
  );
  if (code.length > 0 && !also && !isShown) {
    throw new Refusal(
      `Nothing was committed: ${listedFiles(code)} changed in mid-run, but not by gatechart's tools, and may be the user's own work. Name those that belong to the run in also (--also), or none.`,
    );
  }
  const without = new Set(doubtful.filter((path) => !isUnder(path, new Set(also ?? code))));
  const draft = await draftCommit(open.place, open.folder, changes, without);
  const files = draft.files.map(({ path }) => path);
  if (files.length === 0) throw new Refusal(`Run ${open.id} has no change that is not already committed.`);
  if (expected && files.join('\0') !== expected.join('\0'))
    throw new Refusal('The files to commit have changed since they were listed, so nothing was committed.');
  const work = changes.map(({ open: { setup }, run }) => ({
    task: run.task,
    kind: run.kind,
    summary: summaryOf(setup.workflow, run) ?? run.amendments.at(-1),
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
  const final = await passHooks(open, tree, redact(message), signal);
  await assertStill();
  return { commit: await makeCommit(place.root, draft.parent, tree, final), message: final.trim() };
}

/** Commits a run's change with those that it follows. */
export async function commitRun(open: OpenRun, options: CommitOptions) {
  // Whoever stops waiting for a commit does not stop it.
  const { signal } = new AbortController();
  // Accepting an isolated run's findings only starts its merge.
  await until(open, (run) => !run.merging || !isLive(run), signal);
  return withLock(projectStore(open.place), 'commit', async () => {
    const last = open.read();
    for (const run of new Set([last, ...pendingChanges(open).map((change) => change.run)])) {
      if (!(run.id === last.id ? run.ending === 'needs_review' : await hasOpenFinding(open, run, last.tree ?? '')))
        continue;
      throw new Refusal(
        `Run ${run.id} has findings that nobody has accepted. \`gatechart accept ${run.id}\` puts them to the user, as does the tool resume.`,
      );
    }
    const { draft, changes, files, runs, ...proposed } = await proposedCommit(open, options);
    const assertStill = () => assertUnmoved(open, changes);
    const made = await commitDraft(open, draft, options.message?.trim() || proposed.message, signal, assertStill);
    for (const each of new Set([...changes.map((change) => change.open), open]))
      await commit(each, { type: 'committed', commit: made.commit });
    return { ...made, runs, files, left_out: draft.leftOut };
  });
}
