import * as z from 'zod';
import { graphOf } from '../catalog/graph.ts';
import { parseArguments } from '../engine/arguments.ts';
import { type Run, statusOf } from '../engine/run.ts';
import { logUri } from '../engine/uris.ts';
import { viewOf } from '../engine/view.ts';
import { redactAll } from '../redact.ts';
import type { Host } from '../runs/host.ts';
import type { OpenRun } from '../runs/open.ts';
import { openRun } from '../runs/open.ts';
import { prune, pruneOffer, pruneThreshold } from '../runs/prune.ts';
import { diffOf, evidenceOf, readRunResource } from '../runs/resources.ts';
import { clip } from '../wording.ts';
import { recentRuns } from './overview.ts';
import { timelineOf } from './timeline.ts';

// What the run view's page reads. A model may read all of it too, so nothing here is secret or changes a run.

const shown = { runs: 100, entries: 500, diffCharacters: 300_000, logCharacters: 60_000 };

const PageRequest = z.discriminatedUnion('part', [
  z.strictObject({ part: z.literal('runs') }),
  z.strictObject({ part: z.literal('prunable') }),
  z.strictObject({ part: z.literal('run'), run: z.string(), version: z.string().optional() }),
  z.strictObject({ part: z.literal('files'), run: z.string() }),
  z.strictObject({ part: z.literal('log'), run: z.string(), log: z.string() }),
]);
export type PageRequest = z.infer<typeof PageRequest>;

export interface PageReplies {
  runs: { runs: ReturnType<typeof recentRuns>; prune_offer?: string };
  prunable: { days: number; count: number };
  /** Empty if the page already has this version. */
  run: { page?: RunPage };
  files: Awaited<ReturnType<typeof filesOf>>;
  log: { text: string };
}

export type RunPage = ReturnType<typeof runPageOf>;

/** A run pauses without a write when its process dies, so the status is part of this. */
export const versionOf = (run: Run) => `${run.updated_at} ${run.clock} ${statusOf(run)}`;

function runPageOf(host: Host, open: OpenRun, run: Run) {
  const { workflow } = open.setup;
  const { active, messages, next, phases, evidence, ...view } = viewOf(workflow, run);
  const journal = host.store.journal(run.id);
  const from = Math.max(0, journal.length - shown.entries);
  const visitsTo = (id: string) =>
    new Set(journal.flatMap(({ phase, visit }) => (phase === id && typeof visit === 'number' && visit) || [])).size;
  return {
    ...view,
    version: versionOf(run),
    /** Changes whenever the run may have changed a file. */
    files_version: [run.base, run.tree, run.epoch, run.evidence?.at, Object.keys(run.jobs), view.status].join(' '),
    task: run.task,
    project: run.project,
    started_at: run.started_at,
    ended_at: journal.find(({ event, status }) => event === 'status' && status === (run.undone ?? run.ending))?.at,
    max_iterations: run.max_iterations,
    read_only: run.read_only,
    ending: run.ending,
    undone: run.undone,
    graph: graphOf(workflow),
    phases: Object.entries(run.phases).map(([id, { status }]) => ({ id, status, visits: visitsTo(id) })),
    evidence: run.evidence,
    baseline: typeof run.baseline === 'string' ? undefined : run.baseline.checks,
    checks: open.setup.checks,
    timeline: timelineOf(journal, from),
    earlier_entries: from,
  };
}

/** Kept apart from the rest, since it takes a snapshot. */
async function filesOf(open: OpenRun) {
  const diff = await diffOf(open);
  const end = diff.length > shown.diffCharacters ? diff.lastIndexOf('\n', shown.diffCharacters) + 1 : diff.length;
  return { diff: diff.slice(0, end), is_cut: end < diff.length, changed_since: (await evidenceOf(open)).changed_since };
}

export const readForPage = async (host: Host, args: unknown) => redactAll(await partFor(host, args));

async function partFor(host: Host, args: unknown): Promise<PageReplies[keyof PageReplies]> {
  const request = parseArguments(PageRequest, args, 'This is for the run view; status tells where a run stands.');
  if (request.part === 'runs') return { runs: recentRuns(host, shown.runs), prune_offer: pruneOffer(host) };
  if (request.part === 'prunable') {
    const { days } = pruneThreshold;
    return { days, count: (await prune(host, days, true)).length };
  }
  const open = openRun(host, request.run);
  if (request.part === 'files') return filesOf(open);
  if (request.part === 'log') {
    const { text = '' } = (await readRunResource(open, ['logs', request.log])) ?? {};
    const uri = logUri(open.id, request.log);
    return { text: clip(text, shown.logCharacters, `gatechart read ${uri} has it all.`) };
  }
  const run = open.read();
  return versionOf(run) === request.version ? {} : { page: runPageOf(host, open, run) };
}
