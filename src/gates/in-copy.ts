import { openSnapshots } from '../workspace/history/snapshots.ts';
import { type CheckResult, succeeded } from './evidence.ts';
import { withExperiments } from './experiments.ts';
import type { Copy, GateSetup } from './run-check.ts';
import { findUnversioned } from './unversioned.ts';

/** Lends `use` a copy of a tree, in which nothing can touch the project. */
export async function inCopyOf<T>(
  setup: GateSetup,
  tree: string,
  signal: AbortSignal,
  use: (copy: Copy) => Promise<T>,
) {
  const snapshots = openSnapshots(setup.place, setup.runDir);
  const unversioned = await findUnversioned(
    setup.place.root,
    setup.runDir,
    await snapshots.take().then(snapshots.list),
  );
  return withExperiments({ setup, snapshots, unversioned }, signal, ({ inCopy }) =>
    inCopy({ tree }, setup.checks, use),
  );
}

const namesPackages =
  /(^|\/)(package(-lock)?\.json|(yarn|bun|uv|poetry|pdm|Pipfile|Gemfile|composer)\.lockb?|pnpm-lock\.yaml|pyproject\.toml|requirements[^/]*\.txt)$/;

/** The old code runs with the packages that are installed now. If the change chose those, they may be why it fails. */
export async function excusesFailures({ place, runDir, base }: GateSetup, results: CheckResult[]): Promise<boolean> {
  if (results.every(succeeded)) return true;
  const snapshots = openSnapshots(place, runDir);
  return !(await snapshots.changes(base, await snapshots.take())).some(({ path }) => namesPackages.test(path));
}
