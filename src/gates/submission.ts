import { emptyTree } from '../workspace/history/objects.ts';
import { openSnapshots, type Snapshots } from '../workspace/history/snapshots.ts';
import type { CheckResult } from './evidence.ts';
import { type Experiments, withExperiments } from './experiments.ts';
import type { Round } from './round.ts';
import { type Analysis, analyse, type FileFacts, type Subject } from './rules/analysis.ts';
import type { GateSetup } from './run-check.ts';
import { openTrials, type Trials } from './trials.ts';
import { findUnversioned, type Unversioned } from './unversioned.ts';

/** A change that has been read, and the means to experiment on it. */
export interface Laboratory extends GateSetup, Experiments {
  snapshots: Snapshots;
  analysis: Analysis;
  /** Reads the change backwards, so that its functions and probes are those of the old code. */
  analyseUndoing(): Promise<Analysis>;
  /** Reads these files as if the change had added them whole. */
  analyseWhole(paths: string[]): Promise<Analysis>;
  unversioned: Unversioned;
  trials: Trials;
}

const reversed = { added: 'deleted', modified: 'modified', deleted: 'added' } as const;

export async function inLaboratory<T>(
  setup: GateSetup,
  {
    tree,
    changes,
    uncounted,
    checks = setup.checks,
  }: Pick<Subject, 'tree' | 'changes' | 'uncounted'> & Partial<Subject>,
  signal: AbortSignal,
  use: (lab: Laboratory) => Promise<T>,
): Promise<T> {
  const { place, runDir, base, config } = setup;
  const snapshots = openSnapshots(place, runDir);
  const subject = { root: place.root, snapshots, base, tree, changes, checks, uncounted, roles: config.roles };
  const [analysis, unversioned] = await Promise.all([
    analyse(subject, signal),
    snapshots.list(tree).then((paths) => findUnversioned(place.root, runDir, paths)),
  ]);
  const undone = changes.map((change) => ({ ...change, kind: reversed[change.kind] }));
  const analyseUndoing = () => analyse({ ...subject, base: tree, tree: base, changes: undone }, signal);
  const analyseWhole = (paths: string[]) =>
    analyse({ ...subject, base: emptyTree, changes: paths.map((path) => ({ path, kind: 'added' })) }, signal);
  const trials = setup.trials?.forAnotherReader() ?? openTrials();
  return withExperiments({ setup, snapshots, unversioned }, signal, (experiments) =>
    use({ ...setup, ...experiments, snapshots, analysis, analyseUndoing, analyseWhole, unversioned, trials }),
  );
}

/** A change that has no new failure, as the rules in `run-rules` see it. */
export interface Submission extends Laboratory {
  round: Round;
  /** The test checks' results on the run's final files. */
  after: CheckResult[];
  /** The checks' results on its first files. */
  before: CheckResult[];
}

export const isTestMaterial = ({ role }: FileFacts) => role === 'test' || role === 'fixture';

/** The files in which the run wrote tests: test files, fixtures, and source with tests inside it. */
export const changedTests = ({ files }: Analysis) =>
  files.filter((file) =>
    isTestMaterial(file) ? file.changesMeaning && file.kind !== 'deleted' : file.withNewTests !== undefined,
  );
