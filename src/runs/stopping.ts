import { allFinished } from '../collections.ts';
import { messageOf, Refusal } from '../refusal.ts';
import { withLock } from '../store/locks.ts';
import { redoRun, type UndoResult, undoRun } from '../workspace/history/undo.ts';
import { closeCheckout } from './checkouts.ts';
import { childrenOf } from './family.ts';
import { followGit } from './git-moves.ts';
import { borrowTree } from './holds.ts';
import { startJobs } from './jobs.ts';
import { commit, inTurn, ledgerEvent, leftTree, type OpenRun } from './open.ts';
import { markTask } from './ticks.ts';

/** Stops a run and whatever it has in hand, in any process. The files stay as they are; a run that has ended is left alone. */
export async function cancelRun(open: OpenRun): Promise<void> {
  if (open.read().ending) return;
  await commit(open, { type: 'cancelled' });
  startJobs(open);
  await allFinished(childrenOf(open).map(cancelRun));
  await whenQuiet(open, async () =>
    commit(open, { ...ledgerEvent(open), notes: open.ledger.notes(), left: await leftTree(open) }),
  );
  open.ledger.dropSpares();
  if (open.read().origin) await whenQuiet(open, () => closeCheckout(open));
}

/** Runs `work` once the run's commands and checks have stopped, and any write that was cut short is finished or rolled back. */
function whenQuiet<T>(open: OpenRun, work: () => Promise<T>): Promise<T> {
  return inTurn(open, () =>
    withLock(open.folder, 'gate', async () => {
      await open.ledger.recover();
      return work();
    }),
  );
}

interface UndoOptions {
  all?: boolean;
  also?: string[];
  dry_run?: boolean;
  redo?: boolean;
  /** The files that a person was shown. If it would now restore any others, or fewer, it is refused. */
  expected?: string[];
}

/** Reverts a run's changes, all or nothing, and cancels it; with `redo`, reverses that. */
export async function undo(open: OpenRun, { all, also, dry_run, redo, expected }: UndoOptions): Promise<UndoResult> {
  if (open.read().judging) throw new Refusal(`Run ${open.id} only judged a change, so it has nothing to undo.`);
  const revert = async (dryRun: boolean): Promise<UndoResult> => {
    const [{ place, folder }, { base, read_only, undone }] = [open, open.read()];
    if (redo && !undone) throw new Refusal(`Run ${open.id} has not been undone, so there is nothing to redo.`);
    if (redo) return redoRun(place, folder, { dryRun });
    if (!base || read_only) return { restored: [], others: [] };
    const handedIn = await stillAsHandedIn(open);
    const result = await undoRun(place, folder, { base, all, also, dryRun });
    const offered = result.others.filter((path) => handedIn.has(path));
    return { ...result, ...(offered.length > 0 && { offered }) };
  };

  const assertExpected = ({ restored }: UndoResult) => {
    if (expected && restored.join('\0') !== expected.join('\0'))
      throw new Refusal('The files to restore have changed since they were listed, so none was touched.');
  };

  await followGit(open, new AbortController().signal);
  // A conflict must leave every run as it was, so it is looked for before any is stopped.
  const planned = await whileNotWriting(open, () => revert(true));
  if (dry_run || (redo && !planned)) return planned ?? busy(open);
  if (planned) assertExpected(planned);
  const revertAsExpected = async () => {
    if (expected) assertExpected(await revert(true));
    return revert(false);
  };
  const stopAndRevert = async () => {
    const wasLive = !open.read().ending;
    await cancelRun(open);
    const outcome = await whenQuiet(open, async () => {
      const result = await revertAsExpected().catch((error) => {
        throw wasLive && error instanceof Refusal ? new Refusal(`${error.message} The run is now cancelled.`) : error;
      });
      if (result.restored.length === 0 && !redo) return result;
      await commit(open, ledgerEvent(open, { event: redo ? 'redo' : 'undo', restored: result.restored }));
      return result;
    });
    if (open.read().listed?.parent && outcome.restored.length > 0) await afterUndo(open);
    return outcome;
  };
  const writesNothing = open.read().read_only || planned?.restored.length === 0;
  return writesNothing ? stopAndRevert() : borrowTree(open, stopAndRevert);
}

/** A task is ticked for as long as its change is in the project. */
async function afterUndo(open: OpenRun): Promise<void> {
  if (!open.read().checkout)
    await markTask(open).catch((error) =>
      commit(open, { type: 'noted', notes: [`Set its tick by hand. ${messageOf(error)}`] }),
    );
  startJobs(open);
}

async function stillAsHandedIn({ read, snapshots }: OpenRun): Promise<Set<string>> {
  const { tree, change } = read();
  const edited = new Set(tree ? await snapshots.changedPaths(tree) : []);
  return new Set(change?.files.filter((path) => !edited.has(path)));
}

/** Undefined if the run is in the middle of a command that does not end soon. */
async function whileNotWriting<T>(open: OpenRun, work: () => Promise<T>): Promise<T | undefined> {
  const patience = open.read().ending ? undefined : AbortSignal.timeout(2000);
  const turn = inTurn(open, work, patience);
  return turn.catch((error) => (error === patience?.reason ? undefined : Promise.reject(error)));
}

function busy({ id }: OpenRun): never {
  throw new Refusal(
    `Run ${id} is in the middle of a command, so what undo would restore is not known yet. Cancel it, or call status {run: "${id}", wait: 40}.`,
  );
}
