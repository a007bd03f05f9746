import type { Phase } from '../catalog/workflow.ts';
import { fact } from '../engine/outputs.ts';
import type { Listed, Run } from '../engine/run.ts';
import { messageOf, Refusal } from '../refusal.ts';
import { withLock } from '../store/locks.ts';
import { readTaskList, type Task, type TaskList } from '../tasks/list.ts';
import { roleOf } from '../workspace/files/classify.ts';
import { type Place, projectRecords, projectStore } from '../workspace/files/projects.ts';
import { draftCommit } from '../workspace/history/commit.ts';
import { readAccount, record } from '../workspace/history/ledger-log.ts';
import { mergeTrees } from '../workspace/history/merge.ts';
import { openSnapshots } from '../workspace/history/snapshots.ts';
import { headCommit } from '../workspace/history/user-git.ts';
import { same } from '../workspace/history/versions.ts';
import { commitDraft, messageFor } from './commit.ts';
import { parentOf } from './family.ts';
import { catalogOf } from './host.ts';
import { commit, inTurn, ledgerEvent, type OpenRun } from './open.ts';

// What ties a run to its task in a list: the request that it starts from, and the tick and commit once it is merged.

export function listOf(place: Place, { children }: Phase, run: Run): TaskList {
  const path = fact(run, children?.list ?? '');
  if (typeof path !== 'string')
    throw new Refusal(`${run.workflow} needs the path of a task list, as the input ${children?.list}.`);
  return readTaskList(place, path);
}

/** Refuses at the start what would stop the list later. */
export async function assertListRuns(place: Place, phase: Phase, run: Run): Promise<void> {
  listOf(place, phase, run);
  const { phases } = catalogOf(place.project).workflow(phase.children?.workflow ?? '');
  if (!phases.some(({ writes }) => writes))
    throw new Refusal(`${phase.children?.workflow} edits nothing, so it cannot do a task.`);
  if (fact(run, 'commit') === true && !(await headCommit(place.root)))
    throw new Refusal('commit needs a git repository with at least one commit. Make one, or leave out commit.');
}

export function requestFor(list: TaskList, task: Task, how: Pick<Listed, 'parent' | 'commit'>) {
  const together = list.tasks.filter((each) => each === task || each.with === task.id);
  const listed: Listed = {
    ...how,
    file: list.file,
    title: task.title,
    key: task.key,
    ids: together.map(({ id }) => id),
    keys: together.map(({ key }) => key),
    for_documents: task.for_documents,
    proofs: Object.fromEntries(
      together
        .filter((each) => each.with ?? (each.for_documents && each.files.length > 0))
        .map(({ key, files }) => [key, files]),
    ),
  };
  return { task: list.request(task), inputs: { isolate: true, kind: task.kind }, listed };
}

function deservesTick({ listed, change, merging, ending = merging?.ending, checkout }: Run): boolean {
  if (checkout) return false;
  if (ending === 'completed') return listed?.for_documents === true && Boolean(change?.files.length);
  return ending === 'verified' || ending === 'accepted';
}

function hasProof({ listed, change, roles }: Run, key: string): boolean {
  const files = listed?.proofs[key];
  const isNamed = (path: string) => files?.some((file) => `/${path}.`.includes(`/${file}.`));
  return (
    !files || (change?.files ?? []).some((path) => (files.length > 0 ? isNamed(path) : roleOf(path, roles) === 'test'))
  );
}

/** Ticks or unticks a run's task, as it now stands. The write is its parent's, so that the ticks can be undone together. */
export async function markTask(open: OpenRun): Promise<void> {
  const [run, owner] = [open.read(), parentOf(open) ?? open];
  const { file, keys } = run.listed ?? {};
  if (!file || !keys) return;
  await inTurn(owner, async () => {
    const list = readTaskList(owner.place, file);
    const isDone = deservesTick(run);
    if (isDone && !keys.every((key) => list.tasks.some((task) => task.key === key)))
      throw new Refusal(`Its words in ${file} have changed since it began.`);
    await owner.ledger.apply([
      { path: file, content: list.marked(isDone ? keys.filter((key) => hasProof(run, key)) : keys, isDone) },
    ]);
    await commit(owner, ledgerEvent(owner));
  });
}

/** Follows a merge, before the next one. It is safe to repeat. */
export async function recordTask(open: OpenRun): Promise<void> {
  const [run, parent] = [open.read(), parentOf(open)];
  const { listed, base: from = '', tree: to = from, evidence } = run;
  if (!listed) return;
  const notes: string[] = [];
  const orNote = (what: string, work: Promise<void>) =>
    work.catch((error) => {
      if (!(error instanceof Refusal)) throw error;
      notes.push(`${listed.ids.join(', ')} (run ${run.id}) was merged, but not ${what}. ${messageOf(error)}`);
    });

  if (parent) await inTurn(parent, async () => handOverChanges(open, parent));
  if (deservesTick(run)) await orNote('ticked', markTask(open));
  const now = await openSnapshots(open.place, projectRecords(open.folder)).take();
  const { tree: ticked } = await mergeTrees(
    open.place,
    open.folder,
    { from: to, to: now, onto: to },
    (path) => path === listed.file,
  );
  if (listed.commit) await orNote('committed', commitTask(open, listed, { from, to }, { from: to, to: ticked }));
  if (notes.length > 0) await commit(open, { type: 'noted', notes });
  // The evidence is for these files but for the tick.
  if (parent) await commit(parent, { type: 'childMerged', evidence: evidence && { ...evidence, tree: ticked }, notes });
}

/** Adds a child's merge to its parent's ledger, whose undo then reverts the whole list at once. */
function handOverChanges(child: OpenRun, parent: OpenRun): void {
  const [own, { histories }] = [readAccount(child.folder), readAccount(parent.folder)];
  const steps = [...own.histories.values()]
    .flat()
    .filter(({ path, after }) => !histories.has(path) || !same(histories.get(path)?.at(-1)?.after ?? null, after))
    .map(({ path, before, after }) => ({ path, before, after }));
  const nothing = { incidental: [], uncertain: [], modes: [], moved: [], made: [], lost: [], notes: [], saved: [] };
  record(parent.folder, { type: 'ended', id: child.id, steps, folders: [...own.folders], ...nothing });
}

type Change = { from: string; to: string };

/** The tick goes in too, unless the list is one that git does not have. */
function commitTask(open: OpenRun, { title, ids, file }: Listed, change: Change, tick: Change): Promise<void> {
  const { place, folder } = open;
  return withLock(projectStore(place), 'commit', async () => {
    const records = projectRecords(folder);
    const draft = await draftCommit(place, records, [change, tick]).catch(() => draftCommit(place, records, [change]));
    const files = draft.files.map(({ path }) => path);
    if (files.length === 0) return;
    const { kind, evidence } = open.read();
    const shown = evidence?.shown_by.length ? evidence.shown : undefined;
    const message = await messageFor(
      open,
      [{ task: title.replace(/ *\((depends on|blocked by)\b[^)]*\)/i, ''), kind, shown }],
      files.filter((path) => path !== file),
    );
    const made = await commitDraft(
      open,
      draft,
      `${message}\n\nTask: ${ids.join(', ')} of ${file}`,
      new AbortController().signal,
    );
    await commit(open, { type: 'committed', commit: made.commit });
  });
}
