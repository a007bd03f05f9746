import { EventEmitter } from 'node:events';
import type { ApiSettings } from '../agents/assignment.ts';
import { type Catalog, openCatalog } from '../catalog/catalog.ts';
import type { Vocabulary } from '../catalog/chart.ts';
import type { Phase, Workflow } from '../catalog/workflow.ts';
import { latestFew, mapValues } from '../collections.ts';
import { actions, guards } from '../engine/guards.ts';
import type { Worker } from '../engine/jobs.ts';
import type { Job } from '../engine/run.ts';
import { type Driver, Run, Setup } from '../engine/run.ts';
import { Refusal, unlessRefused } from '../refusal.ts';
import { readMemory } from '../store/memory.ts';
import { openRunStore, type RunStore } from '../store/runs.ts';
import { tools } from '../tools/all.ts';
import { isAlive, thisProcess } from '../workspace/files/owners.ts';
import { contains, type Place, resolveProject } from '../workspace/files/projects.ts';
import { type Network, noNetwork } from '../workspace/processes/network.ts';
import { learnVariables } from '../workspace/search/secrets.ts';
import type { OpenRun } from './open.ts';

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
  worker: Worker;
  opened: ReturnType<typeof latestFew<OpenRun>>;
  /** Runs seen to be outside its folders. They may be most of the store, so a listing reads each only once. */
  foreign: Set<string>;
  /** By run, then by job. */
  working: Map<string, Map<string, { type: Job['type']; controller: AbortController }>>;
  /** How many calls and jobs it has in hand. */
  busy: number;
  /** The one job that starts runs, and so lies above the code that starts jobs. */
  scheduleChildren(open: OpenRun, phase: Phase, signal: AbortSignal): Promise<void>;
}

export function hostWith(settings: Settings, scheduleChildren: Host['scheduleChildren']): Host {
  learnVariables(process.env);
  return {
    settings,
    store: openRunStore(settings.home, { run: Run, setup: Setup }),
    events: new EventEmitter<{ change: [Run]; idle: [] }>().setMaxListeners(0),
    worker: { id: thisProcess, hasApi: settings.api !== undefined, isAlive },
    opened: latestFew(100),
    foreign: new Set(),
    working: new Map(),
    busy: 0,
    scheduleChildren,
  };
}

export function placeOf({ settings }: Host, project: string | undefined): Place {
  const root = resolveProject(settings.folders, project);
  if (contains(root, settings.home)) {
    throw new Refusal(
      `The run store (${settings.home}) is inside ${root}. Name a narrower project, or set GATECHART_HOME elsewhere.`,
    );
  }
  return { project: root, root, home: settings.home };
}

export function isAllowed({ settings }: Host, run: Run): boolean {
  return settings.folders.some((folder) => contains(folder, run.project));
}

export function networkOf({ settings }: Host, place: Place): Network {
  return settings.allowNetwork ? { ...noNetwork, all: true } : readMemory(place).granted;
}

const vocabulary: Vocabulary = {
  guards: mapValues(guards, ({ params }) => params),
  actions: mapValues(actions, ({ params }) => params),
  tools: Object.fromEntries(tools.map((tool) => [tool.name, tool])),
};

/** The built-in definitions, and those of the project at `root`. */
export function catalogOf(root?: string): Catalog {
  return openCatalog(root, vocabulary);
}

/** The named project's definitions; failing that the only project's, or else the built-in ones. */
export function catalogFor(host: Host, project?: string): Catalog {
  const hasProject = project || host.settings.folders.length === 1;
  return catalogOf(hasProject ? placeOf(host, project).project : undefined);
}

/** The workflows that load. `gatechart check` and `status` name the others. */
export function workflowsOf(catalog: Catalog) {
  return catalog.workflowNames().flatMap((name) => unlessRefused(() => catalog.workflow(name)) ?? []);
}

/** The state and report files that these workflows write. */
export function stateFileNames(workflows: Workflow[]): string[] {
  return [...new Set(workflows.flatMap(({ templates }) => Object.keys(templates)))];
}
