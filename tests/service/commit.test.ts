import { execFileSync } from 'node:child_process';
import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, writeFiles } from '../support/folders.ts';
import { committed } from '../support/git.ts';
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
  hook('pre-commit', `git stash -q && git stash pop -q --index || exit 1; echo >${outside}/kept.txt; true`);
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
