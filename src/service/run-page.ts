import * as z from 'zod';
import { graphOf } from '../catalog/graph.ts';
import { groupBy } from '../collections.ts';
import { parseArguments } from '../engine/arguments.ts';
import { findingsOf } from '../engine/findings.ts';
import { describeEvidence, meaningsOf } from '../engine/outputs.ts';
import { isSound, type Run, statusOf } from '../engine/run.ts';
import { viewOf } from '../engine/view.ts';
import { redact, redactAll } from '../redact.ts';
import { proposedCommit } from '../runs/commit.ts';
import { findingsWithHunks } from '../runs/findings.ts';
import type { Host } from '../runs/host.ts';
import { type OpenRun, openRun } from '../runs/open.ts';
import { prune, pruneOffer, pruneThreshold } from '../runs/prune.ts';
import { evidenceOf, pullRequestOf, readRunResource, treesOf } from '../runs/resources.ts';
import { undo } from '../runs/stopping.ts';
import { excerpt } from '../wording.ts';
import { Conflict, type UndoResult } from '../workspace/history/undo.ts';
import { findRuns } from './overview.ts';
import { askedOf, forPerson, refusingForPerson } from './page-actions.ts';
import { allowedCommands, gatesOf, timelineOf } from './timeline.ts';

// What the run view's page reads. A model may read all of it too, so nothing here is secret or changes a run.

const shown = { runs: 50, entries: 500, characters: 250_000 };

const run = z.string();
const Piece = { run, offset: z.int().min(0).optional() };
const PageRequest = z.discriminatedUnion('part', [
  z.strictObject({ part: z.literal('runs'), query: z.string().optional(), pages: z.int().min(1).optional() }),
  z.strictObject({ part: z.literal('prunable') }),
  z.strictObject({ part: z.literal('run'), run, version: z.string().optional(), whole: z.boolean().optional() }),
  z.strictObject({ part: z.literal('files'), run }),
  z.strictObject({ part: z.literal('hunks'), run }),
  z.strictObject({ part: z.literal('commit'), run }),
  z.strictObject({ part: z.literal('pull_request'), run }),
  z.strictObject({ part: z.literal('diff'), ...Piece, from: z.string(), to: z.string(), path: z.string() }),
  z.strictObject({ part: z.literal('log'), ...Piece, log: z.string() }),
  z.strictObject({ part: z.literal('undo'), run, redo: z.boolean(), also: z.array(z.string()) }),
]);
export type PageRequest = z.infer<typeof PageRequest>;

export interface PageReplies {
  runs: ReturnType<typeof searchRuns>;
  prunable: { days: number; count: number };
  /** Empty if the page already has this version. */
  run: { page?: RunPage };
  files: Awaited<ReturnType<typeof filesOf>>;
  hunks: Awaited<ReturnType<typeof hunksOf>>;
  commit: { message: string; files: string[]; runs: string[]; left_out: string[] };
  pull_request: { text: string };
  diff: ReturnType<typeof pieceOf>;
  log: ReturnType<typeof pieceOf>;
  undo: UndoResult & { tree?: string; conflicts?: string[] };
}

export type RunPage = ReturnType<typeof runPageOf>;

/** A run pauses without a write when its process dies, so the status is part of this. */
export const versionOf = (run: Run) => `${run.updated_at} ${run.clock} ${statusOf(run)}`;

/** The newest runs that have every word of the query in their id, status, workflow, project or task. */
function searchRuns(host: Host, query = '', pages = 1) {
  const words = query.toLowerCase().split(/\s+/);
  const most = pages * shown.runs;
  const found = findRuns(host, most + 1, ({ run, status, workflow, project, task }) => {
    const text = [run, status, workflow, project, task].join(' ').toLowerCase();
    return words.every((word) => text.includes(word));
  });
  return {
    runs: found.slice(0, most).map((line) => ({ ...line, task: bothEnds(line.task) })),
    has_more: found.length > most,
    prune_offer: pruneOffer(host),
  };
}

/** Long tasks often start alike, from one template, and differ at the end. */
function bothEnds(task: string): string {
  const line = excerpt(redact(task), task.length);
  return line.length > 200 ? `${line.slice(0, 110)} … ${line.slice(-80)}` : line;
}

