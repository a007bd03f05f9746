import { describe, expect, test } from 'vitest';
import { chartOf, faultsOf } from '../project.ts';

const step =
  (meta) =>
  (key, next, more = '') =>
    `${key}: { meta: { ${meta} }, on: { completed: ${next}, ${more} } }`;
const [read, write, gate] = ['agent: riko', 'agent: loid', 'gate: true'].map(step);
const when = (guard, target, otherwise) => `[{ guard: ${guard}, target: ${target} }, ${otherwise}]`;
const final = (key) => `${key}: { type: final }`;
const [verified, completed, failed] = ['verified', 'completed', 'failed'].map(final);
const region = (key, ...states) =>
  `${key}: { initial: ${states[0].split(':')[0]}, states: { ${states}, ${final('z')} } }`;
const parallel = (key, next, ...regions) => `${key}: { type: parallel, onDone: ${next}, states: { ${regions} } }`;

const refused = (cases) =>
  test.each(cases)('refused: %s', (_, states, fault) => {
    expect(faultsOf(chartOf(...states))).toEqual([expect.stringContaining(fault)]);
  });
const loads = (cases) =>
  test.each(cases)('loads: %s', (_, states) => {
    expect(faultsOf(chartOf(...states))).toEqual([]);
  });

describe('the way to verified', () => {
  refused([
    ['no gate', [write('w', 'verified'), verified], '4: w → verified reaches "verified" without completing a gate.'],
    ['no work at all', [read('r', 'verified'), verified], '4: r → verified reaches'],
    [
      'a guarded short cut',
      [write('w', when('noCodeChanged', 'r', 'g')), read('r', 'verified'), gate('g', 'verified'), verified],
      '5: w → r → verified',
    ],
    ['writing after the gate', [gate('g', 'w'), write('w', 'verified'), verified], '5: w → verified'],
    [
      'leaving a gate that has not completed',
      [write('w', 'g'), gate('g', 'verified', 'changed: verified'), verified],
      '5: w → g → verified',
    ],
    [
      "an ancestor's event",
      [`o: { initial: g, on: { objected: verified }, states: { ${gate('g', '"#mine.verified"')} } }`, verified],
      '4: o → verified',
    ],
    [
      'one region leaving before the gate beside it',
      [
        write('w', 'p'),
        parallel(
          'p',
          'verified',
          region('a', read('r', when('gatePassed', '"#mine.verified"', 'z'))),
          region('b', gate('g', 'z')),
        ),
        verified,
      ],
      '5: w → r → verified',
    ],
    [
      "jumping to the end of the gate's region",
      [
        write('w', when('noCodeChanged', 'p.b.z', 'p')),
        parallel('p', 'verified', region('a', read('r', 'z')), region('b', gate('g', 'z'))),
        verified,
      ],
      'reaches "verified"',
    ],
  ]);
  loads([
    [
      'a gate in one of the regions that must all finish',
      [write('w', 'p'), parallel('p', 'verified', region('a', read('r', 'z')), region('b', gate('g', 'z'))), verified],
    ],
    ['a reader after the gate', [write('w', 'g'), gate('g', 'r'), read('r', 'verified'), verified]],
    [
      'an editor narrowed to reading after the gate',
      [gate('g', 's'), step('agent: loid, tools: [search]')('s', 'verified'), verified],
    ],
  ]);
});

describe('parallel regions', () => {
  const both = (one, other) => [parallel('p', 'completed', region('a', one), region('b', other)), completed];
  refused([
    ['two writers', both(write('w', 'z'), write('v', 'z')), '"w" writes files in parallel with the writing phase "v".'],
    ['a writer and a gate', both(gate('g', 'z'), write('w', 'z')), '"w" writes files in parallel with the gate "g".'],
  ]);
  loads([
    ['a writer and a reader', both(write('w', 'z'), read('r', 'z'))],
    [
      'a choice that waits for the other region',
      both('wait: { always: { guard: gatePassed, target: z } }', gate('g', 'z')),
    ],
  ]);
});

describe('getting there and getting out', () => {
  refused([
    [
      'an unreachable state',
      [read('r', 'completed'), read('lost', 'completed'), completed],
      '5: "lost" can never be reached.',
    ],
    [
      'phases in a ring',
      [read('r', when('gatePassed', 'completed', 'a')), read('a', 'b'), read('b', 'a'), completed],
      '5: There is no way out of "a", "b"',
    ],
    [
      'a way out only if files change',
      [read('r', 'r', 'changed: completed'), completed],
      '4: There is no way out of "r"',
    ],
    [
      'choices in a ring',
      [`a: { always: ${when('gatePassed', 'completed', 'b')} }`, 'b: { always: a }', completed],
      '4: a → b → a is a cycle with no phase in it',
    ],
  ]);
});

describe('loops', () => {
  const retry = (round) => `again: { always: ${when('outOfRounds', 'failed', round)} }`;
  const check = gate('g', when('gateFailed', 'again', 'verified'));
  refused([
    [
      'a gate that repeats',
      [gate('g', when('gateFailed', 'g', 'verified')), verified],
      '4: g → g could loop for ever with no agent or person in it.',
    ],
    ['a cap that is never counted towards', [check, retry('g'), verified, failed], 'g → again → g could loop for ever'],
    [
      'a count with no cap',
      [check, 'again: { always: { target: g, actions: nextIteration } }', verified],
      'g → again → g could loop for ever',
    ],
    [
      'a phase that completes by itself',
      [check, step('agent: loid, automatic: true, clean: [lint]')('again', 'g'), verified],
      'could loop for ever',
    ],
  ]);
  loads([
    ['a capped and counted retry', [check, retry('{ target: g, actions: nextIteration }'), verified, failed]],
    ['an agent in the loop', [check, write('again', 'g'), verified]],
    ['a person in the loop', [check, step('confirm: Again?')('again', 'g'), verified]],
    [
      'an agent in a region that must finish',
      [
        parallel('p', when('gateFailed', 'p', 'verified'), region('a', read('r', 'z')), region('b', gate('g', 'z'))),
        verified,
      ],
    ],
  ]);
});
