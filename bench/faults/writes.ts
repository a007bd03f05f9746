import assert from 'node:assert/strict';
import { addLine, fix, newSite, notes } from './site.ts';

/** Several servers edit one file of one run at once. Returns how many acknowledged edits the file or the journal lacks. */
export async function lostWrites(processes: number, each: number, args?: string[]) {
  const site = newSite(args);
  try {
    const servers = await Promise.all(Array.from({ length: processes }, () => site.serve()));
    const [first] = servers;
    const { run } = await first.call('orchestrate', { task: 'Fix split', tier: 'trivial' });
    await first.call('status', { run, wait: 40 });
    const phase = { run, phase_id: 'implementation' };
    const written: string[] = [];
    const started = performance.now();
    await Promise.all(
      servers.map(async (server, index) => {
        for (let count = 0; count < each; count++) {
          const line = `process ${index} line ${count}`;
          await server.call('edit_file', { ...phase, ...addLine(line, [notes[0]]) });
          written.push(line);
        }
      }),
    );
    const seconds = (performance.now() - started) / 1000;
    const lines = new Set(site.files()[notes[0]].split('\n'));
    const journal = await first.read(`gatechart://runs/${run}/journal`);
    const lost = written.filter((line) => !lines.has(line) || !journal.includes(`${line}\\n`)).length;

    await first.call('edit_file', { ...phase, ...fix, phase_status: 'completed' });
    await first.call('submit', { run, phase_id: 'review', output: { verdict: 'approved' } });
    assert.equal((await first.call('status', { run, wait: 40 })).status, 'verified');
    return { written: written.length, lost, seconds };
  } finally {
    await site.remove();
  }
}
