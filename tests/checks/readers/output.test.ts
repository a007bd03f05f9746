import { expect, test } from 'vitest';
import { readExecution, readOutput } from '../../../src/checks/readers/output.ts';
import { folderWith } from '../../support/folders.ts';

const execution = () => ({
  check: { name: 'test', kind: 'test', command: 'prove', cwd: '.', toolchain: 'config' },
  root: folderWith(),
  output: `1..20000\n${Array.from({ length: 20_000 }, (_, index) => `ok ${index + 1} - case ${index}\n`).join('')}`,
  exitCode: 0,
  startedAt: 0,
});

test('a large output is read where it can be cut short', async () => {
  expect(await readExecution(execution(), new AbortController().signal)).toMatchObject({ passed: 20_000, failed: 0 });
  const cancel = new AbortController();
  const reading = readExecution(execution(), cancel.signal);
  cancel.abort(new Error('cancelled'));
  await expect(reading).rejects.toThrow('cancelled');
});

test("a coverage report is no part of the last failure's message", () => {
  const output = `  0 passing (4ms)
  1 failing

  1) adds:
     Error: 41
      at Context.<anonymous> (test.js:1:1)

----------|---------|----------|
File      | % Stmts | % Branch |
----------|---------|----------|
All files |   98.31 |      100 |
----------|---------|----------|

===== Coverage summary =====
Statements   : 98.31% ( 117/119 )
============================
`;
  const check = { name: 'test', kind: 'test', command: 'nyc mocha', cwd: '.', toolchain: 'node' };
  const { findings } = readOutput({ check, root: folderWith(), output, exitCode: 1, startedAt: 0 });
  expect(findings).toMatchObject([{ name: 'adds', message: 'Error: 41' }]);
});
