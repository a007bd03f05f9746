import { EventEmitter } from 'node:events';
import type { ApiSettings } from '../agents/assignment.ts';
import { type Driver, Run } from '../engine/run.ts';
import { Setup } from '../engine/setup.ts';
import { Refusal } from '../refusal.ts';
import { readMemory } from '../store/memory.ts';
import { openRunStore, type RunStore } from '../store/runs.ts';
import type { OpenRun } from '../tools/open-run.ts';
import { contains, type Place, resolveProject } from '../workspace/files/projects.ts';
import { type Network, noNetwork } from '../workspace/processes/network.ts';
import { learnVariables } from '../workspace/search/secrets.ts';

/** What the person who started the server decided. No project file or tool argument can change it. */
export interface Settings {
  /** The only folders that it may work in, as real paths. */
  folders: string[];
  home: string;
  sandbox: boolean;
  /** Whether checks may reach the internet and this machine's services without a person being asked. */
  allowNetwork: boolean;
  /** Present if the api driver is on. */
  api?: ApiSettings;
  /** For runs that name no driver. */
  driver: Driver;
}

/** One process's share of gatechart. Everything that matters is in the store, so there can be any number of these. */
export interface Host {
  settings: Settings;
  store: RunStore<Run, Setup>;
  /** `change`: this process changed a run. `idle`: it has no work in hand. */
  events: EventEmitter<{ change: [Run]; idle: [] }>;
  opened: Map<string, OpenRun>;
  /** Runs seen to be outside its folders. They may be most of the store, so a listing reads each only once. */
  foreign: Set<string>;
  /** By run, then by job. */
  working: Map<string, Map<string, AbortController>>;
  /** How many calls and jobs it has in hand. */
  busy: number;
}

/** Whoever is waiting for a call. Aborting the signal ends the wait, never the work. */
export interface Waiter {
  signal: AbortSignal;
  progress?(message: string): void;
}

export function createHost(settings: Settings): Host {
  learnVariables(process.env);
  return {
    settings,
    store: openRunStore(settings.home, { run: Run, setup: Setup }),
    events: new EventEmitter<{ change: [Run]; idle: [] }>().setMaxListeners(0),
    opened: new Map(),
    foreign: new Set(),
    working: new Map(),
    busy: 0,
  };
}

export function placeOf({ settings }: Host, project: string | undefined): Place {
  const root = resolveProject(settings.folders, project);
  if (contains(root, settings.home)) {
    throw new Refusal(
      `The run store (${settings.home}) is inside ${root}. Name a narrower project, or set GATECHART_HOME elsewhere.`,
    );
  }
  return { root, home: settings.home };
}

export function isAllowed({ settings }: Host, run: Run): boolean {
  return settings.folders.some((folder) => contains(folder, run.project));
}

export function networkOf({ settings }: Host, place: Place): Network {
  return settings.allowNetwork ? { ...noNetwork, all: true } : readMemory(place).granted;
}
