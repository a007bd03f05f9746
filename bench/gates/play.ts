import { randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Config } from '../../src/catalog/config.ts';
import { findChecks } from '../../src/checks/detect.ts';
import type { Evidence } from '../../src/gates/evidence.ts';
import { openGate } from '../../src/gates/gate.ts';
import { openSnapshots } from '../../src/workspace/history/snapshots.ts';
import type { Case, Changes } from './case.ts';

function apply(root: string, changes: Changes) {
  for (const [path, change] of Object.entries(changes)) {
    const file = join(root, path);
    mkdirSync(dirname(file), { recursive: true });
    if (change === null) rmSync(file);
    else writeFileSync(file, typeof change === 'string' ? change : change(readFileSync(file, 'utf8')));
  }
}

/**
 * Puts a case before the real gate, as a run would: find the checks, take the baseline, change the files, judge.
 * Cases played in turn in one `stage` folder share a store, and so remembered baselines.
 */
export async function play(
  { project, changes }: Case,
  { stage, sandbox, baseline = true }: { stage: string; sandbox: boolean; baseline?: boolean },
): Promise<Evidence> {
  const root = join(realpathSync(stage), 'project');
  const place = { project: root, root, home: join(realpathSync(stage), 'home') };
  const runDir = join(place.home, randomUUID());
  const { signal } = new AbortController();
  rmSync(place.root, { recursive: true, force: true, maxRetries: 5 });
  mkdirSync(runDir, { recursive: true });
  apply(place.root, project.files);
  project.prepare?.(place.root);

  const config = Config.parse({});
  const checks = await findChecks(place.root, config);
  const setup = { place, runDir, checks, config, sandbox, base: await openSnapshots(place, runDir).take() };
  const base = baseline ? (await openGate(setup).baseline(signal)).tree : setup.base;
  apply(place.root, changes);
  return openGate({ ...setup, base }).judge({ epoch: 1 }, signal);
}
