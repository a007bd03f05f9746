import * as z from 'zod';
import { Check, Failure } from '../checks/check.ts';
import { Test } from '../checks/readers/reading.ts';
import { Network } from '../workspace/processes/network.ts';

/** One execution of a check. */
export const CheckResult = Check.extend({
  outcome: z.enum(['passed', 'failed', 'flaky', 'timed_out', 'could_not_run']),
  exit_code: z.number().nullable(),
  startedAt: z.number().optional(),
  ms: z.number(),
  /** The test runner whose output was recognised, or `unknown`. Only test checks have one, and counts. */
  runner: z.string().optional(),
  passed: z.number().optional(),
  failed: z.number().optional(),
  skipped: z.number().optional(),
  /** As far as the runner names them. Evidence leaves them out. */
  tests: z.array(Test).optional(),
  /** Each is new until it is compared with the baseline. Evidence keeps the first few. */
  failures: z.array(Failure.extend({ age: Failure.shape.age.default('new') })),
  /** If evidence left failures out: a JSON file in the run's `logs` folder that lists them all. */
  all_failures: z.string().optional(),
  /** False if it failed and no reader could say where, so that `failures` is a guess at what matters in the output. */
  understood: z.boolean().default(true),
  /** Only the tests that were likeliest to fail ran, and some did. */
  partial: z.boolean().optional(),
  /** It failed twice on these files. */
  confirmed: z.boolean().optional(),
  /** For a flaky check: it failed only while other checks ran, which may have taken its port or folder. */
  passed_alone: z.boolean().optional(),
  /** The name of its whole output, a file in the run's `logs` folder. */
  log: z.string(),
  confined: z.boolean(),
  /** It ran in a copy of the project, which may itself be why it failed. */
  in_copy: z.boolean().optional(),
  /** What it failed trying to reach, and was not granted. */
  needs: Network.optional(),
  /** The line in which it was refused a write. */
  denied: z.string().optional(),
});
export type CheckResult = z.infer<typeof CheckResult>;

/** Reads stored data whose keys had other names in an earlier version. */
export function withOldKeys<Schema extends z.ZodType>(schema: Schema, names: Record<string, string>) {
  const rename = ([key, value]: [string, unknown]) => [names[key] ?? key, value];
  return z.preprocess((stored) => Object.fromEntries(Object.entries(stored ?? {}).map(rename)), schema);
}

export const StoredResult = withOldKeys(CheckResult, { findings: 'failures', crowded: 'passed_alone' });

export const resultFor = (results: CheckResult[] | undefined, { name }: Check) =>
  results?.find((each) => each.name === name);

export const isBuild = ({ kind }: Check) => kind === 'build';

export const succeeded = ({ outcome }: CheckResult) => outcome === 'passed' || outcome === 'flaky';

/** It failed and passed on the same files, with nothing else to blame. */
export const isUnreliable = ({ outcome, passed_alone }: CheckResult) => outcome === 'flaky' && !passed_alone;

export const testsThat = (status: Test['status'], { tests = [] }: CheckResult) =>
  tests.filter((test) => test.status === status).map(({ name }) => name);

/** Something that stands between a change and `verified`. */
export const Finding = z.object({
  /** The same for as long as the rule says the same of the same content. */
  id: z.string(),
  rule: z.string(),
  file: z.string().optional(),
  line: z.number().optional(),
  message: z.string(),
  /** It is about tests or check set-up that may have been made easier to pass. */
  weakens: z.boolean().optional(),
  /** The check whose result it is about. */
  check: z.string().optional(),
  /** The earlier run that it was inherited from. */
  run: z.string().optional(),
});
export type Finding = z.infer<typeof Finding>;

/** What a rule reports. A `note` is worth knowing but no bar; anything else becomes a finding. */
export type Remark = Omit<Finding, 'id'> & { note?: boolean };

/** What the checks showed about one tree. */
export const Evidence = z.object({
  tree: z.string(),
  at: z.string(),
  checks: z.array(CheckResult),
  findings: z.array(Finding).default([]),
  /**
   * `passed`: everything that `verified` promises holds. `failed`: something fails that did not before.
   * `old_failures`: only failures from before the run remain. `unproven`: nothing fails, but there are findings.
   */
  verdict: z.enum(['passed', 'failed', 'old_failures', 'unproven']),
  /** The findings' messages. */
  reasons: z.array(z.string()),
  /** Worth knowing, but no bar to `passed`. */
  notes: z.array(z.string()),
  /** False when the change is empty or touches only comments and documents. */
  code_changed: z.boolean(),
  /** The tests or checks that show the change. */
  shown_by: z.array(z.string()).default([]),
  /** One sentence on what was shown and what was not. Only the full gate gives it. */
  shown: z.string().optional(),
  /** Tests that failed in the baseline and pass now. */
  fixed: z.array(z.string()),
  /** Existing tests and check set-up that the run changed: the files whose hunks a person should read. */
  suspect_files: z.array(z.string()),
  /** What only a reviewer can judge. Looked for only if the run would otherwise end with no review. */
  doubts: z.array(z.string()).optional(),
});
export type Evidence = z.infer<typeof Evidence>;

export function verdictOf(findings: Finding[]): Evidence['verdict'] {
  const rules = new Set(findings.map(({ rule }) => rule));
  if (rules.has('new-failures')) return 'failed';
  if (rules.has('old-failures')) return 'old_failures';
  return findings.length > 0 ? 'unproven' : 'passed';
}

const aboutSource = /^(undeclared-imports|unreached-files|special-cased-inputs|ignored-source|inconclusive)$/;

/** Marks what the rules against weakening found, apart from the faults of the source that they come across. */
export const asWeakening = (remark: Remark): Remark =>
  aboutSource.test(remark.rule) ? remark : { ...remark, weakens: true };

const aboutShowing = /^(not-shown|unrun-functions|idle-tests|no-tests-ran)$/;
const mistakes =
  /^(vanished-edits|broken-syntax|undeclared-imports|unreached-files|special-cased-inputs|swallowed-assertions|changed-behaviour|ignored-files)$/;

/** The findings that a change's author can put right. If no test can show the change, asking for one is pointless. */
export function mendable({ findings }: Evidence, isUntestable: boolean): Finding[] {
  return findings.filter(({ rule }) => mistakes.test(rule) || (!isUntestable && aboutShowing.test(rule)));
}
