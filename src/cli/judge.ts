import { constants } from 'node:os';
import type { Host, OpenRun, Run, StartRequest } from '../service/index.ts';
import * as service from '../service/index.ts';
import { listed } from '../wording.ts';
import { askPerson, hasMovedOn, isTerminal } from './asking.ts';
import { hostFor } from './hosts.ts';
import { exitCodeOf, say, sayOutcome } from './output.ts';
import { progressFrom } from './run.ts';
import type { ServerOptions } from './settings.ts';

const { signal } = new AbortController();

/** No model takes part, so a key that is set is neither needed nor spent. */
export const judgeHost = (options: ServerOptions) => hostFor({ ...options, driver: 'client' });

/** Has the gate judge a change. If the checks want the network and no person is at the terminal, they go without. */
export async function judgeChange(
  host: Host,
  request: Omit<StartRequest, 'workflow'>,
  watch?: (open: OpenRun) => (run: Run) => void,
): Promise<{ open: OpenRun; run: Run }> {
  const open = await service.startRun(host, { ...request, workflow: 'judge' }, signal);
  for (const name of ['SIGINT', 'SIGTERM'] as const) {
    process.once(name, () => service.cancelRun(open).finally(() => process.exit(128 + constants.signals[name])));
  }
  return { open, run: await attend(open, watch?.(open)) };
}

/** Works on a run that needs no model, until it stops. */
export async function attend(open: OpenRun, show?: (run: Run) => void): Promise<Run> {
  for (;;) {
    const run = await service.workUntil(
      open,
      (latest) => {
        show?.(latest);
        return service.statusOf(latest) !== 'running';
      },
      signal,
    );
    if (run.question?.type !== 'approval') return run;
    if (isTerminal(process.stderr)) await askPerson(open, run);
    if (!hasMovedOn(open.read(), run)) await service.resumeRun(open, { answer: 'no' });
  }
}

export async function judge(options: ServerOptions & { base?: string; kind?: string; json?: true }): Promise<void> {
  const { base, kind } = options;
  const { open, run } = await judgeChange(judgeHost(options), { inputs: { base, kind } }, (started) => {
    say(process.stderr, `judge ${started.id} in ${started.place.root}`);
    const checks = started.setup.checks.map(({ name }) => name);
    if (checks.length > 0)
      say(process.stderr, `Running ${listed(checks, 8)} in copies: on the base, then on the change.`);
    return progressFrom(started, 0);
  });
  say(process.stderr, '');
  sayOutcome(open, run, options.json);
  if (!base && run.change?.files.length === 0) say(process.stderr, 'To judge what is committed, pass --base BRANCH.');
  process.exitCode = exitCodeOf(run);
}
