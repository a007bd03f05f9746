import * as z from 'zod';
import { Check, Failure } from '../checks/check.ts';

export const CheckResult = Check.extend({
  outcome: z.enum(['passed', 'failed', 'flaky', 'timed_out', 'could_not_run']),
  exit_code: z.number().nullable(),
  ms: z.number(),
  /** The test runner whose output was recognised, or `unknown`. Only test checks have one, and counts. */
  runner: z.string().optional(),
  passed: z.number().optional(),
  failed: z.number().optional(),
  skipped: z.number().optional(),
  /** The first few; the log has them all. */
  failures: z.array(Failure),
  /** The name of its whole output, a file in the run's `logs` folder. */
  log: z.string(),
  confined: z.boolean(),
});
export type CheckResult = z.infer<typeof CheckResult>;

/** What the checks showed about one tree. */
export const Evidence = z.object({
  tree: z.string(),
  at: z.string(),
  checks: z.array(CheckResult),
  /**
   * `passed`: everything that `verified` promises holds. `failed`: something fails that did not before.
   * `old_failures`: only failures from before the run remain. `unproven`: nothing fails, but see `reasons`.
   */
  verdict: z.enum(['passed', 'failed', 'old_failures', 'unproven']),
  /** Why the verdict is not `passed`, a sentence each. */
  reasons: z.array(z.string()),
  /** Worth knowing, but no bar to `passed`. */
  notes: z.array(z.string()),
  /** False when the change is empty or touches only documentation. */
  code_changed: z.boolean(),
  /** Tests that failed in the baseline and pass now. */
  fixed: z.array(z.string()),
  /** Existing tests and check set-up that the run changed: the files whose hunks a person should read. */
  suspect_files: z.array(z.string()),
});
export type Evidence = z.infer<typeof Evidence>;
