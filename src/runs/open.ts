import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { advance, type Event, type Happening } from '../engine/advance.ts';
import { dropDeadJobs } from '../engine/jobs.ts';
import { kindOf } from '../engine/outputs.ts';
import type { Run, Setup } from '../engine/run.ts';
import type { Gate, GateSetup } from '../gates/gate.ts';
import { Refusal } from '../refusal.ts';
import { withLock } from '../store/locks.ts';
import { readMemory } from '../store/memory.ts';
import { layoutOf } from '../workspace/files/folders.ts';
import { isCache, isOutput } from '../workspace/files/generated.ts';
import { isAlive } from '../workspace/files/owners.ts';
import { checkoutFolder, type Place } from '../workspace/files/projects.ts';
import { type Ledger, openLedger } from '../workspace/history/ledger.ts';
import { readAccount } from '../workspace/history/ledger-log.ts';
import { openSnapshots, type Snapshots } from '../workspace/history/snapshots.ts';
import { type Host, isAllowed, networkOf } from './host.ts';
import { recordEnding, refreshStateFile } from './records.ts';

// A run on disk, and the one way to change it.

/** What stays the same about a run, until an isolated one is merged. Its state is read afresh each time, since any process may change it. */
export interface OpenRun {
  host: Host;
  id: string;
  /** In the store. */
  folder: string;
  place: Place;
  setup: Setup;
  snapshots: Snapshots;
  ledger: Ledger;
  read(): Run;
}

/** How soon a change made by another process is noticed. */
const pollMs = 100;

/** A run as it stands now, which is `paused` if a process died while working on it. */
export function readRun(host: Host, id: string): Run {
  const run = host.store.read(id);
  if (!isAllowed(host, run)) {
    throw new Refusal(
      `Run ${id} is in ${run.project}, outside the folders that this server may work in. Start it with --project for that folder.`,
    );
  }
  dropDeadJobs(run, isAlive);
  return run;
}

export function openRun(host: Host, id: string): OpenRun {
  return host.opened.get(id, () => {
    const open = openWith(host, readRun(host, id), host.store.setup(id));
    host.store.noteOpened(id);
    return open;
  });
}

export function openWith(host: Host, { id, project, checkout }: Run, setup: Setup): OpenRun {
  const folder = host.store.folder(id);
  const own = { project, root: project, home: host.settings.home };
  // The transaction that merges a checkout is also what moves the run, so no crash can leave the two apart.
  const place = () =>
    checkout && !readAccount(folder).isMerged ? { ...own, root: checkout, around: checkoutFolder(folder) } : own;
  return {
    host,
    id,
    folder,
    setup,
    read: () => readRun(host, id),
    get place() {
      return place();
    },
    get snapshots() {
      return openSnapshots(place(), folder);
    },
    get ledger() {
      return openLedger(place(), folder);
    },
  };
}

/** What an event would make of the run. Nothing is stored. */
export const preview = ({ host, setup }: OpenRun, run: Run, event: Event) =>
  advance(setup, run, event, host.worker, new Date().toISOString());

/**
 * Applies an event, and has the result on disk when it resolves. It starts no work: whoever is in charge of the call
 * goes on to `startJobs`.
 */
export async function commit(open: OpenRun, event: Event): Promise<Run> {
  const { run, effects } = await open.host.store.update(open.id, async (before) => {
    const next = preview(open, before, event);
    // This comes before the ending is stored, and is safe to repeat, so that a crash cannot lose it.
    if (next.effects.recordEnding) await recordEnding(open, next.run);
    return { ...next, journal: next.effects.journal };
  });
  if (effects.recordEnding) open.ledger.dropSpares();
  if (effects.showState) await refreshStateFile(open);
  open.host.events.emit('change', run);
  return run;
}

/** The run, once it is as wanted, whichever process made it so. */
export async function until(open: OpenRun, isReady: (run: Run) => boolean, signal: AbortSignal): Promise<Run> {
  const { events } = open.host;
  for (;;) {
    const run = open.read();
    if (isReady(run)) return run;
    signal.throwIfAborted();
    const changed = new AbortController();
    const listener = ({ id }: Run) => id === open.id && changed.abort();
    events.on('change', listener);
    await sleep(pollMs, undefined, { signal: changed.signal }).catch(() => {});
    events.off('change', listener);
  }
}

/**
 * Holds the run's turn. Whatever changes files or moves the chart takes it, so such calls queue across processes.
 * If the last holder died, what it was writing is first finished or rolled back.
 */
export function inTurn<T>(open: OpenRun, work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
  return withLock(open.folder, 'turn', work, signal, async () => {
    await open.ledger.recover();
    await commit(open, { ...ledgerEvent(open, { event: 'recovery' }), afterCrash: true });
  });
}

/** The event that brings the run in line with its ledger. */
export function ledgerEvent({ ledger, folder }: OpenRun, journal?: Happening) {
  return {
    type: 'filesSettled',
    touched: ledger.touched(),
    isUndone: ledger.isUndone(),
    isMerged: readAccount(folder).isMerged,
    notes: [],
    journal,
  } satisfies Event;
}

/** The files as an editing run leaves them. A run must be able to stop even if no snapshot can be taken. */
export async function leftTree({ read, snapshots }: OpenRun): Promise<string | undefined> {
  const { base, read_only } = read();
  return base && !read_only ? snapshots.take().catch(() => undefined) : undefined;
}

/** The files that the run wrote and that no snapshot shows, because they are ignored. */
export async function ignoredWrites({ ledger, snapshots, place, folder }: OpenRun, tree: string): Promise<string[]> {
  // In the project, what a command wrote to ignored files stays. In a checkout it would go, though the checks saw it.
  const byCommands = place.root === place.project ? [] : [...readAccount(folder).histories.keys()];
  const paths = new Set([...ledger.touched(), ...byCommands.filter((path) => !isOutput(path) && !isCache(path))]);
  const written = [...paths].filter((path) => existsSync(join(place.root, path)));
  const { files: seen } = layoutOf(written.length > 0 ? await snapshots.list(tree) : []);
  return written.filter((path) => !seen.has(path));
}

/** The gate for the run as it stands now. */
export const gateOf = async (open: OpenRun): Promise<Gate> =>
  (await import('../gates/gate.ts')).openGate(gateSetupOf(open));

export function gateSetupOf({ host, place, folder, setup, read }: OpenRun): GateSetup {
  const [run, { unshown, known, weakened }] = [read(), readMemory(place)];
  return {
    place,
    runDir: folder,
    checks: setup.checks,
    config: setup.config,
    sandbox: host.settings.sandbox,
    network: networkOf(host, place),
    base: run.base ?? '',
    judging: run.judging,
    kind: kindOf(run),
    task: run.task,
    unshown,
    known,
    weakened,
  };
}

/** The run, once its checks' results have something to be compared with, if they ever will. */
export const awaitBaseline = (open: OpenRun, signal: AbortSignal) =>
  until(open, (run) => run.baseline !== 'pending' || run.read_only, signal);

/** Gives the gate to one caller at a time. Never take the turn from inside. */
export async function withGate<T>(open: OpenRun, work: (gate: Gate) => Promise<T>, signal: AbortSignal): Promise<T> {
  await until(open, (run) => run.base !== undefined, signal);
  return withLock(open.folder, 'gate', async () => work(await gateOf(open)), signal);
}
