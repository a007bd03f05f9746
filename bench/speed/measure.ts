import { readFileSync } from 'node:fs';

/** One line of the report: a figure, and the most that it should be. */
export interface Figure {
  what: string;
  /** The readings that `value` comes from. */
  readings: string;
  value: number;
  unit: string;
  limit?: number;
}

/** Milliseconds. */
export async function timed(work: () => unknown): Promise<number> {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

export function percentile(samples: number[], share: number): number {
  return samples.toSorted((a, b) => a - b)[Math.ceil(samples.length * share) - 1];
}

export const median = (samples: number[]) => percentile(samples, 0.5);

/** Each contender's median. They take turns in a shuffled order, so that the machine's load falls on all alike. */
export async function inTurns(rounds: number, contenders: ((round: number) => Promise<number>)[]): Promise<number[]> {
  const samples = contenders.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    const order = contenders.map((_, index) => ({ index, lot: Math.random() })).sort((a, b) => a.lot - b.lot);
    for (const { index } of order) samples[index].push(await contenders[index](round));
  }
  return samples.map(median);
}

/** A process's resident memory in MB: now, or at its peak. */
export function memoryOf(pid: number, field: 'VmRSS' | 'VmHWM'): number {
  const kibibytes = new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1];
  return (Number(kibibytes) * 1024) / 1e6;
}

export const shown = (value: number) => value.toLocaleString('en', { maximumSignificantDigits: 3 });

export function ratio(what: string, [ours, theirs]: number[], unit: string, limit?: number): Figure {
  return { what, readings: `${shown(ours)} / ${shown(theirs)} ${unit}`, value: ours / theirs, unit: '×', limit };
}
