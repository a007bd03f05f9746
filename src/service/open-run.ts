import { setTimeout as sleep } from 'node:timers/promises';
import type { Run } from '../engine/run.ts';
import { Refusal } from '../refusal.ts';
import { withLock } from '../store/locks.ts';
import { noteVisit } from '../store/visits.ts';
import type { Happening, OpenRun } from '../tools/open-run.ts';
import { openLedger } from '../workspace/history/ledger.ts';
import { openSnapshots } from '../workspace/history/snapshots.ts';
import { type Host, isAllowed, networkOf } from './host.ts';
import { claimJobs, hasClaimableJob, noticeDeaths } from './jobs/jobs.ts';
import { doJobs } from './jobs/worker.ts';
import { recordEnding } from './records/ending.ts';
import { movesSince, positionOf } from './records/moves.ts';
import { refreshStateFile } from './records/state-files.ts';
import { mend } from './recovery/mending.ts';
import { inspectForAgent } from './views/run-resources.ts';

/** How soon a change made by another process is noticed. */
const pollMs = 100;
const keptOpen = 100;

/** A run as it stands now, which is `paused` if a process died while working on it. */
export function readRun(host: Host, id: string): Run {
  const run = host.store.read(id);
  if (!isAllowed(host, run)) {
    throw new Refusal(
      `Run ${id} is in ${run.project}, outside the folders that this server may work in. Start it with --project for that folder.`,
    );
  }
  noticeDeaths(run);
  return run;
}

export function openRun(host: Host, id: string): OpenRun {
  const open = host.opened.get(id) ?? build(host, id);
  host.opened.delete(id);
  host.opened.set(id, open);
  const [oldest] = host.opened.keys();
  if (oldest && host.opened.size > keptOpen) host.opened.delete(oldest);
  return open;
}

function build(host: Host, id: string): OpenRun {
  const { store, settings } = host;
  const place = { root: readRun(host, id).project, home: settings.home };
  const folder = store.folder(id);
  const setup = store.setup(id);
  noteVisit(settings.home, id);
  const open: OpenRun = {
    id,
    folder,
    place,
    setup,
    sandbox: settings.sandbox,
    network: () => networkOf(host, place),
    snapshots: openSnapshots(place, folder),
    ledger: openLedger(place, folder),
    read: () => readRun(host, id),
    update: (change, happening) => update(host, open, change, happening),
    until: (isReady, signal) => until(host, open, isReady, signal),
    inTurn: (work, signal) => withLock(folder, 'turn', work, signal, () => mend(host, open)),
    inspect: (uri) => inspectForAgent(host, open, uri),
    async withGate(work, signal) {
      const { openGate } = await import('../gates/gate.ts');
      const base = (await open.until((run) => run.base !== undefined, signal)).base ?? '';
      const gate = () =>
        openGate({
          place,
          runDir: folder,
          checks: setup.checks,
          config: setup.config,
          sandbox: settings.sandbox,
          network: open.network(),
          base: open.read().base ?? base,
        });
      return withLock(folder, 'gate', () => work(gate()), signal);
    },
  };
  return open;
}

async function update(host: Host, open: OpenRun, change: (run: Run) => void, happening?: Happening): Promise<Run> {
  let hasMoved = false;
  const updated = await host.store.update(open.id, async (run) => {
    const before = positionOf(run);
    const hadEnded = run.ending !== undefined;
    noticeDeaths(run);
    change(run);
    claimJobs(host, open.setup, run);
    run.updated_at = new Date().toISOString();
    if (run.ending && !hadEnded) await recordEnding(open, run);
    const moves = movesSince(before, run);
    hasMoved = moves.length > 0;
    return [...(happening ? [{ at: run.updated_at, ...happening }] : []), ...moves];
  });
  doJobs(host, open);
  if (hasMoved) await refreshStateFile(host, open);
  host.events.emit('change', updated);
  return updated;
}

async function until(host: Host, open: OpenRun, isReady: (run: Run) => boolean, signal: AbortSignal): Promise<Run> {
  for (;;) {
    const run = open.read();
    if (isReady(run)) return run;
    signal.throwIfAborted();
    if (hasClaimableJob(host, open.setup, run)) await open.update(() => {});
    else await nextChange(host, open.id);
  }
}

async function nextChange(host: Host, id: string): Promise<void> {
  const changed = new AbortController();
  const listener = (run: Run) => run.id === id && changed.abort();
  host.events.on('change', listener);
  await sleep(pollMs, undefined, { signal: changed.signal }).catch(() => {});
  host.events.off('change', listener);
}
