import { expect, test } from 'vitest';
import { tapSummary } from '../../../src/checks/readers/tap.ts';

// Written by example, from the output of node-tap 0.4.
const output = `ok test/add.js .......................................... 5/5
not ok test/sub.js ...................................... 1/2
    TAP version 13
    ok 1 should be equal
    not ok 2 should be equal
      ---
        expected: 1
        actual:   2
        at:       |
          Test.<anonymous> (test/sub.js:7:5)
      ...
    1..2
total ................................................... 6/7
`;

test("node-tap's older summary gives counts, files and failures", () => {
  expect(tapSummary.read(output)).toMatchObject({
    passed: 6,
    failed: 1,
    skipped: 0,
    tests: [
      { name: 'test/add.js', status: 'passed' },
      { name: 'test/sub.js', status: 'failed' },
    ],
    findings: [
      {
        name: 'test/sub.js > should be equal',
        file: 'test/sub.js',
        line: 7,
        message: expect.stringContaining('actual:   2'),
      },
    ],
  });
  expect('total 12\n').not.toMatch(tapSummary.summary);
});
