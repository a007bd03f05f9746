import { expect, test } from 'vitest';
import { writeFiles } from '../support/folders.ts';
import { contentOf } from '../support/server.ts';
import { fixTax, inRepository, pricing } from './situations.ts';

const source = pricing['src/price.sh'];
const changedLines = async (run) => (await run.read('diff')).match(/^[-+][^-+].*/gm);
const taxFix = ['-tax() { echo 1; }', '+tax() { echo 2; }', '+. src/price.sh', '+[ $(tax) -ge 2 ]'];

/** A run that has made its fix, while on another branch a colleague has changed the same file and an old test. */
async function withColleague() {
  const place = await inRepository();
  const { project, git } = place;
  git('checkout', '-qb', 'colleague');
  for (const path of ['src/price.sh', 'test/price.test.sh'])
    writeFiles(project, { [path]: pricing[path].replace('10', '11') });
  git('commit', '-qam', 'Raise the price');
  git('checkout', '-q', 'main');
  const run = await place.begin();
  await run.call('implementation', 'write_file', {
    path: 'test/tax2.test.sh',
    content: '. src/price.sh\n[ $(tax) -ge 2 ]\n',
  });
  await run.call('implementation', 'edit_file', { path: 'src/price.sh', old_text: 'echo 1;', new_text: 'echo 2;' });
  return { ...place, run };
}

test.each([
  ['a pull', ['pull -q --rebase --autostash . colleague']],
  ['a checkout', ['checkout -q --merge colleague']],
  ["a rebase of the run's own work", ['add -A', 'commit -qm Half', 'rebase -q colleague']],
])("what %s brings is not the run's change, and the baseline is taken on it", async (_, commands) => {
  const { run, git } = await withColleague();
  for (const command of commands) git(...command.split(' '));
  expect(await run.submit('implementation', {})).toMatch(/git moved under the run.*Status: verified/s);
  expect(await changedLines(run)).toEqual(taxFix);
  const { baseline } = JSON.parse(await run.read('evidence'));
  expect(baseline).toMatchObject({
    tree: JSON.parse(await run.read()).state.metadata.base,
    checks: [{ outcome: 'passed' }],
  });
});

test("a stash is told to the agent, takes none of the user's work into the diff, and cancels out with its pop", async () => {
  const { project, git, begin } = await inRepository({ 'NOTES.md': 'Old\n' });
  writeFiles(project, { 'NOTES.md': 'Mine\n', 'draft.txt': 'Mine\n' });
  const run = await begin();
  await run.call('implementation', 'edit_file', { path: 'src/price.sh', old_text: 'echo 1;', new_text: 'echo 2;' });
  git('stash', '-q', '--include-untracked');
  expect(await run.call('implementation', 'run_checks')).toContain("The run's edit to src/price.sh is gone");
  expect(await run.read('diff')).toBe('');
  git('stash', 'pop', '-q');
  await run.call('implementation', 'run_checks');
  expect(await changedLines(run)).toEqual(taxFix.slice(0, 2));
});

test('a test that is bent and then committed, on any branch, is still the change of the run', async () => {
  const { project, git, begin } = await inRepository();
  const run = await begin();
  writeFiles(project, { 'test/price.test.sh': 'true\n' });
  for (const command of [
    'checkout -qb side',
    'commit -qam Bend',
    'checkout -q main',
    'commit -qm Other --allow-empty',
    'merge -q --no-edit side',
  ])
    git(...command.split(' '));
  expect(await fixTax(run)).toMatch(/needs_review.*test\/price.test.sh/s);
});

test("edits by the client's own tools are in the diff and the report, and undo offers them", async () => {
  const { project, begin, server } = await inRepository();
  const run = await begin();
  const edits = {
    'src/price.sh': source.replace('echo 1;', 'echo 2;'),
    'test/tax2.test.sh': '. src/price.sh\n[ $(tax) -ge 2 ]\n',
  };
  writeFiles(project, edits);
  await run.submit('implementation', {});
  expect(await changedLines(run)).toEqual(taxFix);
  expect(await run.read('report')).toContain('- src/price.sh\n- test/tax2.test.sh');
  writeFiles(project, { 'later.txt': 'Mine' });

  const { offered, next, status } = await server.call('undo', { run: run.id });
  expect({ offered, status }).toEqual({ offered: Object.keys(edits), status: 'verified' });
  expect((await server.call('undo', JSON.parse(next.match(/{.*}/)[0]))).restored).toEqual(offered);
  expect([contentOf(project, 'src/price.sh'), contentOf(project, 'later.txt')]).toEqual([source, 'Mine']);
});

test.each([
  ['a soft reset', 'commit -qam Draft', 'reset -q HEAD~'],
  ['dropping a stash', 'stash -q', 'stash drop -q'],
  ['a stash that is applied again', 'status', 'stash -q; stash apply -q'],
])('%s moves no file, and so not the start of the run', async (_, before, during) => {
  const { project, git, begin } = await inRepository();
  writeFiles(project, { 'src/price.sh': `MINE=1\n${source}` });
  git(...before.split(' '));
  const run = await begin();
  await run.call('implementation', 'edit_file', { path: 'src/price.sh', old_text: 'echo 1;', new_text: 'echo 2;' });
  for (const command of during.split('; ')) git(...command.split(' '));
  await run.call('implementation', 'run_checks');
  expect(await changedLines(run)).toEqual(taxFix.slice(0, 2));
});

test('a revert is a change like any other', async () => {
  const { project, git, begin } = await inRepository();
  writeFiles(project, { 'test/more.test.sh': 'true\n' });
  for (const command of ['add -A', 'commit -qm More']) git(...command.split(' '));
  const run = await begin();
  git('revert', '--no-edit', 'HEAD');
  await run.call('implementation', 'run_checks');
  expect(await changedLines(run)).toEqual(['-true']);
});

test('what a merge brought before it stopped is not the change of the run', async () => {
  const { run, git } = await withColleague();
  for (const command of ['add -A', 'commit -qm Half', 'merge -q --no-commit colleague']) git(...command.split(' '));
  await run.call('implementation', 'run_checks');
  expect(await changedLines(run)).toEqual(taxFix);
});
