import assert from 'node:assert/strict';
import { exec } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { writeFiles } from '../../tests/support/folders.ts';
import { calling, usualReply } from '../../tests/support/shop-model.ts';
import { fix } from '../faults/site.ts';
import { type Figure, inTurns, median, memoryOf, percentile, ratio, shown, timed } from './measure.ts';
import { assertEnded, type Caller, play, task } from './playing.ts';
import { instantTest, setChecks, sharedSite, siteOf, withModel } from './sites.ts';

/** How long a scripted model thinks, and a scripted check works. */
const stepMs = 2000;

async function finish({ call }: Caller, workflow: string, inputs = {}) {
  const { run } = await call(workflow, { task, ...inputs });
  assertEnded(await call('status', { run, wait: 40 }));
}

/** A model that reads and searches for this many turns of each phase, and then completes it. */
const looking = (turns: number, delayMs: number) => (request) => {
  const { phase: phase_id, turn } = request;
  const look =
    turn % 2 === 0
      ? calling('read_files', { phase_id, paths: [fix.path, 'test/bill.test.js'] })
      : calling('search', { phase_id, pattern: 'split' });
  return { ...(turn < turns ? look : usualReply(request)), delayMs };
};

async function toVerdict(names: string[]): Promise<Figure> {
  const site = siteOf();
  const work = `sleep ${stepMs / 1000}`;
  const checks = Object.fromEntries(names.map((name) => [name, name === 'test' ? `${work}; ${instantTest}` : work]));
  // The model edits at once, and what is left of the baseline then is no part of this wait.
  setChecks(site, checks, { baseline_wait: 120 });
  let editedAt = 0;
  const script = (request) => {
    if (request.phase === 'implementation') editedAt = performance.now();
    return { ...usualReply(request), delayMs: request.phase === 'review' ? stepMs : 0 };
  };
  const ours = await withModel(site, script, async (server) => {
    await finish(server, 'team_orchestrate', { tier: 'implementation' });
    return performance.now() - editedAt;
  });
  const inTurn = await timed(async () => {
    for (const command of Object.values(checks)) await promisify(exec)(command, { cwd: site.project });
    await sleep(stepMs);
  });
  const what = `Last edit to verdict in \`team_orchestrate\`, over a review and ${names.join(', ')} in turn`;
  return ratio(what, [ours, inTurn], 'ms', 0.5);
}

export const team = () =>
  Promise.all([toVerdict(['test', 'types', 'lint', 'e2e']), toVerdict(['test', 'types', 'lint', 'build'])]);

export async function dive(): Promise<Figure[]> {
  const turns = 2;
  const ms = await withModel(sharedSite(5000), looking(turns - 1, stepMs), (server) =>
    timed(() => finish(server, 'deep_dive', { refresh: true })),
  );
  // One explorer's turns, then the synthesis's.
  return [
    ratio("`deep_dive` of 5,000 files, over its critical path's model time", [ms, 2 * turns * stepMs], 'ms', 1.1),
  ];
}

export function cache(): Promise<Figure[]> {
  return withModel(siteOf(), looking(29, 0), async (server, { requests }) => {
    await finish(server, 'ask');
    assert.equal(requests.length, 30);
    const total = (field: string) => requests.reduce((sum, { reply }) => sum + reply.usage[field], 0);
    const fresh = total('input_tokens') + total('cache_creation_input_tokens');
    const all = fresh + total('cache_read_input_tokens');
    const what = "A 30-turn agent's input that repeats no cached prefix";
    return [
      { what, readings: `${shown(fresh)} of ${shown(all)} tokens`, value: (100 * fresh) / all, unit: '%', limit: 10 },
    ];
  });
}

/** It comes before every other row that starts a run in this project. */
export async function first({ sizes }): Promise<Figure[]> {
  const files = sizes.at(-1);
  const { call, close } = await sharedSite(files).serve();
  const started = performance.now();
  const { run } = await call('orchestrate', { task, tier: 'implementation' });
  const replied = performance.now() - started;
  for (const phase of ['exploration', 'planning'])
    await call('submit', { run, ...usualReply({ phase }).calls[0].input });
  // The phase that writes opens only once there is a snapshot.
  let view;
  do view = await call('status', { run, wait: 40 });
  while (view.status === 'running' && view.active.length === 0);
  assert.equal(view.active[0]?.phase_id, 'implementation');
  const opened = performance.now() - started;
  await call('cancel', { run }).finally(close);
  return [
    ratio(
      `The first reply in a new project of ${shown(files)} files, over its first snapshot`,
      [replied, opened],
      'ms',
    ),
  ];
}

export async function overhead({ sizes }): Promise<Figure[]> {
  const figures: Figure[] = [];
  for (const files of sizes) {
    const limit = { 5000: 0.3, 50000: 1.5 }[files];
    const site = sharedSite(files);
    const server = await site.serve();
    const wholeRun = (inputs) => async (round: number) => {
      // On files that it has seen before, a run would skip its baseline.
      writeFiles(site.project, { 'notes/b.md': `${round} ${inputs.tier}\n` });
      let run = '';
      const ms = await timed(async () => {
        run = await play(server, 'orchestrate', inputs);
      });
      await server.call('undo', { run });
      return ms / 1000;
    };
    await wholeRun({})(-1);
    const [full, trivial] = await inTurns(3, [wholeRun({}), wholeRun({ tier: 'trivial' })]);
    await server.close();
    const what = `All that the server adds to a six-phase run, at ${shown(files)} files`;
    figures.push({ what, readings: `a trivial run: ${shown(trivial)} s`, value: full, unit: ' s', limit });
  }
  return figures;
}

export function crowd(): Promise<Figure[]> {
  const site = siteOf();
  let replies = 0;
  // From half a step to a step and a half, in no order. Real models do not answer in unison.
  const script = (request) => looking(5, stepMs * (0.5 + ((replies++ * 0.618) % 1)))(request);
  return withModel(site, script, async ({ call, pid }) => {
    // Each call waits for its run to end. Meanwhile, the runs are polled in turn.
    const endings = Promise.all(Array.from({ length: 50 }, () => call('ask', { task })));
    let isOver = false;
    const over = endings.finally(() => {
      isOver = true;
    });
    await sleep(stepMs);
    const runs = readdirSync(join(site.store, 'runs'));
    const times: number[] = [];
    while (!isOver) {
      times.push(await timed(() => call('status', { run: runs[times.length % runs.length] })));
      await sleep(5);
    }
    for (const view of await over) assertEnded(view);
    const readings = `${shown(times.length)} calls, median ${shown(median(times))} ms`;
    return [
      {
        what: 'Peak memory with 50 read-only runs at once',
        readings: '',
        value: memoryOf(pid, 'VmHWM'),
        unit: ' MB',
        limit: 250,
      },
      { what: '`status` among them, p99', readings, value: percentile(times, 0.99), unit: ' ms', limit: 20 },
    ];
  });
}
