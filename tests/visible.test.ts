import fc from 'fast-check';
import { expect, test } from 'vitest';
import { printable, sizeOf, spelledOut } from '../src/visible.ts';

test('text keeps its lines, tabs and scripts, and loses its power over the display', () => {
  expect(printable('a\tb\r\nc\n日本語 👩‍💻')).toBe('a\tb\r\nc\n日本語 👩‍💻');
  expect(printable('\x1b[2J\x9b1m\x07ok\rno\b\u202e')).toBe(
    '<U+001B>[2J<U+009B>1m<U+0007>ok<U+000D>no<U+0008><U+202E>',
  );
});

test('a command shows what cannot be seen, and says how long it is', () => {
  const command = 'ls\u200b\u00a0-l\t\u3164\nrm é';
  expect(spelledOut(command)).toBe('ls<U+200B><U+00A0>-l<U+0009><U+3164><U+000A>\nrm é');
  expect(sizeOf(command)).toBe('2 lines, 13 characters');
});

test('any command can be read back exactly from how it is shown', () => {
  const readBack = (shown: string) =>
    shown.replaceAll('\n', '').replace(/<U\+(\w+)>/g, (_, code) => String.fromCodePoint(Number.parseInt(code, 16)));
  fc.assert(
    fc.property(fc.string({ unit: 'binary' }), (command) => {
      expect(spelledOut(command)).not.toMatch(/[^\P{C}\n]/u);
      expect(readBack(spelledOut(command))).toBe(command);
    }),
  );
});
