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

test.each([
  ['let total =\u00a01; // é', 'total = 1', '"total =<U+00A0>1" where old_text has "total = 1"'],
  ['x\nsay(“hi”)\n', 'x\nsay("hi")', 'Line 2 only looks the same: it has "say(<U+201C>hi<U+201D>)"'],
  ['is\u200bOpen', 'isOpen', '"is<U+200B>Open"'],
  ['a - b', 'a \u2013 b', 'where old_text has "a <U+2013> b"'],
])('a character that only looks right is named in %j', (content, old_text, advice) => {
  expect(() => replace(Buffer.from(content), { path: 'a', old_text, new_text: '' })).toThrow(advice);
});

test('an edit keeps UTF-16 and a NUL as they are', () => {
  const wide = (text) => Buffer.from(`\ufeff${text}\r\n`, 'utf16le').swap16();
  const { place } = projectWith({ a: wide('one'), b: 'one = "\0"; // end' });
  const { writes } = planEdits(
    place,
    [...'ab'].map((path) => ({ path, old_text: 'one', new_text: 'é' })),
  );
  expect(writes.map(({ content }) => content)).toEqual([wide('é'), Buffer.from('é = "\0"; // end')]);
});

test.each([
  ['ci.yml', 'a: 1\n', 'a: 1\n b: 2\n', /^ci.yml is not valid YAML: line 1, /],
  ['Cargo.toml', 'a = 1\n', 'a = 1\nb = \n', /^Cargo.toml is not valid TOML: line 2, /],
  ['pom.xml', '<a/>', '<a>\n<b></a>', /^pom.xml is not valid XML: .*line 2/],
  ['a.jsonc', '{} // x', '{ // x', /^a.jsonc is not valid JSON: line 1, close brace expected/],
  ['package.json', '{"a": 1}', '{"a": 1,}', /not valid JSON/],
  ['new.toml', '', '[', /not valid TOML/],
  ['a.txt', '', '<<<<<<< a\n=======\n>>>>>>> b\n', /conflict markers/],
  ['web/tsconfig.app.json', '{}', '{"a": 1, /* x */}', /^$/],
  ['.vscode/launch.json', '{}', '{} // x', /^$/],
  ['other.json', '{} // x', '[] // x', /^$/],
  ['stack.yaml', '', 'a: !Ref b\n---\nc: 1\n', /^$/],
  ['template.yaml', '{{- if a }}\nb: 1', '{{- if a }}\nb: 2', /^$/],
])('what a write does to %s is named only if it breaks it', (path, before, after, expected) => {
  expect(planWrite(projectWith({ [path]: before }).place, path, after).warnings.join()).toMatch(expected);
});

test('a new file says which old one it looks like', () => {
  expect(planWrite(projectWith({ 'a\u00a0b': '' }).place, 'a b', '').warnings.join()).toContain('a<U+00A0>b');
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

test('long hunks are cut file by file, so that each stays under its own name', () => {
  const { place } = projectWith({ a: 'old\n', b: 'old\n' });
  const edits = ['a', 'b'].map((path) => ({ path, old_text: 'old', new_text: `${path.repeat(60)}\n`.repeat(60) }));
  const { hunks } = planEdits(place, edits);
  expect(hunks).toMatch(/^a\n@@.*characters cut.*\nb\n@@.*characters cut/s);
  expect(hunks.length).toBeLessThan(3100);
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
