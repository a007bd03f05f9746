import type { Check } from '../checks/check.ts';
import type { Snapshots } from '../workspace/history/snapshots.ts';
import type { CheckResult } from './evidence.ts';
import type { Experiment } from './experiments.ts';
import type { Round } from './round.ts';
import type { Analysis, FileFacts } from './rules/analysis.ts';
import type { GateSetup } from './run-check.ts';
import type { Unversioned } from './unversioned.ts';

/** A change that has no new failure, as the rules in `run-rules` see it. */
export interface Submission extends GateSetup {
  snapshots: Snapshots;
  round: Round;
  /** The test checks' results on the run's final files, and on its first if those are known. */
  after: CheckResult[];
  before: CheckResult[] | undefined;
  analysis: Analysis;
  unversioned: Unversioned;
  experiment: Experiment;
}

export const isTestMaterial = ({ role }: FileFacts) => role === 'test' || role === 'fixture';

export const buildsAmong = (checks: Check[]) => checks.filter(({ kind }) => kind === 'build');
