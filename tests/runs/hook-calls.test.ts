import { symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { showToHooks } from '../../src/runs/hook-calls.ts';
import { folderWith } from '../support/folders.ts';

const shownTo = (hook, call, root = '/p') =>
  showToHooks(root, call, [{ event: 'PreToolUse', ...hook }]).map(({ shown }) => shown);
const edit = { path: 'src/a.ts', old_text: 'a', new_text: 'b' };
const editing = { tool: 'edit_file', input: edit, writes: [{ path: 'src/a.ts', content: Buffer.from('b') }] };

test.each([
  ['Edit', ['Edit']],
  ['Edit, Write', ['Edit']],
  ['Write | Edit|MultiEdit', ['Edit']],
  ['MultiEdit', ['Edit']],
  ['^Ed', ['Edit']],
  ['Ed', []],
  ['Write', []],
  ['edit_file', ['edit_file']],
  ['(edit|write)_file', ['edit_file']],
  ['edit_.', []],
  [undefined, ['edit_file', 'Edit']],
])('the matcher %j sees an edit as %j', (matcher, names) => {
  expect(shownTo({ matcher }, editing).map(({ name }) => name)).toEqual(names);
});

const deleting = { tool: 'delete_file', input: { path: 'a b' }, writes: [{ path: 'a b', content: null }] };
const moving = { tool: 'move_file', input: {}, move: { from: 'a', to: 'b', files: [['a/x', 'b/x']] } };
const written = (file_path) => ['Write', { file_path, content: '' }];

test.each([
  [editing, [['Edit', { ...edit, file_path: '/p/src/a.ts', old_string: 'a', new_string: 'b', replace_all: false }]]],
  [{ tool: 'read_files', input: { paths: ['a:3-7'] } }, [['Read', { file_path: '/p/a', offset: 3, limit: 5 }]]],
  [{ tool: 'search', input: { pattern: 'x', glob: '*.ts' } }, [['Grep', { pattern: 'x', glob: '*.ts' }]]],
  [{ tool: 'search', input: { glob: '*.ts' } }, [['Glob', { pattern: '*.ts' }]]],
  [{ tool: 'ask_user', input: { question: 'Why?' } }, [['AskUserQuestion', { questions: [{ question: 'Why?' }] }]]],
  [deleting, [['Bash', { command: "rm 'a b'" }], written('/p/a b')]],
  [moving, [['Bash', { command: 'mv a b' }], written('/p/a/x'), written('/p/b/x')]],
  [{ tool: 'run_checks', input: {} }, []],
])("%j is, in Claude Code's words, %j", (call, expected) => {
  expect(shownTo({ matcher: '^[A-Z]' }, call).map(({ name, input }) => [name, input])).toMatchObject(expected);
});

test('no formatter is sent to a file that is gone', () => {
  for (const call of [deleting, moving]) expect(shownTo({ event: 'PostToolUse', matcher: 'Write' }, call)).toEqual([]);
});

test("a guard is shown a link's name and its target's", () => {
  const root = folderWith({ 'AGENTS.md': '' });
  symlinkSync('AGENTS.md', join(root, 'CLAUDE.md'));
  const shown = shownTo({ matcher: 'Write' }, { tool: 'write_file', input: { path: 'CLAUDE.md' } }, root);
  expect(shown.map(({ input }) => input.file_path)).toEqual([join(root, 'CLAUDE.md'), join(root, 'AGENTS.md')]);
});

test('a rewritten part goes back to its place in the call', () => {
  function rewritten(call, change) {
    const { input, rewrite } = shownTo({ matcher: '^[A-Z]' }, call).at(-1);
    return rewrite({ ...input, ...change }, call.input);
  }
  expect(rewritten({ tool: 'edit_file', input: { edits: [edit, edit] } }, { new_string: 'c' })).toMatchObject({
    edits: [edit, { path: '/p/src/a.ts', old_text: 'a', new_text: 'c' }],
  });
  expect(rewritten({ tool: 'read_files', input: { paths: ['a', 'b'] } }, { limit: 9 }).paths).toEqual([
    'a',
    '/p/b:1-9',
  ]);
  expect(rewritten({ tool: 'search', input: { glob: '*' } }, { pattern: '*.ts' })).toEqual({ glob: '*.ts' });
});

test.each([
  ['Bash(git *)', 'FOO="a b" git push', true],
  ['Bash(git *)', 'npm test && git push', true],
  ['Bash(git:*)', 'git', true],
  ['Bash(git *)', 'gitk', false],
  ['Bash(git *)', 'echo git push', false],
  ['Bash(rm *)', 'echo "$(rm -r a)"', true],
  ['Bash(rm *)', 'for f in *; do timeout 5 rm $f; done', true],
  ['Bash(rm *)', 'echo $(date)', false],
  ['Bash(git push *)', 'echo $(date)', true],
  ['Bash(git push *)', 'git  "push" \\\n origin', true],
  ['Bash(git push *)', 'git pull', false],
  ['Bash(git * main)', 'git merge main', true],
  ['Bash', 'ls', true],
  ['Edit(*)', 'ls', false],
])('if %s, for `%s`, is %s', (rule, command, runs) => {
  expect(shownTo({ if: rule }, { tool: 'run_command', input: { command } })).toHaveLength(Number(runs));
});

test.each([
  ['Edit(*.ts)', true],
  ['Write(*.js)', false],
  ['Edit(src/**)', true],
  ['Edit(deep/**)', false],
  ['Edit(**/deep/**)', true],
  ['Edit(deep)', true],
  ['Edit(/a.ts)', false],
  ['Edit(./src/*/a.ts)', true],
  ['Edit(~/p/src/**)', true],
  ['Edit(//**/a.ts)', true],
  ['Read(*.ts)', false],
])('if %s, for writing src/deep/a.ts, is %s', (rule, runs) => {
  const call = { tool: 'write_file', input: { path: 'src/deep/a.ts' } };
  expect(shownTo({ matcher: 'write_file', if: rule }, call, join(homedir(), 'p'))).toHaveLength(Number(runs));
});
