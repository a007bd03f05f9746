import { constants } from 'node:os';
import { text } from 'node:stream/consumers';
import { parseArgs } from 'node:util';
import { messageOf, Refusal } from '../refusal.ts';
import type { Host, OpenRun, Workflow } from '../service/index.ts';
import * as service from '../service/index.ts';
import { type Run, statusOf } from '../service/index.ts';
import { askPerson, hasMovedOn, isTerminal } from './asking.ts';
import { hostFor, hostForRun } from './hosts.ts';
import { exitCodeOf, say, sayMoment, sayOutcome } from './output.ts';
import type { ServerOptions } from './settings.ts';

type Options = ServerOptions & { json?: true };

/** Never aborted: Ctrl-C ends the process, and the run can be resumed from the store. */
const { signal } = new AbortController();

export function requireKey({ settings }: Host): void {
  if (settings.driver === 'api') return;
  throw new Refusal(
    'A run in the terminal uses the Anthropic API. Set GATECHART_API_KEY, or pass --driver api to spend ANTHROPIC_API_KEY. Without a key, start the workflow from an MCP client.',
  );
}

/** `args` are the task and the options that only the workflow knows. */
export async function run(name: string, args: string[], options: Options): Promise<void> {
  const host = hostFor(options);
  requireKey(host);
  const workflow = service.catalogOf(service.placeOf(host, undefined).project).workflow(name);
  // Commander drops a `--` that no unknown option came before.
  const isVerbatim = process.argv.includes('--') && !args.includes('--');
  const { task, inputs } = parseInputs(workflow, isVerbatim ? ['--', ...args] : args);
  const request = { workflow: name, task: task === '-' ? await text(process.stdin) : task, inputs };
  await follow(await service.startRun(host, request, signal), 0, options);
}

export async function resume(id: string, answer: string | undefined, options: Options): Promise<void> {
  const host = hostForRun(id, options);
  const open = service.openRun(host, id);
  const before = open.read();
  if (before.driver !== 'api') throw new Refusal(`Run ${id} is played by an MCP client's model. Resume it there.`);
  requireKey(host);
  const from = host.store.journal(id).length;
  // A blocked agent needs an answer, which `follow` asks for. A blocked list may only need to be read again.
  if (answer !== undefined || statusOf(before) !== 'blocked' || before.children)
    await service.resumeRun(open, { answer });
  await follow(open, from, options);
}

/** Works on a run and shows its progress, until it ends or needs something that cannot be had here. */
export async function follow(open: OpenRun, from: number, options: Options): Promise<void> {
  for (const name of ['SIGINT', 'SIGTERM'] as const) {
    process.on(name, () => {
      say(process.stderr, `\nInterrupted. gatechart resume ${open.id} continues the run.`, 'attention');
      process.exit(128 + constants.signals[name]);
    });
  }
  say(process.stderr, `${open.setup.workflow.name} ${open.id} in ${open.place.root}`);
  const showProgress = progressFrom(open, from);
  for (;;) {
    const stopped = await service.workUntil(
      open,
      (latest) => {
        showProgress(latest);
        return statusOf(latest) !== 'running';
      },
      signal,
    );
    const needsPerson = ['waiting', 'blocked'].includes(statusOf(stopped));
    if (needsPerson && isTerminal(process.stderr)) await askPerson(open, stopped);
    // Other regions may still be at work, and leaving now would pause the run.
    if (!hasMovedOn(open.read(), stopped)) await service.finishWork(open.host);
    const last = open.read();
    if (hasMovedOn(last, stopped)) continue;
    showProgress(last);
    say(process.stderr, '');
    sayOutcome(open, last, options.json);
    process.exitCode = exitCodeOf(last);
    return;
  }
}

export function progressFrom(open: OpenRun, from: number, stream: NodeJS.WriteStream = process.stderr) {
  let shown = { entries: from, version: '' };
  return (run: Run) => {
    const version = service.versionOf(run);
    if (version === shown.version) return;
    const journal = open.host.store.journal(open.id);
    for (const moment of service.timelineOf(journal, shown.entries)) {
      sayMoment(stream, open, run.started_at, moment);
    }
    shown = { entries: journal.length, version };
  };
}

/** The task and a workflow's inputs from a command line, where `max_iterations` is `--max-iterations`. */
function parseInputs(workflow: Workflow, args: string[]) {
  const { name } = workflow;
  const declared = Object.entries(service.inputsOf(workflow)).map(([input, schema]) => ({
    input,
    flag: input.replaceAll('_', '-'),
    type: schema.safeParse(true).success ? ('boolean' as const) : ('string' as const),
  }));
  const flags = declared.map(({ flag, type }) => ` [--${flag}${type === 'string' ? ' VALUE' : ''}]`);
  const usage = `Usage: gatechart run ${name} "TASK"${flags.join('')}`;
  try {
    const options = Object.fromEntries(declared.map(({ flag, type }) => [flag, { type }]));
    const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
    if (positionals.length > 1) throw new Error('Put the task in quotes, as one argument.');
    return {
      task: positionals[0],
      inputs: Object.fromEntries(declared.map(({ input, flag }) => [input, values[flag]])),
    };
  } catch (error) {
    throw new Refusal(`${messageOf(error)}\n${usage}`);
  }
}
