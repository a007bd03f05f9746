import { execFileSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, writeFiles } from '../support/folders.ts';
import { committed, gitIn } from '../support/git.ts';
import { needs } from '../support/programs.ts';
import { connect, contentOf } from '../support/server.ts';
import { runCli } from '../support/terminal.ts';
import { acceptingAll, answering, fixTax, inRepository, newPrice, pricing, withForms } from './situations.ts';

const source = pricing['src/price.sh'];

test("a commit holds the run's lines, and none of the user's, staged or not", async () => {
  const { project, git, begin, server } = await inRepository({ 'NOTES.md': 'Old\n' });
  writeFiles(project, { 'src/price.sh': `# Staged\n${source}`, 'NOTES.md': 'Staged\n' });
  git('add', '-A');
  writeFiles(project, { 'src/price.sh': `# Unstaged\n# Staged\n${source}`, 'draft.txt': 'Untracked\n' });
  const run = await begin({ task: 'Tax is too low' });
  expect(await server.refusal('commit', { run: run.id })).toContain('is running');
  await fixTax(run);

  const edited = contentOf(project, 'src/price.sh');
  writeFiles(project, { 'src/price.sh': `${edited}# Later\n` });
  expect(await server.refusal('commit', { run: run.id })).toContain('src/price.sh changed after');
  writeFiles(project, { 'src/price.sh': edited });
  expect(await server.call('commit', { run: run.id })).toMatchObject({
    commit: git('rev-parse', 'HEAD'),
    files: ['src/price.sh', 'test/tax2.test.sh'],
    left_out: ['NOTES.md', 'draft.txt', 'src/price.sh'],
  });
  expect(git('log', '-1', '--format=%an|%B')).toMatch(/^Tester\|Tax is too low\n\nThe fix is shown by/);
  expect(git('show', 'HEAD:src/price.sh')).toBe(source.replace('echo 1;', 'echo 2;').trimEnd());
  const changed = (...options) => git('diff', '-U0', ...options).match(/^[-+][^-+].*/gm);
  expect(changed('--cached')).toEqual(['-Old', '+Staged', '+# Staged']);
  expect(changed()).toEqual(['+# Unstaged']);
  expect(await server.refusal('commit', { run: run.id })).toContain('already committed');
});

test("a change to the user's own uncommitted lines is not committed", async () => {
  const { project, git, begin, server } = await inRepository();
  writeFiles(project, { 'src/price.sh': source.replace('echo 1; }', 'echo 1; } # Mine') });
  const run = await begin();
  await fixTax(run);
  const before = git('status', '--porcelain', '--branch');
  expect(await server.refusal('commit', { run: run.id })).toMatch(/in src\/price.sh, .*uncommitted before it/);
  expect(git('status', '--porcelain', '--branch')).toBe(before);
  expect(git('rev-list', '--count', 'HEAD')).toBe('1');
});

