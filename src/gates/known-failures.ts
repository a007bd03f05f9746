import { createHash } from 'node:crypto';
import type { Memory } from '../store/memory.ts';
import { withoutVolatile } from './comparison.ts';
import type { CheckResult, Remark } from './evidence.ts';

// An old failure that a person has accepted stays known for the project, until it fails differently or passes.

type Known = Memory['known'];

export const failuresIn = ({ name: check, outcome, failures }: CheckResult): Known =>
  (outcome === 'failed' ? failures : []).map(({ name, message }) => ({
    check,
    name,
    digest: createHash('sha256').update(withoutVolatile(message)).digest('hex').slice(0, 12),
  }));

function lookupIn(failures: Known) {
  const keys = new Set(failures.map((failure) => JSON.stringify(failure)));
  return (failure: Known[number]) => keys.has(JSON.stringify(failure));
}

/** A remark on old failures is only a note if all of them are known. */
export function unlessKnown(remark: Remark, result: CheckResult, known: Known = []): Remark {
  if (remark.rule !== 'old-failures' || !failuresIn(result).every(lookupIn(known))) return remark;
  return { ...remark, note: true, message: `Accepted as known: ${remark.message}` };
}

/** The known failures that these results do not contradict. */
export function stillKnown(known: Known, results: CheckResult[]): Known {
  return results
    .filter(({ outcome, partial }) => outcome === 'passed' || (outcome === 'failed' && !partial))
    .reduce((kept, result) => {
      const stillFails = lookupIn(failuresIn(result));
      return kept.filter((failure) => failure.check !== result.name || stillFails(failure));
    }, known);
}
