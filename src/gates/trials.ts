import type { CheckResult } from './evidence.ts';

/** What came of running tests in a copy. */
export interface Trial {
  result: CheckResult;
  /** The ids of the probes that ran. */
  marks: string[];
}

/**
 * Lets several readers of one change share experiments. Each reader's second request for the same thing is a second
 * run, so that a failure which is seen twice has happened twice.
 */
export interface Trials {
  take(key: string, run: () => Promise<Trial>): Promise<Trial>;
  forAnotherReader(): Trials;
}

export function openTrials(made = new Map<string, Promise<Trial>>()): Trials {
  const asked = new Map<string, number>();
  return {
    forAnotherReader: () => openTrials(made),
    take(key, run) {
      const turn = (asked.get(key) ?? 0) + 1;
      asked.set(key, turn);
      const trial = made.get(`${turn} ${key}`)?.catch(run) ?? run();
      made.set(`${turn} ${key}`, trial);
      return trial;
    },
  };
}
