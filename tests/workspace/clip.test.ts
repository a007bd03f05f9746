import fc from 'fast-check';
import { expect, test } from 'vitest';
import { clip } from '../../src/wording.ts';

test('long text keeps whole lines from both ends, and says how to get the rest', () => {
  const text = Array.from({ length: 100 }, (_, index) => `line ${index}`).join('\n');
  expect(clip(text, 70, 'See the log.')).toBe('line 0\nline 1\n[761 characters cut. See the log.]\nline 98\nline 99');
  expect(clip(text, text.length, 'See the log.')).toBe(text);
});

test('the result always fits, and splits no character', () => {
  const text = fc.string({ unit: fc.constantFrom('a', '\n', '😀', 'x'.repeat(30)), size: 'medium' });
  const fits = fc.property(text, fc.integer({ min: 40, max: 300 }), (input, characters) => {
    const clipped = clip(input, characters, 'More.');
    expect(clipped.length).toBeLessThanOrEqual(characters);
    expect(clipped.isWellFormed()).toBe(true);
  });
  fc.assert(fits, { seed: 1 });
});
