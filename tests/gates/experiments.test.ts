import { execSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { withExperiments } from '../../src/gates/experiments.ts';
import { findUnversioned } from '../../src/gates/unversioned.ts';
import { projectStore } from '../../src/workspace/files/projects.ts';
import { pruneCopies } from '../../src/workspace/history/copies.ts';
import { sandboxProblem } from '../../src/workspace/processes/sandbox.ts';
import { needs } from '../support/programs.ts';
import { signal } from './projects.ts';
import { projectWith } from './runs.ts';

/** The command's outcome on each rewriting of the project. */
async function outcomes(project, sandbox: boolean, command: string, ...variants) {
  const { setup, snapshots } = await project.start({ sandbox, checks: { test: command } });
  const unversioned = await findUnversioned(project.root, setup.runDir, await snapshots.list(setup.base));
  return withExperiments({ setup, snapshots, unversioned }, signal, async ({ experiment }) => {
    const seen = [];
    for (const files of variants) {
      const results = await experiment({ tree: setup.base, rewritten: new Map(Object.entries(files)) }, setup.checks);
      seen.push(results[0].outcome);
    }
    return seen;
  });
}

describe.each([false, true])('with the sandbox %s', (sandbox) => {
  test("a workspace's package is the copy's own, and an installed one is borrowed", async () => {
    const project = projectWith({ 'packages/rate/index.js': 'exports.code = 0', 'node_modules/dep/index.js': '' });
    mkdirSync(join(project.root, 'node_modules/@shop'));
    symlinkSync('../../packages/rate', join(project.root, 'node_modules/@shop/rate'));
    const command = `node -e "require('dep'); process.exit(require('@shop/rate').code)"`;
    const changed = { 'packages/rate/index.js': 'exports.code = 1' };
    expect(await outcomes(project, sandbox, command, {}, changed)).toEqual(['passed', 'failed']);
  });

  needs('python3')("an editable install leads to the copy's code, even after an edit of the same size", async () => {
    const project = projectWith({ 'lib/rate.py': 'code = 0' });
    execSync('python3 -m venv --without-pip .venv', { cwd: project.root });
    const [python] = readdirSync(join(project.root, '.venv/lib'));
    project.write({ [`.venv/lib/${python}/site-packages/__editable__.rate.pth`]: join(project.root, 'lib') });
    const command = '.venv/bin/python -c "import rate; exit(rate.code)"';
    execSync(command, { cwd: project.root });
    const changed = { 'lib/rate.py': 'code = 1' };
    expect(await outcomes(project, sandbox, command, {}, changed, {})).toEqual(['passed', 'failed', 'passed']);
  });
});

test.skipIf(await sandboxProblem())(
  'an experiment cannot write to the project, by its path or through what it borrows',
  async () => {
    const project = projectWith({ 'a.js': '', 'node_modules/dep/index.js': '' });
    const command = 'touch "$PROJECT/made" node_modules/dep/made; touch own';
    expect(await outcomes(project, true, command, {})).toEqual(['passed']);
    expect(['made', 'node_modules/dep/made', 'own'].filter((path) => existsSync(join(project.root, path)))).toEqual([]);
  },
);

describe.each([false, true])('a kept copy, with the sandbox %s', (sandbox) => {
  const files = { '.gitignore': '.env\n', '.env': 'KEY=1\n', 'a/x': 'a', 'b/x': 'b', 'c/x': 'c', 'd/x': 'd', e: 'e' };
  const isClean = `[ "$(cat a/x b/x c/x d/x e .env)" = abcdeKEY=1 ] && [ $(find . | wc -l) = 12 ] && [ -z "$(find . -perm 400 -o -perm 711)" ]`;

  test('has nothing of the last experiment, and none of the ignored files while it waits', async () => {
    const project = projectWith(files);
    const mess =
      'mv a t; mv b a; mv t b; mkdir a/.git; mkfifo f; chmod 711 c; chmod 400 d/x; cp -p e t; echo -n E > e; touch -r t e';
    expect(await outcomes(project, sandbox, `${isClean} && { ${mess}; }`, {}, {})).toEqual(['passed', 'passed']);
    const pool = join(projectStore(project), 'copies');
    expect(readdirSync(pool)).toEqual(['kept-0']);
    expect(readdirSync(pool, { recursive: true }).filter((path) => path.endsWith('.env'))).toEqual([]);
    expect(statSync(join(pool, 'kept-0')).mode & 0o077).toBe(0);
    // As a process that was killed leaves the copy that it had taken.
    mkdirSync(join(pool, `gatechart-${spawnSync('true').pid}-a.tmp/work`), { recursive: true });
    await pruneCopies(project.home, 'stale');
    expect(readdirSync(pool)).toEqual(['kept-0']);
    await pruneCopies(project.home, 'all');
    expect(readdirSync(pool)).toEqual([]);
  });

  test('keeps its source newer than ignored build output', async () => {
    const project = projectWith({ '.gitignore': 'made\n', source: '' });
    await outcomes(project, sandbox, 'true', {});
    project.write({ made: '' });
    expect(await outcomes(project, sandbox, '[ -e made ] && [ source -nt made ]', {})).toEqual(['passed']);
  });
});

test("a large project's copy has nothing of the last experiment, whether or not that ran in an overlay", async () => {
  const many = Object.fromEntries(Array.from({ length: 1001 }, (_, index) => [`many/${index}`, '']));
  const project = projectWith({ ...many, '.gitignore': 'local\n', local: '', 'a/x': 'a', 'b/x': 'b', step: ':' });
  const isClean = '[ "$(cat a/x b/x local)" = ab ] && [ "$(echo * a/*)" = "a b local many step a/x" ]';
  const steps = [
    { step: 'grep c a/x/y new/z', 'a/x/y': 'c', 'new/z': 'c', b: '' },
    { step: `${isClean} && rm -r a && mkdir a made && echo changed | tee b/x local` },
    { step: `${isClean} && node -e "fs.renameSync('a', 'moved')"` },
    { step: isClean },
  ];
  expect(await outcomes(project, true, '. ./step', ...steps)).toEqual(steps.map(() => 'passed'));
  expect(readdirSync(join(projectStore(project), 'copies'))).toEqual(['kept-0']);
});

test('a variant is never written through a link that leads back to the project', async () => {
  const project = projectWith({ 'real/a.js': 'mine' });
  symlinkSync(join(project.root, 'real'), join(project.root, 'link'));
  expect(await outcomes(project, false, 'grep other link/a.js', { 'link/a.js': 'other' })).toEqual(['passed']);
  expect(readFileSync(join(project.root, 'real/a.js'), 'utf8')).toBe('mine');
});
