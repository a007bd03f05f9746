import { expect, test } from 'vitest';
import { runningChecks, withProgress } from '../../src/gates/progress.ts';
import { folderWith, placeAt } from '../support/folders.ts';

test('a running check is named, with how far it is by its last time', async () => {
  const setup = { place: placeAt(folderWith()), runDir: folderWith() };
  const whileRunning = (said: RegExp) =>
    withProgress(setup, { name: 'e2e', cwd: '.', command: 'make e2e' }, false, async () => {
      await expect.poll(() => runningChecks(setup.runDir), { timeout: 60_000 }).toMatch(said);
      return { ms: 600_000, timedOut: false };
    });
  await whileRunning(/^e2e \(\d+ s so far, not timed before\)$/);
  await whileRunning(/^e2e \(\d+ s so far, \d%, about (9|10) min left\)$/);
  expect(runningChecks(setup.runDir)).toBeUndefined();
});
