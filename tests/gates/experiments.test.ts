import { execSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { withExperiments } from '../../src/gates/experiments.ts';
import { findUnversioned } from '../../src/gates/unversioned.ts';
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
