import { execSync } from 'node:child_process';
import { chmodSync, readdirSync, statSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { expect } from 'vitest';
import { folderWith, writeFiles } from '../support/folders.ts';
import { needs } from '../support/programs.ts';
import { committedShop, replaceIn } from '../support/repository.ts';
import { rightFix } from '../support/server.ts';
import { runCli } from '../support/terminal.ts';

const installed = {
  'node_modules/dep/index.js': '',
  'node_modules/.yarn-state.yml': '',
  'node_modules/.prisma/client/index.js': '',
  'node_modules/.cache/compiled': '',
  'node_modules/.vite/compiled': '',
};
const anywhere = [
  'cat node_modules/{dep/index.js,.yarn-state.yml,.prisma/client/index.js}',
  '[ ! -e node_modules/.cache/compiled -a ! -e node_modules/.vite/compiled ]',
  'mkdir -p node_modules/{.vite-temp,.cache/new,.prisma/new}',
  'echo changed > node_modules/.yarn-state.yml',
  'ln -sf dep node_modules/linked',
];
const inSandbox = [...anywhere, 'git config test.key value', 'git log'];

const stamps = (folder: string) =>
  readdirSync(folder, { recursive: true }).map((path) => [path, statSync(join(folder, path)).ctimeMs]);

async function expectToPass(steps: string[], args: string[] = [], env = {}) {
  const checks = { test: [...steps, 'node --test'].join(' && ') };
  const at = committedShop({
    files: { '.gitignore': 'node_modules\n', '.gatechart/config.json': JSON.stringify({ checks }) },
  });
  writeFiles(at.cwd, installed);
  replaceIn(at.cwd, rightFix);
  const before = stamps(at.cwd);
  const { stdout } = await runCli(['judge', ...args], { ...at, env, ownProcess: true });
  expect(stdout).toMatch(/^verified/);
  expect(stamps(at.cwd)).toEqual(before);
}

needs('git')("a copy has the installer's state and none of the caches, and takes new entries beside the packages", () =>
  expectToPass(anywhere, ['--no-sandbox']),
);

needs('bwrap')('in the sandbox it can write to its repository too, and with overlays inside a package', () => {
  const hasOverlays = execSync('bwrap --help').includes('--tmp-overlay');
  return expectToPass([...inSandbox, ...(hasOverlays ? ['echo changed > node_modules/dep/index.js'] : [])]);
});

needs('bwrap')('without overlays, only what is inside a package is read-only', () => {
  const real = execSync('command -v bwrap').toString().trim();
  const old = folderWith({ bwrap: `#!/bin/sh\ncase "$*" in *--tmp-overlay*) exit 1; esac\nexec ${real} "$@"\n` });
  chmodSync(join(old, 'bwrap'), 0o755);
  return expectToPass([...inSandbox, '! touch node_modules/dep/new'], [], { PATH: old + delimiter + process.env.PATH });
});
