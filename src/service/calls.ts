import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { callDeadline, resultBy } from '../deadline.ts';
import { parseArguments } from '../engine/arguments.ts';
import { activePhases } from '../engine/chart.ts';
import { childrenIn, childrenPhase, isScheduleDue } from '../engine/children.ts';
import { hasCallInHand } from '../engine/jobs.ts';
import { type Output, type Run, type Setup, stateOf, statusOf } from '../engine/run.ts';
import { describeView, openToClient, type RunView, viewOf } from '../engine/view.ts';
import { runningChecks } from '../gates/progress.ts';
import { limits } from '../limits.ts';
import { redact, redactAll } from '../redact.ts';
import { messageOf, Refusal } from '../refusal.ts';
import { dispatch } from '../runs/dispatch.ts';
import { holderOf } from '../runs/holds.ts';
import { type Host, placeOf } from '../runs/host.ts';
import { deliver, insist, keepBusy, startJobs, track, workUntil } from '../runs/jobs.ts';
import { commit, type OpenRun, openRun } from '../runs/open.ts';
import { phaseArguments, type Tool } from '../tools/tool.ts';
import type { Picture } from '../workspace/files/content.ts';

// A client's call, which has to answer in time although the work behind it may take much longer.

/** Whoever is waiting for a call. Aborting the signal ends the wait, never the work. */
export interface Waiter {
  signal: AbortSignal;
  progress?(message: string): void;
}

/** What a call gives. With `text`, it is shown as prose and the view follows that; without, as data. */
export interface Reply {
  text?: string;
  pictures?: Picture[];
  view?: RunView;
  data?: Output;
  /** Briefs that the client already has. */
  known?: string[];
}

/** A reply as a client gets it, with no secret in it. */
export function present({ text, view, data, known }: Reply): string | Output {
  if (text === undefined) return redactAll({ ...view, ...data });
  return redact(view ? [text, ...(view.messages ?? []), describeView(view, known)].join('\n\n').trim() : text);
}

/** An agent tool's arguments over MCP. One that only reads needs no run, and then takes a project instead. */
export function clientSchemaOf(tool: Tool) {
  const own = z.strictObject({ run: z.string(), ...phaseArguments, ...tool.input });
  return tool.effect === 'read'
    ? own.partial({ run: true, phase_id: true }).extend({ project: z.string().optional() })
    : own;
}

const RunAndPhase = z.looseObject({
  run: z.string().nullish(),
  phase_id: z.string().nullish(),
  project: z.string().nullish(),
});

/** A client's call of an agent tool: its result, followed by what the client needs next if the phase changed. */
export async function callTool(host: Host, tool: Tool, given: unknown, waiter: Waiter): Promise<Reply> {
  const deadline = callDeadline();
  const { run: id, project, ...args } = parseArguments(RunAndPhase, given, `Call ${tool.name} again.`);
  if (tool.effect === 'read' && !(id && args.phase_id) && (args.phase_status ?? 'in_progress') === 'in_progress') {
    const { phase_id: _, phase_status: __, ...rest } = args;
    const input = parseArguments(z.strictObject(tool.input), rest, `Call ${tool.name} again.`);
    const place = id ? openRun(host, id).place : placeOf(host, project ?? undefined);
    // A model often leaves its run out of a read.
    const saw = (paths: string[]) => holderOf(host, place)?.ledger.saw(paths);
    const { text, pictures } = await tool.execute(input, { place, saw, signal: waiter.signal });
    return { text, pictures };
  }
  if (!id) {
    throw new Refusal(
      `${tool.name} works only in a run. Start a workflow, and pass the run and phase_id that its brief gives.`,
    );
  }

  const open = openRun(host, id);
  const phase = args.phase_id ?? '';
  const known = Object.entries(open.read().phases).flatMap(([other, { brief }]) => (other !== phase && brief) || []);
  waiter.progress?.(tool.name);
  const result = await resultOrBackground(open, { phase, lead: `${tool.name}:` }, deadline, waiter, (signal) =>
    dispatch(open, { tool, args, caller: 'client', signal }),
  );
  if (!result) {
    return {
      text: `${tool.name} is still running. Call status {run: "${id}", wait: 40} for its result; do not repeat it.`,
    };
  }
  const text = [...(await takeNews(open)), result.text].join('\n\n');
  const reply = { text, pictures: result.pictures };
  return result.done ? { ...reply, view: await viewWhenNeeded(open, deadline, waiter), known } : reply;
}

