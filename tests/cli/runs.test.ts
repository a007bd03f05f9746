import { expect, test } from 'vitest';
import { folderWith, writeFiles } from '../support/folders.ts';
import { contentOf, rightFix } from '../support/server.ts';
import { shopWithModel } from '../support/shop-model.ts';
import { runCli } from '../support/terminal.ts';

async function verifiedRun() {
  const at = await shopWithModel();
  const { run } = JSON.parse(
    (await runCli(['run', 'orchestrate', 'Mend split', '--tier=trivial', '--json'], at)).stdout,
  );
  const printed = async (args: string[], options = {}) => (await runCli(args, { ...at, env: {}, ...options })).stdout;
  return { at, run, printed };
}

test("runs lists a project's own runs, and show finds one from anywhere", async () => {
  const { at, run, printed } = await verifiedRun();
  const elsewhere = { cwd: folderWith() };
  expect(await printed(['runs'])).toMatch(new RegExp(`${run} +verified +orchestrate .+ Mend split`));
  expect(await printed(['runs'], elsewhere)).toBe('There are no runs here yet.\n');
  expect(JSON.parse(await printed(['runs', '--json'], { cwd: '/' }))).toMatchObject([{ run, project: at.cwd }]);
  expect(await printed(['show', run, '--diff'], elsewhere)).toContain(rightFix.new_text);
  expect(await printed(['show', run, '--timeline'])).toMatch(/verification +gate: passed/);
  expect(await runCli(['show', run, '--project', elsewhere.cwd], at)).toMatchObject({ code: 1, stdout: '' });

  expect(await printed(['show', run])).not.toContain('Changed since');
  writeFiles(at.cwd, { 'src/later.js': '' });
  expect(await printed(['show', run])).toContain('Changed since the checks ran\n  src/later.js');
});

test("undo previews, reverts and can be reversed, and leaves others' work alone", async () => {
  const { at, run, printed } = await verifiedRun();
  const isFixed = () => contentOf(at.cwd, 'src/bill.js').includes(rightFix.new_text);
  writeFiles(at.cwd, { 'mine.txt': 'mine' });
  expect(await printed(['undo', run, '--dry-run'])).toMatch(
    /^Would restore 1 file.\n {2}src\/bill.js\n.*others.*\n {2}mine.txt/,
  );
  expect(isFixed()).toBe(true);
  expect(JSON.parse(await printed(['undo', run, '--json']))).toEqual({
    restored: ['src/bill.js'],
    changed_by_others: ['mine.txt'],
  });
  expect(isFixed()).toBe(false);
  expect(await printed(['undo', run, '--redo'])).toContain("Restored the run's change to 1 file.");
  expect(isFixed()).toBe(true);

  writeFiles(at.cwd, { 'src/bill.js': 'mine too' });
  expect(await runCli(['undo', run], at)).toMatchObject({ code: 1, stderr: expect.stringContaining('src/bill.js') });
  expect(contentOf(at.cwd, 'src/bill.js')).toBe('mine too');
});
