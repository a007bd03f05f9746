import { truncateSync } from 'node:fs';
import { expect, test } from 'vitest';
import { limits } from '../../src/limits.ts';
import { Refusal } from '../../src/refusal.ts';
import { readFiles } from '../../src/workspace/files/reading.ts';
import { projectWith } from './project.ts';

const lines = (count) => Array.from({ length: count }, (_, index) => `line ${index + 1}\n`).join('');

test('lines are numbered under the name of their file, with no CR or byte order mark', () => {
  const { place } = projectWith({ a: '\ufeffone\r\ntwo\r\n', b: 'last', empty: '' });
  expect(readFiles(place, ['a', 'b', 'empty'])).toBe('a\n1\tone\n2\ttwo\n\nb\n1\tlast\n\nempty is empty.');
});

test.each([
  ['a:2-3', 'a (4 lines)\n2\tline 2\n3\tline 3'],
  ['a:3-', 'a (4 lines)\n3\tline 3\n4\tline 4'],
  ['a:4-99', 'a (4 lines)\n4\tline 4'],
  ['a:2', 'a (4 lines)\n2\tline 2'],
  ['b:2', 'b:2\n1\tnamed so'],
])('%s', (spec, expected) => {
  expect(readFiles(projectWith({ a: lines(4), 'b:2': 'named so' }).place, [spec])).toBe(expected);
});

test('following the hints gives every line once, each reply within the budget', () => {
  const { place } = projectWith({ a: lines(500) });
  const seen = [];
  for (let spec = 'a'; spec; ) {
    const reply = readFiles(place, [spec], 2000);
    expect(reply.length).toBeLessThanOrEqual(2000);
    seen.push(...reply.match(/(?<=\t).*/g));
    spec = /\[Rest: (.*)\]/.exec(reply)?.[1];
  }
  expect(`${seen.join('\n')}\n`).toBe(lines(500));
});

test('a large file does not crowd out a small one, and files with no room are named', () => {
  const many = Object.fromEntries(Array.from({ length: 30 }, (_, index) => [`f${index}`, lines(400)]));
  const { place } = projectWith({ large: lines(5000), small: lines(3), ...many });
  expect(readFiles(place, ['large', 'small'])).toMatch(/\[Rest: large:\d+-5000\]\n\nsmall\n(.*\n){2}3\tline 3$/);
  const reply = readFiles(place, Object.keys(many));
  expect(reply.length).toBeLessThanOrEqual(limits.replyCharacters);
  expect(reply).toMatch(/No room for f4, f5/);
});

test('very long lines are cut, and the reply still fits', () => {
  const files = Object.fromEntries([...'abcdefg'].map((name) => [name, 'x'.repeat(50_000)]));
  const reply = readFiles(projectWith(files).place, Object.keys(files));
  expect(reply).toContain('characters cut]');
  expect(reply.length).toBeLessThanOrEqual(limits.replyCharacters);
});

test.each([
  ['src/maths.ts', /does not exist. Did you mean src\/math.ts\?/],
  ['src', /is a folder/],
  ['logo.png', /binary file \(3 bytes\)/],
  ['.env', /secrets/],
  ['huge', /over the limit/],
  ['src/math.ts:5-9', /within 1-1/],
])('%s is refused alone, and reported in place among others', (spec, reason) => {
  const { place, at } = projectWith({ 'src/math.ts': 'one', 'logo.png': 'a\0b', '.env': 'A=1', huge: '' });
  truncateSync(at('huge'), limits.fileBytes + 1);
  expect(() => readFiles(place, [spec])).toThrow(Refusal);
  const reply = readFiles(place, [spec, 'src/math.ts']);
  expect(reply).toMatch(reason);
  expect(reply).toMatch(/\n1\tone$/);
});
