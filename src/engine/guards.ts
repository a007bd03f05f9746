import * as z from 'zod';
import { meaningOf } from '../catalog/meanings.ts';
import { unfinishedTasks } from './children.ts';
import { fact, feedbackOn, findingsToMend, meaningsOf } from './outputs.ts';
import { hasBaseline, type Run } from './run.ts';

/** Something that a chart can name, with the `params` it takes. */
interface Named<Result> {
  description: string;
  params: z.ZodType;
  apply(run: Run, params: unknown): Result;
}

function named<Params, Result>(
  description: string,
  params: z.ZodType<Params>,
  apply: (run: Run, params: Params) => Result,
): Named<Result> {
  return { description, params, apply: (run, given) => apply(run, params.parse(given ?? {})) };
}

const noParams = z.strictObject({});

const Value = z.union([z.string(), z.number(), z.boolean()]);
const Fields = z.record(z.string(), z.union([Value, z.array(Value)]));
const SomeFields = Fields.refine((fields) => Object.keys(fields).length > 0, 'name at least one field and its value');

function matches(run: Run, fields: z.infer<typeof Fields>): boolean {
  return Object.entries(fields).every(([field, wanted]) => [wanted].flat().some((value) => value === fact(run, field)));
}

/** How many rounds in a row, this one included, have changed nothing. */
export function idleRounds(run: Run): number {
  return run.tree === (run.round?.tree ?? run.base) ? (run.round?.idle ?? 0) + 1 : 0;
}

export const maxIdleRounds = 3;

/** Whether nothing shows that the gate's failures are this run's doing. */
export function mayBeOld(run: Run): boolean {
  return run.evidence?.verdict === 'old_failures' || (run.evidence?.verdict === 'failed' && !hasBaseline(run));
}

/** Whether the agent has seen such failures, and handed in the same change again. */
function standsBy(run: Run): boolean {
  return mayBeOld(run) && run.round?.judged === run.evidence?.tree && Boolean(run.change?.files.length);
}

const hasFindingsToSend = (run: Run) => !run.findings_sent && findingsToMend(run).length > 0;

/** The agent was told of old failures before it began, so those go back once, and only if they may be all that could show the change. */
function hasFailuresToSend(run: Run): boolean {
  const { verdict, shown_by = [] } = run.evidence ?? {};
  const mayBeTheTask = verdict === 'old_failures' && shown_by.length === 0 && !meaningsOf(run).untested;
  return (verdict === 'failed' || (mayBeTheTask && !run.findings_sent)) && !standsBy(run);
}

const isApproved = (run: Run) => run.review?.approved === true && run.review.tree === run.tree;

const isInDoubt = (run: Run) => run.evidence?.tree === run.tree && Boolean(run.evidence?.doubts?.length);

export const guards: Record<string, Named<boolean>> = {
  is: named(
    'Each field, in the latest output that has it or in the inputs, has one of these values.',
    SomeFields,
    matches,
  ),

  isNot: named('The opposite of `is`.', SomeFields, (run, fields) => !matches(run, fields)),

  has: named(
    'An output or an input has this field.',
    z.strictObject({ field: z.string() }),
    (run, { field }) => fact(run, field) !== undefined,
  ),

  smallChange: named(
    'Tests aside, the change is within these many files and changed lines, and `when` holds as for `is`. Never once `needsReading` has held.',
    z.strictObject({ files: z.int(), lines: z.int(), when: Fields.default({}) }),
    (run, { files, lines, when }) =>
      run.change !== undefined &&
      run.change.files.length - (run.change.renames?.length ?? 0) - (run.change.tests?.files ?? 0) <= files &&
      run.change.added + run.change.removed - (run.change.tests?.lines ?? 0) <= lines &&
      !isInDoubt(run) &&
      matches(run, when),
  ),

  alreadyApproved: named('A review approved exactly these files.', noParams, isApproved),

  needsReading: named(
    'The latest gate passed a change that skipped its review, but has doubts for a reviewer, such as code that no test runs.',
    noParams,
    (run) => isInDoubt(run) && !isApproved(run),
  ),

  gatePassed: named(
    'The latest gate has no finding: the checks pass and show the change.',
    noParams,
    (run) => run.evidence?.verdict === 'passed',
  ),

  gateFailed: named(
    'The latest gate has failures to send back, or `notShown` holds. Old failures are sent back once, and not with a change that is shown.',
    noParams,
    (run) => hasFailuresToSend(run) || hasFindingsToSend(run),
  ),

  notShown: named(
    'The latest gate found the change not shown, or with a fault that its author can mend, and has not sent it back for that before.',
    noParams,
    hasFindingsToSend,
  ),

  newFailures: named(
    'The latest gate has failures that the baseline did not, in a check of this `kind` if one is given.',
    z.strictObject({ kind: z.string().optional() }),
    (run, { kind }) =>
      run.evidence?.verdict === 'failed' &&
      !standsBy(run) &&
      (kind === undefined ||
        run.evidence.checks.some((check) => check.kind === kind && check.failures.some(({ age }) => age === 'new'))),
  ),

  noCodeChanged: named(
    'The latest gate found the change empty, or only in comments and documents, and nothing fails, old failures aside if `mayBeRed`.',
    z.strictObject({ mayBeRed: z.boolean().default(false) }),
    ({ evidence }, { mayBeRed }) =>
      evidence?.code_changed === false &&
      evidence.verdict !== 'failed' &&
      (mayBeRed || evidence.verdict !== 'old_failures'),
  ),

  outOfRounds: named(
    'The iteration cap is reached, or three rounds in a row changed nothing.',
    noParams,
    (run) => run.iteration >= run.max_iterations || idleRounds(run) >= maxIdleRounds,
  ),

  tasksDone: named(
    "Every task of the children's list is ticked, but for those that it says to leave.",
    noParams,
    (run) => unfinishedTasks(run).length === 0,
  ),

  reportIsCurrent: named(
    "The chart's report file answers the same request, no file has changed since, and `refresh` is not set.",
    noParams,
    (run) => run.report_is_current,
  ),
};

export const actions: Record<string, Named<void>> = {
  nextIteration: named('Starts another round: the findings go into the next writing brief.', noParams, (run) => {
    run.round = { findings: feedbackOn(run), tree: run.tree, judged: run.evidence?.tree, idle: idleRounds(run) };
    run.findings_sent ||= findingsToMend(run).length > 0;
    run.iteration++;
    run.objection = undefined;
    for (const phase of Object.values(run.phases)) {
      const { verdict, diagnosis } = meaningOf(phase.output);
      if (verdict ?? diagnosis) phase.output = undefined;
    }
  }),

  startBaseline: named(
    'Runs the checks on the untouched files now, while agents read. Otherwise they run in a copy, once a phase writes.',
    noParams,
    (run) => {
      if (run.baseline === 'unneeded' && !run.read_only) run.baseline = 'pending';
    },
  ),

  readOnly: named(
    "From here the run edits nothing, runs nothing of the project's and holds no tree.",
    noParams,
    (run) => {
      run.read_only = true;
    },
  ),
};
