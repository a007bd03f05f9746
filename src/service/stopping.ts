import { endRun } from '../engine/router.ts';
import { Refusal } from '../refusal.ts';
import { withLock } from '../store/locks.ts';
import type { OpenRun } from '../tools/open-run.ts';
import { redoRun, type UndoResult, undoRun } from '../workspace/undo.ts';

/** Stops a run and whatever it has in hand, in any process. The files stay as they are; a run that has ended is left alone. */
export async function cancelRun(open: OpenRun): Promise<void> {
  if (open.read().ending) return;
  await open.update((run) => {
    if (!run.ending) endRun(run, 'cancelled');
  });
  await whenQuiet(open, () => open.update((run) => Object.assign(run, { touched_files: open.ledger.touched() })));
}

/** Runs `work` once the run's commands and checks have stopped, and any write that a crash interrupted is settled. */
function whenQuiet<T>(open: OpenRun, work: () => Promise<T>): Promise<T> {
  return open.inTurn(() =>
    withLock(open.folder, 'gate', async () => {
      await open.ledger.recover();
      return work();
    }),
  );
}

export interface UndoOptions {
  all?: boolean;
  dry_run?: boolean;
  redo?: boolean;
}

/** Reverts a run's changes, all or nothing, and cancels it; with `redo`, reverses that. */
export async function undo(open: OpenRun, { all, dry_run: dryRun, redo }: UndoOptions): Promise<UndoResult> {
  const { place, folder } = open;
  const { base, read_only, ending, undone } = open.read();
  if (redo && !undone) throw new Refusal(`Run ${open.id} has not been undone, so there is nothing to redo.`);
  const revert = async (isTrial?: boolean): Promise<UndoResult> => {
    if (redo) return redoRun(place, folder, { dryRun: isTrial });
    return base && !read_only ? undoRun(place, folder, { base, all, dryRun: isTrial }) : { restored: [], others: [] };
  };

  if (dryRun || !ending) {
    // A conflict must leave the run as it was, so it is looked for before the run is stopped.
    const preview = await whileNotWriting(open, () => revert(true));
    if (dryRun) return preview ?? busy(open);
    await cancelRun(open);
  }
  return whenQuiet(open, async () => {
    const result = await revert();
    if (result.restored.length === 0 && !redo) return result;
    await open.update(
      (run) =>
        Object.assign(
          run,
          redo ? { ending: run.undone, undone: undefined } : { ending: 'cancelled', undone: run.undone ?? run.ending },
        ),
      { event: redo ? 'redo' : 'undo', restored: result.restored },
    );
    return result;
  });
}

/** Undefined if the run is in the middle of a command that does not end soon. */
async function whileNotWriting<T>(open: OpenRun, work: () => Promise<T>): Promise<T | undefined> {
  const patience = AbortSignal.timeout(2000);
  const turn = open.inTurn(work, patience);
  return turn.catch((error) => (error === patience.reason ? undefined : Promise.reject(error)));
}

function busy({ id }: OpenRun): never {
  throw new Refusal(
    `Run ${id} is in the middle of a command, so what undo would restore is not settled. Cancel it, or call status {run: "${id}", wait: 40}.`,
  );
}
