import { existsSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, writeFiles } from '../support/folders.ts';
import { committed } from '../support/git.ts';
import { change, scripts } from '../support/scripts.ts';
import { connect, contentOf } from '../support/server.ts';
import { runCli } from '../support/terminal.ts';
import { acceptingAll, answering, withForms } from './situations.ts';

async function isolated(files = {}, options = {}) {
  const project = folderWith({ ...scripts, ...files });
  const git = committed(project);
  const server = await connect(project, options);
  async function begin(args = {}) {
    const run = await server.start('orchestrate', { tier: 'trivial', isolate: true, ...args });
    const write = async (contents) => {
      for (const [path, content] of Object.entries(contents)) {
        await run.call('implementation', 'read_files', { paths: [path] }).catch(() => {});
        await run.call('implementation', 'write_file', { path, content });
      }
    };
    const handIn = async (output = {}) => {
      const reply = await run.submit('implementation', output);
      return reply.startsWith('Phase: review') ? run.submit('review', { verdict: 'approved' }) : reply;
    };
    return { ...run, checkout: run.first.checkout, write, handIn };
  }
  return { project, git, server, begin };
}

test('isolated runs see uncommitted work, merge one by one into what the project is then, and can be undone', async () => {
  const { project, git, server, begin } = await isolated({ 'tax.sh': 'echo 1\n', 'old.txt': '' });
  writeFiles(project, { 'notes.txt': 'mine\n' });
  const gitState = () => [
    git('for-each-ref'),
    git('worktree', 'list'),
    git('ls-files', '-s'),
    git('config', '-l'),
    contentOf(project, '.git/info/exclude'),
  ];
  const before = gitState();
  const [one, two] = [await begin(), await begin()];
  expect(await one.call('implementation', 'run_command', { command: 'git status --short; git log --format=%s' })).toBe(
    'Exit code 0.\n?? notes.txt\nStart',
  );
  await one.write(change('price', 12));
  await two.write(change('tax', 2));
  await two.call('implementation', 'delete_file', { path: 'old.txt' });
  expect(git('status', '--short')).toBe('?? notes.txt');

  expect(await one.handIn()).toContain('Status: verified');
  writeFiles(project, { 'notes.txt': 'mine, and more\n' });
  expect(await two.handIn()).toContain('Status: verified');
  expect(await two.status()).toMatchObject({ touched_files: ['old.txt', 'tax.sh', 'test/tax-2.test.sh'] });
  expect(['price.sh', 'tax.sh', 'notes.txt'].map((path) => contentOf(project, path))).toEqual([
    'echo 12\n',
    'echo 2\n',
    'mine, and more\n',
  ]);
  expect([existsSync(one.checkout), existsSync(two.checkout), gitState()]).toEqual([false, false, before]);
  expect((await runCli(['verify', two.id], { cwd: project, home: server.home })).code).toBe(0);

  await server.call('commit', { run: one.id });
  await server.call('undo', { run: two.id });
  expect(git('status', '--short')).toBe('?? notes.txt');
  expect(git('show', '--format=', '--name-only')).toBe('price.sh\ntest/price-12.test.sh');
});

test('a conflict goes back to the agent, and so do changes that are fine apart and broken together', async () => {
  const { project, begin } = await isolated();
  const run = await begin();
  await run.write(change('price', 12));
  writeFiles(project, { 'price.sh': 'echo 11\n' });
  expect(await run.handIn()).toMatch(/Phase: implementation.*conflict with yours in price.sh/s);
  expect(contentOf(run.checkout, 'price.sh')).toMatch(/^<{7} current\necho 11\n=+\necho 12\n/);

  await run.write({ 'price.sh': 'echo 12\n' });
  writeFiles(project, { 'test/cheap.test.sh': '[ $(bash price.sh) -lt 12 ] || [ -e approved.txt ]\n' });
  expect(await run.handIn()).toMatch(/Phase: implementation.*a check fails that did not/s);
  expect(contentOf(project, 'price.sh')).toBe('echo 11\n');

  await run.write({ 'approved.txt': 'yes\n' });
  expect(await run.handIn()).toContain('Status: verified');
  expect(contentOf(project, 'price.sh')).toBe('echo 12\n');
});

