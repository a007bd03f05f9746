import { createHash } from 'node:crypto';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import type { Check } from '../checks/check.ts';
import { attempt } from '../refusal.ts';
import { listed } from '../wording.ts';
import { readableNames, readJson } from '../workspace/files/lookup.ts';
import { isAlive, temporaryIn, thisProcess } from '../workspace/files/owners.ts';
import { projectStore } from '../workspace/files/projects.ts';
import type { GateSetup } from './run-check.ts';

// Which checks are running, and how long they took last time. It is on disk, since any process may be asked.

const Running = z.object({
  owner: z.string(),
  name: z.string(),
  inCopy: z.boolean(),
  startedAt: z.number(),
  usualMs: z.number().optional(),
});

/** Nobody asks after a check that is done this soon. */
const noticedMs = 500;

const runningIn = (runDir: string) => join(runDir, 'running');

/** None of this is worth failing a check for. */
function jot(file: string, data: unknown): void {
  attempt(() => {
    mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
    writeFileSync(file, JSON.stringify(data));
  });
}

/** Shows a check as running until `run` is done. */
export async function withProgress<T extends { ms: number; timedOut: boolean }>(
  { place, runDir }: GateSetup,
  { name, cwd, command }: Check,
  inCopy: boolean,
  run: () => Promise<T>,
): Promise<T> {
  const key = createHash('sha256').update(`${cwd}\0${command}`).digest('hex').slice(0, 16);
  const [entry, timing] = [temporaryIn(runningIn(runDir)), join(projectStore(place), 'timings', key)];
  const running = { owner: thisProcess, name, inCopy, startedAt: Date.now() };
  const timer = setTimeout(() => jot(entry, { ...running, usualMs: readJson(timing, z.number()) }), noticedMs);
  try {
    const exit = await run();
    if (exit.ms > noticedMs && !exit.timedOut) jot(timing, exit.ms);
    return exit;
  } finally {
    clearTimeout(timer);
    rmSync(entry, { force: true });
  }
}

const roughly = (ms: number) => (ms < 100_000 ? `${Math.ceil(ms / 1000)} s` : `${Math.round(ms / 60_000)} min`);

function describe({ name, inCopy, startedAt, usualMs }: z.infer<typeof Running>): string {
  const ms = Math.round((Date.now() - startedAt) / 1000) * 1000;
  const outlook =
    usualMs === undefined
      ? 'not timed before'
      : ms < usualMs
        ? `${Math.floor((100 * ms) / usualMs)}%, about ${roughly(usualMs - ms)} left`
        : `${roughly(usualMs)} last time`;
  return `${name}${inCopy ? ' in a copy' : ''} (${roughly(ms)} so far, ${outlook})`;
}

/** Such as `test (12 s so far, 40%, about 18 s left)`. Undefined if no check is running. */
export function runningChecks(runDir: string): string | undefined {
  const all = readableNames(runningIn(runDir)).flatMap(
    (name) => readJson(join(runningIn(runDir), name), Running) ?? [],
  );
  const live = all.filter(({ owner }) => isAlive(owner)).sort((a, b) => a.startedAt - b.startedAt);
  return live.length > 0 ? listed(live.map(describe)) : undefined;
}
