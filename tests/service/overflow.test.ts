import fc from 'fast-check';
import { expect, test } from 'vitest';
import { limits } from '../../src/limits.ts';
import { fitted, overflowOf } from '../../src/service/overflow.ts';
import { folderWith } from '../support/folders.ts';

const lines = (count, word = 'line') => Array.from({ length: count }, (_, index) => `${word} "${index}"`);
const idIn = (text) => /replies\/(\w+)/.exec(text)[1];

test('a long text keeps its ends, and with what was cut is whole again', () => {
  const host = { settings: { home: folderWith() } };
  for (const text of [lines(9000).join('\n'), '😀'.repeat(9000)]) {
    const shown = fitted(host, text);
    expect(shown.length).toBeLessThanOrEqual(limits.shownCharacters);
    expect(shown.replace(/\n\[\d+ characters did not fit.*\]\n/, overflowOf(host, idIn(shown)))).toBe(text);
  }
  expect(() => overflowOf(host, '../runs')).toThrow('no reply');
});

test('data of any shape fits, keeps its small fields and loses nothing', () => {
  const host = { settings: { home: folderWith() } };
  const count = fc.nat(1500);
  const property = fc.property(fc.array(count, { maxLength: 20 }), count, count, (briefs, files, summary) => {
    const view = {
      status: 'running',
      active: briefs.map((size, index) => ({ phase_id: `p${index}`, brief: lines(size, `b${index}`).join('\n') })),
      touched_files: lines(files, 'file'),
      summary: lines(summary).join('\n'),
      next: 'Follow the brief.',
    };
    const shown = fitted(host, view);
    expect(JSON.stringify(shown).length).toBeLessThanOrEqual(limits.shownCharacters);
    expect(shown).toMatchObject({ status: 'running', next: 'Follow the brief.' });
    const wordsIn = (text) => text.replace(/\\n/g, '\n').match(/\w+ \\?"\d+/g) ?? [];
    const rest = shown.more ? overflowOf(host, idIn(shown.more)) : '';
    expect(wordsIn(JSON.stringify(shown) + rest)).toHaveLength(wordsIn(JSON.stringify(view)).length);
  });
  fc.assert(property, { seed: 1, numRuns: 30 });
});
