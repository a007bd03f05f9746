import { truncateSync } from 'node:fs';
import { expect, test } from 'vitest';
import { limits } from '../../src/limits.ts';
import { learnSecret } from '../../src/redact.ts';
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

test('following the hints gives all of a long line, and no piece of a secret in it', () => {
  const line = Array.from({ length: 6000 }, (_, index) => `${index}😀`).join('');
  learnSecret('LONG_LINE_KEY', 'k7Qz91madeUp44');
  const { place } = projectWith({ a: `short\n${line}\n`, b: `${line}k7Qz91madeUp44` });
  let seen = '';
  for (let spec = 'a'; spec; ) {
    const [, part, next] = /^2\t(?:\[From column \d+\])?([^[\n]*)(?:\[Read (\S+))?/m.exec(readFiles(place, [spec]));
    expect(part.isWellFormed()).toBe(true);
    seen += part;
    spec = next;
  }
  expect(seen).toBe(line);
  expect(readFiles(place, [`b:1:${line.length + 8}`])).not.toContain('Up44');
  expect(readFiles(place, ['a:1:3'])).toMatch(/\n1\tshort$/);
});

test('UTF-16 of either order is read, and so is source with a NUL', () => {
  const wide = () => Buffer.from('\ufeffcafé\r\n', 'utf16le');
  const { place } = projectWith({ le: wide(), be: wide().swap16(), nul: 'const end = "\0";' });
  expect(readFiles(place, ['le', 'be', 'nul'])).toBe('le\n1\tcafé\n\nbe\n1\tcafé\n\nnul\n1\tconst end = "\0";');
});

test('pictures are known by their bytes, and those with no room are named', () => {
  const jpeg = (size) => Buffer.concat([Buffer.from('ffd8ff', 'hex'), Buffer.alloc(size)]);
  const large = jpeg(limits.pictureBytes * 0.6);
  const { place } = projectWith({ 'a.png': jpeg(3), b: large, c: large, huge: jpeg(limits.pictureBytes) });
  const pictures = [];
  const reply = readFiles(place, ['a.png', 'b', 'c'], undefined, (_, picture) => pictures.push(picture));
  expect(reply).toMatch(/^a.png is a picture.*\n\nb is a picture.*\n\n\[No room for c\./);
  expect([pictures.length, pictures[0]]).toEqual([2, { mimeType: 'image/jpeg', data: '/9j/AAAA' }]);
  expect(() => readFiles(place, ['huge'])).toThrow('Scale a copy down');
});

test.each([
  ['Shot 1 PM.txt', 'Shot 1\u202fPM.txt', 'Shot 1<U+202F>PM.txt'],
  ['caf\u00e9/a', 'caf\u0435\u0301/a', 'caf<U+0435><U+0301>/a, not caf<U+00E9>/a'],
])('%s is told from a name that looks the same', (asked, there, spelled) => {
  const { place } = projectWith({ [there]: '' });
  expect(() => readFiles(place, [asked])).toThrow(`Did you mean ${there} (spelled ${spelled}`);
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
