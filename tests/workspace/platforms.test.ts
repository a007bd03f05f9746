import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { dirname, join } from 'node:path';
import { json } from 'node:stream/consumers';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { settingsFrom } from '../../src/cli/settings.ts';
import { writeDurably } from '../../src/workspace/files/durable.ts';
import { gitBash } from '../../src/workspace/processes/git-bash.ts';
import { listeningServices, mayReach } from '../../src/workspace/processes/network.ts';
import { windowsSide } from '../../src/workspace/processes/policy.ts';
import { linuxRemedy } from '../../src/workspace/processes/remedies.ts';
import { folderWith, writeFiles } from '../support/folders.ts';
import { connect, contentOf, rightFix, shop } from '../support/server.ts';
import { project, setEnvironment, setPlatform, startServer } from './commands.ts';

/** Makes the next renames fail as another system's would. */
function failRenames(code, times = Infinity) {
  const real = fs.renameSync;
  const spy = vi.spyOn(fs, 'renameSync').mockImplementation((...paths) => {
    if (spy.mock.calls.length > times) return real(...paths);
    throw Object.assign(new Error(code), { code });
  });
  syncBuiltinESMExports();
  onTestFinished(() => {
    spy.mockRestore();
    syncBuiltinESMExports();
  });
}

describe('the store', () => {
  function storeOn(system, HOME) {
    const unset = { GATECHART_HOME: '', XDG_STATE_HOME: '', XDG_DATA_HOME: '', LOCALAPPDATA: '' };
    setEnvironment({ HOME, USERPROFILE: HOME, ...unset });
    const spy = setPlatform(system);
    const { home } = settingsFrom({ sandbox: true, maxCost: 1 });
    spy.mockRestore();
    return home.slice(HOME.length + 1);
  }
  const [plain, packaged] = ['AppData/Local', 'AppData/Local/Packages/Claude_x/LocalCache/Local'];

  test.each([
    ['linux', '.local/state/gatechart'],
    ['darwin', 'Library/Application Support/gatechart'],
    ['freebsd', '.local/share/gatechart'],
    ['win32', '.local/state/gatechart'],
  ])('on %s is in %s', (system, folder) => {
    expect(storeOn(system, folderWith())).toBe(folder);
  });

  test('on Windows is moved out of AppData with its runs, which can still be undone', async () => {
    const [profile, root] = [folderWith(), shop()];
    const former = join(profile, packaged, 'gatechart/Data');
    const run = await (await connect(root, { home: former })).start('orchestrate', { tier: 'trivial' });
    await run.edit('implementation', rightFix);

    const home = join(profile, storeOn('win32', profile));
    expect([home, fs.existsSync(former)]).toEqual([join(profile, '.local/state/gatechart'), false]);
    await (await connect(root, { home })).call('undo', { run: run.id });
    expect(contentOf(root, rightFix.path)).toContain(rightFix.old_text);
  });

  test('on Windows is used where it is until it can be moved, and never replaces another', () => {
    const profile = folderWith({ [`${plain}/gatechart/Data/a`]: 'first' });
    failRenames('EPERM', 1);
    expect(storeOn('win32', profile)).toBe(`${plain}/gatechart/Data`);
    expect(storeOn('win32', profile)).toBe('.local/state/gatechart');
    writeFiles(profile, { [`${packaged}/gatechart/Data/a`]: 'second' });
    expect(contentOf(profile, `${storeOn('win32', profile)}/a`)).toBe('first');
    expect(contentOf(profile, `${packaged}/gatechart/Data/a`)).toBe('second');
  });
});

