import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { rgPath } from '@vscode/ripgrep';
import { fix, type Site } from '../faults/site.ts';
import { type Figure, inTurns, ratio, shown, timed } from './measure.ts';
import { flip, startEditing, task } from './playing.ts';
import { rivalLaunch, startOffline } from './rivals.ts';
import { setChecks, sharedSite, siteOf } from './sites.ts';

/** Shrimp at its quickest, which is with one task. */
async function startShrimp(site: Site) {
  const shrimp = await startOffline(rivalLaunch('shrimp', site));
  const tasks = [{ name: 'Fix split', description: task, implementationGuide: '' }];
  await shrimp.call('split_tasks', { updateMode: 'clearAllTasks', tasksRaw: JSON.stringify(tasks) });
  const [taskId] = /[0-9a-f-]{36}/.exec(await shrimp.call('list_tasks', { status: 'all' }));
  return { ...shrimp, taskId };
}

/** Times `status` for an open run, in a server that has been through `history`. */
async function statusAfter(history: (server, phase) => Promise<void>) {
  const server = await siteOf().serve();
  const phase = await startEditing(server);
  await history(server, phase);
  return () => timed(() => server.call('status', { run: phase.run }));
}

export async function status(): Promise<Figure[]> {
  const shrimp = await startShrimp(siteOf());
  const contenders = await Promise.all([
    statusAfter(async () => {}),
    statusAfter(async ({ call }) => {
      for (let count = 0; count < 5000; count++) await call('ask', { task });
    }),
    statusAfter(async ({ call }, phase) => {
      for (let count = 0; count < 10_000; count++) await call('edit_file', { ...phase, ...flip(count) });
    }),
  ]);
  const listTasks = () => timed(() => shrimp.call('list_tasks', { status: 'all' }));
  const [fresh, manyRuns, longRun, rival] = await inTurns(1000, [...contenders, listTasks]).finally(shrimp.close);
  return [
    ratio("`status`, over shrimp's `list_tasks`", [fresh, rival], 'ms', 0.3),
    ratio('`status` with 5,000 stored runs, over a fresh store', [manyRuns, fresh], 'ms', 1.2),
    ratio('`status` of a 10,000-step run, over a fresh run', [longRun, fresh], 'ms', 1.2),
  ];
}

export async function write(): Promise<Figure[]> {
  const site = siteOf();
  const [server, shrimp] = await Promise.all([site.serve(), startShrimp(site)]);
  const phase = await startEditing(server);
  const times = await inTurns(500, [
    (count) => timed(() => server.call('edit_file', { ...phase, ...flip(count) })),
    (count) => timed(() => shrimp.call('update_task', { taskId: shrimp.taskId, notes: `Note ${count}` })),
  ]);
  assert.match(await shrimp.call('get_task_detail', { taskId: shrimp.taskId }).finally(shrimp.close), /Note 499/);
  return [ratio("A durable, journalled `edit_file`, over shrimp's `update_task`", times, 'ms', 1)];
}

export async function trivial(): Promise<Figure[]> {
  const site = siteOf();
  setChecks(site, { test: 'node --test' });
  const { call } = await site.serve();
  const view = await call('orchestrate', { task, tier: 'trivial' });
  const phase = { run: view.run, phase_id: 'implementation' };
  const replies = [
    JSON.stringify(view),
    await call('read_files', { ...phase, paths: [fix.path] }),
    await call('edit_file', { ...phase, ...fix, phase_status: 'completed' }),
  ];
  assert.match(replies.at(-1), /\bverified\b/);
  const sizes = replies.map((reply) => Buffer.byteLength(reply) / 1000);
  const readings = `${replies.length} calls: ${sizes.map(shown).join(' + ')} KB`;
  const value = sizes.reduce((sum, size) => sum + size);
  return [{ what: 'What the model reads in a trivial fix, to `verified`', readings, value, unit: ' KB', limit: 4 }];
}

export async function search({ sizes }): Promise<Figure[]> {
  const figures: Figure[] = [];
  for (const files of sizes) {
    const site = sharedSite(files);
    const server = await site.serve();
    for (const [kind, pattern] of Object.entries({ rare: 'function split\\(', common: 'throw new \\w+Error' })) {
      const options = { cwd: site.project, maxBuffer: Number.POSITIVE_INFINITY, env: {} };
      const times = await inTurns(11, [
        () => timed(() => server.call('search', { pattern })),
        () => timed(() => promisify(execFile)(rgPath, ['--line-number', pattern, '.'], options)),
      ]);
      figures.push(ratio(`\`search\` of ${shown(files)} files for a ${kind} pattern, over ripgrep`, times, 'ms', 1.3));
    }
    await server.close();
  }
  return figures;
}
