import { execSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { appendFileSync, linkSync, readdirSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { patchedDependencies } from '../../../src/gates/run-rules/patched-dependencies.ts';
import { findUnversioned, markStart } from '../../../src/gates/unversioned.ts';
import { folderWith, writeFiles } from '../../support/folders.ts';
import { needs } from '../../support/programs.ts';

/** File times move in ticks of a few milliseconds. */
const tick = () => setTimeout(20);

async function started(root: string) {
  const runDir = folderWith();
  await markStart(runDir);
  await tick();
  return async () => {
    const found = await patchedDependencies({ place: { root }, unversioned: await findUnversioned(root, runDir, []) });
    return found.map(({ message }) => message);
  };
}

function npmProject() {
  const root = folderWith({ 'package.json': '{}' });
  const cache = folderWith();
  const install = (name: string) => {
    const source = folderWith({
      'package.json': JSON.stringify({ name, version: '1.0.0', bin: 'index.js' }),
      'index.js': '',
    });
    execSync(`npm install --offline --no-audit --install-links --cache "${cache}" "${source}"`, {
      cwd: root,
      stdio: 'ignore',
    });
  };
  install('first');
  return { root, install, file: (name: string) => join(root, 'node_modules', name, 'index.js') };
}

const patched = (path: string) => [`The installed file ${path} was changed by something other than an installer.`];

test('what npm installs is clean, until it is edited', async () => {
  const { root, install, file } = npmProject();
  const reasons = await started(root);
  install('second');
  writeFiles(root, { 'node_modules/.cache/tool/a.js': '' });
  expect(await reasons()).toEqual([]);
  appendFileSync(file('second'), 'patch');
  expect(await reasons()).toEqual(patched('node_modules/second/index.js'));
});

test('neither an old modification time nor a later install hides a patch', async () => {
  const { root, install, file } = npmProject();
  const reasons = await started(root);
  const { atime, mtime } = statSync(file('first'));
  appendFileSync(file('first'), 'patch');
  utimesSync(file('first'), atime, mtime);
  install('second');
  expect(await reasons()).toEqual(patched('node_modules/first/index.js'));
});

test('another project linking the same file, as pnpm does, is no change', async () => {
  const root = folderWith({ 'a.js': '', 'node_modules/first/index.js': '' });
  const reasons = await started(root);
  linkSync(join(root, 'node_modules/first/index.js'), join(folderWith(), 'index.js'));
  expect(await reasons()).toEqual([]);
});

needs('python3')('what pip installs is clean, until it is edited', async () => {
  const root = folderWith({ 'a.py': '' });
  const wheel = folderWith({
    'money.py': 'rate = 1\n',
    'money-1.dist-info/METADATA': 'Metadata-Version: 2.1\nName: money\nVersion: 1\n',
    'money-1.dist-info/WHEEL': 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n',
  });
  const hash = createHash('sha256').update('rate = 1\n').digest('base64url');
  writeFiles(wheel, { 'money-1.dist-info/RECORD': `money.py,sha256=${hash},9\n` });
  execSync('python3 -m zipfile -c money-1-py3-none-any.whl money.py money-1.dist-info', { cwd: wheel });
  execSync('python3 -m venv --without-pip .venv', { cwd: root });
  const reasons = await started(root);
  execSync(`python3 -m pip --python .venv/bin/python install --no-index "${wheel}/money-1-py3-none-any.whl"`, {
    cwd: root,
    stdio: 'ignore',
  });
  expect(await reasons()).toEqual([]);

  const file = `.venv/lib/${readdirSync(join(root, '.venv/lib'))[0]}/site-packages/money.py`;
  appendFileSync(join(root, file), 'rate = 2\n');
  expect(await reasons()).toEqual(patched(file));
});