/** The work's result if it comes while the client is waiting. If not, the work goes on, and `status` delivers it. */
function resultOrBackground<T extends { text: string }>(
  open: OpenRun,
  call: { phase: string; lead: string },
  deadline: number,
  waiter: Waiter,
  work: (signal: AbortSignal) => Promise<T>,
) {
  const key = `call:${randomUUID()}`;
  return new Promise<T | undefined>((resolve, reject) => {
    track(open, key, 'call', async (signal) => {
      const result = work(signal);
      const inTime = await resultBy(deadline, result, waiter.signal);
      if (inTime) return resolve(inTime);
      await insist(open, { type: 'callHeld', key, phase: call.phase }, signal);
      resolve(undefined);
      await deliver(open, { key, ...call }, result, signal);
    }).catch(reject);
  });
}

/** The messages that a client has neither acted after nor been shown, such as the result of a background call. */
function unshownNews(run: Run): string[] {
  return run.scratch.filter(({ id }) => id > Math.max(run.heard, run.shown)).map(({ text }) => text);
}

/** A client that goes on without calling `status` gets its messages with its next reply, and then never again. */
async function takeNews(open: OpenRun): Promise<string[]> {
  const run = open.read();
  const latest = run.scratch.at(-1)?.id ?? 0;
  if (latest <= run.heard) return [];
  await commit(open, { type: 'heard', clock: latest });
  startJobs(open);
  return unshownNews(run).map((text) => `From an earlier call: ${text}`);
}

/** The run's view once it needs the client or ends, or else at the deadline. */
export async function viewWhenNeeded(open: OpenRun, deadline: number, { signal, progress }: Waiter): Promise<RunView> {
  const isDue = (latest: Run) => {
    if (needsClient(open.setup, latest) || Date.now() >= deadline) return true;
    progress?.(describeProgress(open.setup, latest, runningChecks(open.folder)));
    return false;
  };
  const run = await workUntil(open, isDue, signal);
  if (run.driver === 'client' && unshownNews(run).length > 0) {
    await commit(open, { type: 'shown', clock: run.clock });
    startJobs(open);
  }
  const view = viewOf(open.setup.workflow, run);
  const running = view.status === 'running' && view.active.length === 0 && runningChecks(open.folder);
  return running ? { ...view, next: `Running ${running}. ${view.next}` } : view;
}

/** Whether the next move is the client's or the user's. A gate may go on beside a phase that is open. */
function needsClient({ workflow }: Setup, run: Run): boolean {
  if (statusOf(run) !== 'running') return true;
  if (childrenPhase(workflow, run)) return run.driver === 'client' && !isScheduleDue(run);
  const isPreparing = activePhases(workflow, run).some(
    ({ id, kind }) => kind === 'agent' && stateOf(run, id).brief === undefined,
  );
  return !isPreparing && !hasCallInHand(run) && openToClient(workflow, run).length > 0;
}

function describeProgress({ workflow }: Setup, run: Run, running?: string): string {
  const phases = activePhases(workflow, run).map(({ id, agent, kind, writes }) => {
    if (stateOf(run, id).brief !== undefined) return `${id} (${agent})`;
    if (kind === 'children')
      return `${id} (${childrenIn(run, 'running')
        .map(({ task }) => task)
        .join(', ')})`;
    if (kind === 'gate') return `${id} (running the checks)`;
    return writes && run.baseline === 'pending' && !run.baseline_in_copy
      ? `${id} (waiting for the baseline)`
      : `${id} (${agent})`;
  });
  const where = statusOf(run) === 'running' ? phases.join(', ') : statusOf(run);
  return `${where}${run.iteration > 1 ? `, iteration ${run.iteration}` : ''}${running ? `: ${running}` : ''}`;
}

/**
 * Answers in time whatever else holds a call up: a lock, a huge snapshot, a slow disk. One that only reads is given up.
 * Any other goes on, and its outcome is left in the run's notes.
 */
export async function answerInTime(
  host: Host,
  { name, run, readsOnly }: { name: string; run?: string; readsOnly: boolean },
  waiter: Waiter,
  work: (waiter: Waiter) => Promise<Reply>,
): Promise<Reply> {
  const late = new AbortController();
  const start = () => work({ ...waiter, signal: AbortSignal.any([waiter.signal, late.signal]) });
  const result = readsOnly ? start() : keepBusy(host, start);
  const reply = await resultBy(callDeadline() + limits.graceMs, result);
  if (reply) return reply;
  if (readsOnly) {
    late.abort();
    throw new Refusal(`${name} took over ${limits.callMs / 1000} s and was given up. Call it again, or ask for less.`);
  }
  if (!run)
    return { text: `${name} is still starting. Call status with no arguments to find its run; do not repeat it.` };
  keepBusy(host, async () => {
    const outcome = await result.then(
      () => 'has finished.',
      (error) => `failed: ${messageOf(error)}`,
    );
    await commit(openRun(host, run), {
      type: 'noted',
      notes: [`The ${name} call that outlasted its reply ${outcome}`],
    });
    startJobs(openRun(host, run));
  }).catch(console.error);
  return {
    text: `${name} is still at work. Call status {run: "${run}", wait: 40} until its notes give the outcome; do not repeat it.`,
  };
}
