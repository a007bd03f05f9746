import { expect, test } from 'vitest';
import { commitMessage } from '../../src/engine/commit-message.ts';

const work = { task: 'Cents go missing when a bill is split', summary: 'Hand out the remainder.', kind: 'fix' };
const messageAfter = (subjects, changes = {}) =>
  commitMessage([{ ...work, ...changes }], ['src/bill/split.js'], subjects, false);

test.each([
  [[], 'Hand out the remainder'],
  [['feat(ui): add tips', 'fix: round down', 'v1.2.0'], 'fix: hand out the remainder'],
  [['net/http: add tips', 'cmd: round down'], 'bill: hand out the remainder'],
  [['Add tips.', 'Round down.'], 'Hand out the remainder.'],
  [['add tips', 'round down'], 'hand out the remainder'],
])('after %j the subject says what, and the body why', (subjects, subject) => {
  expect(messageAfter(subjects)).toBe(`${subject}\n\nCents go missing when a bill is split`);
});

test('a name keeps its case, and long text is cut at words and wrapped without loss', () => {
  expect(messageAfter(['add tips'], { summary: 'JSON is read once' })).toMatch(/^JSON is/);
  const withReason = 'Hand out the remainder, so that no cent goes missing when a bill is split three ways';
  expect(messageAfter([], { task: withReason, summary: undefined })).toMatch(/^Hand out the remainder\n\nHand/);
  const task = `Split ${'every odd cent '.repeat(20)}fairly`;
  const [subject, body] = messageAfter([], { task, summary: undefined }).split('\n\n');
  expect(subject).toMatch(/^Split every .*(every|odd|cent)…$/);
  expect(body.replaceAll('\n', ' ')).toBe(task);
  expect([subject, ...body.split('\n')].filter(({ length }) => length > 72)).toEqual([]);
});
