import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { noNetwork, serviceIn } from '../../src/workspace/processes/network.ts';
import { policyFor } from '../../src/workspace/processes/policy.ts';
import { seatbeltProfile } from '../../src/workspace/processes/seatbelt.ts';
import { folderWith } from '../support/folders.ts';
import { setPlatform } from './commands.ts';

const sshAgent = '/private/tmp/com.apple.launchd.a1/Listeners';
const listening = [5432, 6379, '/private/tmp/mysql.sock', '/Users/a/.docker/run/docker.sock', sshAgent];
const profile = (network = {}, rules = []) =>
  seatbeltProfile({ rules, network: { ...noNetwork, ...network } }, listening);
const denied = (text) => listening.filter((service) => new RegExp(`\\(deny network-outbound .*${service}"`).test(text));

test('the macOS profile denies the outside and what was listening, but for what was granted', () => {
  const outside = '(deny network-outbound (remote ip "*:*"))';
  expect([denied(profile()), profile().includes(outside)]).toEqual([listening, true]);
  expect(denied(profile({ services: [5432] }))).toEqual(listening.slice(1));
  expect([denied(profile({ internet: true })), profile({ internet: true }).includes(outside)]).toEqual([
    listening,
    false,
  ]);
  expect(denied(profile({ all: true }))).toEqual(listening.slice(3));
});

test("a path stays a path, and its rule comes after its folder's", () => {
  const rules = [
    { path: '/p/[id]/"a"/.env', access: 'hide' },
    { path: '/p', access: 'write' },
  ];
  expect(profile({}, rules)).toContain(
    '(allow file-write* (subpath "/p"))\n(deny file-read* file-write* (subpath "/p/[id]/\\"a\\"/.env"))',
  );
});

test("what is listening is read from netstat's lines, however they are padded", () => {
  const lines = [
    'tcp4       0      0  127.0.0.1.5432         *.*                    LISTEN     ',
    'tcp46      0      0  *.3000                 *.*                    LISTEN',
    'tcp4       0      0  10.0.0.2.51000         10.0.0.9.443           ESTABLISHED',
    `8d5f1c3b9a2e7f41 stream      0      0 8d5f1c3b9a2e1111                0                0                0 ${sshAgent}`,
    ' d5f1c3b9a2e7f41 stream      0      0 8d5f1c3b9a2e2222                0                0                0 /a b/c.sock',
  ];
  expect(lines.flatMap(serviceIn)).toEqual([5432, 3000, sshAgent, '/a b/c.sock']);
});

/** What a profile lets a command do at a path, by Seatbelt's rule that the last match decides. */
function accessIn(text, path) {
  const rules = [...text.matchAll(/^\((allow|deny) ([^(]+?)(?: \(subpath (".*")\))?\)$/gm)];
  const may = (operation) =>
    rules.findLast(
      ([, , operations, folder]) =>
        (operations === 'default' || operations.split(' ').includes(operation)) &&
        (!folder || `${path}/`.startsWith(`${JSON.parse(folder)}/`)),
    )[1] === 'allow';
  return may('file-write*') ? 'write' : may('file-read*') ? 'read' : 'hide';
}

test.each([
  ['read', { 'app/[id]/page.js': 'read', 'app/[id]/.env': 'hide', '.npmrc': 'hide', '.claude/hooks/a': 'hide' }],
  ['write', { 'app/[id]/page.js': 'write', 'app/[id]/.env': 'hide', '.npmrc': 'hide', '.claude/hooks/a': 'hide' }],
  ['check', { 'app/[id]/page.js': 'write', 'app/[id]/.env': 'write', '.npmrc': 'read', '.claude/hooks/a': 'read' }],
])('the profile that macOS gets for %s confinement', (confinement, differing) => {
  const store = 'Library/Application Support/gatechart';
  const closed = ['.ssh/id_rsa', '.claude/settings.json', 'Library/Keychains/login', `${store}/runs/a`];
  const expected = {
    ...differing,
    ...Object.fromEntries(closed.map((path) => [path, 'hide'])),
    'app/.git/config': 'read',
    '.zshrc': 'read',
    'Library/Caches/go-build/a': 'write',
  };
  const HOME = folderWith(Object.fromEntries([...Object.keys(expected), 'bin/go'].map((path) => [path, ''])));
  chmodSync(join(HOME, 'bin/go'), 0o755);
  const place = { project: join(HOME, 'app'), root: join(HOME, 'app'), home: join(HOME, store) };
  setPlatform('darwin');
  const sensitive = { files: ['[id]/.env'], repositories: [] };
  const policy = policyFor({ place, confinement }, { HOME, PATH: join(HOME, 'bin') }, sensitive);
  // On a Mac, this test's own folder is among the temporary ones.
  const text = seatbeltProfile(policy, []).replaceAll(HOME, '/Users/a');

  const found = Object.keys(expected).map((path) => [path, accessIn(text, `/Users/a/${path}`)]);
  expect(Object.fromEntries(found)).toEqual(expected);
  for (const path of ['/private/tmp/a', '/private/var/folders/x/T/a']) expect(accessIn(text, path)).toBe('write');
  expect(text).not.toMatch(/deny network(\*|-bind|-inbound)/);
});
