import { onTestFinished } from 'vitest';
import { fastFolder } from './folders.ts';
import { type Reply, startScriptedApi } from './scripted-api.ts';
import { rightFix, shop } from './server.ts';

const files = ['src/bill.js'];
const plan = { steps: ['Give the first `cents % people` people one cent more'], files };
const about = 'A bill splitter.';

const outputs = {
  refinement: { goal: 'Shares add up to the bill', tier: 'implementation' },
  planning: plan,
  'create-plan': plan,
  'select-skills-and-files': { instruction: 'Spread the remainder', editable_files: files },
  verification: { diagnosis: 'The whole remainder goes to one person.' },
  review: { verdict: 'approved' },
  synthesis: { overview: about, architecture: about, conventions: about, anti_patterns: about, key_files: about },
  answer: { summary: 'split() rounds each share down.' },
  summary: { summary: 'The remainder is now spread a cent at a time.' },
};
const writingPhases = ['implementation', 'apply-changes'];

export const calling = (name: string, input: object): Reply => ({ calls: [{ name, input }] });

/** The one call that completes a phase. */
export function usualReply({ phase }): Reply {
  if (writingPhases.includes(phase)) {
    return calling('edit_file', { phase_id: phase, ...rightFix, phase_status: 'completed' });
  }
  const output = outputs[phase] ?? { summary: 'split() drops the remainder.', files };
  return calling('submit', { phase_id: phase, output });
}

/** The example project, a store, and an API whose model mends the project in any built-in workflow, unless `script` replies first. */
export async function shopWithModel(
  script = (_): Reply | undefined | Promise<Reply | undefined> => undefined,
  cwd = shop(),
) {
  const api = await startScriptedApi(async (request) => (await script(request)) ?? usualReply(request));
  onTestFinished(() => api.close());
  return { cwd, home: fastFolder(), env: api.env, api };
}
