import { expect, test } from 'vitest';
import { fewerTests } from '../../../src/gates/run-rules/test-counts.ts';

test.each([
  ['stopped at its first failure', { passed: 2, failed: 1 }, false, 0],
  ['stopped, though the change adds a skip', { passed: 2, failed: 1 }, true, 1],
  ['ran to its end', { passed: 3, failed: 0 }, false, 1],
])('more skips than in a baseline that %s', (_, counts, gainsSkips, findings) => {
  const before = [{ name: 'test', skipped: 1, ...counts }];
  const after = [{ name: 'test', passed: 9, skipped: 3 }];
  expect(fewerTests({ before, after, analysis: { files: [{ gainsSkips }] } })).toHaveLength(findings);
});
