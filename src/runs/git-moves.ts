import { redact } from '../redact.ts';
import { baseAfterMoves, gitMark } from '../workspace/history/git-moves.ts';
import { commit, type OpenRun, withGate } from './open.ts';

/** Moves the run's starting point with the user's git, so that what a pull, checkout, rebase or stash did is not the run's change. */
export async function followGit(open: OpenRun, signal: AbortSignal): Promise<void> {
  const { place, folder } = open;
  const hasMoved = ({ git, ending } = open.read()) => !ending && git !== undefined && git.mark !== gitMark(place.root);
  if (!hasMoved()) return;
  await withGate(
    open,
    async () => {
      const run = open.read();
      if (!run.git || !run.base || !hasMoved(run)) return;
      const mark = gitMark(place.root);
      // From the first base each time, so that a stash and its pop cancel out.
      const { base, moves } = await baseAfterMoves(place, folder, run.first_base ?? run.base, run.git);
      const { vanishedEdits } = await import('../gates/run-rules/vanished-edits.ts');
      const vanished = (await vanishedEdits({ place, runDir: folder })).map(({ message }) => message);
      const brought = await open.snapshots.changedPaths(run.base, base);
      await commit(open, { type: 'gitMoved', mark, base, moves: moves.map(redact), brought, vanished });
    },
    signal,
  );
}
