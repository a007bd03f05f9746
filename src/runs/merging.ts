import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Observation } from '../engine/completion.ts';
import { isLive } from '../engine/run.ts';
import { Refusal, unlessRefused } from '../refusal.ts';
import { withLock } from '../store/locks.ts';
import { listedFiles } from '../wording.ts';
import { entryAt, textIn } from '../workspace/files/lookup.ts';
import { projectRecords, projectStore } from '../workspace/files/projects.ts';
import { readAccount } from '../workspace/history/ledger-log.ts';
import { mergeTrees } from '../workspace/history/merge.ts';
import { openSnapshots } from '../workspace/history/snapshots.ts';
import { prepareWrites } from '../workspace/history/tree-writes.ts';
import { isMerged, keepIgnoredWrites, leaveCheckout, projectOf, removeCheckout, whileStill } from './checkouts.ts';
import { lookAtFiles } from './completion.ts';
import { tellParentAfterCrash } from './family.ts';
import { holdTree } from './holds.ts';
import { commit, inTurn, ledgerEvent, type OpenRun, openRun, until, withGate } from './open.ts';
import { recoverAbandoned } from './recovery.ts';
import { recordTask } from './ticks.ts';

// How an isolated run's change gets into the project. The checkout catches up with the project and is judged again,
// until the two start from the same files. Then one transaction writes the change, and the run is like any other.

/** How often the project may move on during one merge. */
const mostCatchUps = 5;
const retryMs = 500;

const oldSetUp =
  "The project's .gatechart folder changed in mid-run. The merge was judged by the checks that the run began with.";
const hadToWait = 'A merge waits for as long as another run is editing the project itself, as one was.';

/** Ends with the run merged, back with its agent, or waiting for a person. Safe to repeat after a crash at any point. */
export function mergeRun(open: OpenRun, signal: AbortSignal): Promise<void> {
  const merge = async () => {
    await finishLastMerge(open);
    await inTurn(open, () => open.ledger.recover(), signal);
    for (let catchUps = 0; !isMerged(open); ) {
      const { caughtUp } = readAccount(open.folder);
      if (caughtUp && caughtUp.origin !== open.read().origin) await commit(open, { type: 'caughtUp', ...caughtUp });
      if (!(await judgeMerged(open, signal))) return;
      const origin = await openSnapshots(projectOf(open), projectRecords(open.folder)).take();
      const { origin: before, base, tree = base } = open.read();
      if (tree === base) await inTurn(open, () => leaveCheckout(open), signal);
      else if (origin === before) await land(open, signal);
      else if (++catchUps <= mostCatchUps) await inTurn(open, () => catchUp(open, origin), signal);
      else throw new Refusal("The project's files changed during each try to merge. Resume once they are still.");
    }
    await finish(open);
  };
  // A merge that a crash cut short is rolled back before the next looks at the files.
  return withLock(projectStore(open.place), 'merge', merge, signal, () => recoverAbandoned(open.host));
}

async function finish(open: OpenRun): Promise<void> {
  if (!open.read().merging) return;
  await commit(open, ledgerEvent(open));
  await recordTask(open);
  await removeCheckout(open);
  await commit(open, { type: 'merged' });
}

/** A run that was killed once its files were written is seen to its end first, so that merges are recorded in order. */
async function finishLastMerge({ host, place, id }: OpenRun): Promise<void> {
  const file = join(projectStore(place), 'last-merge');
  const last = unlessRefused(() => openRun(host, textIn(file)));
  if (last && last.id !== id && unlessRefused(last.read)?.merging && isMerged(last)) {
    await finish(last);
    await tellParentAfterCrash(last);
  }
  writeFileSync(file, id);
}

/** A file that snapshots have since left out, as too large, has not been deleted. */
const isRealChange = (open: OpenRun, tree: Set<string>) => (path: string) =>
  tree.has(path) || !entryAt(join(open.place.root, path))?.isFile();

