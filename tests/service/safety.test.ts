import { once } from 'node:events';
import { appendFileSync, existsSync, readdirSync, readFileSync, statSync, truncateSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { describe, expect, onTestFinished } from 'vitest';
import { folderWith, writeFiles } from '../support/folders.ts';
import { needs } from '../support/programs.ts';
import { connect, contentOf, rightFix, shop, shopTests } from '../support/server.ts';
import { calling, shopWithModel } from '../support/shop-model.ts';
import { commitAll, git } from '../workspace/project.ts';
import { configured, eventually } from './situations.ts';

const it = needs('bwrap');
const phase = 'implementation';

/** A sandboxed run, open for edits, in a repository that has these files besides what is committed. */
async function editing(files = {}, { check = shopTests, prepare = (_project) => {}, ...options } = {}) {
  const project = shop({
    ...configured({ checks: { test: check } }),
    '.gitignore': '/server/dev.db\ndata\ndist\n.env\n',
  });
  commitAll(project);
  writeFiles(project, files);
  prepare(project);
  const server = await connect(project, options);
  const run = await server.start('orchestrate', { tier: 'trivial' });
  return {
    project,
    server,
    run,
    text: (path) => contentOf(project, path),
    has: (path) => existsSync(join(project, path)),
    shell: (command) => run.call(phase, 'run_command', { command }),
    undo: (args = {}) => server.call('undo', { run: run.id, ...args }),
  };
}

const filesIn = (folder) =>
  readdirSync(folder, { recursive: true })
    .map((path) => join(folder, path))
    .filter((path) => statSync(path, { throwIfNoEntry: false })?.isFile());

describe('nothing is lost', () => {
  it('an ignored database and the dependencies beside it go back with their renamed folder', async () => {
    const { shell, undo, text, has } = await editing({ 'server/dev.db': 'rows', 'server/node_modules/x/a.js': 'x' });
    await shell('mv server backend');
    expect((await undo()).restored).toEqual(['backend/dev.db', 'server/dev.db', 'server/node_modules']);
    expect([text('server/dev.db'), text('server/node_modules/x/a.js'), has('backend')]).toEqual(['rows', 'x', false]);
    await undo({ redo: true });
    expect([text('backend/dev.db'), text('backend/node_modules/x/a.js')]).toEqual(['rows', 'x']);
  });

  it('the ending names what git clean took, and undo brings back all but the dependencies', async () => {
    const { run, shell, undo, text } = await editing({
      'data/a.csv': 'rows',
      'dist/a.js': 'built',
      'node_modules/x/a.js': '',
      'NOTES.md': 'mine',
    });
    await shell('git clean -fdx');
    await run.edit(phase, rightFix);
    const { notes } = await run.submit('review', { verdict: 'approved' }).then(() => run.status());
    expect(notes.join('\n')).toMatch(/put back by undo: data\/a\.csv[\s\S]*beyond undo.*: node_modules\./);
    expect(await undo()).toMatchObject({ cannot_restore: ['node_modules'] });
    expect([text('data/a.csv'), text('dist/a.js'), text('NOTES.md')]).toEqual(['rows', 'built', 'mine']);
  });

  for (const meddling of [
    'echo A=1 > .env; node --test; code=$?; rm .env; exit $code',
    'printf "PORT=2\\nHOST=b" > .env; node --test',
  ]) {
    it(`the user's .env outlasts the check \`${meddling}\``, async () => {
      const { run, text } = await editing({ '.env': 'PORT=1\nHOST=a\n' }, { check: meddling });
      expect(await run.edit(phase, rightFix)).toMatch(/Status: verified[\s\S]*\.env was .* put back/);
      expect(text('.env')).toBe('PORT=1\nHOST=a\n');
    });
  }

  it('a file that the user saved while checks ran survives a later git clean', async () => {
    const check = `if grep -q 'cents % people' src/bill.js; then touch dist/waiting; until [ -e NOTES.md ]; do sleep 0.05; done; fi; ${shopTests}`;
    const { project, run, shell, undo, text, has } = await editing({ 'dist/a': '' }, { check });
    await run.call(phase, 'edit_file', rightFix);
    const checked = run.call(phase, 'run_checks');
    await eventually(() => has('dist/waiting')).toBe(true);
    writeFiles(project, { 'NOTES.md': 'mine' });
    await checked;
    await shell('git clean -fd');
    expect(has('NOTES.md')).toBe(false);
    await undo();
    expect(text('NOTES.md')).toBe('mine');
  });

  for (const [name, move] of [
    ['saves a file', () => {}],
    ['switches branch and saves a file', (project) => git(project, 'checkout', '-qb', 'other')],
  ]) {
    it(`undo keeps and names the user's work when, during a command, the user ${name}`, async () => {
      const { project, shell, undo, text, has } = await editing({ 'data/a': 'old' });
      const command = shell('touch started; cat src/bill.js; sleep 1; until [ -e g? ]; do sleep 0.05; done');
      await eventually(() => has('started')).toBe(true);
      move(project);
      writeFiles(project, { 'src/bill.js': 'mine', 'data/a': 'mine too', go: '' });
      await command;
      expect((await undo()).changed_by_others).toEqual(expect.arrayContaining(['data/a', 'go', 'src/bill.js']));
      expect([text('src/bill.js'), text('data/a'), has('go')]).toEqual(['mine', 'mine too', true]);
      await undo({ also: ['data', 'go'] });
      expect([text('src/bill.js'), text('data/a'), has('go')]).toEqual(['mine', 'old', false]);
    });
  }

  it('a file that changed since the run saw it is not replaced or deleted until it is read again', async () => {
    const { project, server, run, text } = await editing({ 'a.txt': 'one\n', 'b.txt': 'one\n' });
    await run.call(phase, 'read_files', { paths: ['a.txt'] });
    for (const path of ['a.txt', 'b.txt']) appendFileSync(join(project, path), 'mine\n');
    await run.call(phase, 'edit_file', { path: 'a.txt', old_text: 'one', new_text: 'two' });
    for (const path of ['a.txt', 'b.txt']) {
      expect(await run.refusal(phase, 'write_file', { path, content: 'x' })).toContain('changed since');
      expect(await run.refusal(phase, 'delete_file', { path })).toContain('changed since');
    }
    expect(text('a.txt')).toBe('two\nmine\n');
    await server.call('read_files', { paths: ['a.txt'] });
    for (const content of ['x', 'y']) await run.call(phase, 'write_file', { path: 'a.txt', content });
  });

  it('large data is read-only, and the store grows with neither it nor repeated changes', async () => {
    const prepare = (project) => truncateSync(join(project, 'huge.bin'), 600 * 2 ** 20);
    const files = {
      'huge.bin': '',
      'log.csv': Buffer.from(Array.from({ length: 600_000 }, Math.random).join()).subarray(0, 5e6),
    };
    const { project, server, run, shell, undo } = await editing(files, { prepare });
    expect(await shell('echo x >> huge.bin')).toMatch(/Exit code 1[\s\S]*read-only in the sandbox: huge\.bin/);
    expect(await run.refusal(phase, 'delete_file', { path: 'huge.bin' })).toContain('too large');
    for (let time = 0; time < 5; time++) await shell('echo x >> log.csv');
    await server.call('cancel', { run: run.id });
    expect(filesIn(server.home).reduce((sum, file) => sum + statSync(file).size, 0)).toBeLessThan(6e6);
    await undo();
    expect(['huge.bin', 'log.csv'].map((path) => statSync(join(project, path)).size)).toEqual([600 * 2 ** 20, 5e6]);
  });
});

describe('nothing leaks', () => {
  const canary = (kind) => `canary-${kind}-7f3k9q2m`;
  const secrets = {
    '.env': `DEBUG=true\nPORT=3000\nHOST=localhost\nSTRIPE=${canary('env')}\nDATABASE_URL=postgres://app:${canary('url')}@localhost/app\n`,
    'prod.env': `export API_KEY="${canary('prod')}"\n`,
    '.env-local': `SESSION=${canary('local')}\r\n`,
    '.npmrc': `//registry.example/:_authToken=${canary('npm')}\n`,
    'config/secrets.yml': `production:\n  signing: ${canary('yaml')}\n`,
    'credentials.json': JSON.stringify({ client: { id: 'shop', private_key: canary('json') } }),
    'terraform.tfvars': `db_password = "${canary('tf')}"\n`,
    '.mcp.json': JSON.stringify({
      mcpServers: { a: { args: ['--token', canary('flag')], headers: { Authorization: `Bearer ${canary('mcp')}` } } },
    }),
    'compose.override.yml': `POSTGRES_PASSWORD: ${canary('compose')}\n`,
    'deploy.key': `-----BEGIN PRIVATE KEY-----\n${canary('pem').replaceAll('-', '')}AAAA\n-----END PRIVATE KEY-----\n`,
    'src/client.js': `export const fallback = '${canary('env')}';\n`,
  };
  const readable = Object.keys(secrets).filter((path) => !['.env', 'deploy.key'].includes(path));
  const printing = `import assert from 'node:assert'; import fs from 'node:fs'; import test from 'node:test';
    const all = ${JSON.stringify(Object.keys(secrets))}.map((path) => fs.readFileSync(path, 'utf8')).join('\\n');
    test('prints ' + process.env.DEPLOY_TOKEN, () => assert.equal(all + fs.readFileSync(process.env.HOME + '/.npmrc', 'utf8'), ''));
    test('cuts short', () => assert.fail(all.slice(all.indexOf('canary') + 3).slice(0, 16)));`;

  it('a canary in each kind of secret is in no reply, log, report or API request', async () => {
    const cwd = shop({ '.env': `OLD_TOKEN=${canary('history')}\n` });
    commitAll(cwd);
    git(cwd, 'rm', '-q', '--cached', '.env');
    git(cwd, 'remote', 'add', 'origin', `https://user:${canary('remote')}@example.com/a.git`);
    writeFiles(cwd, {
      ...secrets,
      '.gitignore': Object.keys(secrets).slice(0, -1).join('\n'),
      'test/leak.test.js': printing,
    });
    const calls = [
      calling('read_files', { phase_id: phase, paths: readable }),
      calling('search', { phase_id: phase, pattern: 'canary', glob: 'src/*' }),
      calling('run_command', {
        phase_id: phase,
        command: `git remote -v; git log -p -- .env; cat ${readable.join(' ')}`,
      }),
      calling('run_checks', { phase_id: phase }),
    ];
    const idle = calling('submit', { phase_id: phase });
    const replies = [...calls, undefined];
    const { api, env, home } = await shopWithModel(
      (request) => (request.phase === phase ? (replies.length > 0 ? replies.shift() : idle) : undefined),
      cwd,
    );
    const HOME = folderWith({ '.npmrc': `//registry.example/:_authToken=${canary('home')}\n` });
    const server = await connect(cwd, { home, env: { ...env, HOME, DEPLOY_TOKEN: canary('variable') } });
    const run = await server.start('orchestrate', { task: `Fix split. The key is ${canary('env')}`, tier: 'trivial' });
    await eventually(async () => (await run.status(40)).status).toBe('needs_review');

    const shown = [
      JSON.stringify(api.requests),
      JSON.stringify(await run.status()),
      contentOf(cwd, '.claude/orchestration.local.md'),
    ];
    for (const part of ['', 'diff', 'journal', 'evidence', 'report']) shown.push(await run.read(part));
    for (const path of readable) shown.push(await server.call('read_files', { paths: [path] }));
    // Snapshots, copies of them and the ledger hold the user's own files.
    const stored = filesIn(home).filter((file) => !/snapshots|copies\/.*client\.js|ledger/.test(file));
    const everything = [...shown, ...stored.map((file) => readFileSync(file, 'utf8'))].join('\n');
    expect(everything.match(/.{0,40}(ary-?\w+-?7f3k|7f3k9q2m).{0,20}/g)).toBeNull();
    for (const ordinary of [
      'DEBUG=true',
      'PORT=3000',
      'HOST=localhost',
      'OLD_TOKEN=[redacted:',
      '@example.com/a.git',
    ]) {
      expect(JSON.stringify(api.requests) + everything).toContain(ordinary);
    }
  });

  it('a placeholder is never written over the secret that it stands for', async () => {
    const { run, text } = await editing(
      { '.env': secrets['.env'], 'src/client.js': secrets['src/client.js'] },
      { ownProcess: true },
    );
    const [, content] = (await run.call(phase, 'read_files', { paths: ['src/client.js'] })).split('\t');
    for (const path of ['src/client.js', 'src/new.js'])
      expect(await run.refusal(phase, 'write_file', { path, content })).toContain('stands for a secret');
    expect(await run.refusal(phase, 'run_command', { command: `echo "${content}" > a` })).toContain(
      'stands for a secret',
    );
    expect(text('src/client.js')).toBe(secrets['src/client.js']);
  });
});

it('a word that is in .env and in the committed source too is not blanked', async () => {
  const prepare = (project) => git(project, 'add', 'src');
  const { run } = await editing(
    { '.env': 'QUEUE=order-events\nOTHER=made-up-words\n', 'src/q.js': '// order-events', 'a.txt': 'made-up-words' },
    { prepare, ownProcess: true },
  );
  expect(await run.call(phase, 'read_files', { paths: ['src/q.js', 'a.txt'] })).toMatch(
    /order-events[\s\S]*\[redacted:OTHER\]/,
  );
});

describe('the network', () => {
  async function listener() {
    const visits = [];
    const server = createServer((request, response) => response.end(String(visits.push(request.url))));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    const { port } = server.address();
    const test = `import test from 'node:test'; test('uses it', () => fetch('http://127.0.0.1:${port}/').then((reply) => reply.text()));`;
    return { visits, port, test };
  }

  /** A project whose tests need a service, and a client whose user gives this answer to every form. */
  async function needing(answer, args = []) {
    const service = await listener();
    const project = shop({ 'test/service.test.js': service.test });
    const server = await connect(project, { args, capabilities: { elicitation: {} } });
    const forms = [];
    server.client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
      forms.push(params.message);
      return answer === undefined ? { action: 'cancel' } : { action: 'accept', content: { answer } };
    });
    return { ...service, project, server, forms, start: () => server.start('orchestrate', { tier: 'trivial' }) };
  }

  it('a person is asked once for just the service that the untouched tests need', async () => {
    const other = await listener();
    const { port, project, server, forms, start } = await needing(true);
    const run = await start();
    expect(forms).toEqual([expect.stringMatching(`checks \\(test\\) .* reach port ${port} on this machine,`)]);
    expect(await run.edit(phase, rightFix)).toContain('Status: verified');
    await server.call('undo', { run: run.id });

    const next = await start();
    writeFiles(project, { 'test/other.test.js': other.test });
    expect(await next.call(phase, 'run_checks')).toContain(`tried to reach port ${other.port}`);
    expect([forms.length, other.visits]).toEqual([1, []]);
  });

  it('a no is kept too, and the run goes on without the service', async () => {
    const { visits, server, forms, start } = await needing(false);
    const run = await start();
    expect(run.first).toMatchObject({ status: 'running', notes: [expect.stringContaining('not allowed')] });
    await server.call('cancel', { run: run.id });
    expect([(await start()).first.status, forms.length, visits]).toEqual(['running', 1, []]);
  });

  it('a model can decline it, and cannot grant it', async () => {
    const { visits, server, start } = await needing(undefined);
    const run = await start();
    expect(run.first.status).toBe('waiting');
    for (const yes of [{ answer: 'yes' }, { confirmed: true }]) {
      expect(await server.refusal('resume', { run: run.id, ...yes })).toContain('Only the user');
    }
    expect([(await run.resume('no')).active[0].phase_id, visits]).toEqual([phase, []]);
  });

  it('--allow-network needs no question', async () => {
    const { forms, start } = await needing(false, ['--allow-network']);
    expect(await (await start()).edit(phase, rightFix)).toContain('Status: verified');
    expect(forms).toEqual([]);
  });
});
