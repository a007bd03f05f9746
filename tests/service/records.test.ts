import { spawnSync } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { filesIn } from '../../bench/faults/site.ts';
import { projectStore } from '../../src/workspace/files/projects.ts';
import { folderWith, writeFiles } from '../support/folders.ts';
import { briefLife, cli, connect, environment, rightFix, shop } from '../support/server.ts';
import { age, configured, editing, runFile } from './situations.ts';

const phase = 'implementation';

function gatechart({ project, home }, ...args) {
  const { status, stdout, stderr } = spawnSync(process.execPath, [...briefLife, cli, ...args], {
    cwd: project,
    env: environment(home),
    encoding: 'utf8',
  });
  return `${stdout}${stderr}exit ${status}`;
}

describe('damage', () => {
  test.each(['run.json', 'setup.json'])(
    "a run's %s is named, and neither hides nor blocks another run",
    async (name) => {
      const { home, server, run, another } = await editing();
      const sound = await server.start('ask');
      writeFileSync(runFile(home, run.id, name), '{"format": 1, "da');
      const next = await another();
      expect(await next.refusal('status', { run: run.id })).toContain(`${name} is damaged`);
      const later = await next.start('orchestrate');
      expect((await next.call('status')).runs.map((each) => each.run)).toEqual([later.id, sound.id, run.id]);
      expect((await next.client.listResources()).resources.map(({ name }) => name)).toContain(`runs/${sound.id}`);
    },
  );

  test('a run finishes despite a damaged memory, journal and holds', async () => {
    const { project, home, server, run } = await editing();
    const store = projectStore({ project: project, home });
    writeFileSync(join(store, 'memory.json'), 'not JSON');
    writeFileSync(runFile(home, run.id, 'journal.jsonl'), '{"at');
    writeFiles(join(home, 'holds'), { 'folder/file': '', 'NOT AN ID': 'x', '.DS_Store': '' });
    await run.resume();
    expect(await run.edit(phase, rightFix)).toContain('Status: verified');
    expect(JSON.parse(await run.read('journal')).map(({ event }) => event)).toEqual(
      expect.arrayContaining(['damaged', 'gate']),
    );
    expect(JSON.parse(await server.read('gatechart://history'))).toHaveLength(2);
    expect(readdirSync(store)).toContainEqual(expect.stringContaining('memory.json.damaged'));
  });

  test('a run in a newer format is named as such, and never rewritten or pruned', async () => {
    const place = await editing();
    const { home, server, run } = place;
    const newer = '{"format": 3, "shape": "unknown"}';
    writeFileSync(runFile(home, run.id), newer);
    for (const name of ['status', 'cancel'])
      expect(await server.refusal(name, { run: run.id })).toMatch(/format 3, from a newer gatechart/);
    expect(gatechart(place, 'prune', '--days', '0')).toContain('Deleted 0 runs');
    expect(readFileSync(runFile(home, run.id), 'utf8')).toBe(newer);
  });
});

describe('the store', () => {
  test('is private to the user, even in a folder that is not', async () => {
    const home = join(folderWith(), 'shared');
    mkdirSync(home, { mode: 0o755 });
    const { run } = await editing({}, { home });
    await run.edit(phase, rightFix);
    const modes = readdirSync(home).map((name) => [name, statSync(join(home, name)).mode & 0o777]);
    expect(Object.fromEntries(modes)).toEqual({ holds: 0o700, projects: 0o700, runs: 0o700, visits: 0o700 });
  });

  test('cannot be inside the project, even through a link', async () => {
    const [project, home] = [shop({ 'store/.keep': '' }), join(folderWith(), 'link')];
    symlinkSync(join(project, 'store'), home);
    expect(await (await connect(project, { home })).refusal('ask', { task: 'Why?' })).toContain(
      'set GATECHART_HOME elsewhere',
    );
  });

  test('prune deletes old ended runs and their snapshots, and leaves the rest able to be undone', async () => {
    const place = await editing({ 'only-in-old.txt': 'soon gone' });
    const { project, home, server, run: old, another } = place;
    await server.call('cancel', { run: old.id });
    rmSync(join(project, 'only-in-old.txt'));
    const recent = await server.start('orchestrate', { tier: 'trivial' });
    await recent.edit(phase, rightFix);
    const live = await (await another(shop({ ...configured(), 'other.txt': 'another project' }))).start('orchestrate', {
      tier: 'trivial',
    });
    for (const { id } of [old, live]) age(home, id, 31 * 24 * 60);
    const objects = join(projectStore({ project: project, home }), 'snapshots.git/objects');
    const stored = filesIn(objects);
    for (const path of stored) utimesSync(join(objects, path), 1, 1);

    expect(gatechart(place, 'prune', '--dry-run')).toBe(`${old.id}\nWould delete 1 run.\nexit 0`);
    expect(gatechart(place, 'prune')).toBe(`${old.id}\nDeleted 1 run.\nexit 0`);
    expect(existsSync(join(home, 'runs', old.id))).toBe(false);
    expect(filesIn(objects).length).toBeLessThan(stored.length);
    expect(await server.refusal('undo', { run: old.id })).toContain('There is no run');
    expect((await live.status()).status).toBe('running');
    expect((await server.call('undo', { run: recent.id, all: true })).restored).toEqual(['src/bill.js']);
  });

  test('verify passes only a verified run whose files have not moved on, and history remembers it', async () => {
    const place = await editing();
    const { project, run } = place;
    expect(gatechart(place, 'verify', run.id)).toMatch(/is running, not verified.*exit 1$/s);
    await run.edit(phase, rightFix);
    expect(gatechart(place, 'verify', run.id)).toMatch(/is verified.*exit 0$/s);
    writeFiles(project, { 'src/later.js': '' });
    expect(gatechart(place, 'verify', run.id)).toMatch(/src\/later\.js.*exit 1$/s);
    expect(gatechart(place, 'history')).toMatch(/Cents go missing.*verified/s);
    gatechart(place, 'history', '--clear');
    expect(await place.server.read('gatechart://history')).toBe('[]');
  });
});

test('input past a limit is refused, and the run goes on', async () => {
  const { server, run, act } = await editing({ 'huge.txt': Buffer.alloc(21 << 20, 'line\n') });
  const long = 'x'.repeat(101 * 1024);
  const refusals = [
    [await server.refusal('ask', { task: long }), '100 KB'],
    [await server.refusal('resume', { run: run.id, answer: long }), '100 KB'],
    [await run.refusal(phase, 'ask_user', { question: long }), '100 KB'],
    [await run.refusal(phase, 'run_command', { command: long }), '102400'],
    [await run.refusal(phase, 'submit', { phase_status: 'blocked', output: { reason: long } }), '102400'],
    [await run.refusal(phase, 'read_files', { paths: ['huge.txt'] }), 'over the limit'],
    [await act('write_file', { path: 'big.txt', content: 'x'.repeat(9 << 20) }).catch(String), '8 MB'],
  ];
  for (const [refusal, limit] of refusals) expect(refusal).toContain(limit);
  const flood = await act('run_command', { command: 'seq 1000000' });
  expect(flood).toMatch(/^Exit code 0\.\n1\n.*whole log.*\n1000000$/s);
  expect(flood.length).toBeLessThan(11_800);
  expect(await run.edit(phase, rightFix)).toContain('Status: verified');
});
