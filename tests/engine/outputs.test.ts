import { expect, test } from 'vitest';
import { describeShape, parseOutput } from '../../src/engine/outputs.ts';

const output = {
  type: 'object',
  required: ['verdict'],
  properties: {
    verdict: { enum: ['yes', 'no'] },
    places: {
      type: 'array',
      description: 'where',
      items: {
        type: 'object',
        required: ['line'],
        properties: { line: { type: 'integer' }, note: { type: 'string' } },
      },
    },
  },
};

test('a shape reads like a type', () => {
  expect(describeShape(output)).toBe(
    '{ verdict: "yes" | "no", places?: { line: integer, note?: string }[] /* where */ }',
  );
});

test('strings are read as what they stand for, at any depth, and undeclared fields are dropped', () => {
  const given = { verdict: 'no', places: '[{"line": "4", "note": null}]', editable_files: ['**'] };
  expect(parseOutput({ output }, given)).toEqual({ verdict: 'no', places: [{ line: 4 }] });
});

test('text that only looks like JSON stays text', () => {
  expect(parseOutput({}, { summary: '["a"]' })).toEqual({ summary: '["a"]' });
});

test('a refusal names each wrong field and the shape', () => {
  expect(() => parseOutput({ output }, { verdict: 'maybe', places: [{}] })).toThrow(
    /`verdict`: .*"yes".* `places\[0\].line` is missing\. Call submit again with output: \{ verdict/,
  );
});
