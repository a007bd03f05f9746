import * as service from '../service/index.ts';
import { printable } from '../visible.ts';
import { counted } from '../wording.ts';
import { hostFor, hostWithoutKey } from './hosts.ts';
import type { ServerOptions } from './settings.ts';

export async function verify(run: string, options: ServerOptions): Promise<void> {
  const { status, stale, changed_since, tree } = await service.evidenceOf(
    service.openRun(hostWithoutKey(run, options), run),
  );
  if (status === 'verified' && !stale) {
    return console.log(`Run ${run} is verified, and the files are still tree ${tree}.`);
  }
  const moved = `the tree has moved on since its evidence was taken: ${printable(changed_since.join(', '))}`;
  console.log(
    status === 'verified' ? `Run ${run} was verified, but ${moved}.` : `Run ${run} is ${status}, not verified.`,
  );
  process.exitCode = 1;
}

export async function history(options: ServerOptions & { clear?: true }): Promise<void> {
  const host = hostFor(options);
  if (options.clear) {
    await service.clearHistory(service.placeOf(host, undefined));
    console.log('The history is cleared.');
  } else {
    console.log(printable((await service.readResource(host, 'gatechart://history')).text));
  }
}

export async function prune(options: ServerOptions & { days: number; dryRun?: true }): Promise<void> {
  const ids = await service.prune(hostFor(options), options.days, options.dryRun === true);
  for (const id of ids) console.log(id);
  console.log(`${options.dryRun ? 'Would delete' : 'Deleted'} ${counted(ids.length, 'run')}.`);
}
