import { cpSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import * as z from 'zod';
import type { Catalog } from '../catalog/catalog.ts';
import type { Run, Setup } from '../engine/run.ts';
import { findUnversioned } from '../gates/unversioned.ts';
import { attempt, Refusal } from '../refusal.ts';
import { listedFiles } from '../wording.ts';
import { textIn } from '../workspace/files/lookup.ts';
import type { Place } from '../workspace/files/projects.ts';
import { assertNoMerge, mergeBase, treeOfCommit } from '../workspace/history/commit-tree.ts';
import { openSnapshots } from '../workspace/history/snapshots.ts';
import { catalogOf, type Host } from './host.ts';

// How a run begins whose change is already made: from a base tree that is no longer on disk.

/** The files at an earlier moment: their tree, and the folder that took the snapshot, as a run's own would have. */
export interface Mark {
  tree: string;
  folder: string;
}

/**
 * Gives a new run its base, and the set-up that it would have had there, so that a change cannot choose the checks
 * that judge it. With no mark, the base is where HEAD left the run's `base` input.
 */
export async function startFromBase(
  host: Host,
  place: Place,
  run: Run,
  since: Mark | undefined,
  setUp: (from: Place, catalog: Catalog) => Promise<Setup>,
): Promise<Setup> {
  const folder = host.store.folder(run.id);
  const base = since ? await adopt(place, folder, since) : await fromCommit(place, folder, run);
  Object.assign(run, { judging: true, base });
  const root = join(folder, 'base', basename(place.root));
  try {
    const ignored = await layOut(place, folder, base, root);
    if (ignored.length > 0)
      run.notes.push(`Set-up is also read from ${listedFiles(ignored)}, which git ignores. Check that it is yours.`);
    const setup = await setUp({ ...place, root }, catalogOf(root));
    const checks = setup.checks.map((check) => ({ ...check, command: check.command.replaceAll(root, place.root) }));
    return { ...setup, checks };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    throw new Refusal(`Set-up is read from the files as they were before the change, and there:\n${error.message}`);
  } finally {
    rmSync(dirname(root), { recursive: true, force: true });
  }
}

/** The mark's folder fixes which files count, and since when a change to an ignored one is the run's. */
async function adopt({ root }: Place, folder: string, since: Mark): Promise<string> {
  await assertNoMerge(root);
  cpSync(since.folder, folder, { recursive: true, preserveTimestamps: true });
  return since.tree;
}

async function fromCommit(place: Place, folder: string, run: Run): Promise<string> {
  const ref = z.string().default('HEAD').parse(run.inputs.base);
  const commit = await mergeBase(place.root, ref);
  run.notes.push(`Compared with commit ${commit.slice(0, 12)}. The checks and their set-up are read from there.`);
  return treeOfCommit(place, folder, commit);
}

const isSetUp = (path: string) => path.startsWith('.gatechart');

/** The base tree, with links to what is installed or ignored, since which checks can run depends on that. Returns the ignored set-up. */
async function layOut(place: Place, folder: string, base: string, root: string): Promise<string[]> {
  const snapshots = openSnapshots(place, folder);
  const [tree] = await Promise.all([snapshots.take(), snapshots.copyTo(base, root)]);
  const { dependencies, others } = await findUnversioned(place.root, folder, await snapshots.list(tree));
  const changed = await snapshots.changedPaths(base, tree);
  // Ignored set-up is the user's own, unless it may be the change that had git ignore it.
  const mayBeHidden =
    changed.some((path) => basename(path) === '.gitignore') && !textIn(join(root, '.gitignore')).includes('.gatechart');
  const borrowed = [...dependencies, ...others].filter((each) => !(mayBeHidden && isSetUp(each)));
  for (const path of borrowed) {
    const [from, to] = [join(place.root, path), join(root, path)];
    attempt(() => {
      mkdirSync(dirname(to), { recursive: true });
      // Definitions are never read through a link that leaves their project.
      if (isSetUp(path)) cpSync(from, to, { recursive: true, force: false });
      else symlinkSync(from, to, 'junction');
    });
  }
  return borrowed.filter(isSetUp);
}
