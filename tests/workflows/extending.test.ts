import { cpSync } from 'node:fs';
import { expect, test } from 'vitest';
import { folderWith, writeFiles } from '../support/folders.ts';
import { connect, rightFix, shop } from '../support/server.ts';
import { runCli } from '../support/terminal.ts';

const gatechart = (cwd, ...args) => runCli(args, { cwd, home: folderWith() });

function testFirstShop() {
  const project = shop();
  cpSync('examples/test-first', project, { recursive: true });
  return project;
}
const testThat = (assertion) => ({
  path: 'test/odd.test.js',
  content: `import assert from 'node:assert';\nimport { test } from 'node:test';\nimport { split } from '../src/bill.js';\ntest('odd cents', () => ${assertion});\n`,
});

test("the test-first example's gate must fail before it may pass", async () => {
  const server = await connect(testFirstShop());
  const run = await server.start('run_workflow', { workflow: 'test_first' });
  const [{ brief }] = run.first.active;
  expect(brief).toContain('{ test_file: string, expected_failure: string }');
  const reference = brief.match(/gatechart:\/\/skills\/\S+/)[0];
  expect(await run.call('reproduce', 'read_files', { paths: [reference] })).toContain('failure message');

  const output = { test_file: 'test/odd.test.js', expected_failure: 'a cent short' };
  await run.call('reproduce', 'write_file', testThat('assert.equal(split(3, 2).length, 2)'));
  expect(await run.refusal('reproduce', 'submit', { output: { test_file: output.test_file } })).toContain(
    '`expected_failure` is missing',
  );
  expect(await run.submit('reproduce', output)).toMatch(/^Phase: reproduce/);
  await run.call('reproduce', 'write_file', testThat('assert.deepEqual(split(3, 2), [2, 1])'));
  expect(await run.submit('reproduce', output)).toMatch(/^Phase: fix[\s\S]*\[new\] odd cents/);
  expect(await run.edit('fix', rightFix)).toContain('Status: verified');
});

test('check and graph work on a project, and a broken chart hides no other', async () => {
  const project = testFirstShop();
  expect(await gatechart(project, 'check')).toMatchObject({ code: 0, stdout: expect.stringContaining('10 workflows') });
  expect((await gatechart(project, 'graph', 'test_first')).stdout).toMatch(/^stateDiagram[\s\S]*red/);

  const chart =
    'id: hasty\ninitial: work\nstates:\n  work:\n    meta: { agent: loid }\n    on: { completed: verified }\n  verified: { type: final }\n';
  writeFiles(project, { '.gatechart/machines/hasty.yaml': chart });
  expect(await gatechart(project, 'check')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/hasty.yaml:\d+: .*gate/),
  });
  const server = await connect(project);
  expect(await server.refusal('run_workflow', { workflow: 'hasty', task: 'x' })).toMatch(/hasty.yaml:\d+: .*gate/);
  expect((await server.start('run_workflow', { workflow: 'test_first' })).first.status).toBe('running');
});

test.each([
  ['verified', 'whatever its gate said', '{ completed: judge }'],
  ['completed', 'with no gate at all', '{ completed: completed }'],
])('a chart that ends %s %s is overruled by the Stop hook', async (ending, _, on) => {
  const judge = ending === 'verified' ? '  judge:\n    meta: { gate: true }\n    on: { completed: verified }\n' : '';
  const chart = `id: lax\ninitial: work\nstates:\n  work:\n    meta: { agent: loid }\n    on: ${on}\n${judge}  ${ending}: { type: final }\n`;
  const run = await (await connect(shop({ '.gatechart/machines/lax.yaml': chart }))).start('run_workflow', {
    workflow: 'lax',
  });
  expect(await run.edit('work', { path: 'src/bill.js', old_text: 'Math.floor', new_text: 'Math.ceil' })).toContain(
    'Status: needs_review',
  );
});
