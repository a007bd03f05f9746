import * as z from 'zod';
import { describeResults } from '../gates/describe.ts';
import type { Evidence } from '../gates/evidence.ts';
import { outputsOf } from './facts.ts';
import { hasBaseline, type Run } from './run.ts';
import { logUri } from './uris.ts';

export const Findings = z.array(z.object({ file: z.string(), line: z.number(), message: z.string() }));

export function describeEvidence(run: Run, evidence: Evidence): string {
  const results = describeResults(evidence, (log) => logUri(run.id, log));
  const isUnsure = evidence.verdict === 'failed' && !hasBaseline(run);
  return isUnsure ? `There is no baseline, so failures marked new may have been there before.\n${results}` : results;
}

/** Everything held against the current tree, by reviewers, the gate and the Stop hook, as one list. */
export function findingsOf(run: Run): string[] {
  const { evidence } = run;
  const failing = evidence && evidence.tree === run.tree && ['failed', 'old_failures'].includes(evidence.verdict);
  const outputs = outputsOf(run).map(({ output }) => output);
  return [
    ...outputs
      .filter((output) => output.verdict === 'needs_changes')
      .flatMap((output) => Findings.safeParse(output.findings).data ?? [])
      .map(({ file, line, message }) => `Review, ${file}:${line}: ${message}`),
    ...(failing ? [describeEvidence(run, evidence)] : []),
    ...outputs.flatMap(({ diagnosis }) => (typeof diagnosis === 'string' ? [`Diagnosis: ${diagnosis}`] : [])),
    ...(run.objection ? [run.objection] : []),
  ];
}
