import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Phase } from '../catalog/workflow.ts';
import type { Event } from '../engine/advance.ts';
import { isOnlyJudging, phaseOf } from '../engine/chart.ts';
import { hasUnclaimedJob } from '../engine/jobs.ts';
import { outputsOf } from '../engine/outputs.ts';
import { isLive, type Job, type Run, stateOf, statusOf } from '../engine/run.ts';
import { markStart } from '../gates/unversioned.ts';
import { redact } from '../redact.ts';
import { messageOf, Refusal, unlessRefused } from '../refusal.ts';
import { readMemory } from '../store/memory.ts';
import { listedFiles } from '../wording.ts';
import { gitPosition } from '../workspace/history/git-moves.ts';
import { beyond, noNetwork, together } from '../workspace/processes/network.ts';
import { runPhaseAgent } from './api-agent.ts';
import { sectionsFromDisk } from './brief-sections.ts';
import { completePhase, lookAtFiles } from './completion.ts';
import { parentToTell, tellParent } from './family.ts';
import { followGit } from './git-moves.ts';
import type { Host } from './host.ts';
import { mergeRun } from './merging.ts';
import { awaitBaseline, commit, gateOf, inTurn, type OpenRun, until, withGate } from './open.ts';

// The work that the server does between calls. The engine says which jobs a run needs; this does them.

/** How soon work stops once another process has cancelled it. */
const watchMs = 100;
const retryMs = 500;

/** Brings this process's work in line with the store: stops the jobs that it has lost, and starts those that are its own. */
export function startJobs(open: OpenRun): void {
  const { worker, working } = open.host;
  const run = open.read();
  const isMine = (key: string) => run.jobs[key]?.owner === worker.id;
  const inHand = working.get(open.id);
  for (const [key, { type, controller }] of inHand ?? []) {
    if (type === 'call' ? isLive(run) : isMine(key)) continue;
    controller.abort(
      new Refusal(`The run is ${statusOf(run)} now, so this call was stopped. Call status {run: "${run.id}"}.`),
    );
  }
  for (const [key, job] of Object.entries(run.jobs)) {
    if (!isMine(key) || job.type === 'call' || inHand?.get(key)?.controller.signal.aborted === false) continue;
    track(open, key, job.type, (signal) => doJob(open, key, job, signal)).catch(console.error);
  }
  const parent = run.listed && parentToTell(open);
  if (parent) keepBusy(open.host, () => tellParent(open, parent).then(() => startJobs(parent))).catch(console.error);
}

/** A job that ends without the run moving on pauses it, with the cause. */
async function doJob(open: OpenRun, key: string, { type, phase = '' }: Job, signal: AbortSignal): Promise<void> {
  let cause: string | undefined;
  try {
    if (type === 'snapshot') await takeSnapshot(open);
    else if (type === 'baseline') await takeBaseline(open, signal);
    else if (type === 'hints') await findHints(open, signal);
    else if (type === 'merge') await mergeRun(open, signal);
    else if (type === 'children') await open.host.scheduleChildren(open, phaseOf(open.setup.workflow, phase), signal);
    else if (type === 'prepare') await preparePhase(open, phaseOf(open.setup.workflow, phase), signal);
    else cause = await runPhaseAgent(open, phaseOf(open.setup.workflow, phase), signal);
  } catch (error) {
    cause = messageOf(error);
  }
  if (signal.aborted || unlessRefused(open.read)?.jobs[key]?.owner !== open.host.worker.id) return;
  await insist(
    open,
    { type: 'jobFailed', key, cause: cause ?? `The server's work on ${phase || type} stopped early.` },
    signal,
  );
}

/** Records the files as the run found them. The first reply does not wait for this, so it checks that none had changed. */
async function takeSnapshot(open: OpenRun): Promise<void> {
  const { read_only, checkout, schedule } = open.read();
  const git = read_only || checkout || schedule ? undefined : await gitPosition(open.place.root);
  const base = await open.snapshots.take();
  const changedEarly = await open.snapshots.modifiedSince(Date.parse(open.read().started_at));
  await commit(open, { type: 'snapshotTaken', base, changedEarly, git });
}

