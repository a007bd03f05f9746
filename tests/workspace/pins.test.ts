import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { runCommand } from '../../src/workspace/processes/commands.ts';
import { folderWith } from '../support/folders.ts';

afterEach(() => vi.unstubAllEnvs());

/** A folder with these programs, each of which prints its own path. */
function withPrograms(paths: string[], files = {}) {
  const folder = folderWith({
    ...files,
    ...Object.fromEntries(paths.map((path) => [path, `#!/bin/sh\necho ${path}`])),
  });
  for (const path of paths) chmodSync(join(folder, path), 0o755);
  return folder;
}

async function outputOf(root: string, command: string, more = {}) {
  const { signal } = new AbortController();
  const place = { project: root, root, home: folderWith() };
  return (await runCommand({ place, command, timeoutMs: 60_000, signal, confinement: 'none', ...more })).output.trim();
}

const nvm = (version: string) => `.nvm/versions/node/v${version}/bin/node`;
const nodes = [nvm('14.21.3'), nvm('22.9.0'), nvm('22.12.0'), '.asdf/installs/nodejs/18.1.0/bin/node'];

test.each([
  [{ '.nvmrc': 'v22\r\n' }, nvm('22.12.0')],
  [{ '.node-version': '\uFEFF22.9.0' }, nvm('22.9.0')],
  [{ '.tool-versions': 'python 3.99\nnodejs 18.1.0' }, nodes[3]],
  [{ 'mise.toml': '[tools]\nnode = "22.9"' }, nvm('22.9.0')],
  [{ '.nvmrc': '2' }, nvm('14.21.3')],
])("%j picks the Node that commands get, where Desktop's PATH has the oldest first", async (files, node) => {
  const home = withPrograms(nodes);
  vi.stubEnv('HOME', home);
  vi.stubEnv('NVM_DIR', undefined);
  vi.stubEnv('TERM', 'xterm');
  vi.stubEnv('PATH', `${join(home, nvm('14.21.3'), '..')}:${process.env.PATH}`);
  expect(await outputOf(folderWith(files), 'node')).toBe(node);
});

test("an agent's command gets the project's virtual environment, unless PATH is set for it", async () => {
  const root = withPrograms(['.venv/bin/python3'], { '.venv/pyvenv.cfg': '', 'app/a.py': '' });
  expect(await outputOf(root, 'python3', { cwd: 'app', confinement: 'write' })).toBe('.venv/bin/python3');
  expect(await outputOf(root, 'echo $PATH', { env: { PATH: '/bin' } })).toBe('/bin');
});

test("a command that a person approved runs their programs, not the project's of the same name", async () => {
  const root = withPrograms(['.venv/bin/git', '.venv/bin/own-tool'], { '.venv/pyvenv.cfg': '' });
  expect(await outputOf(root, 'git --version; own-tool', { approved: true })).toMatch(
    /^git version .*\n\.venv\/bin\/own-tool$/,
  );
});

test("an installed package's program is found, and stands in for none of the user's", async () => {
  const root = withPrograms(['node_modules/.bin/a-linter', 'node_modules/.bin/basename']);
  expect(await outputOf(root, 'a-linter; basename a/b')).toBe('node_modules/.bin/a-linter\nb');
});
