import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { phaseArguments } from '../dispatch/arguments.ts';
import { dispatch } from '../dispatch/dispatch.ts';
import { parseArguments } from '../engine/arguments.ts';
import { type Run, tell } from '../engine/run.ts';
import { describeView } from '../engine/view-text.ts';
import { messageOf, Refusal } from '../refusal.ts';
import { thisProcess } from '../store/owners.ts';
import type { OpenRun } from '../tools/open-run.ts';
import type { Tool } from '../tools/tool.ts';
import { type Host, placeOf, type Waiter } from './host.ts';
import { openRun } from './open-run.ts';
import { callDeadline, viewWhenNeeded } from './waiting.ts';
import { track } from './worker.ts';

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
  if (tool.effect === 'read' && !(id && args.phase_id)) {
    const { phase_id: _, phase_status: __, ...rest } = args;
    const input = parseArguments(z.strictObject(tool.input), rest, `Call ${tool.name} again.`);
    const place = id ? openRun(host, id).place : placeOf(host, project ?? undefined);
    return (await tool.execute(input, { place, signal: waiter.signal })).text;
  }
  if (!id)
    throw new Refusal(
      `${tool.name} works only in a run. Start a workflow, and pass the run and phase_id that its brief gives.`,
    );

  const open = openRun(host, id);
  const phaseId = args.phase_id ?? '';
  const otherBriefs = Object.entries(open.read().phases).flatMap(
    ([other, { brief }]) => (other !== phaseId && brief) || [],
  );
  waiter.progress?.(tool.name);
  const reply = await answerBy(deadline, host, open, phaseId, (signal) =>
    dispatch(open, { tool, args, caller: 'client', signal }),
  );
  if (!reply)
    return `${tool.name} is still running. Call status {run: "${id}", wait: 40} for its result; do not repeat it.`;
  if (!reply.done) return reply.text;
  return `${reply.text}\n\n${describeView(await viewWhenNeeded(open, deadline, waiter), otherBriefs)}`.trim();
}

type Work<T> = (signal: AbortSignal) => Promise<T>;

/** The work's result if it comes in time. If not, the work goes on, and its result is left for `status` to deliver. */
function answerBy<T extends { text: string }>(
  deadline: number,
  host: Host,
  open: OpenRun,
  phaseId: string,
  work: Work<T>,
) {
  const key = `call:${randomUUID()}`;
  return new Promise<T | undefined>((resolve, reject) => {
    const answer = async (signal: AbortSignal) => {
      const result = work(signal);
      const finished = new AbortController();
      const late = sleep(deadline - Date.now(), undefined, { signal: finished.signal }).catch(() => {});
      const reply = await Promise.race([result, late]).finally(() => finished.abort());
      if (reply) return resolve(reply);
      const report = reportOf(result);
      await open.update((run) => holdCall(run, key, phaseId));
      resolve(undefined);
      await deliver(open, key, phaseId, await report);
    };
    track(host, open, key, answer).catch(reject);
  });
}

export function holdCall(run: Run, key: string, phase: string): void {
  run.jobs[key] = { owner: thisProcess, phase };
}

export function reportOf(result: Promise<{ text: string }>): Promise<string> {
  return result.then(({ text }) => text || 'Done.', messageOf);
}

export async function deliver(open: OpenRun, key: string, phaseId: string, text: string): Promise<void> {
  await open.update((run) => {
    delete run.jobs[key];
    run.touched_files = open.ledger.touched();
    tell(run, phaseId, text);
  });
}