test('a run with findings waits in its checkout, which prune spares, and is merged once a person accepts', async () => {
  const { project, server, begin } = await isolated({}, withForms);
  const [run, empty, given] = [await begin(), await begin(), await begin()];
  await run.write({ 'price.sh': 'echo 12\n' });
  expect(await run.handIn({ untested: 'It is only a label.' })).toContain(`the work is in ${run.checkout}`);
  await given.write({ 'price.sh': 'echo 13\n' });
  for (const { id } of [empty, given]) await server.call('cancel', { run: id });
  expect((await runCli(['prune', '--days', '0'], { cwd: project, home: server.home })).stdout).toBe(
    `${empty.id}\nDeleted 1 run.\n`,
  );
  expect([project, run.checkout, given.checkout].map((root) => contentOf(root, 'price.sh'))).toEqual([
    'echo 10\n',
    'echo 12\n',
    'echo 13\n',
  ]);

  writeFiles(project, { 'notes.txt': 'mine\n' });
  const forms = answering(server, acceptingAll);
  expect(await run.resume()).toMatchObject({ status: 'accepted' });
  expect([forms.length, contentOf(project, 'price.sh'), existsSync(run.checkout)]).toEqual([1, 'echo 12\n', false]);
});

test('a change to an ignored file, which no merge takes, is a finding', async () => {
  const { project, begin } = await isolated({ '.gitignore': '*.local\n' });
  const run = await begin();
  await run.write({ ...change('price', 12), 'price.local': '12\n' });
  await run.call('implementation', 'run_command', { command: 'echo 1 > tax.local' });
  expect(await run.handIn()).toMatch(/Status: needs_review.*will lack the change to price.local, tax.local/s);
  expect(contentOf(project, 'price.sh')).toBe('echo 10\n');
});

test('the refusal of a second run names isolate, whose merge waits for the run that holds the project', async () => {
  const { project, server, begin } = await isolated();
  const holder = await begin({ isolate: false });
  expect(await server.refusal('orchestrate', { task: 'More' })).toContain('isolate: true');
  const run = await begin();
  await run.write(change('price', 12));
  const ending = run.handIn();
  await expect.poll(async () => (await run.status()).notes?.join(), { timeout: 60_000 }).toContain('A merge waits');
  expect(contentOf(project, 'price.sh')).toBe('echo 10\n');
  await server.call('cancel', { run: holder.id });
  expect(await ending).toContain('Status: verified');
});

test('a checkout has the dependencies, its own workspace packages and editable installs, and what .worktreeinclude lists', async () => {
  const top = folderWith({
    '.gitignore': 'node_modules/\nvenv/\n*.local\n.env\n',
    'shared.txt': 'shared\n',
    'app/.worktreeinclude': 'wanted.local\n',
    'app/wanted.local': 'wanted\n',
    'app/other.local': '',
    'app/.env': 'TOKEN=abcdefgh12345678\n',
    'app/packages/own/index.js': 'module.exports = "old";\n',
    'app/node_modules/installed/index.js': 'module.exports = "installed";\n',
    'app/venv/pyvenv.cfg': '',
    'app/lib/tip.py': '',
  });
  const project = join(top, 'app');
  writeFiles(project, { 'venv/lib/python3.12/site-packages/tip.pth': `${project}/lib\n` });
  mkdirSync(join(project, 'node_modules/@app'));
  symlinkSync('../../packages/own', join(project, 'node_modules/@app/own'));
  committed(top);
  const server = await connect(project, { ownProcess: true });
  const run = await server.start('orchestrate', { tier: 'trivial', isolate: true });
  const { checkout } = run.first;
  await run.call('implementation', 'edit_file', { path: 'packages/own/index.js', old_text: 'old', new_text: 'new' });
  const command = `node -p 'require("installed") + " " + require("@app/own")'; cat wanted.local ../shared.txt; echo $PYTHONPATH; wc -c <${project}/.env; touch node_modules/installed/x`;
  expect(await run.call('implementation', 'run_command', { command })).toMatch(
    new RegExp(`installed new\nwanted\nshared\n${checkout}/lib\n(0|.*denied)\n.*Read-only`),
  );
  const read = await run.call('implementation', 'read_files', { paths: ['node_modules/installed/index.js'] });
  expect(read).toContain('"installed"');
  expect(readdirSync(checkout)).not.toContain('other.local');
  expect((await run.status()).touched_files).toEqual(['packages/own/index.js']);
});

test('without a sandbox to keep them apart, the suites of two checkouts run in turn', async () => {
  const port = join(folderWith(), 'port');
  const test = `mkdir ${port} || touch ${port}-clashed; sleep 0.3; rmdir ${port}; false`;
  const { begin } = await isolated(
    { '.gatechart/config.json': JSON.stringify({ checks: { test } }) },
    { args: ['--no-sandbox'] },
  );
  await Promise.all([begin(), begin()]);
  expect(existsSync(`${port}-clashed`)).toBe(false);
});
