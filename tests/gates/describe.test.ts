import { expect, test } from 'vitest';
import { describeResults } from '../../src/gates/describe.ts';

const check = (name: string, more = {}) => ({
  name,
  command: `npm run ${name}`,
  cwd: '.',
  outcome: 'passed',
  exit_code: 0,
  failures: [],
  log: `${name}.log`,
  ...more,
});
const failure = (name: string, message = 'got 1\nwanted 2') => ({
  name,
  file: 'a.test.js',
  line: 3,
  message,
  age: 'new',
});
const described = (...checks) => describeResults({ checks }, (log) => `logs/${log}`);

test('gives a line per check, and for a failing one its failures and its log', () => {
  const failing = check('test', {
    outcome: 'failed',
    exit_code: 1,
    runner: 'jest',
    passed: 4,
    failed: 1,
    failures: [failure('adds')],
  });
  expect(described(check('lint'), failing, check('e2e', { runner: 'unknown', cwd: 'web' }))).toBe(
    `test (\`npm run test\`): failed (exit 1; 4 passed, 1 failed)
- [new] adds at a.test.js:3
  got 1
  wanted 2
Log: logs/test.log
lint (\`npm run lint\`): passed
e2e (\`npm run e2e\` in web): passed (runner unknown)`,
  );
});

test.each([1, 4, 40])('stays short with %i checks full of failures, and says that there is more', (count) => {
  const failures = Array.from({ length: 20 }, (_, index) =>
    failure(`test ${index} ${'n'.repeat(100)}`, 'm'.repeat(600)),
  );
  const text = described(
    ...Array.from({ length: count }, (_, index) => check(`c${index}`, { outcome: 'failed', failures })),
  );
  expect(text.length).toBeLessThan(3100);
  expect(text).toContain('- More in the log.\nLog: logs/c0.log');
});
