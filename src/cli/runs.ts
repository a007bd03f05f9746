import { servePage } from '../mcp/page-server.ts';
import { redact } from '../redact.ts';
import * as service from '../service/index.ts';
import { printable } from '../visible.ts';
import { ago, counted } from '../wording.ts';
import { isTerminal } from './asking.ts';
import { hostFor, hostForReading, openWithoutKey } from './hosts.ts';
import { indented, say, sayJson, sayMoment, sayOutcome, table } from './output.ts';
import { type ServerOptions, variable } from './settings.ts';

type Options = ServerOptions & { json?: true };

const { stdout } = process;

export function runs(options: Options & { limit: number }): void {
  const found = service.recentRuns(hostForReading(options), Math.floor(options.limit));
  if (options.json) sayJson(found);
  else say(stdout, found.length > 0 ? tableOf(found) : 'There are no runs here yet.');
}

function tableOf(found: ReturnType<typeof service.recentRuns>): string {
  const hasSeveralProjects = new Set(found.flatMap(({ project }) => project ?? [])).size > 1;
  const row = (...cells: string[]) => (hasSeveralProjects ? cells : cells.toSpliced(4, 1));
  const rows = found.map(({ run, status, workflow = '', updated_at, project = '', task }) =>
    row(run, status, workflow, updated_at ? ago(updated_at) : '', project, task),
  );
  return table([row('RUN', 'STATUS', 'WORKFLOW', 'UPDATED', 'PROJECT', 'TASK'), ...rows]);
}

export async function show(
  id: string,
  options: Options & { diff?: true; timeline?: true; pullRequest?: true },
): Promise<void> {
  const open = openWithoutKey(id, options);
  const run = open.read();
  if (options.diff) {
    const diff = await service.diffOf(open);
    return options.json ? sayJson({ diff }) : say(stdout, diff);
  }
  if (options.pullRequest) return say(stdout, redact(await service.pullRequestOf(open)));
  if (!options.timeline) return sayOutcome(open, run, options.json, (await service.evidenceOf(open)).changed_since);
  const timeline = service.timelineOf(open.host.store.journal(id));
  if (options.json) return sayJson(timeline);
  for (const moment of timeline) sayMoment(stdout, open, run.started_at, moment);
}

export async function undo(
  id: string,
  options: Options & { all?: true; also?: string[]; dryRun?: true; redo?: true },
): Promise<void> {
  const { all, also, dryRun, redo } = options;
  const result = await service.undo(openWithoutKey(id, options), { all, also, dry_run: dryRun, redo });
  if (options.json) return sayJson(service.undoReply(result, dryRun));
  const { restored, offered = [], lost, left } = result;
  const others = result.others.filter((path) => !offered.includes(path));
  const list = (title: string, paths: string[]) => say(stdout, [title, ...paths.map(indented)].join('\n'));
  const what = `${redo ? "the run's change to " : ''}${counted(restored.length, 'file')}`;
  list(`${dryRun ? 'Would restore' : 'Restored'} ${what}.`, restored);
  if (offered.length > 0)
    list(
      `Part of the run's change, but written with other tools. gatechart undo ${id} --also PATH… reverts them:`,
      offered,
    );
  if (others.length > 0)
    list('Changed by others, or perhaps so, and left alone unless you pass --also PATH or --all:', others);
  if (lost) list('Cannot be restored, since build output, dependencies and large data are not kept:', lost);
  if (left) list('Made during the run, and left in place, since undo could not bring them back:', left);
  if (!dryRun && !redo && restored.length > 0) say(stdout, `gatechart undo ${id} --redo reverses this.`, 'quiet');
}

export async function commit(
  id: string,
  given: Options & { message?: string; also?: string[] | true; dryRun?: true },
): Promise<void> {
  const options = { ...given, also: given.also === true ? [] : given.also };
  const open = openWithoutKey(id, options);
  const propose = async () => {
    const { message, runs, files, draft } = await service.proposedCommit(open, options);
    return { commit: undefined, message: options.message ?? message, runs, files, left_out: draft.leftOut };
  };
  const made = await (options.dryRun ? propose() : service.commitRun(open, options));
  if (options.json) return sayJson(made);
  const list = (title: string, lines: string[]) => say(stdout, [title, ...lines.map(indented)].join('\n'));
  list(made.commit ? `Committed as ${made.commit.slice(0, 10)}:` : 'Would commit:', [made.message]);
  list('Files', made.files);
  if (made.left_out.length > 0) list('Left uncommitted, though the checks ran with them', made.left_out);
  say(stdout, `gatechart show ${id} --pull-request gives text for a pull request.`, 'quiet');
}

export async function verify(run: string, options: ServerOptions): Promise<void> {
  const { status, stale, changed_since, tree } = await service.evidenceOf(openWithoutKey(run, options));
  const isSound = status === 'verified' || status === 'accepted';
  if (isSound && !stale) {
    return console.log(`Run ${run} is ${status}, and the files are still tree ${tree}.`);
  }
  const moved = `the tree has moved on since its evidence was taken: ${printable(changed_since.join(', '))}`;
  console.log(isSound ? `Run ${run} was ${status}, but ${moved}.` : `Run ${run} is ${status}, not verified.`);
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

export async function network(options: ServerOptions & { reset?: true }): Promise<void> {
  const host = hostFor(options);
  if (options.reset) await service.forgetGrants(host);
  const { granted, declined } = service.grantsOf(host);
  say(stdout, `This project's checks may reach: ${granted}.\nYou have declined: ${declined}.`);
}

export async function prune(options: ServerOptions & { days: number; dryRun?: true }): Promise<void> {
  const ids = await service.prune(hostFor(options), options.days, options.dryRun === true);
  for (const id of ids) console.log(id);
  console.log(`${options.dryRun ? 'Would delete' : 'Deleted'} ${counted(ids.length, 'run')}.`);
}

export async function ui(run: string | undefined, options: ServerOptions & { port: number }): Promise<void> {
  const { address, mayApprove } = await servePage(hostForReading(options, run), {
    port: options.port,
    token: variable('GATECHART_TOKEN'),
    isAttended: isTerminal(process.stdout),
  });
  console.log(run ? `${address}&run=${run}` : address);
  const limit = ' It cannot approve or delete: that takes an interactive terminal, and no GATECHART_TOKEN.';
  console.error(`Open that address to see the run view. Ctrl-C stops it.${mayApprove ? '' : limit}`);
}
