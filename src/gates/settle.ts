import { isOutput } from '../workspace/files/generated.ts';
import { openLedger } from '../workspace/history/ledger.ts';
import { openSnapshots } from '../workspace/history/snapshots.ts';
import { isByProduct, takeWithout } from './by-products.ts';
import type { Result } from './result.ts';
import type { GateSetup } from './run-check.ts';

export interface Settled {
  /** The tree once the checks were done. */
  tree: string;
  results: Result[];
  /** Files of that tree which changed while they ran. */
  written: string[];
  /** Those, build output aside, which changed the second time too. */
  restless: string[];
}

/** Runs checks on a tree. If they rewrite its source, they run once more, so that the results are for the final files. */
export async function settle(
  { place, runDir, checks }: GateSetup,
  start: string,
  run: (again: boolean) => Promise<Result[]>,
): Promise<Settled> {
  const snapshots = openSnapshots(place, runDir);
  const hasBuild = checks.some(({ kind }) => kind === 'build');
  const sweep = (from: string, unwanted: (path: string) => boolean) => {
    const touched = new Set(openLedger(place, runDir).touched());
    return takeWithout(snapshots, from, (path) => unwanted(path) && !touched.has(path));
  };
  const pass = async (from: string, again: boolean) => {
    const results = await run(again).catch(async (error) => {
      await sweep(from, isOutput);
      throw error;
    });
    const { tree, changes } = await sweep(from, (path) => isByProduct(path, hasBuild));
    const written = changes.map(({ path }) => path);
    return { tree, results, written, restless: written.filter((path) => !isOutput(path)) };
  };
  const first = await pass(start, false);
  if (first.restless.length === 0) return first;
  const second = await pass(first.tree, true);
  return { ...second, written: [...new Set([...first.written, ...second.written])] };
}
