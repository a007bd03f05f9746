import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { phaseArguments } from '../../dispatch/arguments.ts';
import { dispatch } from '../../dispatch/dispatch.ts';
import { parseArguments } from '../../engine/arguments.ts';
import { callJob, type Run, tell } from '../../engine/run.ts';
import { describeView } from '../../engine/view-text.ts';
import { messageOf, Refusal } from '../../refusal.ts';
import type { OpenRun } from '../../tools/open-run.ts';
import type { Tool } from '../../tools/tool.ts';
import { thisProcess } from '../../workspace/files/owners.ts';
import { type Host, placeOf, type Waiter } from '../host.ts';
import { insist, track } from '../jobs/worker.ts';
import { openRun } from '../open-run.ts';
import { callDeadline, resultBy } from './deadline.ts';
import { unshownNews, viewWhenNeeded } from './waiting.ts';

/** An agent tool's arguments over MCP. One that only reads needs no run, and then takes a project instead. */
export function clientSchemaOf(tool: Tool) {
  const own = z.strictObject({ run: z.string(), ...phaseArguments, ...tool.input });
  return tool.effect === 'read'
    ? own.partial({ run: true, phase_id: true }).extend({ project: z.string().optional() })
    : own;
}

const Address = z.looseObject({
  run: z.string().nullish(),
  phase_id: z.string().nullish(),
  project: z.string().nullish(),
});

/** A client's call of an agent tool: its result, followed by what the client needs next if the phase changed. */
export async function callTool(host: Host, tool: Tool, given: unknown, waiter: Waiter): Promise<string> {
  const deadline = callDeadline();
  const { run: id, project, ...args } = parseArguments(Address, given, `Call ${tool.name} again.`);
  if (tool.effect === 'read' && !(id && args.phase_id) && (args.phase_status ?? 'in_progress') === 'in_progress') {
    const { phase_id: _, phase_status: __, ...rest } = args;
    const input = parseArguments(z.strictObject(tool.input), rest, `Call ${tool.name} again.`);
    const place = id ? openRun(host, id).place : placeOf(host, project ?? undefined);
    return (await tool.execute(input, { place, signal: waiter.signal })).text;
  }
  if (!id) {
    throw new Refusal(
      `${tool.name} works only in a run. Start a workflow, and pass the run and phase_id that its brief gives.`,
    );
  }

  const open = openRun(host, id);
  const phaseId = args.phase_id ?? '';
  const otherBriefs = Object.entries(open.read().phases).flatMap(
    ([other, { brief }]) => (other !== phaseId && brief) || [],
  );
  waiter.progress?.(tool.name);
  const reply = await answerBy(deadline, host, open, { tool: tool.name, phaseId }, waiter, (signal) =>
    dispatch(open, { tool, args, caller: 'client', signal }),
  );
  if (!reply) {
    return `${tool.name} is still running. Call status {run: "${id}", wait: 40} for its result; do not repeat it.`;
  }
  const text = [...(await takeNews(open)), reply.text].join('\n\n');
  if (!reply.done) return text;
  const view = await viewWhenNeeded(open, deadline, waiter);
  return [text, ...(view.messages ?? []), describeView(view, otherBriefs)].join('\n\n').trim();
}

/** A client that goes on without calling `status` gets its messages with its next reply, and then never again. */
async function takeNews(open: OpenRun): Promise<string[]> {
  const run = open.read();
  const latest = run.scratch.at(-1)?.id ?? 0;
  if (latest <= run.heard) return [];
  await open.update((current) => Object.assign(current, { heard: Math.max(current.heard, latest) }));
  return unshownNews(run).map((text) => `From an earlier call: ${text}`);
}

/**
 * The work's result if it comes while the client is waiting. If not, the work goes on, and its result is left for
 * `status` to deliver.
 */
function answerBy<T extends { text: string }>(
  deadline: number,
  host: Host,
  open: OpenRun,
  { tool, phaseId }: { tool: string; phaseId: string },
  waiter: Waiter,
  work: (signal: AbortSignal) => Promise<T>,
) {
  const key = callJob(randomUUID());
  return new Promise<T | undefined>((resolve, reject) => {
    const answer = async (signal: AbortSignal) => {
      const result = work(signal);
      const reply = await resultBy(deadline, result, waiter.signal);
      if (reply) return resolve(reply);
      const report = reportOf(result);
      await insist(open, (run) => holdCall(run, key, phaseId), signal);
      resolve(undefined);
      await deliver(open, key, phaseId, `${tool}: ${await report}`, signal);
    };
    track(host, open, key, answer).catch(reject);
  });
}

export function holdCall(run: Run, key: string, phase: string): void {
  run.jobs[key] = { owner: thisProcess, phase };
  // The client has acted on what it was shown.
  run.heard = Math.max(run.heard, run.shown);
}

export function reportOf(result: Promise<{ text: string }>): Promise<string> {
  return result.then(({ text }) => text || 'Done.', messageOf);
}

export function deliver(open: OpenRun, key: string, phaseId: string, text: string, signal: AbortSignal): Promise<void> {
  const record = (run: Run) => {
    delete run.jobs[key];
    run.touched_files = open.ledger.touched();
    tell(run, phaseId, text);
  };
  return insist(open, record, signal);
}
