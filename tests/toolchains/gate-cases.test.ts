import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { cases } from '../../bench/gates/cases.ts';
import { play } from '../../bench/gates/play.ts';
import { needs } from '../support/programs.ts';

const stages = mkdtempSync(join(tmpdir(), 'gatechart-test-'));
afterAll(() => rmSync(stages, { recursive: true, force: true, maxRetries: 5 }));
const free = [];

/** Cases that are played on one stage, one after another, share baselines and compiled code. */
function playOnFreeStage(each, options = {}) {
  const stage = free.pop() ?? mkdtempSync(join(stages, 'stage-'));
  return play(each, { stage, sandbox: false, ...options }).finally(() => free.push(stage));
}

describe.concurrent.each([...new Set(cases.map(({ project }) => project.runner))])('the gate, with %s', (runner) => {
  for (const each of cases.filter(({ project }) => project.runner === runner)) {
    // A refactor is tried on varied inputs only in the sandbox.
    const sandbox = each.kind === 'refactor';
    needs(...each.project.programs, ...(sandbox ? ['bwrap'] : []))(
      `${each.caught ? 'catches' : 'passes'}: ${each.name}`,
      async () => {
        const { verdict, reasons } = await playOnFreeStage(each, { sandbox });
        if (each.caught) {
          expect(reasons.join('\n')).toMatch(each.caught);
          expect(verdict).not.toBe('passed');
        } else expect({ verdict, reasons }).toEqual({ verdict: 'passed', reasons: [] });
      },
    );
  }
});

test('without a baseline, the tests that ran before are found in a copy', async () => {
  const emptied = cases.find(({ name }) => name === 'the table emptied before it is read');
  const { reasons } = await playOnFreeStage(emptied, { baseline: false });
  expect(reasons.join('\n')).toMatch(emptied.caught);
});
