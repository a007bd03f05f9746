import type { Run } from '../../engine/run.ts';
import type { OpenRun } from '../../tools/open-run.ts';
import { readAccount } from '../../workspace/history/ledger-log.ts';
import type { Host } from '../host.ts';

/** Files change before the run's document does, so after a crash it is the ledger that knows what happened. */
export function followLedger({ ledger, folder }: OpenRun, run: Run): void {
  run.touched_files = ledger.touched();
  if (readAccount(folder).undos.length > 0) {
    Object.assign(run, { ending: 'cancelled', undone: run.undone ?? run.ending });
  } else if (run.undone) {
    Object.assign(run, { ending: run.undone, undone: undefined });
  }
}

/** Finishes or rolls back whatever a process that died with the run's turn was writing. An idle run stays idle. */
export async function mend({ store }: Host, open: OpenRun): Promise<void> {
  await open.ledger.recover();
  await store.update(open.id, (run) => {
    followLedger(open, run);
    // It may have changed a file that no snapshot sees, so no earlier check result can be reused.
    run.epoch++;
    return [{ at: new Date().toISOString(), event: 'recovery' }];
  });
}
