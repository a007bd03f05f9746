import { expect, test } from 'vitest';
import { fixTax, inRepository } from './situations.ts';

const briefOf = ({ active }) => `${active[0].phase_id}: ${active[0].brief}`;

test('an amended task reaches each brief, the review and the report, wherever the run stands', async () => {
  const { server, begin } = await inRepository();
  const run = await begin({ tier: 'complex', max_iterations: 1 });
  const amend = (amend) => server.call('resume', { run: run.id, amend });
  const plan = { steps: ['Raise it'], files: ['src/price.sh'] };

  expect(briefOf(await amend('to 5'))).toMatch(/^exploration: .*Raise the tax.*to 5/s);
  await run.submit('exploration', { summary: 'It is 1', files: ['src/price.sh'] });
  await run.submit('planning', plan);
  expect(briefOf(await amend('to 4'))).toMatch(/^planning: .*to 4/s);
  await run.submit('planning', plan);
  await server.call('resume', { run: run.id, confirmed: true });
  await run.call('implementation', 'ask_user', { question: 'Really 4?' });
  expect(briefOf(await amend('to 2'))).toMatch(/^implementation: .*to 2/s);
  expect(await fixTax(run)).toContain('Phase: review');

  expect(briefOf(await amend('to 3'))).toMatch(/^implementation: .*to 3.*amended after the change was handed in/s);
  await fixTax(run, 3);
  expect(briefOf(await run.resume())).toMatch(/^review: .*to 3/s);
  expect(await run.submit('review', { verdict: 'approved' })).toContain('Status: verified');
  expect(await run.read('report')).toContain('where the two differ: to 3');
  expect(await server.refusal('resume', { run: run.id, amend: 'to 9' })).toContain(`follows: "${run.id}"`);
});

test('an agent that is not shown the task is told of an amendment, even after the gate has passed', async () => {
  const { server } = await inRepository();
  const run = await server.start('coder', { task: 'Raise the tax' });
  await run.submit('select-skills-and-files', {
    instruction: 'Raise it',
    editable_files: ['src'],
  });
  await run.submit('create-plan', { steps: ['Raise it'], files: ['src/price.sh'] });
  await run.call('apply-changes', 'write_file', {
    path: 'test/tax.test.sh',
    content: '. src/price.sh\n[ $(tax) = 2 ]\n',
  });
  const edit = { path: 'src/price.sh', old_text: 'echo 1;', new_text: 'echo 2;' };
  expect(await run.edit('apply-changes', edit)).toContain('Phase: summary');
  expect(briefOf(await server.call('resume', { run: run.id, amend: 'to 3' }))).toMatch(/^apply-changes: .*to 3/s);
});
