import { fewerTests } from './rules/fewer-tests.ts';
import type { Trial, Weakening } from './trial.ts';

export type { TestRun, Trial, Weakening } from './trial.ts';

/** The ways in which the change made the checks prove less than they did. */
export async function findWeakening(trial: Trial): Promise<Weakening[]> {
  return fewerTests(trial);
}

export { recordDependencies } from './unversioned.ts';
