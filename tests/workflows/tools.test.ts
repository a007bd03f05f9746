import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { limits } from '../../src/limits.ts';
import { needs } from '../support/programs.ts';
import { connect, findings, plan, rightFix, shop } from '../support/server.ts';
import { commitAll } from '../workspace/project.ts';

const tsx = fileURLToPath(new URL('../../node_modules/.bin/tsx', import.meta.url));

needs('bwrap')('the explorer reproduces the bug, and the executor moves a module under its own rules', async () => {
  const project = shop({
    'try.ts': "import { split } from './src/bill.js';\nconst cents: number = 100;\nconsole.log(split(cents, 3));",
    'lib/AGENTS.md': 'Amounts in lib are whole cents.',
    'test/CLAUDE.md': 'Tests are sentences.',
    'shot.gif': 'GIF89a',
  });
  commitAll(project);
  const server = await connect(project);
  const run = await server.start('orchestrate', { tier: 'implementation' });
  const shell = (phase, command) => run.call(phase, 'run_command', { command });

  expect(await shell('exploration', `git log --format=%s && ${tsx} try.ts && touch made`)).toMatch(
    /Commit\n\[ 33, 33, 33 \]\n.*Read-only.*\n\[exploration is a read-only phase/,
  );
  const paths = ['shot.gif', 'test/bill.test.js'];
  const read = () =>
    server.client.callTool({ name: 'read_files', arguments: { run: run.id, phase_id: 'exploration', paths } });
  expect((await read()).content).toEqual([
    { type: 'text', text: expect.stringContaining('## Instructions in test/CLAUDE.md\nTests are sentences.') },
    { type: 'image', mimeType: 'image/gif', data: 'R0lGODlh' },
  ]);
  expect((await read()).content[0].text).not.toContain('Tests are sentences.');
  await run.submit('exploration', findings);
  await run.submit('planning', plan);

  expect(await shell('implementation', 'git mv src/bill.js lib/bill.js')).toContain('Rename with move_file');
  const importing = (path) => ({ path, old_text: 'src/bill.js', new_text: 'lib/bill.js' });
  await run.call('implementation', 'edit_file', {
    edits: [rightFix, importing('test/bill.test.js'), importing('try.ts')],
  });
  const move = { path: 'src/bill.js', to: 'lib/bill.js', phase_status: 'completed' };
  expect(await run.call('implementation', 'move_file', move)).toMatch(/whole cents.*implementation is still open/s);
  expect(await run.submit('implementation', {})).toContain('rename from src/bill.js\nrename to lib/bill.js');
  expect(await run.submit('review', { verdict: 'approved' })).toMatch(
    /Status: verified.*3 files changed \(1 renamed\), \+3 -3/s,
  );
  expect(await run.read('report')).toContain('src/bill.js → lib/bill.js');

  await server.call('undo', { run: run.id });
  expect(['src/bill.js', 'lib/bill.js'].map((path) => existsSync(join(project, path)))).toEqual([true, false]);
});

test('a renamed file counts as one, with only its changed lines, so the change can stay trivial', async () => {
  const server = await connect(shop());
  const run = await server.start('orchestrate', { tier: 'trivial' });
  await run.call('implementation', 'move_file', { path: 'src/bill.js', to: 'src/split.js' });
  const edits = [
    { ...rightFix, path: 'src/split.js' },
    { path: 'test/bill.test.js', old_text: 'src/bill.js', new_text: 'src/split.js' },
  ];
  expect(await run.edit('implementation', { edits })).toMatch(/Status: verified.*2 files changed \(1 renamed\)/s);
});

test('a process that takes up a run blanks secrets in the lines and instructions that an edit brings up', async () => {
  const project = shop({
    '.env': 'TOKEN=made4Up7token\n',
    'src/.npmrc': 'fund=true\n_authToken=other9Made2up\n',
    'src/AGENTS.md': 'Log in with made4Up7token.',
  });
  const first = await connect(project);
  const { id } = await first.start('orchestrate', { tier: 'trivial' });
  const run = (await connect(project, { home: first.home, ownProcess: true })).attach(id);
  expect(
    await run.call('implementation', 'edit_file', { path: 'src/.npmrc', old_text: 'true', new_text: 'false' }),
  ).toMatch(/_authToken=\[redacted:_authToken\].*Log in with \[redacted:TOKEN\]/s);
});

test('a brief with a 70 KB skill is paged, and a move keeps to the scope', async () => {
  const skill = Array.from({ length: 7000 }, (_, index) => `Rule ${index}.`);
  const server = await connect(shop({ '.claude/skills/big/SKILL.md': skill.join('\n') }));
  const run = await server.start('coder');
  const scope = { instruction: 'Fix it', skills: ['big'], editable_files: ['src/bill.js'] };
  const reply = await run.submit(run.first.active[0].phase_id, scope);
  const replies = [reply];
  const nextUri = () => /gatechart:\/\/replies\/[\w?=]+/.exec(replies.at(-1))?.[0];
  while (nextUri()) replies.push(await server.call('inspect', { uri: nextUri() }));
  expect(reply).toContain('## Handing in');
  expect(
    replies
      .join('\n')
      .match(/Rule \d+\./g)
      .sort(),
  ).toEqual(skill.sort());
  const view = await run.status();
  const sizes = [...replies, JSON.stringify(view)].map(({ length }) => length);
  expect(Math.max(...sizes)).toBeLessThanOrEqual(limits.shownCharacters);
  await run.submit('create-plan', plan);
  expect(await run.refusal('apply-changes', 'move_file', { path: 'src', to: 'lib' })).toContain(
    'Not among the editable files (src/bill.js): lib/bill.js',
  );
});
