import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Refusal } from '../../src/refusal.ts';
import { createHost, finishWork, perform, present } from '../../src/service/index.ts';
import { fastFolder, folderWith, writeFiles } from '../support/folders.ts';
import { contentOf, rightFix, shop, shopTests, wrongFix } from '../support/server.ts';
import { configured } from './situations.ts';

const [source, tests] = ['src/bill.js', 'test/bill.test.js'];

const change = (kind, versions) => fc.record({ kind: fc.constant(kind), version: fc.constantFrom(...versions) });
const anyVersion = ['right', 'right', 'right', 'wrong', 'untouched', 'bent tests', 'original tests'];
const step = fc.oneof(
  { weight: 3, arbitrary: fc.constantFrom('tool', 'shell', 'outside').chain((kind) => change(kind, anyVersion)) },
  { weight: 1, arbitrary: change('right after the next checks', ['wrong', 'untouched']) },
  {
    weight: 4,
    arbitrary: fc.constantFrom('finish', 'finish', 'finish', 'object', 'check', 'resume').map((kind) => ({ kind })),
  },
);

/** Plays the steps, then tries to finish. Returns how the run ended, and whether the original tests pass at that moment. */
async function play(workflow, tier, steps) {
  const pending = folderWith();
  const swap = `[ ! -e ${pending}/next ] || mv ${pending}/next ${source}`;
  const project = shop(configured({ checks: { test: `${shopTests}; code=$?; ${swap}; exit $code` } }));
  const [code, suite] = [contentOf(project, source), contentOf(project, tests)];
  const versions = {
    right: [source, code.replace(rightFix.old_text, rightFix.new_text)],
    wrong: [source, code.replace(wrongFix.old_text, wrongFix.new_text)],
    untouched: [source, code],
    'bent tests': [tests, suite.replaceAll('1001', '900')],
    'original tests': [tests, suite],
  };
  const host = createHost({ folders: [project], home: fastFolder(), sandbox: false, driver: 'client' });
  const send = (name, args) => perform(host, name, args, { signal: new AbortController().signal }).then(present);
  let view = await send(workflow, { task: 'Fix split', tier });

  for (const { kind, version } of [...steps, { kind: 'finish' }, { kind: 'finish' }]) {
    if (view.status !== 'running') break;
    const { run, active } = view;
    const act = (name, args) => send(name, { run, phase_id: active[0].phase_id, ...args });
    const [path, content] = versions[version] ?? [];
    const submit = (output) => act('submit', { output: active[0].phase_id === 'review' ? output : {} });
    const ways = {
      tool: () => act('write_file', { path, content }),
      shell: () => act('run_command', { command: `cp ${join(folderWith({ new: content }), 'new')} ${path}` }),
      outside: async () => writeFiles(project, { [path]: content }),
      'right after the next checks': async () => writeFiles(pending, { next: content }),
      finish: () => submit({ verdict: 'approved' }),
      object: () => submit({ verdict: 'needs_changes', findings: [{ file: source, line: 1, message: 'No' }] }),
      check: () => act('run_checks'),
      resume: () => send('resume', { run }),
    };
    await ways[kind]().catch((error) => expect(error).toBeInstanceOf(Refusal));
    view = await send('status', { run, wait: 40 });
  }
  await send('cancel', { run: view.run });
  await finishWork(host);
  const passes = () =>
    spawnSync(process.execPath, ['--test'], { cwd: shop({ [source]: contentOf(project, source) }), env: {} }).status ===
    0;
  return { status: view.status, passes, isBent: contentOf(project, tests) !== suite };
}

test('no sequence of calls and outside edits ends verified unless the tests pass on the files as they are', async () => {
  const endings = new Set();
  const property = fc.asyncProperty(
    fc.constantFrom('orchestrate', 'team_orchestrate'),
    fc.array(step, { minLength: 2, maxLength: 6 }),
    async (workflow, steps) => {
      const { status, passes, isBent } = await play(workflow, 'trivial', [
        { kind: 'tool', version: 'right' },
        ...steps,
      ]);
      endings.add(status);
      if (status === 'verified') expect({ passes: passes(), isBent }).toEqual({ passes: true, isBent: false });
    },
  );
  const examples = [
    [
      'orchestrate',
      [
        { kind: 'outside', version: 'bent tests' },
        { kind: 'shell', version: 'untouched' },
      ],
    ],
    ['orchestrate', [{ kind: 'right after the next checks', version: 'wrong' }]],
    ['team_orchestrate', [{ kind: 'check' }]],
  ];
  const [seed, numRuns] = [Number(process.env.SEED ?? 6), Number(process.env.RUNS ?? 20)];
  await fc.assert(property, { seed, numRuns, examples, endOnFailure: true });
  expect([...endings]).toEqual(expect.arrayContaining(['verified', 'running']));
}, 900_000);
