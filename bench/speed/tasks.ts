import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { writeFiles } from '../../tests/support/folders.ts';
import { committed } from '../../tests/support/git.ts';
import { startScriptedApi } from '../../tests/support/scripted-api.ts';
import { change, scripts, stubs, taskIn, taskReply } from '../../tests/support/scripts.ts';
import type { Site } from '../faults/site.ts';
import { type Figure, median, ratio, shown, timed } from './measure.ts';
import { siteOf, withModel } from './sites.ts';

/** A project with a list whose task `Tn` is to make the script `sn` print n. `order` gives each its marks. */
function siteWithList(order: string[]) {
  const site = siteOf();
  const list = order.map((marks, index) => `- [ ] T${index + 1} Make s${index + 1} print ${index + 1} ${marks}\n`);
  const names = order.map((_, index) => `s${index + 1}`);
  writeFiles(site.project, { ...scripts, ...stubs(...names), 'tasks.md': list.join('') });
  const ticks = () => readFileSync(join(site.project, 'tasks.md'), 'utf8').match(/(?<=\[x\] )\w+/g) ?? [];
  return { ...site, git: committed(site.project), ticks };
}

export async function tasks(): Promise<Figure[]> {
  const delayMs = 5000;
  const timeWith = (parallel: number) => {
    const site = siteWithList(Array(8).fill('[P]'));
    const script = (request) => ({ ...taskReply(request), delayMs });
    return withModel(site, script, (server) =>
      timed(async () => {
        const inputs = { file: 'tasks.md', parallel };
        let view = await server.call('run_workflow', { workflow: 'tasks', driver: 'api', inputs });
        while (view.status === 'running') view = await server.call('status', { run: view.run, wait: 40 });
        assert.deepEqual([view.status, site.ticks().length], ['verified', 8]);
      }),
    );
  };
  const [inTurn, byDefault, atOnce] = [await timeWith(1), await timeWith(4), await timeWith(8)];
  const what = `8 independent tasks of 4 model replies, ${delayMs / 1000} s each`;
  return [
    ratio(`${what}: all at once / in turn`, [atOnce, inTurn], 'ms', 0.3),
    ratio('The same, 4 at once', [byDefault, inTurn], 'ms', 0.3),
  ];
}

export async function checkout(): Promise<Figure[]> {
  const site = siteOf(5000);
  for (let index = 0; index < 600; index++) {
    const files = Array.from({ length: 20 }, (_, file) => [`node_modules/package-${index}/${file || 'index'}.js`, '']);
    writeFiles(site.project, Object.fromEntries(files));
  }
  const server = await site.serve();
  const times: number[] = [];
  for (let round = 0; round < 6; round++) {
    let view;
    const request = { task: 'Mend split', tier: 'trivial', isolate: true };
    times.push(
      await timed(async () => {
        view = await server.call('orchestrate', request);
      }),
    );
    assert.ok(view.active.length > 0 && existsSync(join(view.checkout, 'node_modules/package-599/index.js')));
    await server.call('cancel', { run: view.run });
  }
  const [first, ...later] = times;
  const what = 'From the call to the writing brief, in a checkout of 5,000 files and 600 packages';
  return [
    { what, readings: later.map(shown).join(', '), value: median(later), unit: ' ms', limit: 1000 },
    { what: "The same, as the project's first run", readings: shown(first), value: first, unit: ' ms' },
  ];
}

/** Runs the command line, and kills it after that long. */
async function runFor(site: Site, words: string[], env: object, ms: number) {
  const { command, args, ...options } = site.launch([...words, '--json'], env);
  const child = spawn(command, args, { ...options, timeout: Math.round(ms), killSignal: 'SIGKILL' });
  const [[, signal], stdout, stderr] = await Promise.all([
    once(child, 'close'),
    text(child.stdout),
    text(child.stderr),
  ]);
  return { wasKilled: signal !== null, stdout, stderr };
}

/** Takes one list to its end, killing each process at a random moment while `mayKill`. Throws at the first fault. */
async function surviveList(windowMs: number, mayKill: () => boolean, onKill: () => void): Promise<void> {
  const site = siteWithList(['[P]', '[P]', '[P]', '[P] (depends on T1)', '']);
  const redone: string[] = [];
  const api = await startScriptedApi((request) => {
    redone.push(...site.ticks().filter((id) => id === taskIn(request)[0]));
    return taskReply(request);
  });
  try {
    for (let run: string | undefined; ; ) {
      const words = run ? ['resume', run] : ['run', 'tasks', '--file', 'tasks.md', '--commit'];
      const { wasKilled, stdout, stderr } = await runFor(
        site,
        words,
        api.env,
        mayKill() ? 1 + Math.random() * windowMs : 0,
      );
      for (const number of site.ticks().map((id) => id.slice(1))) {
        for (const [path, content] of Object.entries(change(`s${number}`, number)))
          assert.equal(readFileSync(join(site.project, path), 'utf8'), content, `T${number} is ticked falsely`);
      }
      // A start that was killed before it spoke is named by the next one's refusal.
      const named = /^(?:tasks|Run) (\w+) (?:in|\()/m.exec(stderr)?.[1];
      if (wasKilled) onKill();
      else if (stderr.includes('has ended verified') || (stdout && JSON.parse(stdout).status === 'verified')) break;
      else assert.ok(!run && named && !stdout, `It stopped:\n${stdout}${stderr}`);
      run ??= named;
    }
    const committedTasks = site.git('log', '--format=%(trailers:key=Task,valueonly)').match(/^T\d/gm) ?? [];
    const all = ['T1', 'T2', 'T3', 'T4', 'T5'];
    assert.deepEqual([site.ticks(), committedTasks.sort(), redone, site.git('status', '--short')], [all, all, [], '']);
    const runs = join(site.store, 'runs');
    assert.deepEqual(
      readdirSync(runs).filter((id) => existsSync(join(runs, id, 'checkout'))),
      [],
    );
  } finally {
    await api.close();
  }
}

export async function kills(): Promise<Figure[]> {
  const wanted = Number(process.env.KILLS ?? 100);
  const count = { kills: 0, lists: 0, faults: 0 };
  const wholeMs = await timed(() =>
    surviveList(
      0,
      () => false,
      () => {},
    ),
  );
  while (count.kills < wanted) {
    count.lists++;
    await surviveList(
      wholeMs / 3,
      () => count.kills < wanted,
      () => count.kills++,
    ).catch((error) => {
      count.faults++;
      console.error(error);
    });
  }
  const what = 'Lists in which a task was lost, ticked falsely, done again once ticked, or not committed exactly once';
  const readings = `${count.kills} SIGKILLs in ${count.lists} lists of 5 tasks`;
  return [{ what, readings, value: count.faults, unit: '', limit: 0 }];
}