async function catchUp(open: OpenRun, origin: string): Promise<void> {
  const { place, folder, snapshots } = open;
  const [from = '', to] = [open.read().origin, await snapshots.take()];
  const only = isRealChange(open, new Set(await snapshots.list(to)));
  const { tree, conflicts } = await mergeTrees(place, folder, { from, to, onto: origin }, only);
  const own = new Set(await snapshots.changedPaths(from, to));
  const theirs = await snapshots.changedPaths(from, origin);
  const overlaps = theirs.some((path) => own.has(path));
  if (theirs.some((path) => path.startsWith('.gatechart/'))) await commit(open, { type: 'noted', notes: [oldSetUp] });
  (await prepareWrites(place, folder, { from: to, to: tree }))('catch-up', { origin, conflicts, overlaps });
}

/** Judges the checkout again if it has changed since the run reached its ending. Returns whether that ending stands. */
async function judgeMerged(open: OpenRun, signal: AbortSignal): Promise<boolean> {
  const look = () => withGate(open, () => lookAtFiles(open), signal);
  const { merging, evidence: judged } = open.read();
  if (!merging) return false;
  const files = await look();
  if (!files) return false;
  await keepIgnoredWrites(open, files.tree);
  if (!open.read().merging) return false;
  const objection = await objectionToMerge(open, files);
  if (!objection && files.tree === merging.tree) return true;

  const judge = async () => {
    const { epoch } = await until(open, ({ baseline }) => baseline !== 'pending', signal);
    return withGate(open, (gate) => gate.judge({ epoch, isLast: true }, signal), signal);
  };
  const evidence = judged && !objection ? await judge() : undefined;
  const event = { type: 'mergeJudged', files: (evidence && (await look())) ?? files, evidence, objection } as const;
  signal.throwIfAborted();
  return (await commit(open, event)).merging !== undefined;
}

async function objectionToMerge({ read, snapshots }: OpenRun, { tree, change }: Observation) {
  const { merging, listed, base = '' } = read();
  if (listed && change.files.includes(listed.file)) return `Put ${listed.file} back as it was: the server ticks it.`;
  const marked = async (from: string, paths: string[]) =>
    [...(await snapshots.readAll(from, paths, { each: Infinity, total: Infinity }))].flatMap(([path, content]) =>
      /^<{7} current\r?$/m.test(content.toString('latin1')) ? path : [],
    );
  const now = await marked(tree, change.files);
  const before = await marked(base, now);
  const conflicts = [...new Set([...(merging?.conflicts ?? []), ...now.filter((path) => !before.includes(path))])];
  if (conflicts.length === 0) return undefined;
  return `The project changed while you worked. Its changes are now in your files, and conflict with yours in ${listedFiles(conflicts)}. Keep what both meant, and remove the <<<<<<< markers. A file that has none is now as the project has it.`;
}

/** Writes the change into the project, unless that has moved on. It waits for any run that is editing there. */
async function land(open: OpenRun, signal: AbortSignal): Promise<void> {
  const { host, folder, snapshots, read } = open;
  const { origin = '', merging } = read();
  const tree = merging?.tree ?? '';
  const only = isRealChange(open, new Set(await snapshots.list(tree)));
  const write = await prepareWrites(projectOf(open), folder, { from: origin, to: tree, only });
  let hasTree = false;
  const writeIfStill = async () => {
    hasTree = true;
    const isStill = (await openSnapshots(projectOf(open), projectRecords(folder)).take()) === origin;
    signal.throwIfAborted();
    if (isStill && isLive(read())) await whileStill(open.place, () => write('merge'));
  };
  while (!hasTree) {
    await inTurn(open, () => holdTree(host, { ...read(), checkout: undefined }, writeIfStill), signal).catch(
      async (error) => {
        if (hasTree || !(error instanceof Refusal)) throw error;
        if (!read().notes.includes(hadToWait)) await commit(open, { type: 'noted', notes: [hadToWait] });
        await sleep(retryMs, undefined, { signal });
      },
    );
  }
}