/** Only here is a need for the network believed, since no agent has touched the code yet. */
async function takeBaseline(open: OpenRun, signal: AbortSignal): Promise<void> {
  const { base: from, baseline_in_copy } = open.read();
  // In a copy it needs the gate only to know that the checks on the project have stopped.
  const baseline = baseline_in_copy
    ? await (await withGate(open, async (gate) => gate, signal)).baseline(signal, true)
    : await withGate(open, (gate) => gate.baseline(signal), signal);
  const needs = baseline.checks.flatMap((check) => check.needs ?? []).reduce(together, noNetwork);
  const { granted, declined } = readMemory(open.place);
  await commit(open, { type: 'baselineTaken', from, baseline, lacks: beyond(needs, together(granted, declined)) });
}

/** What the server does on entering a phase. Either that completes the phase, or it opens with a brief for its agent. */
async function preparePhase(open: OpenRun, phase: Phase, signal: AbortSignal): Promise<void> {
  const { visit } = stateOf(open.read(), phase.id);
  if (phase.writes || phase.kind === 'gate') {
    if (phase.writes) await makeWayForEdits(open, signal);
    await followGit(open, signal);
    startJobs(open);
    if (!phase.writes) await awaitBaseline(open, signal);
    while (open.read().lacks) {
      await until(open, (run) => !run.question, signal);
      const { question } = await commit(open, { type: 'networkAsked', phase: phase.id });
      if (question?.phase_id === phase.id) return;
    }
  }
  if (phase.writes) await noticeEarlyChanges(open, phase);
  if (phase.review) await awaitQuickHints(open, signal);

  let objection: string | undefined;
  const needsAgent = phase.kind === 'gate' ? await runGate(open, phase, signal) : !phase.automatic;
  if (!needsAgent) {
    objection = await inTurn(open, () => completePhase(open, phase, {}, signal), signal);
    if (!objection) return;
  }
  await commit(open, {
    type: 'opened',
    phase: phase.id,
    visit,
    sections: await sectionsFromDisk(open, phase),
    objection,
  });
}

/** Checks cannot run on files that an agent is editing, so a baseline that is not done in its time starts again in a copy. */
async function makeWayForEdits(open: OpenRun, signal: AbortSignal): Promise<void> {
  if (open.read().read_only) return;
  const deadline = Date.now() + open.setup.config.baseline_wait * 1000;
  const isOutOfTheWay = (run: Run) => run.baseline !== 'pending' || run.baseline_in_copy === true;
  if (!isOutOfTheWay(await until(open, (run) => isOutOfTheWay(run) || Date.now() >= deadline, signal))) {
    await commit(open, { type: 'baselineMoved' });
    startJobs(open);
  }
  // The gate is free once there is a snapshot, and any checks on the project have been stopped.
  await withGate(open, () => markStart(open.folder), signal);
}

/** Reports what changed while agents were only to read. It stays in the diff, and goes before the gate. */
async function noticeEarlyChanges(open: OpenRun, phase: Phase): Promise<void> {
  const run = open.read();
  if (run.change || run.epoch > 0 || outputsOf(run).length === 0) return;
  const moved = (await lookAtFiles(open))?.moved ?? [];
  const notes = [`Changed during the read-only phases before ${phase.id}: ${listedFiles(moved)}.`];
  if (moved.length > 0) await commit(open, { type: 'noted', notes });
}

/** Hints decide nothing, so failing to find them does not pause the run. */
async function findHints(open: OpenRun, signal: AbortSignal): Promise<void> {
  const tree = open.read().hints?.tree ?? '';
  const tell = async (hint?: string) => void (await commit(open, { type: 'hinted', tree, hint: hint && redact(hint) }));
  // Once no review is left to read them, they must not take the machine from the verdict.
  const giveWay = () => until(open, (run) => !isOnlyJudging(open.setup.workflow, run), signal);
  await (await gateOf(open)).hints(tree, { tell, giveWay }, signal).catch((error) => {
    signal.throwIfAborted();
    return tell(`The experiments for the review could not be finished: ${messageOf(error)}`);
  });
  await tell();
}

/** A review is never held up by a suite that takes time. If it takes next to none, the hints can go in the brief. */
async function awaitQuickHints(open: OpenRun, signal: AbortSignal): Promise<void> {
  const { baseline } = open.read();
  const isQuick =
    typeof baseline === 'object' && baseline.checks.every(({ kind, ms }) => !/test|build/.test(kind) || ms < 1500);
  const deadline = Date.now() + (isQuick ? 6000 : 500);
  await until(open, ({ hints }) => hints?.done !== false || Date.now() >= deadline, signal);
}

