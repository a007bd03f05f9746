import { describe, expect, test } from 'vitest';
import { advance, enterChart } from '../../src/engine/advance.ts';
import { outOfScope } from '../../src/engine/outputs.ts';
import { statusOf } from '../../src/engine/run.ts';
import { catalogOf } from '../../src/runs/host.ts';

// The engine alone: no files, no store, no clock.

const workflow = catalogOf().workflow('orchestrate');
const setup = { workflow, config: catalogOf().config(), hooks: [], checks: [], skills: [], background: [] };
const worker = { id: 'me', hasApi: false, isAlive: (id) => id === 'me' };
const now = '2027-01-01T00:00:00.000Z';

const evidence = (tree, verdict = 'passed', rest = {}) => ({
  ...{ tree, verdict, at: now, checks: [], findings: [], reasons: [], notes: [], fixed: [], suspect_files: [] },
  ...{ code_changed: true, shown_by: [], ...rest },
});
const baseline = evidence('base', 'unproven', { checks: [{ name: 'test', outcome: 'passed', failures: [] }] });
const files = (tree) => ({ tree, change: { files: ['a.js'], added: 1, removed: 1 }, moved: [] });
const next = (run, event, by = worker, at = now) => advance(setup, run, event, by, at);
const after = (run, ...events) => events.reduce((latest, event) => next(latest, event).run, run);
const jobsOf = (run) => Object.values(run.jobs).map(({ type, phase }) => [type, phase].filter(Boolean).join(' '));

const request = { id: 'r', workflow: 'orchestrate', project: '/p', driver: 'client', task: 'Fix it', read_only: false };
const started = after(
  enterChart(workflow, { ...request, inputs: { tier: 'trivial' }, report_is_current: false }, now),
  { type: 'started' },
);
const snapshotted = after(started, { type: 'snapshotTaken', base: 'base', changedEarly: [] });
const editing = after(
  snapshotted,
  { type: 'baselineTaken', baseline },
  { type: 'opened', phase: 'implementation', visit: 1, sections: [] },
);
const atGate = after(editing, { type: 'completed', phase: 'implementation', output: {}, files: files('new') });
const judged = (verdict) =>
  after(atGate, { type: 'judged', phase: 'verification', evidence: evidence('new', verdict) });
const gateDone = (final = {}) => ({
  type: 'completed',
  phase: 'verification',
  output: {},
  files: files('new'),
  final: { tree: 'new', notes: [], ...final },
});

test('the jobs that a run needs follow from its state', () => {
  expect([started, snapshotted, editing, atGate].map(jobsOf)).toEqual([
    ['snapshot', 'prepare implementation'],
    ['baseline', 'prepare implementation'],
    [],
    ['prepare verification'],
  ]);
});

test('the same event gives the same run, and the run that was given is left alone', () => {
  const run = judged('passed');
  const copy = structuredClone(run);
  expect(next(run, gateDone())).toEqual(next(run, gateDone()));
  expect(run).toEqual(copy);
});

describe('an ending', () => {
  test('is verified on passing evidence for the final files, and is recorded once', () => {
    const { run, effects } = next(judged('passed'), gateDone());
    expect([run.ending, run.jobs, effects.recordEnding]).toEqual(['verified', {}, true]);
    expect(effects.journal.at(-1)).toMatchObject({ event: 'status', status: 'verified', at: now });
    expect(next(run, { type: 'visited' }).effects).toEqual({ journal: [], recordEnding: false, showState: false });
  });

  test('is not verified if the files have moved on from the evidence, whatever the chart says', () => {
    expect(after(judged('passed'), gateDone({ tree: 'later' }))).toMatchObject({
      ending: 'needs_review',
      reasons: ['The checks have not run on the files as they are now.'],
    });
  });

  test.each([
    ['a failing gate', 'failed', {}],
    ['a Stop hook', 'passed', { objection: 'Not yet.' }],
  ])('gives way to another round after %s', (_, verdict, final) => {
    const run = after(judged(verdict), gateDone(final));
    expect([run.ending, run.iteration, jobsOf(run)]).toEqual([undefined, 2, ['prepare implementation']]);
  });

  test('cannot follow a cancel', () => {
    expect(() => after(judged('passed'), { type: 'cancelled' }, gateDone())).toThrow('became cancelled');
  });
});

test("a dead process's baseline is taken over, and its gate pauses the run", () => {
  const heir = { ...worker, id: 'heir', isAlive: (id) => id === 'heir' };
  const waiting = { ...snapshotted, jobs: { baseline: snapshotted.jobs.baseline } };
  expect(next(waiting, { type: 'visited' }, heir).run.jobs.baseline.owner).toBe('heir');
  expect(statusOf(next(atGate, { type: 'visited' }, heir).run)).toBe('paused');
});

test('only an idle run can be displaced', () => {
  const displaced = (run, at) => statusOf(next(run, { type: 'displaced', by: 'other' }, worker, at).run);
  expect(displaced(editing, '2027-01-01T00:10:00.000Z')).toBe('paused');
  expect(() => displaced(editing, '2027-01-01T00:09:00.000Z')).toThrow('is editing /p');
  expect(() => displaced(atGate, '2027-01-02T00:00:00.000Z')).toThrow('is editing /p');
});

test('a grant of the network has the baseline taken again, and a no lets the phase open', () => {
  const lacks = { services: [5432], internet: false, all: false };
  const asking = after(
    snapshotted,
    { type: 'baselineTaken', baseline, lacks },
    { type: 'networkAsked', phase: 'implementation' },
  );
  expect([statusOf(asking), asking.jobs, asking.question.message]).toEqual([
    'waiting',
    {},
    expect.stringContaining('port 5432'),
  ]);
  const decided = (allowed) => jobsOf(after(asking, { type: 'decided', question: asking.question.id, allowed }));
  expect([decided(true), decided(false)]).toEqual([['baseline', 'prepare implementation'], ['prepare implementation']]);
});

test('a second judgement of the same files keeps what the reviewer is to be told', () => {
  const judging = (more) => ({
    type: 'judged',
    phase: 'verification',
    evidence: { ...evidence('new', 'passed'), ...more },
  });
  const first = judging({ doubts: ['a.js:3'] });
  expect(after(atGate, first, judging({})).evidence.doubts).toEqual(['a.js:3']);
  expect(after(atGate, first, judging({ tree: 'newer' })).evidence.doubts).toBeUndefined();
});

test("a project's roles decide which files are tests, and so outside any scope", () => {
  const planning = { status: 'completed', visit: 1, output: { editable_files: ['src/a.js'] } };
  const scoped = { ...editing, phases: { ...editing.phases, planning } };
  const paths = ['checks/a.js', 'lib/test/b.js'];
  expect(outOfScope(scoped, paths)).toEqual(['checks/a.js']);
  const roles = { test: ['checks/*.js'], source: ['lib/test/**'] };
  expect(outOfScope({ ...scoped, roles }, paths)).toEqual(['lib/test/b.js']);
});
