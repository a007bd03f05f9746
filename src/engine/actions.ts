import { findingsOf } from './findings.ts';
import { idleRounds, type Named, named, noParams } from './guards.ts';

export const actions: Record<string, Named<void>> = {
  nextIteration: named('Starts another round: the findings go into the next writing brief.', noParams, (run) => {
    run.round = { findings: findingsOf(run), tree: run.tree, judged: run.evidence?.tree, idle: idleRounds(run) };
    run.iteration++;
    run.objection = undefined;
    for (const phase of Object.values(run.phases)) {
      const isJudgement = phase.output && ('verdict' in phase.output || 'diagnosis' in phase.output);
      if (isJudgement) phase.output = undefined;
    }
  }),

  startBaseline: named(
    'Runs the checks on the untouched files now, while agents read. Otherwise the first writing phase waits for that.',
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