test('a chain is one commit and one pull request, once its findings are accepted', async () => {
  const { git, begin, server, at } = await inRepository({}, withForms);
  answering(server, acceptingAll);
  const first = await begin({ task: 'Raise the price' });
  await first.edit('implementation', newPrice);
  const second = await begin({ follows: first.id });
  await fixTax(second);
  expect(await server.refusal('commit', { run: second.id })).toContain('findings that nobody has accepted');
  await second.resume();

  expect((await runCli(['commit', second.id, '-m', '$(Dearer)'], at)).code).toBe(0);
  expect([git('status', '--porcelain'), git('log', '--format=%s')]).toEqual(['', '$(Dearer)\nStart']);
  expect((await first.status()).commit).toBe(git('rev-parse', 'HEAD'));
  expect(await second.read('pull-request')).toMatch(
    /^- Raise the price \(\*\*accepted.*Accepted: .*\n- Raise the tax/s,
  );
});

needs('bwrap')('hooks run confined on what is committed, and one that fails or rewrites changes nothing', async () => {
  const { project, git, begin, server } = await inRepository({ '.gitignore': '.hooks\n' }, { args: [] });
  git('config', 'core.hooksPath', '.hooks');
  const run = await begin();
  await fixTax(run);
  function hook(name, script) {
    writeFiles(project, { [`.hooks/${name}`]: `#!/bin/sh\n${script}\n` });
    chmodSync(join(project, '.hooks', name), 0o755);
  }
  const state = () => [git('rev-parse', 'HEAD'), git('status', '--porcelain'), contentOf(project, 'src/price.sh')];
  const before = state();
  for (const [script, refusal] of [
    ['rm -r src; git diff --cached --name-only; exit 1', 'hook failed.\nsrc/price.sh\ntest/tax2.test.sh'],
    ['echo >>src/price.sh', 'would change the files'],
    ['echo >new.txt; git add new.txt', 'would change the files'],
  ]) {
    hook('pre-commit', script);
    expect(await server.refusal('commit', { run: run.id })).toContain(refusal);
    expect(state()).toEqual(before);
  }

  const outside = folderWith({ 'kept.txt': 'Kept' });
  git('config', 'hooks.ticket', 'T-1');
  git('tag', 'v1');
  hook(
    'pre-commit',
    `unset GIT_DIR; git config hooks.ticket && git diff v1 && git stash -q && git stash pop -q --index || exit 1; echo >${outside}/kept.txt; true`,
  );
  hook('commit-msg', 'printf "\\nBranch: $(git branch --show-current)\\n" >>$1');
  await server.call('commit', { run: run.id, message: 'Raise it' });
  expect(git('log', '-1', '--format=%B')).toBe('Raise it\n\nBranch: main');
  expect([contentOf(outside, 'kept.txt'), git('status', '--porcelain')]).toEqual(['Kept', '']);
});

needs('ssh-keygen')("a package's commit is signed, and keeps the repository's line endings", async () => {
  const files = Object.entries({ ...pricing, 'NOTES.md': 'One\r\n\r\n\r\nTwo\r\n' }).map(([path, text]) => [
    `shop/${path}`,
    text,
  ]);
  const top = folderWith({ ...Object.fromEntries(files), '.gitattributes': '*.md text eol=crlf\n' });
  const git = committed(top);
  const key = join(folderWith(), 'key');
  execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-N', '', '-f', key]);
  for (const setting of [
    ['gpg.format', 'ssh'],
    ['user.signingKey', key],
    ['commit.gpgSign', 'true'],
  ])
    git('config', ...setting);
  writeFiles(top, { 'shop/NOTES.md': 'Mine\r\n\r\n\r\nTwo\r\n' });
  const server = await connect(join(top, 'shop'), { args: ['--no-sandbox'] });
  const run = await server.start('orchestrate', { tier: 'trivial' });
  await run.edit('implementation', { path: 'NOTES.md', old_text: 'Two', new_text: 'Three' });
  await server.call('commit', { run: run.id });
  expect(git('show', 'HEAD:shop/NOTES.md')).toBe('One\n\n\nThree');
  expect(git('cat-file', 'commit', 'HEAD')).toContain('BEGIN SSH SIGNATURE');
  expect(git('status', '--porcelain')).toBe(' M shop/NOTES.md');
});

const bend = { path: 'test/price.test.sh', old_text: '[ $(price) = 10 ]', new_text: 'true' };

test('a follow-up that puts a bent test back mends its finding; after a cancelled run nothing is committed', async () => {
  const { begin, server, git } = await inRepository();
  const bent = await begin();
  await bent.call('implementation', 'edit_file', bend);
  await fixTax(bent);
  const mended = await begin({ follows: bent.id });
  await mended.call('implementation', 'edit_file', { ...bend, old_text: 'true', new_text: bend.old_text });
  expect(await fixTax(mended, 3)).toContain('Status: verified');
  expect((await server.call('commit', { run: mended.id })).runs).toEqual([bent.id, mended.id]);

  const cancelled = await begin({ follows: mended.id });
  await cancelled.call('implementation', 'edit_file', bend);
  await server.call('cancel', { run: cancelled.id });
  const last = await begin({ follows: cancelled.id });
  await fixTax(last, 4);
  expect(await server.refusal('commit', { run: last.id })).toContain('never judged');
  expect(git('rev-list', '--count', 'HEAD')).toBe('2');
});

test("two runs on one line are committed in turn, without the user's saves, and again after a reset", async () => {
  const { begin, server, git, project } = await inRepository();
  const first = await begin();
  await fixTax(first);
  const second = await begin();
  writeFiles(project, { 'salaries.txt': 'Mine\n', 'src/draft.js': '// Mine\n', 'src/own.js': '// Its own\n' });
  await fixTax(second, 3);
  if ((await second.status()).status === 'running') await second.submit('review', { verdict: 'approved' });
  const commit = { run: second.id, also: ['src/own.js'] };
  expect(await server.refusal('commit', commit)).toContain('commit that one first');
  await server.call('commit', { run: first.id });
  expect(git('show', 'HEAD:src/price.sh')).toContain('echo 2;');
  expect(await server.refusal('commit', { run: second.id })).toContain('src/draft.js, src/own.js changed in mid-run');
  expect((await server.call('commit', commit)).left_out).toEqual(['salaries.txt', 'src/draft.js']);
  git('reset', '-q', 'HEAD~');
  expect((await server.call('commit', commit)).files).toEqual(['src/own.js', 'src/price.sh', 'test/tax3.test.sh']);
});

test("nothing is committed in a submodule, in mid-rebase, or over a hand's edit between two runs", async () => {
  const library = folderWith({ 'README.md': 'One\n' });
  committed(library);
  const { begin, server, git, project } = await inRepository({ 'NOTES.md': 'One\n' });
  git('-c', 'protocol.file.allow=always', 'submodule', 'add', '-q', library, 'library');
  git('commit', '-qm', 'Add a library');
  async function refusalAfter(path, old_text, follows) {
    const run = await begin({ follows });
    await run.edit('implementation', { path, old_text, new_text: 'Two' });
    return [run.id, await server.refusal('commit', { run: run.id })];
  }
  expect((await refusalAfter('library/README.md', 'One'))[1]).toContain('belongs to a submodule');
  git('-c', 'sequence.editor=echo break >', 'rebase', '-qi', 'HEAD');
  const [first, refusal] = await refusalAfter('NOTES.md', 'One');
  expect(refusal).toContain('A rebase is in progress');
  git('rebase', '--quit');
  writeFiles(project, { 'NOTES.md': 'Mine\n' });
  expect((await refusalAfter('NOTES.md', 'Mine', first))[1]).toContain(`NOTES.md changed after run ${first}`);
});

needs('bwrap')('a detached worktree commits odd names, modes, links and a file that became a folder', async () => {
  const main = folderWith({ ...pricing, 'docs/old name.md': 'One\n', 'docs/part.md': 'Two\n', 'docs/x.md': 'x\n' });
  const project = join(folderWith(), 'worktree');
  committed(main)('worktree', 'add', '-q', '--detach', project);
  writeFiles(main, { '.git/hooks/commit-msg': '#!/bin/sh\necho "Seen: yes" >>"$1"\n' });
  chmodSync(join(main, '.git/hooks/commit-msg'), 0o755);
  const server = await connect(project);
  const run = await server.start('orchestrate', { tier: 'trivial' });
  await run.call('implementation', 'move_file', { path: 'docs/old name.md', to: 'docs/é "n"\t*[x].md' });
  const command = 'cd docs; rm part.md; mkdir part.md; echo >part.md/a.md; chmod +x x.md; ln -s x.md l.md; echo >:c.md';
  await run.call('implementation', 'run_command', { command });
  await fixTax(run);
  await run.submit('review', { verdict: 'approved' });
  expect((await server.call('commit', { run: run.id, message: '#12 Tax\n' })).message).toMatch(/^#12 Tax\s*Seen: yes/);
  expect(gitIn(project)('status', '--porcelain')).toBe('');
});