function runPageOf({ host, setup }: OpenRun, run: Run, whole = false) {
  const { active, messages, next, phases, evidence, suspect_diff, ...view } = viewOf(setup.workflow, run);
  const journal = host.store.journal(run.id);
  const from = whole ? 0 : Math.max(0, journal.length - shown.entries);
  const visitsTo = (id: string) =>
    new Set(journal.flatMap(({ phase, visit }) => (phase === id && typeof visit === 'number' && visit) || [])).size;
  const { steps, files = [] } = meaningsOf(run);
  // The page shows the checks' results itself, and better than an agent is told them.
  const results = run.evidence && describeEvidence(run, run.evidence);
  return {
    ...view,
    reasons: view.reasons.filter((reason) => reason !== results),
    notes: view.notes?.map(forPerson).filter(Boolean) ?? [],
    version: versionOf(run),
    /** Changes whenever the run may have changed a file. */
    files_version: [run.base, run.tree, run.epoch, run.evidence?.at, Object.keys(run.jobs), view.status].join(' '),
    asked: askedOf(run),
    findings: findingsOf(run),
    is_sound: isSound(run),
    task: run.task,
    amendments: run.amendments,
    project: run.project,
    started_at: run.started_at,
    ended_at: journal.find(({ event, status }) => event === 'status' && status === (run.undone ?? run.ending))?.at,
    max_iterations: run.max_iterations,
    read_only: run.read_only,
    judging: run.judging,
    ending: run.ending,
    undone: run.undone,
    plan: steps && { steps, files },
    graph: graphOf(setup.workflow),
    phases: Object.entries(run.phases).map(([id, { status }]) => ({ id, status, visits: visitsTo(id) })),
    evidence: run.evidence,
    earlier_gates: gatesOf(journal).slice(0, -1),
    baseline: typeof run.baseline === 'string' ? undefined : run.baseline.checks,
    checks: setup.checks,
    allowed: allowedCommands(journal),
    timeline: timelineOf(journal, from),
    earlier_entries: from,
  };
}

/** Kept apart from the rest, since it takes a snapshot. */
async function filesOf(open: OpenRun) {
  const trees = await treesOf(open);
  return {
    trees,
    changes: trees ? await changesBetween(open, trees.from, trees.to) : [],
    changed_since: (await evidenceOf(open)).changed_since,
  };
}

/** A renamed file is one change, under its new name. */
async function changesBetween({ snapshots }: OpenRun, from: string, to: string) {
  const renames = new Map((await snapshots.renames(from, to)).map((rename) => [rename.to, rename]));
  const oldNames = new Set([...renames.values()].map((rename) => rename.from));
  const changes = (await snapshots.changes(from, to)).filter(({ path }) => !oldNames.has(path));
  return changes.map(({ path, kind, ...counts }) => {
    const rename = renames.get(path);
    const { added, removed } = rename ?? counts;
    return { path, kind: rename ? 'renamed' : kind, old_path: rename?.from, added, removed };
  });
}

/** Several findings about one file share its diff, which is sent once. */
async function hunksOf(open: OpenRun) {
  const groups = groupBy(await findingsWithHunks(open), ({ hunk }) => hunk);
  return [...groups].map(([hunk, findings]) => ({ hunk, ids: findings.map(({ id }) => id) }));
}

/** A long text goes in pieces, since hosts limit what one call may return. They end at a line where they can. */
function pieceOf(whole: string, offset = 0) {
  const text = redact(whole);
  const limit = offset + shown.characters;
  if (limit >= text.length) return { text: text.slice(offset), next: undefined };
  const next = offset + (text.slice(offset, limit).lastIndexOf('\n') + 1 || shown.characters);
  return { text: text.slice(offset, next), next };
}

/** What an undo would do now. With `conflicts` it can do nothing, unless those are to be reverted too. */
async function previewUndo(open: OpenRun, redo: boolean, also: string[]): Promise<PageReplies['undo']> {
  const tree = also.length > 0 ? await open.snapshots.take() : undefined;
  try {
    return { tree, ...(await undo(open, { redo, also, dry_run: true })) };
  } catch (error) {
    const isNew = error instanceof Conflict && !redo && error.paths.some((path) => !also.includes(path));
    if (isNew) return { conflicts: error.paths, restored: [], others: [] };
    throw error;
  }
}

export const readForPage = (host: Host, args: unknown) =>
  refusingForPerson(async () => redactAll(await partFor(host, args)));

async function partFor(host: Host, args: unknown): Promise<PageReplies[keyof PageReplies]> {
  const request = parseArguments(PageRequest, args, 'This is for the run view; status tells where a run stands.');
  if (request.part === 'runs') return searchRuns(host, request.query, request.pages);
  if (request.part === 'prunable') {
    const { days } = pruneThreshold;
    return { days, count: (await prune(host, days, true)).length };
  }
  const open = openRun(host, request.run);
  switch (request.part) {
    case 'files':
      return filesOf(open);
    case 'hunks':
      return hunksOf(open);
    case 'commit': {
      const { message, files, runs, draft } = await proposedCommit(open, { isShown: true });
      return { message, files, runs, left_out: draft.leftOut };
    }
    case 'pull_request':
      return { text: await pullRequestOf(open) };
    case 'diff':
      return pieceOf(await open.snapshots.diff(request.from, request.to, [request.path]), request.offset);
    case 'log':
      return pieceOf((await readRunResource(open, ['logs', request.log]))?.text ?? '', request.offset);
    case 'undo':
      return previewUndo(open, request.redo, request.also);
    case 'run': {
      const run = open.read();
      return versionOf(run) === request.version ? {} : { page: runPageOf(open, run, request.whole) };
    }
  }
}
