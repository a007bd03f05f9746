import { readdirSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { newCampaign, surviveRun } from '../../bench/faults/kills.ts';
import { filesIn } from '../../bench/faults/site.ts';
import { startServer } from '../support/client.ts';
import { folderWith } from '../support/folders.ts';
import { needs } from '../support/programs.ts';
import { cli, contentOf, environment, rightFix, shop } from '../support/server.ts';
import { barrier, editing, eventually, gateAt, opened } from './situations.ts';

const phase_id = 'implementation';
const litterIn = (folder) => filesIn(folder).filter((path) => /\.tmp|\.lock\./.test(path));

/** Makes a server kill itself right after it first renames something to a path that ends like this. */
function dyingAfter(ending) {
  const script = `const fs = require('node:fs'), rename = fs.renameSync;
    fs.renameSync = (from, to) => { rename(from, to); if (to.endsWith('${ending}')) process.kill(process.pid, 'SIGKILL'); };
    require('node:module').syncBuiltinESMExports();`;
  return { env: { NODE_OPTIONS: `--require ${join(folderWith({ 'die.cjs': script }), 'die.cjs')}` } };
}

describe('SIGKILL', () => {
  test.each(['client', 'api'])('at random points under the %s driver loses nothing', async (driver) => {
    const campaign = newCampaign(driver, 4, 20270, ['--no-sandbox']);
    await surviveRun(campaign);
    expect(campaign.left).toBeLessThan(4);
  });

  test('between two files of one edit is rolled back by the next call, whatever that is', async () => {
    const { project, home, run, act, another } = await editing({ 'a.md': 'old', 'b.md': 'old' }, dyingAfter('/a.md'));
    const edits = ['a.md', 'b.md'].map((path) => ({ path, old_text: 'old', new_text: 'new' }));
    await expect(act('edit_file', { edits })).rejects.toThrow('closed');
    expect([contentOf(project, 'a.md'), contentOf(project, 'b.md')]).toEqual(['new', 'old']);
    expect(litterIn(home)).not.toEqual([]);

    const next = await another(project, { env: {} });
    await next.call('status');
    expect([contentOf(project, 'a.md'), contentOf(project, 'b.md')]).toEqual(['old', 'old']);
    expect([...litterIn(home), ...litterIn(project)]).toEqual([]);
    expect(await next.attach(run.id).edit(phase_id, rightFix)).toContain('Status: verified');
  });

  test('during a start leaves no run, folder or hold', async () => {
    const { project, home, server, another } = await opened({}, dyingAfter('/setup.json'));
    await expect(server.start('orchestrate')).rejects.toThrow('closed');
    const run = await (await another(project, { env: {} })).start('orchestrate');
    expect([readdirSync(join(home, 'runs')), readdirSync(join(home, 'holds'))]).toEqual([[run.id], [run.id]]);
  });

  test('during the gate ends the checks and pauses the run, which resume finishes', async () => {
    const wait = barrier();
    const { server, run, another } = await editing(gateAt(wait), { ownProcess: true });
    run.edit(phase_id, rightFix).catch(() => {});
    await wait.reached();
    await server.kill();
    await eventually(wait.isWaiting).toBe(false);
    const same = (await another()).attach(run.id);
    expect(await same.status()).toMatchObject({ status: 'paused', reasons: [expect.stringContaining('verification')] });
    wait.release();
    expect((await same.resume()).status).toBe('verified');
  });
});

describe('a full disk', () => {
  /** A server whose project and store are on a small tmpfs that only it has mounted. `disk` is the way in from here. */
  async function onSmallDisk(files) {
    const mount = folderWith();
    const script = 'mount -t tmpfs -o size=4m tmpfs "$0" && cp -r "$1" "$0/shop" && shift && exec "$@"';
    const serve = [process.execPath, cli, 'serve', '--no-sandbox', '--project', join(mount, 'shop')];
    const args = ['-rm', 'sh', '-c', script, mount, shop(files), ...serve];
    const { client, pid } = await startServer({
      command: 'unshare',
      args,
      env: environment(join(mount, 'store')),
      stderr: 'ignore',
    });

    onTestFinished(() => client.close());
    const disk = `/proc/${pid}/root${mount}`;
    const filler = join(disk, 'filler');
    const call = (name, args) => client.callTool({ name, arguments: args });
    const { run } = (await call('orchestrate', { task: 'Fix split', tier: 'trivial' })).structuredContent;
    return {
      disk,
      call: (name, args) => call(name, { run, ...args }),
      fill(spareBytes = 0) {
        expect(() => writeFileSync(filler, Buffer.alloc(5 << 20))).toThrow('ENOSPC');
        truncateSync(filler, statSync(filler).size - spareBytes);
      },
      free: () => rmSync(filler),
    };
  }

  needs('unshare', 'mount')(
    'fails an edit whole wherever it strikes, and the run goes on once there is room',
    async () => {
      const padding = 'words\n'.repeat(1500);
      const { disk, call, fill, free } = await onSmallDisk({
        ...gateAt({ command: 'true' }),
        'a.md': `${padding}end`,
        'b.md': `${padding}end`,
      });
      const outcomes = new Set();
      for (let pages = 0; pages < 24; pages++) {
        fill(pages * 4096);
        const edits = ['a.md', 'b.md'].map((path) => ({ path, old_text: 'end', new_text: `line ${pages}\nend` }));
        const { isError = false, content } = await call('edit_file', { phase_id, edits });
        const text = contentOf(disk, 'shop/a.md');
        expect(contentOf(disk, 'shop/b.md')).toBe(text);
        expect(text).toMatch(/^(words\n){1500}(line \d+\n)*end$/);
        expect(isError ? content[0].text : text).toMatch(isError ? /space/ : `line ${pages}\n`);
        expect(litterIn(disk)).toEqual([]);
        expect((await call('status')).structuredContent.status).toBe('running');
        outcomes.add(isError);
      }
      expect(outcomes).toEqual(new Set([true, false]));
      free();
      await call('edit_file', { phase_id, ...rightFix, phase_status: 'completed' });
      expect((await call('submit', { phase_id: 'review', output: { verdict: 'approved' } })).content[0].text).toContain(
        'Status: verified',
      );
      await call('undo');
      expect(contentOf(disk, 'shop/a.md')).toBe(`${padding}end`);
    },
  );

  needs('unshare', 'mount')('during the gate costs only that gate', async () => {
    const wait = barrier();
    const { call, fill, free } = await onSmallDisk(gateAt(wait));
    const finish = call('edit_file', { phase_id, ...rightFix, phase_status: 'completed' });
    await wait.reached();
    fill();
    wait.release();
    await eventually(wait.isWaiting).toBe(false);
    await call('status', { wait: 2 });
    free();
    await finish;
    const { structuredContent: view } = await call('status');
    expect(view.status === 'paused' ? (await call('resume')).structuredContent : view).toMatchObject({
      status: 'verified',
    });
  });
});
