import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { fact, outputsOf } from '../engine/outputs.ts';
import { statusOf } from '../engine/run.ts';
import { logUri, parseUri } from '../engine/uris.ts';
import { viewOf } from '../engine/view.ts';
import type { CheckResult } from '../gates/evidence.ts';
import { limits } from '../limits.ts';
import { Refusal } from '../refusal.ts';
import { readMemory } from '../store/memory.ts';
import { namesIn } from '../workspace/files/lookup.ts';
import { chainOf } from './commit.ts';
import { catalogOf } from './host.ts';
import type { OpenRun } from './open.ts';
import { markdownReport, pullRequestText } from './report.ts';

/** The evidence, and whether it still speaks for the files as they are now. */
export async function evidenceOf(open: OpenRun) {
  const run = open.read();
  const { evidence } = run;
  const current = evidence && (await open.snapshots.take());
  const moved = evidence && current ? await open.snapshots.changedPaths(evidence.tree, current) : [];
  const logged = (checks: CheckResult[]) => checks.map((check) => ({ ...check, log: logUri(run.id, check.log) }));
  return {
    run: run.id,
    status: statusOf(run),
    ...evidence,
    checks: logged(evidence?.checks ?? []),
    current_tree: current,
    stale: current !== evidence?.tree,
    changed_since: moved,
    baseline:
      typeof run.baseline === 'string'
        ? run.baseline
        : { tree: run.baseline.tree, checks: logged(run.baseline.checks) },
  };
}

/** The two trees between which the run's change lies. Only for a run that still has the files is the second taken now. */
export async function treesOf(open: OpenRun): Promise<{ from: string; to: string } | undefined> {
  const { base, tree, left_tree, ending, undone } = open.read();
  const isSettled = ending !== undefined && (undone ?? ending) !== 'cancelled';
  const to = base && (isSettled ? tree : (left_tree ?? (await open.snapshots.take())));
  return base && to ? { from: base, to } : undefined;
}

export async function diffOf(open: OpenRun): Promise<string> {
  const trees = await treesOf(open);
  return trees ? open.snapshots.diff(trees.from, trees.to) : '';
}

function viewWithState(open: OpenRun) {
  const run = open.read();
  const { started_at, updated_at, project, max_iterations, inputs, base } = run;
  const fields = ['instruction', 'skills', 'editable_files', 'reference_files'];
  const harness = fields.map((field) => [field, fact(run, field)]);
  return {
    ...viewOf(open.setup.workflow, run),
    state: {
      user_request: run.task,
      harness: Object.fromEntries(harness),
      outputs: Object.fromEntries(outputsOf(run).map(({ phase, output }) => [phase, output])),
      answers: run.answers,
      history_messages: readMemory(open.place).history,
      scratch_messages: run.scratch,
      metadata: { project, started_at, updated_at, max_iterations, inputs, base, checks: open.setup.checks },
    },
  };
}

function logOf({ folder, id }: OpenRun, name: string): Content {
  const logs = join(folder, 'logs');
  const names = namesIn(logs);
  if (!names.includes(name)) {
    throw new Refusal(`Run ${id} has no log ${JSON.stringify(name)}. It has: ${names.join(', ') || 'none'}.`);
  }
  return { mimeType: 'text/plain', text: stripVTControlCharacters(readFileSync(join(logs, name), 'utf8')) };
}

function reportOf(open: OpenRun, changedSince: string[]): string {
  const run = open.read();
  return markdownReport(run, viewOf(open.setup.workflow, run), changedSince, open.host.store.journal(open.id));
}

/** What a run and those that it follows did, committed or not, with each one's report folded below that. */
export async function pullRequestOf(open: OpenRun): Promise<string> {
  const { changed_since } = await evidenceOf(open);
  const parts = chainOf(open).map((each) => ({
    run: each.read(),
    view: viewOf(each.setup.workflow, each.read()),
    report: reportOf(each, each === open ? changed_since : []),
  }));
  return pullRequestText(parts.filter(({ run }) => !run.read_only));
}

export async function readRunResource(open: OpenRun, [part, ...rest]: string[]): Promise<Content | undefined> {
  if (part === 'logs') return logOf(open, rest.join('/'));
  if (rest.length > 0) return undefined;
  switch (part) {
    case undefined:
      return json(viewWithState(open));
    case 'journal': {
      const lines = open.host.store.journal(open.id).map((entry) => JSON.stringify(entry));
      return { mimeType: 'application/json', text: `[\n${lines.join(',\n')}\n]` };
    }
    case 'diff':
      return { mimeType: 'text/x-diff', text: await diffOf(open) };
    case 'evidence':
      return json(await evidenceOf(open));
    case 'report':
      return markdown(reportOf(open, (await evidenceOf(open)).changed_since));
    case 'pull-request':
      return markdown(await pullRequestOf(open));
    default:
      return undefined;
  }
}

/** What an agent may read by URI: its own run's logs, diff and evidence, and skills. History is not for every agent. */
export async function inspectForAgent(open: OpenRun, uri: string): Promise<string> {
  const [kind, name = '', ...rest] = parseUri(uri).path;
  if (kind === 'skills' && name) {
    return pageOf(catalogOf(open.place.project).skillFile(name, rest.join('/') || 'SKILL.md'), uri);
  }
  const isOwn = kind === 'runs' && name === open.id && ['logs', 'diff', 'evidence'].includes(rest[0] ?? '');
  const content = isOwn ? await readRunResource(open, rest) : undefined;
  if (!content) {
    throw new Refusal(
      `read_files can show this run's logs, diff and evidence, and skills, but not ${uri}.${kind === 'replies' ? ' Call inspect.' : ''}`,
    );
  }
  return pageOf(content.text, uri);
}

/** Where each page of a text starts. Pages end at a line, unless one line is longer than a page. */
function pageStarts(text: string): number[] {
  const starts = [0];
  for (let start = 0; text.length - start > limits.replyCharacters; starts.push(start)) {
    const length = text.slice(start, start + limits.replyCharacters).lastIndexOf('\n') + 1;
    start += length || limits.replyCharacters;
    if (/[\udc00-\udfff]/.test(text.charAt(start))) start--;
  }
  return starts;
}

/** The page of a resource that its URI's `?page=` asks for, with the way to the next. */
export function pageOf(text: string, uri: string): string {
  const url = new URL(uri);
  const page = Number(url.searchParams.get('page') ?? 1);
  const starts = pageStarts(text);
  if (starts[page - 1] === undefined) {
    throw new Refusal(`There is no such page: ask for one from 1 to ${starts.length}.`);
  }
  if (page === starts.length) return text.slice(starts[page - 1]);
  url.searchParams.set('page', String(page + 1));
  return `${text.slice(starts[page - 1], starts[page])}\n[page ${page} of ${starts.length}; next: ${url}]`;
}

/** What reading a resource gives. */
export interface Content {
  mimeType: string;
  text: string;
}

export const json = (value: unknown): Content => ({
  mimeType: 'application/json',
  text: JSON.stringify(value, null, 1),
});
export const markdown = (text: string): Content => ({ mimeType: 'text/markdown', text });
