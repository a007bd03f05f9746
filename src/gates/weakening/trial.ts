import type { Check } from '../../checks/check.ts';
import type { Place } from '../../workspace/files/projects.ts';
import type { Change, Snapshots } from '../../workspace/history/snapshots.ts';

export interface TestRun {
  check: Check;
  startedAt?: number;
  exitCode: number | null;
  runner: string;
  passed?: number;
  failed?: number;
  skipped?: number;
  /** As far as the runner names them. */
  tests: { name: string; status: 'passed' | 'failed' | 'skipped' }[];
}

/** A run's change, from the tree `base` to `tree`, and what its tests did on each. */
export interface Trial {
  place: Place;
  runDir: string;
  snapshots: Snapshots;
  base: string;
  tree: string;
  changes: Change[];
  checks: Check[];
  /** Undefined where there is no baseline. */
  before: TestRun[] | undefined;
  after: TestRun[];
  /** Runs the same check in a copy of the project. */
  runIn(folder: string, check: Check): Promise<TestRun>;
  signal: AbortSignal;
}

export interface Weakening {
  /** One sentence. */
  reason: string;
  file?: string;
}

export function runOf(runs: TestRun[] | undefined, { name }: Check): TestRun | undefined {
  return runs?.find(({ check }) => check.name === name);
}

export function answersFor({ cwd }: Check, path: string): boolean {
  return cwd === '.' || path.startsWith(`${cwd}/`);
}
