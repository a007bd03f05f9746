import { expect, test } from 'vitest';
import { graphOf, mermaid } from '../../src/catalog/graph.ts';
import { catalogWith, chartFile, chartOf } from './project.ts';

const chart = chartOf(
  'both:',
  '  type: parallel',
  '  onDone: [{ guard: { type: is, params: { mood: [good, "a;b"] } }, target: completed }, failed]',
  '  on: { changed: failed }',
  '  states:',
  '    left: { initial: look-in, states: { look-in: { meta: { agent: riko }, on: { completed: end } }, end: { type: final } } }',
  '    right: { initial: check, states: { check: { meta: { gate: true }, on: { completed: end } }, end: { type: final } } }',
  'completed: { type: final }',
  'failed: { type: final }',
);
const workflow = () => catalogWith({ [chartFile]: chart }).workflow('mine');

test('a graph has a node for each state, and a phase knows its region', () => {
  expect(graphOf(workflow()).nodes.slice(0, 4)).toEqual([
    { id: 'both', label: 'both', kind: 'parallel', initial: true },
    { id: 'both.left', label: 'left', parent: 'both', kind: 'group', initial: true },
    { id: 'both.left.look-in', label: 'look-in', parent: 'both.left', kind: 'phase', agent: 'riko', initial: true },
    { id: 'both.left.end', label: 'end', parent: 'both.left', kind: 'final', initial: false },
  ]);
  expect(workflow().phases[1]).toMatchObject({ id: 'check', path: ['both', 'right', 'check'], region: 'right' });
});

test('a diagram shows regions, agents, gates and guards', () => {
  expect(mermaid(workflow())).toMatchInlineSnapshot(`
    "stateDiagram-v2
      state "both" as s0 {
        state "left" as s1 {
          state "look-in (riko)" as s2
          [*] --> s2
          state "end" as s3
          s3 --> [*]
          s2 --> s3
        }
        --
        state "right" as s4 {
          state "check (gate)" as s5
          [*] --> s5
          state "end" as s6
          s6 --> [*]
          s5 --> s6
        }
      }
      [*] --> s0
      state "completed" as s7
      s7 --> [*]
      state "failed" as s8
      s8 --> [*]
      s0 --> s8: changed
      s0 --> s7: is(mood good or a#59;b)
      s0 --> s8: else"
  `);
});
