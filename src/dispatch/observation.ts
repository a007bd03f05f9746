import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Phase } from '../catalog/workflow.ts';
import { outOfScope } from '../engine/facts.ts';
import { canEdit } from '../engine/permissions.ts';
import { note, type Run } from '../engine/run.ts';
import type { OpenRun } from '../tools/open-run.ts';
import type { ToolContext } from '../tools/tool.ts';
import { listedFiles } from '../wording.ts';

/** The project's files at one moment, whoever changed them. */
export interface Observation {
  tree: string;
  change: NonNullable<Run['change']>;
  /** What differs from the tree as last handed in. */
  moved: string[];
}

/**
 * Looks at the files as a phase completes. Until there is a change to judge, only a writing phase needs to: what
 * changed before it is noticed as it opens. A run that was routed past its writing phases looks too.
 */
export async function observe({ open, phase, signal }: ToolContext): Promise<Observation | undefined> {
  const run = open.read();
  const willNeverWrite = run.read_only && canEdit(open.setup.workflow);
  if (!phase.writes && phase.kind !== 'gate' && !run.change && !willNeverWrite) return undefined;
  // Checks in progress leave files that are not the run's change.
  return open.withGate(() => lookAtFiles(open), signal);
}

export async function lookAtFiles(open: OpenRun): Promise<Observation | undefined> {
  const run = open.read();
  const { base } = run;
  if (!base) return undefined;
  const tree = await open.snapshots.take();
  const previous = run.tree ?? base;
  if (tree === previous && run.change) return { tree, change: run.change, moved: [] };
  const since = (from: string) => (from === tree ? [] : open.snapshots.changes(from, tree));
  const changes = await since(base);
  const sum = (key: 'added' | 'removed') => changes.reduce((total, change) => total + change[key], 0);
  return {
    tree,
    change: { files: changes.map(({ path }) => path), added: sum('added'), removed: sum('removed') },
    moved: (previous === base ? changes : await since(previous)).map(({ path }) => path),
  };
}

export function adopt(run: Run, phase: Phase, { tree, change, moved }: Observation): void {
  Object.assign(run, { tree, change });
  if (!phase.writes && moved.length > 0) {
    note(run, `Changed during ${phase.id}, a read-only phase: ${listedFiles(moved)}.`);
  }
  const outside = phase.writes ? outOfScope(run, moved) : [];
  if (outside.length > 0) {
    note(run, `Changed outside the editable files, but not by this run's tools: ${listedFiles(outside)}.`);
  }
}

/** The files that the run wrote and that no snapshot shows, because they are ignored. */
export async function unseenFiles({ ledger, snapshots, place }: OpenRun, tree: string): Promise<string[]> {
  const written = ledger.touched().filter((path) => existsSync(join(place.root, path)));
  const seen = new Set(written.length > 0 ? await snapshots.list(tree) : []);
  return written.filter((path) => !seen.has(path));
}
