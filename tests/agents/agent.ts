import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import type { Allowance, Assignment } from '../../src/agents/assignment.ts';
import { runAgent } from '../../src/agents/loop.ts';
import { folderWith } from '../support/folders.ts';
import { type ApiOptions, inTurn, type Reply, type Script, startScriptedApi } from '../support/scripted-api.ts';
import { assignmentIn } from './assignment.ts';

export const call = (name: string, input: object = {}) => ({ name, input });
export const calling = (...calls): Reply => ({ calls });
export const submit = calling(call('submit'));

/** An agent on the real SDK, against a scripted API. Each `run` continues the same conversation. */
export async function agentOn(script: Script | Reply[], options: ApiOptions = {}) {
  const api = await startScriptedApi(Array.isArray(script) ? inTurn(...script) : script, options);
  onTestFinished(() => api.close());
  const assignment = assignmentIn(join(folderWith(), 'agents', 'loid.jsonl'));
  const settings = { key: api.key, baseUrl: api.url, maxCost: 10 };
  const calls = [];
  const spent = [];

  function run(changes: Partial<Assignment> = {}, allowance: Partial<Allowance> = {}) {
    const execute = changes.call ?? assignment.call;
    const watched = (name, input, options) => {
      calls.push({ name, input, ...options });
      return execute(name, input, options);
    };
    const whole = { ...assignment, spent: (turn) => turn && spent.push(turn), ...changes, call: watched };
    return runAgent(settings, whole, { firstWaitMs: 1, ...allowance });
  }
  const called = () => calls.map(({ name }) => name);
  return { run, settings, requests: api.requests, file: assignment.file, calls, called, spent };
}
