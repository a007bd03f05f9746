import assert from 'node:assert/strict';
import { execFile, execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { findChecks } from '../../src/checks/detect.ts';
import { roleOf } from '../../src/workspace/files/classify.ts';
import { writeFiles } from '../../tests/support/folders.ts';
import { fix } from '../faults/site.ts';
import { atParent, linesIn } from '../gates/fresh.ts';
import { configOf } from '../gates/play.ts';
import { type Figure, ratio, timed } from './measure.ts';
import { setChecks, siteOf } from './sites.ts';

/** A change that its tests show: the files that it writes, and null for those that it deletes. */
interface Change {
  name: string;
  root: string;
  kind: string;
  files: Record<string, string | null>;
}

async function bare(root: string): Promise<number> {
  const checks = await findChecks(root, configOf(root));
  const { env } = siteOf().launch([]);
  return timed(async () => {
    for (const { command, cwd } of checks) {
      const options = { cwd: join(root, cwd), env: { ...env, CI: 'true' }, maxBuffer: Number.POSITIVE_INFINITY };
      await promisify(execFile)('bash', ['-c', command], options).catch(() => {});
    }
  });
}

/** The tests are handed in alone, as a fix that does not work, and then with the rest of the change. */
async function measure({ name, root, kind, files }: Change): Promise<Figure[]> {
  const site = siteOf();
  const { call, read, close } = await site.serve({}, ['--project', root]);
  const isTest = (path: string) => /test|fixture/.test(roleOf(path));
  let phase;
  const write = async (paths: string[]) => {
    for (const path of paths) {
      if (existsSync(join(root, path))) await call('read_files', { ...phase, paths: [path] });
      const content = files[path];
      await (content === null
        ? call('delete_file', { ...phase, path })
        : call('write_file', { ...phase, path, content }));
    }
  };
  /** Returns the view once the run has ended, or the change is back with its author. */
  const handIn = async () => {
    await call('submit', phase);
    for (;;) {
      const view = await call('status', { run: phase.run, wait: 40 });
      const open = view.active[0]?.phase_id;
      if (open === 'review') await call('submit', { run: phase.run, phase_id: open, output: { verdict: 'approved' } });
      else if (open || view.status !== 'running') return view;
    }
  };

  const before = await bare(root);
  const first = await timed(async () => {
    const { run } = await call('orchestrate', { project: root, task: 'Make the change', tier: 'trivial', kind });
    phase = { run, phase_id: 'implementation' };
    await call('status', { run, wait: 40 });
    await write(Object.keys(files).filter(isTest));
  });
  // A model would still be working.
  while (JSON.parse(await read(`gatechart://runs/${phase.run}/evidence`)).baseline === 'pending') await sleep(200);
  let view;
  const wrong = await timed(async () => {
    view = await handIn();
  });
  assert.equal(view.status, 'running', `${name}: ${view.reasons}`);
  await write(Object.keys(files).filter((path) => !isTest(path)));
  const right = await timed(async () => {
    view = await handIn();
  });
  await close();
  // The first time may have filled caches.
  const whole = Math.min(before, await bare(root));
  const figure = (what: string, ms: number, limit: number) =>
    ratio(`${name}: ${what}, over its checks`, [ms / 1000, whole / 1000], 's', limit);
  return [
    figure('start to the first edit', first, 0.15),
    figure('hand-in to a wrong fix being sent back', wrong, 0.25),
    figure(`hand-in to \`${view.status === 'running' ? 'sent back' : view.status}\``, right, 1.3),
  ];
}

/** The example project, green, with a suite that mostly waits. */
function scripted(): Change {
  const site = siteOf();
  const [code, test] = [fix.path, 'test/bill.test.js'].map((path) => site.files()[path]);
  const slow = "import test from 'node:test';\ntest('waits', () => new Promise((done) => setTimeout(done, 5000)));\n";
  setChecks(site, { test: 'node --test' });
  writeFiles(site.project, { 'test/slow.test.js': slow, 'test/bill.test.js': test.split("\ntest('no cent")[0] });
  const files = { [fix.path]: code.replace(fix.old_text, fix.new_text), 'test/bill.test.js': test };
  return { name: 'A scripted suite', root: site.project, kind: 'fix', files };
}

export async function* waits({ suites }): AsyncGenerator<Figure> {
  if (!suites) yield* await measure(scripted());
  for (const { root, commit, kind } of suites ? linesIn(suites) : []) {
    const git = (...args: string[]) => execFileSync('git', args, { cwd: root, encoding: 'utf8' });
    const changed = git('diff', '--name-status', '--no-renames', `${commit}^`, commit).matchAll(/^(\w)\t(.*)$/gm);
    const files = [...changed].map(([, how, path]) => [path, how === 'D' ? null : git('show', `${commit}:${path}`)]);
    const change = { name: basename(root), root, kind, files: Object.fromEntries(files) };
    yield* await atParent(root, commit, () => measure(change));
  }
}
