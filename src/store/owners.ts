import { readFileSync } from 'node:fs';
import { uptime } from 'node:os';
import { codeOf } from '../refusal.ts';

const linux = process.platform === 'linux';

/** When a process started, in ticks since boot. Undefined once it has ended, even if nobody has reaped it. */
function startTicks(pid: number): string | undefined {
  const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  return fields[0] === 'Z' ? undefined : fields[19];
}

/** Names this process in the store. The start time tells it from a later process with the same id. */
export const thisProcess = `${process.pid}-${linux ? startTicks(process.pid) : Date.now()}`;

export function isAlive(owner: string): boolean {
  if (owner === thisProcess) return true;
  const [id, started] = owner.split('-');
  const pid = Number(id);
  try {
    if (linux) return startTicks(pid) === started;
    process.kill(pid, 0);
    return pid !== process.pid && Number(started) > Date.now() - uptime() * 1000;
  } catch (error) {
    // Taking the living for dead would admit two owners, so running out of descriptors, say, proves nothing.
    return !['ENOENT', 'ESRCH', 'EPERM', 'EACCES'].includes(String(codeOf(error)));
  }
}
