import { realpathSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { findChecks } from '../../src/checks/detect.ts';
import { runCheck } from '../../src/gates/run-check.ts';
import { shipped } from '../../src/installation.ts';
import { findProgram } from '../../src/workspace/processes/environment.ts';
import { folderWith } from '../support/folders.ts';

export const signal = new AbortController().signal;

export const configWith = (settings = {}) => ({
  checks: {},
  env: {},
  models: {},
  check_timeout: 100,
  baseline_wait: 120,
  ...settings,
});

export const manifest = (scripts, more = {}) => JSON.stringify({ name: 'sample', scripts, ...more });

/** A project that has this repository's packages installed, or those beside a program on PATH. */
export async function nodeProject(files, program?: string) {
  const root = folderWith({ '.gitignore': 'node_modules\n', ...files });
  const beside = program && realpathSync(await findProgram(program)).replace(/(?<=node_modules).*/, '');
  symlinkSync(beside ?? shipped('node_modules'), join(root, 'node_modules'), 'junction');
  return root;
}

/** Finds the check of this name, and runs it for real. */
export async function resultOf(root: string, name = 'test', settings = {}, sandbox = false) {
  const config = configWith(settings);
  const checks = await findChecks(root, config);
  const check = checks.find((each) => each.name === name);
  if (!check) throw new Error(`No ${name} among ${JSON.stringify(checks)}`);
  const home = folderWith();
  const setup = { place: { project: root, root, home }, runDir: home, checks, config, sandbox, base: '' };
  const result = await runCheck(setup, check, signal);
  return { ...result, findings: result.failures.map(({ age, ...failure }) => failure) };
}

export const statusesIn = (result) => Object.fromEntries(result.tests.map(({ name, status }) => [name, status]));
