import { expect } from 'vitest';
import { rightFix } from '../support/server.ts';

/** Takes the example's bug to `verified` through every phase, using ripgrep and a command on the way. */
export async function fixTheShop(callTool, project) {
  async function call(name, args) {
    const { isError, content } = await callTool({ name, arguments: args });
    expect(isError, content[0].text).toBeFalsy();
    return content[0].text;
  }
  const task = 'Cents go missing when a bill is split';
  const { run } = JSON.parse(await call('orchestrate', { task, project, tier: 'implementation' }));
  const files = ['src/bill.js'];
  const inPhase = (phase_id, name, args) => call(name, { run, phase_id, ...args });

  expect(await inPhase('exploration', 'search', { pattern: 'function split' })).toContain('src/bill.js');
  await inPhase('exploration', 'submit', { output: { summary: 'split drops the remainder.', files } });
  await inPhase('planning', 'submit', { output: { steps: ['Spread the remainder'], files } });
  expect(await inPhase('implementation', 'run_command', { command: 'npm test' })).toContain('Exit code 1');
  await inPhase('implementation', 'edit_file', { ...rightFix, phase_status: 'completed' });
  await inPhase('review', 'submit', { output: { verdict: 'approved' } });
  expect(JSON.parse(await call('status', { run, wait: 40 }))).toMatchObject({
    status: 'verified',
    evidence: { checks: [{ name: 'test', passed: 3, failed: 0 }] },
  });
}
