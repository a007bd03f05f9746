import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { addLine, newSite, type Server } from './site.ts';

async function timed(call: Promise<unknown>): Promise<number> {
  const started = performance.now();
  await call;
  return Math.round(performance.now() - started);
}

/** Two servers on one run, the first of which is in the middle of a long command. */
async function whileBusy<T>(
  measure: (owner: Server, other: Server, run: string, command: Promise<number>) => Promise<T>,
) {
  const site = newSite();
  try {
    const [owner, other] = await Promise.all([site.serve(), site.serve()]);
    const { run } = await owner.call('orchestrate', { task: 'Fix split', tier: 'trivial' });
    await other.call('status', { run, wait: 40 });
    const input = { run, phase_id: 'implementation', command: 'touch begun; sleep 300' };
    const command = timed(owner.call('run_command', input).catch(() => {}));
    while (!existsSync(join(site.project, 'begun'))) await sleep(10);
    return await measure(owner, other, run, command);
  } finally {
    await site.remove();
  }
}

/** Milliseconds from the death of a run's owner until an edit that was queued behind it is answered. */
export const takeover = () =>
  whileBusy(async (owner, other, run) => {
    const edit = other.call('edit_file', { run, phase_id: 'implementation', ...addLine('queued') });
    await sleep(300);
    return timed(Promise.all([owner.kill(), edit]));
  });

/** Milliseconds until each call is answered, when what it waits for does not come. */
export async function longestWaits() {
  const behindCommand = whileBusy(async (_, other, run, command) => ({
    'queued edit': await timed(other.call('edit_file', { run, phase_id: 'implementation', ...addLine('queued') })),
    'long command': await command,
  }));
  const behindFrozen = (name: string) =>
    whileBusy(async (owner, other, run) => {
      process.kill(owner.pid, 'SIGSTOP');
      return { [`${name}, owner frozen`]: await timed(other.call(name, { run })).finally(owner.kill) };
    });
  return Object.assign({}, ...(await Promise.all([behindCommand, behindFrozen('cancel'), behindFrozen('undo')])));
}
