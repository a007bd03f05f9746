import { describe, expect, test } from 'vitest';
import { limits } from '../../../src/limits.ts';
import { chartOf, faultsOf } from '../project.ts';

const done = 'completed: { type: final }';
const phase = (meta) => chartOf(`a: { meta: { ${meta} }, on: { completed: completed } }`, done);
const state = (keys) => chartOf(`a: { meta: { agent: riko }, ${keys} }`, done);
const branch = (keys) => state(`on: { completed: [{ target: completed, ${keys} }, completed] }`);
const output = (keys) => phase(`agent: riko, output: { ${keys} }`);
const inner = (key) =>
  `{ initial: ${key}, states: { ${key}: { meta: { agent: riko }, on: { completed: z } }, z: { type: final } }`;

const refusals = (cases) =>
  test.each(cases)('%s', (_, chart, ...faults) => {
    expect(faultsOf(chart)).toEqual(faults.map((fault) => expect.stringContaining(fault)));
  });

describe('syntax and keys', () =>
  refusals([
    ['a tab', 'id: mine\nstates:\n\ta: {}', '3: Invalid YAML: Tabs are not allowed'],
    ['a repeated key', chartOf(done, done), '5: Invalid YAML: Map keys must be unique'],
    ['an alias inside itself', 'id: mine\nstates: &s { a: { states: *s } }', 'Invalid YAML'],
    ['an empty file', '', '1: "id" is missing.', '"initial" is missing.', '"states" is missing.'],
    ['a misspelt guard key', branch('gaurd: gatePassed'), '4: Unknown key "gaurd". Did you mean "guard"?'],
    ['a misspelt meta key', phase('agnet: riko'), '4: Unknown key "agnet". Did you mean "agent"?'],
    ['a misspelt event', state('on: { complete: completed }'), '4: Unknown key "complete". Did you mean "completed"?'],
    ['a misspelt value', chartOf('completed: { type: finale }'), '4: Unknown type "finale". Did you mean "final"?'],
    [
      'an id taken for a comment',
      chartOf('a:', '  always: #end'),
      '5: "always" must be text, or a map of keys and values, or a list. It is empty',
    ],
    ['invoke', state('invoke: { src: x }'), '4: "invoke" is not allowed. A run must survive a restart'],
    ['after', state('after: { 5: completed }'), '4: "after" is not allowed.'],
    ["XState 4's cond", branch('cond: gatePassed'), '4: "cond" is not allowed. Write "guard".'],
    [
      'too many states',
      chartOf(...Array.from({ length: limits.chartStates + 1 }, (_, n) => `s${n}: {}`)),
      '3: The chart has 201 states',
    ],
  ]));

describe('names', () =>
  refusals([
    ['agent', phase('agent: zebedee'), '4: Unknown agent "zebedee". Use one of: alphonse, ask,'],
    [
      'prompt',
      phase('agent: riko, prompt: explorasion'),
      '4: Unknown prompt "explorasion". Did you mean "exploration"?',
    ],
    ['tool', phase('agent: riko, tools: [read_file]'), '4: Unknown tool "read_file". Did you mean "read_files"?'],
    ['a tool that the agent lacks', phase('agent: riko, tools: [edit_file]'), 'riko has no edit_file'],
    ['guard', branch('guard: gatePased'), '4: Unknown guard "gatePased". Did you mean "gatePassed"?'],
    ['a guard that every object has', branch('guard: constructor'), '4: Unknown guard "constructor".'],
    [
      'guard params',
      branch('guard: { type: has, params: { feild: x } }'),
      'has: "field" is missing.',
      'Did you mean "field"?',
    ],
    [
      'action',
      branch('guard: gatePassed, actions: [readonly]'),
      '4: Unknown action "readonly". Did you mean "readOnly"?',
    ],
    ['target', state('on: { completed: complete }'), '4: Unknown target "complete". Did you mean "completed"?'],
    [
      'a target that is not a sibling',
      chartOf('g: { initial: a, states: { a: { always: completed } } }', done),
      'Did you mean "#mine.completed"?',
    ],
    ['initial', chartOf(done).replace('initial: completed', 'initial: start'), '2: Unknown initial state "start".'],
    [
      'kind of check',
      phase('agent: loid, clean: [lnit, e2e]'),
      '4: Unknown kind of check "lnit". Did you mean "lint"?',
    ],
    ['template', `${chartOf(done)}meta: { state_file: ../x.md }`, '5: Unknown template "../x.md".'],
    ['recalled input', `${chartOf(done)}meta: { recall: { use: deep-dive.local.md } }`, '5: Unknown input "use".'],
  ]));

