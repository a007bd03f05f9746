import fc from 'fast-check';
import { expect, test } from 'vitest';
import { withValue } from '../../src/cli/json-edit.ts';

const set = (text) => withValue(text, 'mcp.json', ['a', 'b'], 1);

test.each([
  ['an empty file', '', '{\n  "a": {\n    "b": 1\n  }\n}\n'],
  ['only a comment', '// none', '// none\n{\n  "a": {\n    "b": 1\n  }\n}\n'],
  ['an empty object', '{\n  "a": {}\n}', '{\n  "a": {\n    "b": 1\n  }\n}'],
  ['null', '{\n  "a": null\n}', '{\n  "a": {\n    "b": 1\n  }\n}'],
  [
    'comments and a trailing comma',
    '{\n  "a": { // mine\n    /* c */ "c": [1,2], // why\n  },\n}',
    '{\n  "a": { // mine\n    "b": 1,\n    /* c */ "c": [1,2], // why\n  },\n}',
  ],
  [
    'a BOM, tabs and CRLF',
    '\uFEFF{\r\n\t"c": 1e400\r\n}\r\n',
    '\uFEFF{\r\n\t"a": {\r\n\t\t"b": 1\r\n\t},\r\n\t"c": 1e400\r\n}\r\n',
  ],
  ['a repeated key', '{"a": {"b": 0}, "a": {"b": 0 /* old */}}', '{"a": {"b": 0}, "a": {"b": 1 /* old */}}'],
])('%s: only the value is new', (_, before, after) => {
  expect(set(before)).toBe(after);
});

test('plain JSON stays plain JSON, with all that it had', () => {
  const others = fc.dictionary(fc.constantFrom('c', 'd', '//'), fc.jsonValue());
  fc.assert(
    fc.property(others, others, fc.constantFrom('', ' ', '\t'), (outer, inner, indent) => {
      const text = JSON.stringify({ ...outer, a: inner }, null, indent);
      const before = JSON.parse(text);
      expect(JSON.parse(set(text))).toEqual({ ...before, a: { ...before.a, b: 1 } });
    }),
  );
});
