import { mkdirSync, mkdtempSync, rmdirSync } from 'node:fs';
import { arch, release, type } from 'node:os';
import { join } from 'node:path';
import manifest from '../../package.json' with { type: 'json' };
import { platform } from '../platform.ts';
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
import { followLinks } from '../workspace/files/paths.ts';
import { findGit } from '../workspace/history/git.ts';
import { childEnvironment } from '../workspace/processes/environment.ts';
import { gitBash } from '../workspace/processes/git-bash.ts';
import { sandboxProblem } from '../workspace/processes/sandbox.ts';
import { hostFor } from './hosts.ts';
import { formerStores, missingFolders, type ServerOptions, settingsFrom, variable } from './settings.ts';
import { tryExample } from './trial-run.ts';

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

/** Returns whether agents' commands can be confined. */
async function reportSandbox({ sandbox, allowNetwork }: Settings): Promise<boolean> {
  if (!sandbox) {
    report('sandbox', 'off, as --no-sandbox asks');
    return false;
  }
  const [offline, internet, shared] = await Promise.all([
    sandboxProblem('offline'),
    sandboxProblem('internet'),
    sandboxProblem('shared'),
  ]);
  const network = allowNetwork ? '; checks have the network, as --allow-network asks' : '';
  report('sandbox', `commands, checks and hooks are confined${network}`, [
    offline ?? (allowNetwork ? shared : undefined),
  ]);
  if (offline && !shared) line('note', 'sandbox', 'Checks and hooks that have the whole network are still confined.');
  if (!offline && internet && !allowNetwork) {
    line('note', 'internet', `Checks cannot be granted the internet without this machine's services. ${internet}`);
  }
  return !offline;
}

/** Says what a server with these options would work with, and exits 1 if anything needs fixing. Runs nothing of the project's. */
export async function doctor(options: ServerOptions & { run?: true }): Promise<void> {
  const settings = settingsFrom(options);
  const { folders, home } = settings;
  const none =
    folders.length === 0 ? "None is allowed. Run this in a project's folder, or pass --project DIR." : undefined;
  const store = storeProblem(home);
  report('system', `gatechart ${manifest.version}, Node ${process.versions.node}, ${type()} ${release()} ${arch()}`);
  if (!options.run) report('folders', folders.join(', '), [...missingFolders(options), none]);
  report('store', home, [store]);
  for (const other of formerStores().filter((folder) => followLinks(folder) !== home)) {
    line('note', 'store', `There is an older one in ${other}. To reach its runs, set GATECHART_HOME to that.`);
  }
  report('git', 'found', [await findGit().then(() => undefined, messageOf)]);
  if (!platform().isPosix)
    report('bash', 'found', [await gitBash(await childEnvironment()).then(() => undefined, messageOf)]);
  const sandbox = await reportSandbox(settings);
  report('driver', describeDriver(settings));
  if (store) return;
  if (options.run) {
    console.log(`\nA run on a copy of the example project, with scripted edits${sandbox ? '' : ' and no sandbox'}`);
    await tryExample({ ...settings, sandbox }, report);
    if (process.exitCode) console.log('\nIf no remedy above helps, send all of this in a bug report.');
    return;
  }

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