describe('schemas', () =>
  refusals([
    ['a misspelt keyword', output('requierd: [a]'), '4: Unknown key "requierd". Did you mean "required"?'],
    [
      'a misspelt type',
      output('properties: { a: { type: strng } }'),
      '4: Unknown type "strng". Did you mean "string"?',
    ],
    ['a type in place of a schema', output('properties: { a: string }'), '4: "a" must be a map'],
    [
      'a required field that is not described',
      output('required: [sumary], properties: { summary: {} }'),
      'Did you mean "summary"?',
    ],
    [
      'a rule that would be ignored',
      output('properties: { a: { items: { type: string } } }'),
      '"items" is enforced only beside a "type"',
    ],
    ['a bad pattern', output('properties: { a: { type: string, pattern: "(" } }'), '4: Invalid JSON Schema'],
    ['an output that is no object', output('type: string'), '4: An output is an object.'],
    [
      'a cited field that is not there',
      phase('agent: riko, cites: [file], output: { properties: { files: {} } }'),
      'Did you mean "files"?',
    ],
    ['an input', `${chartOf(done)}meta: { inputs: { n: { type: int } } }`, '5: Unknown type "int".'],
  ]));

describe('states', () =>
  refusals([
    [
      'a phase with nobody to do it',
      phase('instructions: x'),
      '4: A phase needs "agent", "gate: true", "confirm" or "children".',
    ],
    ['a question that is also a gate', phase('gate: true, confirm: x'), '4: "confirm" asks the user'],
    ['automatic with nothing to decide it', phase('agent: loid, automatic: true'), '4: "automatic" needs "clean"'],
    ['a phase with no completed', state('on: { changed: completed }'), '4: The phase "a" is a dead end.'],
    [
      'a phase with only guarded branches',
      state('on: { completed: { guard: gatePassed, target: completed } }'),
      '4: Every "completed" branch of "a" is guarded',
    ],
    [
      'a choice with only guarded branches',
      chartOf('a: { always: { guard: gatePassed, target: completed } }', done),
      '4: Every "always" branch',
    ],
    ['a branch below the fallback', state('on: { completed: [completed, a] }'), '4: This branch is never taken'],
    [
      'a phase that is always skipped',
      state('always: completed, on: { completed: completed }'),
      '4: "a" would be left as soon as it is entered.',
    ],
    ['an empty state', chartOf('a: {}', done), '4: "a" is a dead end.'],
    ['a group with nowhere to go', chartOf(`g: ${inner('a')} }`, done), '4: "g" is a dead end once it finishes.'],
    [
      'completed on a group',
      chartOf(`g: ${inner('a')}, onDone: completed, on: { completed: completed } }`, done),
      '4: Only a phase completes',
    ],
    ['onDone on a phase', state('onDone: completed, on: { completed: completed }'), '4: "a" never takes "onDone".'],
    [
      'a phase with states',
      chartOf(`g: ${inner('a')}, onDone: completed, meta: { agent: riko } }`, done),
      '4: "g" has "meta"',
    ],
    [
      'a region that is a phase',
      chartOf('p: { type: parallel, states: { a: { meta: { agent: riko }, on: { completed: a } } } }'),
      '4: The region "a" needs',
    ],
    [
      'a repeated phase id',
      chartOf(`g: ${inner('a')}, onDone: h }`, `h: ${inner('a')}, onDone: completed }`, done),
      '5: The phase id "a" is already used by g.a.',
    ],
    ['a repeated id', chartOf('completed: { type: final, id: mine }'), '4: The id "mine" is used twice.'],
    ['a key with a dot', chartOf('a.b: { always: completed }', done), '4: "a.b" cannot name a state.'],
    [
      'a final state that is no ending',
      chartOf('done: { type: final }'),
      'Unknown ending "done". Use one of: verified, needs_review, completed, failed.',
    ],
    [
      'a final state that goes on',
      chartOf('completed: { type: final, always: completed }'),
      '4: The final state "completed" cannot have "always".',
    ],
  ]));

