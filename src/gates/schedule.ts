import { availableParallelism } from 'node:os';
import type { Check } from '../checks/check.ts';
import { afterFailure, type Result } from './result.ts';

export interface Plan {
  run(check: Check): Promise<Result>;
  /** Whether a failed build makes the other checks pointless. */
  halts(build: Result): boolean;
  /** Whether a failure seen beside other checks is worth running again alone. */
  doubts(result: Result): boolean;
}

async function together(checks: Check[], run: Plan['run']): Promise<Result[]> {
  const results: Result[] = [];
  const queue = checks.entries();
  const lane = async () => {
    for (const [index, check] of queue) results[index] = await run(check);
  };
  // Wait for every lane even if one rejects, so that nothing is still running when the caller goes on.
  const lanes = await Promise.allSettled(Array.from({ length: Math.max(4, availableParallelism()) }, lane));
  for (const ended of lanes) if (ended.status === 'rejected') throw ended.reason;
  return results;
}

/** Builds one at a time, then the rest together. Those may share a port or a folder, so a failure is confirmed alone. */
export async function runInOrder(checks: Check[], plan: Plan): Promise<Result[]> {
  const results: Result[] = [];
  for (const build of checks.filter(({ kind }) => kind === 'build')) results.push(await plan.run(build));
  if (results.some(plan.halts)) return results;

  const others = checks.filter(({ kind }) => kind !== 'build');
  const first = await together(others, plan.run);
  for (const [index, check] of others.entries()) {
    const result = first[index];
    if (!result) continue;
    const doubted = others.length > 1 && result.outcome === 'failed' && plan.doubts(result);
    results.push(doubted ? afterFailure(result, await plan.run(check), true) : result);
  }
  return results;
}
