import { expect, test } from 'vitest';
import { connect, contentOf, plan, rightFix, shop, statuses, wrongFix } from '../support/server.ts';

const scope = { instruction: 'Hand out the remainder in split', editable_files: ['src/bill.js'] };
const harness = 'select-skills-and-files';

async function startApplying(server, workflow = 'coder', scoped = scope) {
  const run = await server.start(workflow);
  await run.submit(harness, scoped);
  await run.submit('create-plan', plan);
  return run;
}

test('the coder gets the instruction, the picked skills and the files, and its run ends verified', async () => {
  const project = shop({ '.claude/skills/money/SKILL.md': '---\ndescription: Use for: money\n---\nNever use floats.' });
  const run = await (await connect(project)).start('coder');
  expect(run.first.active[0].brief).toContain('money: Use for: money');
  expect(await run.refusal(harness, 'submit', { output: { ...scope, skills: ['mony'] } })).toContain(
    'No such skill: mony',
  );

  const brief = await run.submit(harness, { ...scope, skills: ['money'], reference_files: ['test/bill.test.js:9-12'] });
  for (const text of [scope.instruction, 'Never use floats.', 'Math.floor(cents / people)', 'no cent goes missing'])
    expect(brief).toContain(text);
  expect(brief).not.toContain('an even bill');
  await run.submit('create-plan', plan);
  expect(await run.edit('apply-changes', rightFix)).toContain('Phase: summary');
  await run.submit('summary', { summary: 'The remainder is shared out.' });

  const view = JSON.parse(await run.read());
  expect(view).toMatchObject({
    status: 'verified',
    summary: 'The remainder is shared out.',
    state: { harness: scope },
  });
  expect(statuses(view).linting).toBe('completed');
});

test('editable files are enforced, for commands too, with a way back to the harness', async () => {
  const project = shop();
  const server = await connect(project, { args: ['--no-sandbox'] });
  const run = await server.start('coder');
  await run.submit(harness, scope);
  await run.submit('create-plan', { ...plan, editable_files: ['**'] });
  const write = { path: 'src/tax.js', content: 'export {};\n' };
  expect(await run.refusal('apply-changes', 'write_file', write)).toMatch(/Not among the editable files.*need_files/);
  await run.call('apply-changes', 'run_command', { command: 'echo "export {};" > src/vat.js' });
  expect(await run.refusal('apply-changes', 'submit')).toMatch(/Not among the editable files.*src\/vat.js/);

  const back = await run.submit('apply-changes', {
    need_files: ['src/tax.js', 'src/vat.js'],
    reason: 'Tax lives there',
  });
  expect(back).toMatch(/^Phase: select-skills-and-files[\s\S]*Tax lives there/);
  expect(await run.submit(harness, { ...scope, editable_files: ['./src/'] })).toMatch(/^Phase: apply-changes/);
  await run.call('apply-changes', 'write_file', write);
  expect(contentOf(project, 'src/tax.js')).toBe(write.content);
});

test('widening after an edit in a later round still ends verified, and cannot go on for ever', async () => {
  const run = await startApplying(await connect(shop()));
  await run.edit('apply-changes', wrongFix);
  await run.call('apply-changes', 'edit_file', { ...rightFix, old_text: wrongFix.new_text });
  const need = { need_files: ['src/tax.js'] };
  for (let round = 0; round < 10; round++) {
    expect(await run.submit('apply-changes', need)).toContain(scope.instruction);
    await run.submit(harness, scope);
  }
  expect(await run.refusal('apply-changes', 'submit', { output: need })).toContain('cannot ask for more files');
  await run.submit('apply-changes');
  expect(await run.submit('summary', { summary: 'Done.' })).toContain('Status: verified');
});

test('linting opens when any touched file fails, not only the last', async () => {
  const lint = '! grep -rn debugger src';
  const project = shop({ '.gatechart/config.json': JSON.stringify({ checks: { lint } }) });
  const run = await startApplying(await connect(project), 'coder', { ...scope, editable_files: ['src/*.js'] });
  await run.call('apply-changes', 'write_file', { path: 'src/first.js', content: 'debugger;\n' });
  expect(await run.edit('apply-changes', rightFix)).toMatch(/Phase: linting[\s\S]*src\/first.js/);
  expect((await run.resume()).active[0].brief).toMatch(/Still open[\s\S]*src\/first.js/);
  expect(await run.call('linting', 'delete_file', { path: 'src/first.js', phase_status: 'completed' })).toContain(
    'Phase: summary',
  );
});

test('docs that touch only docs end completed, even where tests already fail', async () => {
  const run = await startApplying(await connect(shop()), 'docs', { ...scope, editable_files: ['README.md'] });
  await run.call('apply-changes', 'write_file', { path: 'README.md', content: '# Shop\n', phase_status: 'completed' });
  expect(await run.submit('summary', { summary: 'Added a README.' })).toContain('Status: completed');
});

test('docs that change code cannot end completed', async () => {
  const run = await startApplying(await connect(shop()), 'docs');
  await run.edit('apply-changes', { path: 'src/bill.js', old_text: 'Math.floor', new_text: 'Math.trunc' });
  await run.submit('apply-changes');
  expect(await run.submit('summary', { summary: 'Tidied.' })).toContain('Status: needs_review');
});

test('ask is read-only, and sees a history that outlives the server, is bounded and can be cleared', async () => {
  const project = shop();
  const earlier = await connect(project);
  for (let index = 1; index <= 21; index++) {
    const run = await earlier.start('ask', { task: `Question ${index}?` });
    await run.submit('answer', { summary: `Answer ${index}.` });
  }
  const server = await connect(project, { home: earlier.home });
  const run = await server.start('ask');
  expect(run.first.active[0].brief).toMatch(/Request: Question 21\?\nOutcome: completed. Answer 21\./);
  expect(run.first.active[0].brief).not.toContain('Question 1?');
  expect(await run.refusal('answer', 'edit_file', rightFix)).toContain('may not use edit_file');
  expect((await server.start('ask', { clear_history: true })).first.active[0].brief).not.toContain('Question');
});