test('every fault is reported at once, each on its own line', () => {
  const chart = chartOf(
    'a:',
    '  meta:',
    '    agent: rico',
    '  on:',
    '    completed:',
    '      - target: completed',
    '        guard: nope',
    '      - nowhere',
    done,
  );
  expect(faultsOf(chart).map((fault) => fault.split('"')[0])).toEqual([
    '6: Unknown agent ',
    '10: Unknown guard ',
    '11: Unknown target ',
  ]);
});

test("a fault in an agent, a prompt or a template is traced to it from the chart's line", () => {
  const chart = `${chartOf('a: { meta: { agent: x }, on: { completed: b } }', 'b: { meta: { prompt: p }, on: { completed: completed } }', done)}meta: { state_file: t.local.md }`;
  const files = {
    '.gatechart/agents/x.md': '---\nweb: maybe\n---\n',
    '.gatechart/prompts/p.md': '---\nagent: riko\ntools: [serch]\n---\n',
    '.gatechart/state-files/t.local.md': '{{#open}}',
  };
  expect(faultsOf(chart, files)).toEqual([
    '4: The agent "x" is broken. .gatechart/agents/x.md:2: "web" must be true or false.',
    '5: In "tools" of the prompt "p": Unknown tool "serch". Did you mean "search"?',
    expect.stringContaining(
      '7: The template "t.local.md" is broken. .gatechart/state-files/t.local.md: Invalid Mustache',
    ),
  ]);
});

test('anchors, merge keys and every form of target load', () => {
  const chart = chartOf(
    'a: { meta: &explore { agent: riko }, on: { completed: g.b } }',
    'g:',
    '  initial: b',
    '  on: { changed: .b }',
    '  states: { b: { meta: { <<: *explore, sees: [diff] }, on: { completed: "#end", objected: "#mine.a" } } }',
    'completed: { type: final, id: end }',
  );
  expect(faultsOf(chart)).toEqual([]);
});

describe('fields that the engine acts on', () => {
  const fields = (keys) => output(`properties: { ${keys} }`);
  const verdict = 'verdict: { enum: [approved, needs_changes] }';
  const objects = '{ type: array, items: { type: object } }';
  const review = (...lines) =>
    chartOf(
      'a:',
      '  on: { completed: completed }',
      '  meta:',
      '    agent: lawliet',
      '    review: true',
      ...lines,
      done,
    );
  refusals([
    [
      "a review's verdict in other words",
      review('    output:', '      properties:', '        verdict: { enum: [accept, reject] }'),
      '9: A review\'s output needs "findings". Declare it as a list of objects',
      '11: gatechart acts on "verdict", and cannot in this shape. Declare it as { enum: [approved, needs_changes] }, or give it another name.',
    ],
    ['a review with no output', review(), '8: A review\'s output needs "verdict".'],
    ['a verdict in free text', fields('verdict: { type: string }'), '4: gatechart acts on "verdict"'],
    [
      'findings as sentences',
      fields(`${verdict}, findings: { type: array, items: { type: string } }`),
      'on "findings"',
    ],
    ['one editable file', fields('editable_files: { type: string }'), 'Declare it as { type: array, items'],
    ['steps as objects', fields(`steps: ${objects}`), 'on "steps"'],
    ['a diagnosis as a list', fields(`diagnosis: ${objects}`), 'on "diagnosis"'],
    [
      'a cap in words',
      `${chartOf(done)}meta: { inputs: { max_iterations: { type: string } } }`,
      '5: gatechart acts on "max_iterations"',
    ],
    ['findings and files that stand alone may be anything', fields(`findings: ${objects}, files: ${objects}`)],
    ['a field may be null', fields(`${verdict}, diagnosis: { type: [string, "null"] }`)],
  ]);
});
