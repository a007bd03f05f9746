import { dirname } from 'node:path';
import { Refusal } from '../refusal.ts';
import { existsIn } from '../workspace/files/paths.ts';
import type { Place } from '../workspace/files/projects.ts';
import { type HookSite, runHookCommands } from './commands.ts';

/** UserPromptSubmit: tells the first agent which of the paths in the request are not there, before it builds on them. */
export function userPromptSubmit(place: Place, task: string): string[] {
  const paths = new Set(task.split(/[\s`'"(),:;]+/).map((word) => word.replace(/\.$/, '')));
  const missing = [...paths]
    .filter((word) => /^[\w@-][\w.@-]*(\/[\w.@-]+)+\.[a-z]{1,5}$/.test(word))
    .slice(0, 10)
    // One in a folder that is not there either is more likely an example than a slip.
    .filter((path) => !existsIn(place, path) && existsIn(place, dirname(path)));
  return missing.length > 0 ? [`(Named in the task, but not in the project: ${missing.join(', ')})`] : [];
}

/** These run inside the call that starts a run, which has to answer in time. */
const maxSeconds = 15;

/** The project's commands for both events. If one objects, the run does not start. */
export async function runOpeningHooks(site: HookSite, prompt: string, signal: AbortSignal) {
  const hooks = site.setup.hooks.map((hook) => ({ ...hook, timeout: Math.min(hook.timeout, maxSeconds) }));
  const hurried = { ...site, setup: { ...site.setup, hooks } };
  const context: string[] = [];
  const failures: string[] = [];
  for (const event of ['SessionStart', 'UserPromptSubmit'] as const) {
    const verdict = await runHookCommands(hurried, { event, payload: { source: 'startup', prompt } }, signal);
    if (verdict.objection) throw new Refusal(`${verdict.objection}\nNo run was started.`);
    context.push(...verdict.context);
    failures.push(...verdict.failures);
  }
  return { context, failures };
}
