import { adoptBaseline } from '../../engine/run.ts';
import type { OpenRun } from '../../tools/open-run.ts';
import { listedFiles } from '../../wording.ts';

/** Records the files as the run found them. The first reply does not wait for this, so it checks that none had changed. */
export async function takeSnapshot(open: OpenRun): Promise<void> {
  const base = await open.snapshots.take();
  const early = await open.snapshots.modifiedSince(Date.parse(open.read().started_at));
  await open.update((run) => {
    if (run.base) return;
    run.base = base;
    if (early.length > 0) {
      run.doubts.push(`${listedFiles(early)} changed before the run had recorded its starting point.`);
    }
  });
}

export async function takeBaseline(open: OpenRun, signal: AbortSignal): Promise<void> {
  const baseline = await open.withGate((gate) => gate.baseline(signal), signal);
  await open.update(
    (run) => {
      if (run.baseline === 'pending') adoptBaseline(run, baseline);
    },
    { event: 'baseline', tree: baseline.tree },
  );
}

/** Holds back the first edit until the baseline is done, or gives up on the baseline once it has had its time. */
export async function awaitBaseline(open: OpenRun, signal: AbortSignal): Promise<void> {
  if (open.read().read_only) return;
  await open.until((run) => run.base !== undefined, signal);
  const deadline = Date.now() + open.setup.config.baseline_wait * 1000;
  const { baseline } = await open.until((run) => run.baseline !== 'pending' || Date.now() >= deadline, signal);
  if (baseline !== 'pending') return;
  await open.update((run) => {
    if (run.baseline === 'pending') run.baseline = 'missed';
  });
  // The gate is free again once the baseline's checks have been stopped.
  await open.withGate(async () => {}, signal);
}
