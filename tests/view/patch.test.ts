import { expect, test } from 'vitest';
import { excerptOf, rowsOf } from '../../src/page/patch.ts';

const header = 'diff --git a/a.sql b/a.sql\n--- a/a.sql\n+++ b/a.sql\n';

test('lines are numbered on both sides, and those that look like headers are kept', () => {
  const rows = rowsOf(
    `${header}@@ -7,3 +9,2 @@\n same\n--- a comment\n-gone\n+++ more\n\\ No newline at end of file\n`,
  );
  expect(rows.map(({ kind, before, after, text }) => [kind, before, after, text])).toEqual([
    ['note', undefined, undefined, '@@ -7,3 +9,2 @@'],
    ['same', 7, 9, 'same'],
    ['removed', 8, undefined, '-- a comment'],
    ['removed', 9, undefined, 'gone'],
    ['added', undefined, 10, '++ more'],
    ['note', undefined, undefined, '\\ No newline at end of file'],
  ]);
});

test('what git says in place of hunks is shown', () => {
  const notes = ['old mode 100644', 'new mode 100755', 'Binary files a/a and b/a differ'];
  expect(rowsOf(`diff --git a/a b/a\n${notes.join('\n')}\n`).map(({ text }) => text)).toEqual(notes);
});

test('the part of a line that changed is marked, even a line ending', () => {
  const marked = (old, fresh) =>
    rowsOf(`@@ -1 +1 @@\n-${old}\n+${fresh}\n`)
      .slice(1)
      .map(({ text, differs }) => differs && text.slice(...differs));
  expect(marked('equal(total, 1001);', 'equal(total, 1000);')).toEqual(['1001', '1000']);
  expect(marked('a a', 'a a a')).toEqual(['', ' a']);
  expect(marked('end', 'end\r')).toEqual(['', '\r']);
  expect(marked('  one', '  two')).toEqual([undefined, undefined]);
});

test("a long patch is cut to the lines around each finding's own", () => {
  const lines = Array.from({ length: 500 }, (_, index) => `+line ${index + 1}`);
  const rows = rowsOf(`@@ -0,0 +1,500 @@\n${lines.join('\n')}\n`);
  const texts = excerptOf(rows, 3, [200, 400]).map(({ text }) => text.replace('line ', ''));
  expect(texts).toEqual(['…', '199', '200', '201', '…', '399', '400', '401', '…']);
});
