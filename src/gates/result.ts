import * as z from 'zod';
import { Finding, Test } from '../checks/readers/reading.ts';
import { CheckResult } from './evidence.ts';

/** All that is known of one execution of a check. Evidence holds the part that people read. */
export const Result = CheckResult.omit({ failures: true }).extend({
  startedAt: z.number().optional(),
  findings: z.array(Finding),
  tests: z.array(Test),
  /** False if it failed and no reader could say where, so that `findings` is a guess at what matters in the output. */
  understood: z.boolean(),
  /** It failed twice on these files. */
  confirmed: z.boolean().optional(),
  /** For a flaky check: it failed only while other checks ran, which may be no fault of its own. */
  crowded: z.boolean().optional(),
});
export type Result = z.infer<typeof Result>;

export const resultFor = (results: Result[] | undefined, name: string) => results?.find((each) => each.name === name);

export const succeeded = ({ outcome }: Result) => outcome === 'passed' || outcome === 'flaky';

/** It failed and passed on the same files, with nothing else to blame. */
export const isUnreliable = ({ outcome, crowded }: Result) => outcome === 'flaky' && !crowded;

/** The result of a check that failed and was run again on the same files. Passing now makes it flaky. */
export function afterFailure(first: Result, second: Result, crowded: boolean): Result {
  if (!succeeded(second)) return { ...second, confirmed: true };
  return { ...second, outcome: 'flaky', findings: first.findings, log: first.log, crowded };
}
