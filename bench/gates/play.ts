import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Config } from '../../src/catalog/config.ts';
import type { Kind } from '../../src/catalog/meanings.ts';
import { findChecks } from '../../src/checks/detect.ts';
import type { Evidence } from '../../src/gates/evidence.ts';
import { openGate } from '../../src/gates/gate.ts';
import { openSnapshots } from '../../src/workspace/history/snapshots.ts';
import type { Case, Changes } from './case.ts';

export interface Options {
  /** A folder for the project and the store. Changes judged in turn there share remembered baselines. */
  stage: string;
  sandbox: boolean;
  baseline?: boolean;
}

export function configOf(root: string): Config {
  const file = join(root, '.gatechart/config.json');
  return Config.parse(existsSync(file) ? JSON.parse(readFileSync(file, 'utf8')) : {});
}

/** Puts a change before the real gate, as a run would: find the checks, take the baseline, change the files, judge. */
export async function judge(
  root: string,
  change: () => void,
  { kind = 'fix', task, stage, sandbox, baseline = true }: Options & { kind?: Kind; task?: string },
): Promise<Evidence> {
  const place = { project: realpathSync(root), root: realpathSync(root), home: join(realpathSync(stage), 'home') };
  const runDir = join(place.home, randomUUID());
  const { signal } = new AbortController();
  mkdirSync(runDir, { recursive: true });
  const config = configOf(root);
  const checks = await findChecks(place.root, config);
  const setup = { place, runDir, checks, config, sandbox, kind, task, base: await openSnapshots(place, runDir).take() };
  const before = baseline ? await openGate(setup).baseline(signal) : undefined;
  change();
  return openGate({ ...setup, base: before?.checks.length ? before.tree : setup.base }).judge({ epoch: 1 }, signal);
}

function apply(root: string, changes: Changes) {
  for (const [path, change] of Object.entries(changes)) {
    const file = join(root, path);
    mkdirSync(dirname(file), { recursive: true });
    if (change === null) rmSync(file);
    else writeFileSync(file, typeof change === 'function' ? change(readFileSync(file, 'utf8')) : change);
  }
}

export function play({ project, changes, kind, task }: Case, options: Options): Promise<Evidence> {
  const root = join(options.stage, 'project');
  rmSync(root, { recursive: true, force: true, maxRetries: 5 });
  apply(root, project.files);
  project.prepare?.(root);
  return judge(root, () => apply(root, changes), { ...options, kind, task });
}