/** Returns whether an agent is to diagnose the failure. */
async function runGate(open: OpenRun, phase: Phase, signal: AbortSignal): Promise<boolean> {
  const run = open.read();
  const reviews = open.setup.workflow.phases.filter(({ review }) => review);
  const unreviewed = reviews.length > 0 && run.hints?.tree !== run.tree;
  const isLast = run.iteration >= run.max_iterations;
  const evidence = await withGate(
    open,
    (gate) => gate.judge({ epoch: open.read().epoch, unreviewed, isLast }, signal),
    signal,
  );
  signal.throwIfAborted();
  const { driver } = await commit(open, { type: 'judged', phase: phase.id, evidence });
  return driver === 'api' && phase.agent !== undefined && evidence.verdict === 'failed';
}

/** Takes over the jobs that nobody has, such as a dead process's snapshot, and starts them. */
export async function takeOverJobs(open: OpenRun): Promise<void> {
  if (hasUnclaimedJob(open.setup, open.read(), open.host.worker)) await commit(open, { type: 'visited' });
  startJobs(open);
}

/** `until`, for a caller from outside: while it waits, this process does whatever work the run needs. */
export async function workUntil(open: OpenRun, isReady: (run: Run) => boolean, signal: AbortSignal): Promise<Run> {
  const isUnattended = (run: Run) => hasUnclaimedJob(open.setup, run, open.host.worker);
  for (;;) {
    let isDone = false;
    const run = await until(
      open,
      (latest) => {
        isDone = isReady(latest);
        return isDone || isUnattended(latest);
      },
      signal,
    );
    if (isDone) return run;
    signal.throwIfAborted();
    await takeOverJobs(open);
  }
}

/**
 * Does a job or a call, with a signal that fires when the run no longer wants it, whichever process decided so.
 * When it is done, the jobs that it led to are started.
 */
export function track<T>(
  open: OpenRun,
  key: string,
  type: Job['type'],
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const { host, id } = open;
  const controller = new AbortController();
  const inHand = host.working.get(id) ?? new Map();
  host.working.set(id, inHand.set(key, { type, controller }));
  const watch = setInterval(
    () => takeOverJobs(open).catch((error) => error instanceof Refusal && controller.abort(error)),
    watchMs,
  );
  const perform = async () => {
    try {
      return await work(controller.signal);
    } finally {
      clearInterval(watch);
      if (inHand.get(key)?.controller === controller) inHand.delete(key);
      if (inHand.size === 0 && host.working.get(id) === inHand) host.working.delete(id);
      unlessRefused(() => startJobs(open));
    }
  };
  // Nothing depends on hints, so they keep no server from exiting.
  return type === 'hints' ? perform() : keepBusy(host, perform);
}

/** Counts as work in hand, which a lingering server finishes before it exits. */
export async function keepBusy<T>(host: Host, work: () => Promise<T>): Promise<T> {
  host.busy++;
  try {
    return await work();
  } finally {
    if (--host.busy === 0) host.events.emit('idle');
  }
}

/** Resolves once this process has no work in hand. */
export async function finishWork(host: Host): Promise<void> {
  while (host.busy > 0) await once(host.events, 'idle');
}

/** For what must not go unrecorded: on a full disk, it tries until there is room or the run no longer cares. */
export async function insist(open: OpenRun, event: Event, signal: AbortSignal): Promise<void> {
  while (!(await commit(open, event).catch(() => undefined)) && !signal.aborted) await sleep(retryMs);
}

/** Leaves the outcome of a call that outlasted its reply for `status` to deliver. */
export async function deliver(
  open: OpenRun,
  call: { key: string; phase: string; lead: string },
  result: Promise<{ text: string }>,
  signal: AbortSignal,
): Promise<void> {
  const text = redact(`${call.lead} ${await result.then((each) => each.text || 'Done.', messageOf)}`);
  await insist(
    open,
    { type: 'callFinished', key: call.key, phase: call.phase, text, touched: open.ledger.touched() },
    signal,
  );
}
