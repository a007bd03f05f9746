import { mkdirSync, mkdtempSync, rmdirSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../refusal.ts';
import type { Settings } from '../service/index.ts';
import {
  catalogFor,
  catalogOf,
  createHost,
  describeProblem,
  mermaid,
  overview,
  workflowsOf,
} from '../service/index.ts';
import { counted } from '../wording.ts';
import { findGit } from '../workspace/history/git.ts';
import { sandboxProblem } from '../workspace/processes/sandbox.ts';
import { hostFor } from './hosts.ts';
import { missingFolders, type ServerOptions, settingsFrom, variable } from './settings.ts';

const line = (mark: string, subject: string, text: string) =>
  console.log(`${mark.padEnd(8)} ${subject.padEnd(8)} ${text}`);

function report(subject: string, fine: string, problems: (string | undefined)[] = []): void {
  const found = problems.flatMap((problem) => problem ?? []);
  for (const problem of found) line('PROBLEM', subject, problem);
  if (found.length === 0) line('ok', subject, fine);
  else process.exitCode = 1;
}

function storeProblem(home: string): string | undefined {
  try {
    mkdirSync(home, { recursive: true, mode: 0o700 });
    rmdirSync(mkdtempSync(join(home, 'doctor-')));
  } catch (error) {
    return `Runs cannot be stored in ${home} (${messageOf(error)}). Set GATECHART_HOME to a folder that you can write to.`;
  }
}

function describeDriver({ driver, api }: Settings): string {
  if (driver === 'api') {
    return `api: agents run on the Anthropic API, for at most $${api?.maxCost} a run. The key was not tried.`;
  }
  const unused = !api && variable('ANTHROPIC_API_KEY') ? ' ANTHROPIC_API_KEY is spent only with --driver api.' : '';
  return `client: your client's model plays the agents.${unused}`;
}

/** Says what a server with these options would work with, and exits 1 if anything needs fixing. Runs no check. */
export async function doctor(options: ServerOptions): Promise<void> {
  const settings = settingsFrom(options);
  const { folders, home, sandbox } = settings;
  const none =
    folders.length === 0 ? "None is allowed. Run this in a project's folder, or pass --project DIR." : undefined;
  const store = storeProblem(home);
  report('folders', folders.join(', '), [...missingFolders(options), none]);
  report('store', home, [store]);
  report('git', 'found', [await findGit().then(() => undefined, messageOf)]);
  const network = settings.allowNetwork ? '; checks have the network, as --allow-network asks' : '';
  if (sandbox) report('sandbox', `commands, checks and hooks are confined${network}`, [await sandboxProblem()]);
  else report('sandbox', 'off, as --no-sandbox asks');
  report('driver', describeDriver(settings));
  if (store) return;

  const { projects, prune_offer } = await overview(createHost(settings), Infinity);
  if (prune_offer) line('note', 'store', prune_offer);
  for (const { project, checks, not_run = [], problems, notes = [] } of projects) {
    console.log(`\n${project}`);
    for (const { name, command, cwd, source, doubt } of checks) {
      const origin = source === 'guess' ? 'a guess' : doubt ? `a guess from ${source}: ${doubt}` : `from ${source}`;
      report(name, `${command} (${cwd === '.' ? '' : `in ${cwd}; `}${origin})`);
    }
    for (const steps of not_run) line('note', 'not run', steps);
    report('set-up', 'its charts, agents, skills, config and hooks load', problems);
    for (const note of notes) line('note', 'set-up', note);
  }
}

export function check(options: ServerOptions): void {
  const { folders } = settingsFrom(options);
  for (const folder of folders.length > 0 ? folders : [undefined]) {
    const catalog = catalogOf(folder);
    const found = catalog.problems();
    for (const each of found) console.log(`${each.isNote ? 'Note: ' : ''}${describeProblem(each)}`);
    const problems = found.filter(({ isNote }) => !isNote);
    const loaded = `${workflowsOf(catalog).length} workflows, ${catalog.agents().length} agents and ${catalog.skills().length} skills load`;
    console.log(`${folder ?? 'Built in'}: ${loaded}; ${counted(problems.length, 'problem')}.`);
    if (problems.length > 0) process.exitCode = 1;
  }
}

export function graph(name: string, options: ServerOptions): void {
  console.log(mermaid(catalogFor(hostFor(options)).workflow(name)));
}
