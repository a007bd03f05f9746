import { symlinkSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { limits } from '../../src/limits.ts';
import { planDelete, planEdits, planWrite } from '../../src/workspace/files/edits.ts';
import { replace } from '../../src/workspace/files/replace.ts';
import { projectWith } from './project.ts';

const bytes = (text) => Buffer.from(text, 'latin1');

function edited(content, old_text, new_text, replace_all = false) {
  const { place } = projectWith({ a: bytes(content) });
  return planEdits(place, [{ path: 'a', old_text, new_text, replace_all }]).writes[0].content.toString('latin1');
}

test.each([
  ['CRLF matches LF and is written back', 'a\r\nb\r\n', 'a\nb', 'x\ny\nz', 'x\r\ny\r\nz\r\n'],
  ['LF matches CRLF and is written back', 'a\nb\n', 'a\r\nb', 'x\r\ny', 'x\ny\n'],
  ['mixed endings stay as they are', 'a\nb\r\nc\n', 'b', 'x\ny', 'a\nx\r\ny\r\nc\n'],
  ['a match may start at a line ending', 'a\r\nb\r\nc', '\nb', '', 'a\r\nc'],
  ['a last line takes the ending before it', 'a\r\nb', 'b', 'b\nc', 'a\r\nb\r\nc'],
  ['a byte order mark and Latin-1 survive', '\xef\xbb\xbfa\ncaf\xe9\n', 'a\n', 'e\n', '\xef\xbb\xbfe\ncaf\xe9\n'],
  ['replacement text is literal', 'a b', 'a', 'x$&y$$z', 'x$&y$$z b'],
])('%s', (_, content, oldText, newText, expected) => {
  expect(edited(content, oldText, newText)).toBe(expected);
});

test('many matches are refused with their count and lines, unless all are wanted', () => {
  expect(() => edited('a\nb\na\n', 'a', 'x')).toThrow(/2 times, first at lines 1, 3/);
  expect(() => edited('aaa', 'aa', 'x')).toThrow(/2 times/);
  expect(edited('a\r\nb\na\n', 'a', 'a\na', true)).toBe('a\r\na\r\nb\na\na\n');
});

test('no match is refused with the nearest lines, and nothing is guessed', () => {
  const content = 'import x;\n\nfunction add(a, b) {\n\treturn a - b;\n}\n';
  expect(() => edited(content, 'function add(a, b) {\n  return a - b;', 'x')).toThrow(
    'nearest lines:\n3\tfunction add(a, b) {\n4\t\treturn a - b;',
  );
  expect(() => edited(content, 'class Unrelated', 'x')).toThrow(/Nothing there is close/);
});

test('empty, idle and binary edits are refused', () => {
  expect(() => edited('a', '', 'x')).toThrow(/empty/);
  expect(() => edited('a', 'a', 'a')).toThrow(/the same/);
  expect(() => edited('a\0', 'a', 'b')).toThrow(/binary/);
  expect(() => edited('a'.repeat(100_000), 'a', 'b'.repeat(100_000), true)).toThrow(/over the limit/);
});

test('edits build on each other, even through a link, and return their hunks', () => {
  const { place, at } = projectWith({ a: '1\n2\n3\n4\n5\n' });
  symlinkSync('a', at('link'));
  const first = { path: 'a', old_text: '3', new_text: 'three' };
  expect(planEdits(place, [first, { path: 'link', old_text: 'three', new_text: 'III' }])).toEqual({
    writes: [{ path: 'a', content: bytes('1\n2\nIII\n4\n5\n') }],
    hunks: 'a\n@@ -2,3 +2,3 @@\n 2\n-3\n+III\n 4',
  });
  expect(() => planEdits(place, [first, first])).toThrow(/No edit was made, because of edit 2 of 2/);
});

test('an edit changes no byte outside its match', () => {
  const ending = fc.constantFrom('\n', '\r\n');
  const outside = fc.string({
    unit: fc.oneof(ending, fc.constantFrom('a', '\r', '\xe9', '\xff', '\xef\xbb\xbf', '$')),
  });
  const inside = fc.string({ unit: fc.oneof(ending, fc.constantFrom('b', '$&', 'é', '😀', '\\')) });
  const lf = (text) => text.replaceAll('\r\n', '\n');
  const property = fc.property(outside, inside, inside, outside, (before, old, next, after) => {
    const file = Buffer.concat([bytes(before), Buffer.from(`<${old}>`), bytes(after)]);
    const result = replace(file, { path: 'a', old_text: lf(`<${old}>`), new_text: `[${next}]` });
    const [start, end] = [before.length, result.length - after.length];
    expect([result.toString('latin1', 0, start), result.toString('latin1', end)]).toEqual([before, after]);
    expect(lf(result.toString('utf8', start, end))).toBe(lf(`[${next}]`));
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test('a rewritten file keeps what a model cannot see', () => {
  const { place } = projectWith({ windows: '\ufeffa\r\n', latin: bytes('caf\xe9') });
  expect(planWrite(place, 'windows', 'b\nc\n').content.toString()).toBe('\ufeffb\r\nc\r\n');
  expect(planWrite(place, 'new', 'b\r\nc\n').content.toString()).toBe('b\r\nc\n');
  expect(() => planWrite(place, 'latin', 'caf\ufffd!')).toThrow(/not UTF-8/);
});

test('a write or deletion that cannot work is refused', () => {
  const { place } = projectWith({ 'src/a': '' });
  expect(() => planWrite(place, 'src', '')).toThrow(/folder/);
  expect(() => planWrite(place, 'src/a/b/c', '')).toThrow(/src\/a is a file/);
  expect(() => planWrite(place, 'b', 'x'.repeat(limits.fileBytes + 1))).toThrow(/over the limit/);
  expect(() => planDelete(place, 'src')).toThrow(/folder/);
  expect(() => planDelete(place, 'gone')).toThrow(/does not exist/);
});

test('deleting a link leaves its target', () => {
  const { place, at } = projectWith({ a: '' });
  symlinkSync('a', at('link'));
  expect(planDelete(place, 'link')).toMatchObject({ path: 'link', content: null });
});

test('no write changes or mixes the encoding of a file', () => {
  const { place } = projectWith({
    latin: Buffer.from('caf\xe9 one\n', 'latin1'),
    wide: Buffer.from('\ufeffone\n', 'utf16le'),
  });
  expect(() => planEdits(place, [{ path: 'latin', old_text: 'one', new_text: 'thé' }])).toThrow('not UTF-8');
  expect(() => planWrite(place, 'latin', 'café')).toThrow('not UTF-8');
  expect(() => planWrite(place, 'wide', 'two')).toThrow('UTF-16');
});
