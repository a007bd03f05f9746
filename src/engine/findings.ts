import type { Finding } from '../gates/evidence.ts';
import { Refusal } from '../refusal.ts';
import { type Acceptance, type Run, statusOf } from './run.ts';

// What stands between an ended run and `verified`, and a person's word that it may stand.

/** For what is held against a run by something other than the gate, such as a hook. */
export const findingsFrom = ({ id }: Run, messages: string[]): Finding[] =>
  messages.map((message, index) => ({ id: `${id}-${index + 1}`, rule: 'ending', message }));

/** The findings that a run ended with, each with its acceptance if it has one. Store format 1 kept only the reasons. */
export function findingsOf(run: Run): (Finding & { accepted?: Acceptance })[] {
  if (run.judging && run.ending === 'failed') return run.evidence?.findings ?? [];
  if (!/needs_review|accepted/.test(run.undone ?? run.ending ?? '')) return [];
  return (run.findings ?? findingsFrom(run, run.reasons)).map((finding) => ({
    ...finding,
    accepted: run.acceptances.find(({ accepted }) => accepted.includes(finding.id)),
  }));
}

export const openFindings = (run: Run): Finding[] => findingsOf(run).filter(({ accepted }) => !accepted);

/** Refuses unless these are findings of a run that waits for a person. */
export function assertAcceptable(run: Run, ids: string[]): void {
  if (run.ending !== 'needs_review') throw new Refusal(`Run ${run.id} is ${statusOf(run)}, and has nothing to accept.`);
  const unknown = ids.find((id) => !findingsOf(run).some((finding) => finding.id === id));
  if (unknown) throw new Refusal(`Run ${run.id} has no finding ${unknown}. Look at its findings again.`);
}

export function accept(run: Run, ...acceptances: Acceptance[]): void {
  run.acceptances.push(...acceptances);
  if (run.ending === 'needs_review' && openFindings(run).length === 0) run.ending = 'accepted';
}