describe('Windows', () => {
  test.each([
    ['EPERM', 3],
    ['EXDEV', Infinity],
  ])('a write gets past renames that give %s', (code, times) => {
    const folder = folderWith({ a: 'old' });
    setPlatform('win32');
    failRenames(code, times);
    writeDurably(join(folder, 'a'), 'new', folder);
    expect([fs.readdirSync(folder), contentOf(folder, 'a')]).toEqual([['a'], 'new']);
  });

  /** A drive with Git in `root`, WSL's bash first on PATH, and a git on PATH in `folder`. */
  function drive(root, folder) {
    const top = folderWith();
    const programs = {
      'Windows/System32/bash.EXE': 'echo WSL',
      [`${folder}/git.EXE`]: `echo '${top}/${root}/mingw64/libexec/git-core'`,
    };
    for (const [path, line] of Object.entries(programs)) {
      writeFiles(top, { [path]: `#!/bin/sh\n${line}` });
      fs.chmodSync(join(top, path), 0o755);
    }
    const bash = join(top, root, 'bin/bash.exe');
    fs.mkdirSync(dirname(bash), { recursive: true });
    fs.symlinkSync('/bin/bash', bash);
    return { bash, PATH: `${top}/Windows/System32:${top}/${folder}` };
  }

  test.each([
    ['Program Files/Git', 'Program Files/Git/cmd'],
    ['scoop/apps/git/current', 'scoop/shims'],
  ])("the bash of the Git in %s is found from %s, and never WSL's", async (root, folder) => {
    const { bash, PATH } = drive(root, folder);
    setPlatform('win32');
    expect(await gitBash({ PATH })).toBe(bash);
    fs.rmSync(bash);
    await expect(gitBash({ PATH })).rejects.toThrow('winget install Git.Git');
  });

  test('a command runs in that bash, unconfined, with Path read as PATH', async () => {
    const { bash, PATH } = drive('Git', 'shims');
    // The first command loads ripgrep and finds git, which have to be this machine's.
    const body = `
      await run('git --version', 'none');
      Object.defineProperty(process, 'platform', { value: 'win32' });
      process.env.Path = ${JSON.stringify(`${PATH}:/bin`)};
      delete process.env.PATH;
      const exits = [await run('echo "$BASH"; false | true', 'check'), await run(['echo', '$A *'], 'check')];
      return { problem: await sandboxProblem(), exits };`;
    expect(await json(startServer(project().place, body).stdout)).toMatchObject({
      problem: expect.stringContaining('WSL 2'),
      exits: [{ output: `${bash}\n`, exitCode: 1, confined: false }, { output: '$A *\n' }],
    });
  });
});

test("under WSL, Windows' profiles are hidden, or only their logins if the project is in one", () => {
  const drive = join(folderWith({ 'c d/Users/me/app/a': '', 'c d/Users/you/a': '' }), 'c d');
  const mounts = `/dev/sdc / ext4 rw 0 0\nC:\\134 ${drive.replace(' ', '\\040')} 9p rw,aname=drvfs;path=C:\\;uid=1000 0 0`;
  const hidden = (root) => windowsSide([root], mounts).map((path) => path.replace(`${drive}/Users/`, ''));
  expect(hidden('/home/me/app')).toEqual(['me', 'you', '/mnt/wslg', '/mnt/wsl/docker-desktop']);
  const beside = hidden(join(drive, 'Users/me/app'));
  expect(beside).toEqual(expect.arrayContaining(['me/AppData', 'me/.ssh', 'me/.npmrc', 'you']));
  expect(beside).not.toContain('me');
});

test("no grant opens WSL's way to Windows, nor an SSH agent of any name", async () => {
  const agent = join(folderWith({ s: '' }), 's');
  setEnvironment({ SSH_AUTH_SOCK: agent });
  expect(await listeningServices()).toContain(agent);
  const sockets = [agent, '/run/WSL/8_interop', '/tmp/mysql.sock'];
  expect(sockets.filter((socket) => mayReach({ all: true, services: sockets }, socket))).toEqual(['/tmp/mysql.sock']);
});

const appArmor = { 'proc/sys/kernel/apparmor_restrict_unprivileged_userns': '1\n' };
const refused = 'bwrap: No permissions to create a new namespace';

test.each([
  ['bwrap: setting up uid map: Permission denied', appArmor, '"/opt/bin/bwrap" flags=(unconfined) { userns, }'],
  ['bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted', appArmor, 'apparmor_parser -r'],
  ['unshare: write failed /proc/self/uid_map: Operation not permitted', appArmor, 'unprivileged_userns=0'],
  ["bwrap: Can't mount proc on /newroot/proc: Operation not permitted", { ...appArmor, '.dockerenv': '' }, 'container'],
  [refused, { 'proc/sys/kernel/unprivileged_userns_clone': '0\n' }, 'unprivileged_userns_clone=1'],
  ['bwrap: Creating new namespace failed: nesting depth exceeded (ENOSPC)', {}, 'max_user_namespaces'],
  [refused, { 'proc/sys/kernel/osrelease': '4.4.0-19041-Microsoft\n' }, 'wsl --set-version'],
  [refused, {}, 'security policy'],
  ['open("/dev/net/tun"): No such file or directory', appArmor, 'modprobe tun'],
  ['bwrap: Unknown option --cap-drop', appArmor, 'newer bubblewrap'],
  ['bwrap: execvp /bin/bash: No such file or directory', appArmor, 'please report'],
])('the remedy for "%s" with %o is %s', (complaint, system, remedy) => {
  expect(linuxRemedy(complaint, '/opt/bin/bwrap', folderWith(system))).toContain(remedy);
});
