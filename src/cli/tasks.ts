import { readFileSync, writeFileSync } from 'node:fs';
import { attempt, Refusal } from '../refusal.ts';
import * as service from '../service/index.ts';
import { hostFor } from './hosts.ts';
import { attend, judgeHost } from './judge.ts';
import { say, sayOutcome } from './output.ts';
import { follow, progressFrom, requireKey } from './run.ts';
import type { ServerOptions } from './settings.ts';

// A task list spread over a CI matrix.

const { signal } = new AbortController();
/** GitHub's limit. The rest are ready in the next round. */
const mostJobs = 256;

/** On one line, for $GITHUB_OUTPUT. */
export function ready(file: string, options: ServerOptions): void {
  const tasks = service.readyIn(service.listIn(hostFor(options), file).tasks).slice(0, mostJobs);
  console.log(JSON.stringify({ include: tasks.map(({ id, title }) => ({ task: id, title })) }));
}

export async function run(file: string, id: string, options: ServerOptions & { export: string }): Promise<void> {
  const host = hostFor(options);
  requireKey(host);
  const open = await service.startTask(host, file, id, signal);
  await follow(open, 0, options);
  const { ending, change } = open.read();
  if (!ending || ending === 'failed' || ending === 'cancelled' || !change?.files.length) return;
  writeFileSync(options.export, await service.exportChange(open));
  say(process.stderr, `The change is exported to ${options.export}.`);
}

/** One that is refused or fails holds up no other. */
export async function merge(
  file: string,
  exports: string[],
  options: ServerOptions & { commit?: true },
): Promise<void> {
  const host = judgeHost(options);
  for (const path of exports) {
    say(process.stdout, `\n${path}`);
    try {
      const json = attempt(() => readFileSync(path, 'utf8'));
      if (json === undefined) throw new Refusal('That file cannot be read.');
      const open = await service.startMerge(host, file, json, options.commit === true, signal);
      const run = await attend(open, progressFrom(open, 0));
      await service.finishWork(host);
      sayOutcome(open, run, false);
      const isTicked = service
        .listIn(host, file)
        .tasks.some(({ key, state }) => key === run.listed?.key && state === 'done');
      if (!isTicked || (options.commit && !run.commit)) process.exitCode = 1;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      say(process.stdout, `Not merged. ${error.message}`, 'bad');
      process.exitCode = 1;
    }
  }
}
