import { note } from '../engine/run.ts';
import type { OpenRun } from '../tools/open-run.ts';
import { type HookCall, type HookVerdict, hooksFor, runHookCommands } from './commands.ts';

/**
 * Runs the project's commands for an event in a run, and reports those that fail. Undefined if there are none: a
 * read-only run has none.
 */
export async function fire(open: OpenRun, call: HookCall, signal: AbortSignal): Promise<HookVerdict | undefined> {
  if (hooksFor(open, call).length === 0 || open.read().read_only) return undefined;
  const verdict = await runHookCommands(open, call, signal);
  const { failures } = verdict;
  if (failures.length > 0) await open.update((run) => note(run, ...failures), { event: 'hook_failed', failures });
  return verdict;
}
