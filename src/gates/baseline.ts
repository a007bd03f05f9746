import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { openDocument, readDocument } from '../store/document.ts';
import { languageOf } from '../workspace/files/classify.ts';
import { isCache, isOutput } from '../workspace/files/generated.ts';
import { openLedger } from '../workspace/history/ledger.ts';
import { openSnapshots } from '../workspace/history/snapshots.ts';
import { takeWithout } from './by-products.ts';
import { conditionsOf } from './conditions.ts';
import { recall, remember } from './remembered.ts';
import { Result } from './result.ts';
import { type GateSetup, runCheck } from './run-check.ts';
import { runInOrder } from './schedule.ts';
import { settle } from './settle.ts';
import { recordDependencies } from './weakening/weakening.ts';

/** What the checks said before the run changed anything. */
const Baseline = z.object({
  /** The tree they started on, and the one they left; the same unless they wrote to it. */
  from: z.string(),
  tree: z.string(),
  written: z.array(z.string()),
  conditions: z.string(),
  at: z.string(),
  results: z.array(Result),
});
export type Baseline = z.infer<typeof Baseline>;

const fileOf = (runDir: string) => join(runDir, 'baseline.json');

export function readBaseline({ runDir, base }: GateSetup): Baseline | undefined {
  const baseline = readDocument(fileOf(runDir), Baseline);
  return baseline && [baseline.from, baseline.tree].includes(base) ? baseline : undefined;
}

async function measure(setup: GateSetup, signal: AbortSignal): Promise<Baseline | undefined> {
  const { place, runDir, base, checks } = setup;
  const conditions = await conditionsOf(setup);
  const remembered = await recall(setup, base, conditions);
  if (remembered) return { ...remembered, from: base, tree: base, written: [], conditions };

  if ((await takeWithout(openSnapshots(place, runDir), base, isCache)).tree !== base) return undefined;
  const { tree, results, written, restless } = await settle(setup, base, () =>
    runInOrder(checks, {
      run: (check) => runCheck(setup, check, signal),
      halts: () => false,
      // A failure with no name may later be taken as proof of a fix, and two suites are apt to want the same port.
      doubts: (result) => !result.understood || checks.filter(({ kind }) => kind === 'test').length > 1,
    }),
  );
  if (openLedger(place, runDir).touched().length > 0) return undefined;
  await remember(setup, tree, conditions, results);
  // Nothing tells a formatter's rewrite from an edit by another hand, and an edit must not join the starting point.
  const mayBeEdit = (path: string) => !isOutput(path) && (!restless.includes(path) || languageOf(path));
  if (written.some(mayBeEdit)) return undefined;
  return { from: base, tree, written, conditions, at: new Date().toISOString(), results };
}

/** Undefined if the files changed before or while the checks ran. Once taken, a run's baseline stands. */
export async function takeBaseline(setup: GateSetup, signal: AbortSignal): Promise<Baseline | undefined> {
  const taken = readBaseline(setup);
  if (taken) return taken;
  mkdirSync(setup.runDir, { recursive: true, mode: 0o700 });
  await recordDependencies(setup.place, setup.runDir);
  const baseline = await measure(setup, signal);
  signal.throwIfAborted();
  if (baseline) openDocument(fileOf(setup.runDir), Baseline, baseline).write();
  return baseline;
}
