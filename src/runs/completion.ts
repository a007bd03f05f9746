import type { Phase } from '../catalog/workflow.ts';
import { guessesAmong } from '../checks/describe.ts';
import { canEdit } from '../engine/chart.ts';
import type { Completed, Observation } from '../engine/completion.ts';
import type { Output, Run } from '../engine/run.ts';
import { runUri } from '../engine/uris.ts';
import { limits } from '../limits.ts';
import { redactAll } from '../redact.ts';
import { clip } from '../wording.ts';
import { isForTests, roleOf } from '../workspace/files/classify.ts';
import type { Change, Rename } from '../workspace/history/snapshots.ts';
import { closeCheckout } from './checkouts.ts';
import { fromEarlierRuns } from './findings.ts';
import { followGit } from './git-moves.ts';
import { runHooks } from './hooks.ts';
import { objectionTo } from './objections.ts';
import { commit, ignoredWrites, type OpenRun, preview, withGate } from './open.ts';
import { isIndependent } from './submitters.ts';

/** Completes a phase and moves the chart on, or returns why not. The caller holds the run's turn. */
export async function completePhase(
  open: OpenRun,
  phase: Phase,
  output: Output,
  signal: AbortSignal,
): Promise<string | undefined> {
  await followGit(open, signal);
  const objection = phase.kind === 'confirm' ? undefined : await objectionTo(open, phase, output, signal);
  // An agent can put things right. A gate cannot, so what is held against it goes to the chart.
  if (objection && phase.kind === 'agent') return objection;

  const files = await observe(open, phase, signal);
  const independent = isIndependent(open, phase) || undefined;
  const event: Completed = { type: 'completed', phase: phase.id, output, files, objection, independent };
  const { run: next } = preview(open, open.read(), event);
  const ending = next.ending ?? next.merging?.ending;
  await commit(open, { ...event, final: ending && (await lastLook(open, { ...next, ending }, files?.tree, signal)) });
  await closeCheckout(open);
  return undefined;
}

/** What the engine needs before it lets an ending stand: the Stop hooks' word, and the files as they are after it. */
async function lastLook(
  open: OpenRun,
  ended: Run,
  seen: string | undefined,
  signal: AbortSignal,
): Promise<Completed['final']> {
  const { ending, base, evidence } = ended;
  const payload = { status: ending, evidence, stop_hook_active: ended.stop_objected === true };
  const hooks = ending === 'failed' ? undefined : await runHooks(open, { event: 'Stop', payload }, signal);
  const tree = hooks ? await open.snapshots.take() : seen;
  const suspects = evidence?.suspect_files ?? [];
  const diff = base && evidence && suspects.length > 0 ? await open.snapshots.diff(base, evidence.tree, suspects) : '';
  return {
    tree,
    unseen: tree ? await ignoredWrites(open, tree) : [],
    ...(tree && !ended.read_only && ending !== 'failed' && (await fromEarlierRuns(open, tree))),
    objection: hooks?.objection,
    suspectDiff: clip(diff, 4000, `${runUri(open.id)}/diff`) || undefined,
    notes: [
      ...open.ledger.notes(),
      ...redactAll(guessesAmong(open.setup.checks, evidence?.checks)),
      ...open.setup.caveats,
    ],
  };
}

/**
 * Looks at the files as a phase completes. Until there is a change to judge, only a writing phase needs to: what
 * changed before it is noticed as it opens. A run that was routed past its writing phases looks too.
 */
export async function observe(open: OpenRun, phase: Phase, signal: AbortSignal): Promise<Observation | undefined> {
  const run = open.read();
  const willNeverWrite = run.read_only && canEdit(open.setup.workflow);
  if (!phase.writes && phase.kind !== 'gate' && !phase.children && !run.change && !willNeverWrite) return undefined;
  // Checks in progress leave files that are not the run's change.
  return withGate(open, () => lookAtFiles(open), signal);
}

export async function lookAtFiles(open: OpenRun): Promise<Observation | undefined> {
  const run = open.read();
  const { base } = run;
  if (!base) return undefined;
  const tree = await open.snapshots.take();
  const previous = run.tree ?? base;
  if (tree === previous && run.change && !run.first_base) return { tree, change: run.change, moved: [] };
  const changes = await open.snapshots.changes(base, tree);
  const renames = changes.length > 1 ? await open.snapshots.renames(base, tree) : [];
  return {
    tree,
    change: sizeOf(open, changes, renames, await inlineTestLines(open, base, tree, changes)),
    moved: await open.snapshots.changedPaths(previous, tree),
  };
}

/** A renamed file counts once, with the lines that differ, and as a test only if it is one under both names. */
function sizeOf({ setup }: OpenRun, changes: Change[], renames: Rename[], inline: number): NonNullable<Run['change']> {
  const renamed = new Set(renames.flatMap(({ from, to }) => [from, to]));
  const files = [
    ...changes.filter(({ path }) => !renamed.has(path)).map((change) => ({ ...change, names: [change.path] })),
    ...renames.map((rename) => ({ ...rename, names: [rename.from, rename.to] })),
  ];
  const tests = files.filter(({ names }) => names.every((name) => isForTests(name, setup.config.roles)));
  const sum = (key: 'added' | 'removed', among = files) => among.reduce((total, file) => total + file[key], 0);
  return {
    files: changes.map(({ path }) => path),
    renames: renames.map(({ from, to }) => ({ from, to })),
    added: sum('added'),
    removed: sum('removed'),
    tests: { files: tests.length, lines: sum('added', tests) + sum('removed', tests) + inline },
  };
}

/** How many lines the test modules inside Rust's source files gained. */
async function inlineTestLines({ snapshots, setup }: OpenRun, base: string, tree: string, changes: Change[]) {
  const paths = changes.flatMap(({ path }) =>
    path.endsWith('.rs') && roleOf(path, setup.config.roles) === 'source' ? path : [],
  );
  const linesIn = async (version: string) => {
    const files = await snapshots.readAll(version, paths, { each: limits.fileBytes, total: Infinity });
    const modules = [...files.values()].join('\n').match(/^#\[cfg\(test\)\]\s+mod \w+ \{[\s\S]*?^\}/gm) ?? [];
    return modules.flatMap((text) => text.split('\n')).length;
  };
  return paths.length > 0 ? Math.max((await linesIn(tree)) - (await linesIn(base)), 0) : 0;
}
