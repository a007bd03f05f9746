import fc from 'fast-check';
import { expect, test } from 'vitest';
import { createMachine, initialTransition, transition } from 'xstate';
import { checkChart } from '../../../src/catalog/catalog.ts';
import { openDefinitions } from '../../../src/catalog/definitions.ts';
import { parseYaml } from '../../../src/catalog/documents.ts';
import { tryLoading } from '../../../src/catalog/problems.ts';
import { vocabulary } from '../project.ts';

// Random charts go to the validator. XState itself then plays those that pass, with guards that answer at random.

const metas = { reader: { agent: 'riko' }, writer: { agent: 'loid' }, gate: { gate: true } };
const target = fc.constantFrom(
  ...['a', 'b', 'c', 'p', 'p.x.d', 'p.x.z', 'p.y.z', 'verified'].map((path) => `#m.${path}`),
);
const leadingTo = (next) =>
  fc.oneof(
    fc.constant(next),
    target.map((other) => [{ guard: 'gatePassed', target: other }, next]),
  );
const stateBefore = (next) =>
  fc
    .tuple(
      fc.constantFrom('choice', 'reader', 'writer', 'gate', 'gate'),
      leadingTo(next),
      fc.option(target, { freq: 2 }),
    )
    .map(([kind, ways, changed]) =>
      kind === 'choice'
        ? { always: ways }
        : { meta: metas[kind], on: { completed: ways, ...(changed && { changed }) } },
    );
const final = { type: 'final' };
const region = (key) => stateBefore('z').map((state) => ({ initial: key, states: { [key]: state, z: final } }));
const charts = fc
  .tuple(stateBefore('b'), stateBefore('p'), region('d'), region('e'), leadingTo('c'), stateBefore('verified'))
  .map(([a, b, x, y, onDone, c]) => ({
    id: 'm',
    initial: 'a',
    states: { a, b, p: { type: 'parallel', states: { x, y }, onDone }, c, verified: final },
  }));

const definitions = openDefinitions(undefined, vocabulary);
const document = parseYaml({ origin: { root: '', builtIn: false }, file: 'm.yaml', text: '' });
const passes = (chart) =>
  tryLoading(() => checkChart({ name: 'm', chart, document }, definitions)).problems.length === 0;

function scoped(state, key) {
  const { completed, ...others } = state.on ?? {};
  const states = Object.entries(state.states ?? {}).map(([name, child]) => [name, scoped(child, name)]);
  return { ...state, on: { ...others, ...(completed && { [key]: completed }) }, states: Object.fromEntries(states) };
}

/** Returns whether the run ended. */
function play(chart, dice) {
  const roll = (sides) => dice.next().value % sides;
  const config = { ...scoped(chart, 'm'), options: { maxIterations: 100 } };
  const machine = createMachine(config, { guards: { gatePassed: () => roll(2) === 0 } });
  let [snapshot] = initialTransition(machine);
  let gated = false;
  for (let step = 0; step < 30 && snapshot.status === 'active'; step++) {
    const phases = Object.entries(snapshot.getMeta());
    expect(phases, 'a run is stuck').not.toEqual([]);
    if (phases.some(([, meta]) => meta.agent === 'loid')) gated = false;
    const [id, meta] = phases[roll(phases.length)];
    const type = roll(4) === 0 ? 'changed' : id.split('.').at(-1);
    if (meta.gate && type !== 'changed') gated = true;
    [snapshot] = transition(machine, snapshot, { type });
  }
  expect(snapshot.status).not.toBe('error');
  if (snapshot.status === 'done') expect(gated, 'verified with no gate since the last writer').toBe(true);
  return snapshot.status === 'done';
}

test('a chart that passes never sticks, spins or reaches verified around a gate', () => {
  let ended = 0;
  fc.assert(
    fc.property(charts.filter(passes), fc.infiniteStream(fc.noBias(fc.nat())), (chart, dice) => {
      for (let run = 0; run < 10; run++) if (play(chart, dice)) ended++;
    }),
    { numRuns: 60 },
  );
  expect(ended).toBeGreaterThan(0);
});
