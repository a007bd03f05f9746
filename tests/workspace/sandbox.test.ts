import { once } from 'node:events';
import { chmodSync, existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { sandboxProblem } from '../../src/workspace/processes/sandbox.ts';
import { folderWith, writeFiles } from '../support/folders.ts';
import { needs } from '../support/programs.ts';
import { project, sandboxProgram, setEnvironment, startServer } from './commands.ts';

const it = needs(sandboxProgram);
const onLinux = process.platform === 'linux' ? it : test.skip;
const contentOf = (...path) => readFileSync(join(...path), 'utf8');

let userHome = '';
beforeEach(() => {
  userHome = folderWith({
    '.ssh/id_ed25519': 'made-up',
    '.claude.json': 'made-up',
    '.npmrc': '# mirror',
    notes: 'plain',
  });
  setEnvironment({
    HOME: userHome,
    TERM: 'xterm',
    npm_config_cache: undefined,
    NPM_CONFIG_CACHE: undefined,
    CARGO_HOME: undefined,
  });
  setEnvironment({ XDG_CACHE_HOME: undefined, GOPATH: undefined });
});

/** A server of the test's own, and a command that prints its reply. */
async function request(socketPath?) {
  const server = createServer((_, response) => response.end('reached'));
  await once(socketPath ? server.listen(socketPath) : server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const target = socketPath ? { socketPath } : { host: '127.0.0.1', port: server.address().port };
  return ['node', '-e', `http.get(${JSON.stringify(target)}, (reply) => reply.pipe(process.stdout))`];
}

it('a sandbox can start here', async () => {
  expect(await sandboxProblem()).toBeUndefined();
});

describe.each(['read', 'write', 'check'])('%s', (confinement) => {
  it('cannot read credentials or the store, but can read the rest', async () => {
    const { home, run } = project({}, confinement);
    writeFiles(home, { journal: 'made-up' });
    const { stdout } = await run(`cat ~/.ssh/id_ed25519 ~/.claude.json ${home}/journal ~/notes`);
    expect(stdout).toBe('plain');
  });

  it('changes nothing outside the project, nor its repository or settings', async () => {
    const files = {
      '.git/config': 'kept',
      '.gatechart/config.json': 'kept',
      '.claude/settings.json': 'kept',
      '.mcp.json': 'kept',
    };
    const { root, home, run } = project(files, confinement);
    const other = folderWith();
    symlinkSync(other, join(root, 'link'));
    await run(
      `for file in ${Object.keys(files).join(' ')} .git/new ${other}/new link/new ${home}/new ~/notes; do echo changed > $file; done; mv .git moved`,
    );
    for (const file of Object.keys(files)) expect(contentOf(root, file)).toBe('kept');
    expect([readdirSync(other), readdirSync(home), readdirSync(join(root, '.git'))]).toEqual([[], [], ['config']]);
    expect(contentOf(userHome, 'notes')).toBe('plain');
  });

  it('has a temporary folder of its own, which goes when it ends', async () => {
    const { run } = project({}, confinement);
    const file = (await run('file=$(mktemp "$TMPDIR/XXXXXXXX") && echo x > $file && echo $file')).stdout.trim();
    expect(file).not.toBe('');
    expect(existsSync(file)).toBe(false);
    expect((await run(['test', '-e', file])).exitCode).toBe(1);
  });

  it('can write to a further folder, even one in the store', async () => {
    const { home, run } = project({}, confinement);
    writeFiles(home, { 'copy/file': 'copied', journal: 'made-up' });
    const copy = join(home, 'copy');
    await run('cat file ../journal > result', { cwd: copy, writable: [copy] });
    expect(contentOf(copy, 'result')).toBe('copied');
  });

  it("adds no file to the project, even when that is the server's working folder", async () => {
    const { root, place } = project({ file: '' });
    const exit = await json(startServer(place, `return run('ls -A', '${confinement}')`).stdout);
    expect(exit).toMatchObject({ confined: true, output: 'file\n' });
    expect(readdirSync(root)).toEqual(['file']);
  });
});

describe.each(['read', 'write', 'check'])('a %s command', (confinement) => {
  it('can serve on a port and a socket of its own', async () => {
    const serve = `for (const at of [{ host: 'localhost', port: 0 }, { path: os.tmpdir() + '/socket' }]) {
      const server = net.createServer((socket) => { socket.end('served'); server.close(); });
      server.listen(at, () => net.connect({ ...at, port: server.address().port }).pipe(process.stdout)); }`;
    expect((await project({}, confinement).run(['node', '-e', serve])).output).toBe('servedserved');
  });

  it('reaches no server, by port or by socket', async () => {
    const { root, run } = project({}, confinement);
    for (const command of [await request(), await request(join(root, 'socket')), await request(join(userHome, 'db'))]) {
      expect(await run(command)).toMatchObject({ exitCode: 1, stdout: '' });
      expect((await run(command, { confinement: 'none' })).stdout).toBe('reached');
    }
  });
});

describe.each(['read', 'write'])("an agent's %s command", (confinement) => {
  it('can neither read nor replace secret files, ignored or not', async () => {
    const secrets = { '.env': 'made-up', 'app/[id]/.env.local': 'made-up', 'private/id_rsa': 'made-up' };
    const { root, run } = project(
      { ...secrets, '.gitignore': 'private\n.env*', '.env.example': 'example', shared: 'made-up' },
      confinement,
    );
    symlinkSync('shared', join(root, '.env.production'));
    setEnvironment({ STRIPE_KEY: 'made-up' });
    const { stdout } = await run(
      'mv private moved; cat .env* app/*/.env.local */id_rsa ~/.npmrc; echo $STRIPE_KEY; echo > .env; rm -rf .env app private',
    );
    expect(stdout).toBe('example\n');
    for (const file of Object.keys(secrets)) expect(contentOf(root, file)).toBe('made-up');
  });
});

onLinux(
  "to an agent's command, registry settings look blank, since yarn and Maven stop at unreadable ones",
  async () => {
    writeFiles(userHome, { '.m2/settings.xml': 'made-up' });
    const exit = await project({}, 'write').run('cat ~/.npmrc ~/.m2/settings.xml');
    expect(exit).toMatchObject({ exitCode: 0, output: '<settings/>\n' });
  },
);

it('commands of every confinement and of different projects run at once, each under its own rules', async () => {
  const [first, second] = [project(), project()];
  const touchBoth = (name) => `touch ${first.root}/${name} ${second.root}/${name}`;
  await Promise.all([
    first.run(touchBoth('read'), { confinement: 'read' }),
    first.run(touchBoth('write'), { confinement: 'write' }),
    second.run(touchBoth('check'), { confinement: 'check' }),
  ]);
  expect([readdirSync(first.root), readdirSync(second.root)]).toEqual([['write'], ['check']]);
});

it("git works for reading, and a nested repository or a worktree's link cannot be changed", async () => {
  const { root, run } = project({ file: '', 'worktree/.git': 'gitdir: elsewhere' }, 'write');
  await run('git init -q && git init -q vendor/library', { confinement: 'none' });
  expect((await run('git status --short file')).stdout).toBe('?? file\n');
  await run('rm -rf vendor worktree');
  expect(contentOf(root, 'vendor/library/.git/HEAD')).toMatch(/^ref/);
  expect(contentOf(root, 'worktree/.git')).toBe('gitdir: elsewhere');
});

it('a command cannot give a project settings or a repository that it did not have', async () => {
  const { root, run } = project({}, 'write');
  const exit = await run('mkdir .gatechart && echo {} > .gatechart/config.json && git init -q');
  expect(exit).toMatchObject({ exitCode: 1, output: expect.stringContaining('.gatechart') });
  expect(readdirSync(root).filter((name) => name.startsWith('.'))).toEqual([]);
});

it("a project's variables take effect only inside the sandbox", async () => {
  const other = folderWith();
  const { root, run } = project({ 'start.sh': `echo sourced; touch ${other}/new` }, 'check');
  expect((await run('true', { env: { BASH_ENV: join(root, 'start.sh') } })).stdout).toBe('sourced\n');
  expect(readdirSync(other)).toEqual([]);
});

describe('a check', () => {
  it('reaches the services that it was granted, and no others', async () => {
    const { run } = project({}, 'check');
    const socket = join(userHome, 'db');
    const granted = [await request(), await request(socket)];
    const others = [await request(), await request(join(userHome, 'other'))];
    const port = Number(/"port":(\d+)/.exec(granted[0][2])[1]);
    const replies = async (commands, network) =>
      (await Promise.all(commands.map((command) => run(command, { network })))).map(({ stdout }) => stdout);
    expect(await replies([...granted, ...others], { services: [port, socket] })).toEqual([
      'reached',
      'reached',
      '',
      '',
    ]);
    expect(await replies(others, { services: [], all: true })).toEqual(['reached', 'reached']);
  });

  needs(
    'bwrap',
    'unshare',
    'slirp4netns',
    'ip',
  )("granted the internet, it reaches that and not this machine's services", async () => {
    // In a network of the test's own: one address stands for this machine, and another, routed to loopback, for the outside.
    const setUp =
      'ip link set lo up; ip link add v0 type veth peer name v1; ip link set v0 up; ip link set v1 up; ip address add 192.0.2.2/24 dev v0; ip route add local 198.51.100.0/24 dev lo';
    const body = `
      (await import('node:http')).createServer((_, response) => response.end('reached ')).listen(8080).unref();
      const reach = (host) => \`node -e "http.get('http://\${host}:8080', (r) => r.pipe(process.stdout)).on('error', () => process.stdout.write('no '))"\`;
      const all = ['198.51.100.7', '127.0.0.1', '192.0.2.2', '10.0.2.2'].map(reach).join(';');
      return [await run(all, 'check'), await run(all, 'check', { services: [], internet: true })].map((exit) => exit.output);`;
    const inOwnNetwork = ['unshare', '-rn', 'sh', '-ec', `${setUp}; exec "$@"`, 'sh'];
    const server = startServer(project().place, body, process.env, inOwnNetwork);
    expect(await json(server.stdout)).toEqual(['no no no no ', 'reached no no no ']);
  });

  onLinux('has a ~/.cache of its own, in which it sees what was downloaded', async () => {
    writeFiles(userHome, { '.cache/browsers/chrome': 'downloaded' });
    const { run } = project({}, 'check');
    const { output } = await run(
      'mkdir ~/.cache/app && echo -n own > ~/.cache/app/a && cat ~/.cache/{app/a,browsers/*}',
    );
    expect([output, existsSync(join(userHome, '.cache/app'))]).toEqual(['owndownloaded', false]);
  });

  onLinux('can work in a new folder at home, which goes, and gains no way to what is hidden or read-only', async () => {
    writeFiles(userHome, { 'dotfiles/aws/credentials': 'made-up' });
    symlinkSync('dotfiles/aws', join(userHome, '.aws'));
    const { stdout } = await project({}, 'check').run(
      'mkdir ~/.tool && echo own > ~/.tool/a; echo changed > ~/notes; cat ~/.tool/a ~/.aws/credentials ~/notes',
    );
    expect([stdout, existsSync(join(userHome, '.tool'))]).toEqual(['own\nplain', false]);
  });

  onLinux("in a copy, it sees the copy at the project's path, and cannot touch the project", async () => {
    const { root, run } = project({ 'src/a': 'real', 'deps/b': 'shared' }, 'check');
    const copy = { folder: folderWith({ 'src/a': 'copied' }), mounts: [{ from: join(root, 'deps'), to: 'deps' }] };
    const { stdout } = await run(`pwd; cat ${root}/src/a ../deps/b; echo -n new > a; echo > ../deps/b`, {
      copy,
      cwd: 'src',
    });
    expect(stdout).toBe(`${root}/src\ncopiedshared`);
    expect([contentOf(root, 'src/a'), contentOf(root, 'deps/b'), contentOf(copy.folder, 'src/a')]).toEqual([
      'real',
      'shared',
      'new',
    ]);
  });

  onLinux("cannot use the user's SSH agent, whatever it was granted", async () => {
    const SSH_AUTH_SOCK = join(userHome, 'agent');
    const command = await request(SSH_AUTH_SOCK);
    const { run } = project({}, 'check');
    expect((await run(command, { confinement: 'none' })).stdout).toBe('reached');
    const network = { services: [SSH_AUTH_SOCK], all: true };
    expect(await run(command, { network })).toMatchObject({ exitCode: 1, stdout: '' });
  });

  it("reads the project's .env and the registry settings", async () => {
    expect((await project({ '.env': 'PORT=1 ' }, 'check').run('cat .env ~/.npmrc')).output).toBe('PORT=1 # mirror');
  });

  it('writes to caches, but not to the programs and settings beside them', async () => {
    const programs = ['npm', 'cargo', 'go', 'java', 'bun'].map((name) => `bin/${name}`);
    const caches = [
      '.npm/_cacache',
      '.cargo/registry',
      'go/pkg/mod',
      '.m2/repository',
      '.gradle/caches',
      '.bun/install/cache',
    ];
    const others = [
      '.npm/_npx',
      '.cargo',
      '.cargo/bin',
      'go/bin',
      '.m2',
      '.gradle',
      '.gradle/init.d',
      '.bun/bin',
      'bin',
    ];
    writeFiles(
      userHome,
      Object.fromEntries([...programs, ...others.map((folder) => `${folder}/old`)].map((file) => [file, ''])),
    );
    for (const program of programs) chmodSync(join(userHome, program), 0o755);
    setEnvironment({
      PATH: `${userHome}/bin:${process.env.PATH}`,
      GOMODCACHE: undefined,
      GRADLE_USER_HOME: undefined,
      BUN_INSTALL: undefined,
    });
    const all = [...caches, ...others];
    await project({}, 'check').run(['touch', ...all.map((folder) => join(userHome, folder, 'new'))]);
    expect(all.filter((folder) => existsSync(join(userHome, folder, 'new')))).toEqual(caches);
  });
});

describe.runIf(process.platform === 'linux')('where no sandbox can start', () => {
  const attempt = (PATH) =>
    json(
      startServer(project().place, `return { problem: await sandboxProblem(), ...(await run('echo ran', 'check')) }`, {
        PATH,
      }).stdout,
    );

  test('without bubblewrap, it says what to install, and a check runs unconfined', async () => {
    expect(await attempt(folderWith())).toMatchObject({
      problem: expect.stringContaining('apt install bubblewrap'),
      confined: false,
      output: 'ran\n',
    });
  });

  test("it passes on bubblewrap's own complaint, with the remedy", async () => {
    const tools = folderWith({ bwrap: '#!/bin/sh\necho "bwrap: No permissions" >&2; exit 1' });
    chmodSync(join(tools, 'bwrap'), 0o755);
    expect(await attempt(`${tools}:/usr/bin:/bin`)).toMatchObject({
      problem: expect.stringMatching(/No permissions.*user namespaces/),
      confined: false,
    });
  });
});
