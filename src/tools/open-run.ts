import type { Run } from '../engine/run.ts';
import type { Setup } from '../engine/setup.ts';
import type { Gate } from '../gates/gate.ts';
import type { Place } from '../workspace/files/projects.ts';
import type { Ledger } from '../workspace/history/ledger.ts';
import type { Snapshots } from '../workspace/history/snapshots.ts';
import type { Network } from '../workspace/processes/network.ts';

/** A journal entry, before the store dates it. */
export interface Happening {
  event: string;
  phase?: string;
  [detail: string]: unknown;
}

/** A run as tools, hooks and the dispatcher see it. The service provides it. */
export interface OpenRun {
  id: string;
  folder: string;
  place: Place;
  setup: Setup;
  /** False under --no-sandbox. */
  sandbox: boolean;
  /** What the project's checks and hooks may reach. */
  network(): Network;
  snapshots: Snapshots;
  ledger: Ledger;
  read(): Run;
  /** Changes the run durably, and starts whatever work the change calls for. */
  update(change: (run: Run) => void, happening?: Happening): Promise<Run>;
  until(isReady: (run: Run) => boolean, signal: AbortSignal): Promise<Run>;
  /** Holds the run's turn: whatever changes files or moves the chart takes it, so such calls queue across processes. */
  inTurn<T>(work: () => Promise<T>, signal?: AbortSignal): Promise<T>;
  /** Gives the gate to one caller at a time. Never take the turn from inside. */
  withGate<T>(work: (gate: Gate) => Promise<T>, signal: AbortSignal): Promise<T>;
  /** One page of this run's logs or diff, or of a skill. */
  inspect(uri: string): Promise<string>;
}
