import { Command, Option } from 'commander';
import * as z from 'zod';
import manifest from '../../package.json' with { type: 'json' };
import { Refusal } from '../refusal.ts';
import { printable } from '../visible.ts';
import { parseAmount, type ServerOptions, settingsFrom, variable, withServerOptions } from './settings.ts';

// zod compiles a schema on first use, which costs more than our few parses would save.
z.config({ jitless: true });

// Each command loads its own code, so that `serve` starts as fast as it can.
const program = new Command(manifest.name).description(manifest.description).version(manifest.version);
const command = (usage: string, description: string) =>
  withServerOptions(program.command(usage).description(description));

command('serve', 'speak MCP on stdio, or over HTTP')
  .option('--http <port>', 'listen on 127.0.0.1, behind the token in GATECHART_TOKEN or a printed one', parseAmount)
  .option('--linger', 'when the client goes, finish the work in hand before exiting')
  .action(async (options: ServerOptions & { http?: number; linger?: true }) => {
    if (options.http !== undefined) {
      const { serveHttp } = await import('../mcp/http.ts');
      return serveHttp(settingsFrom(options), options.http, variable('GATECHART_TOKEN'));
    }
    const { serveStdio } = await import('../mcp/stdio.ts');
    await serveStdio(settingsFrom(options), options.linger === true);
  });

const jsonOption = ['--json', 'print JSON on stdout'] as const;
const running = () => import('./run.ts');
command('run <workflow> [task...]', 'run a workflow on the Anthropic API; a task of - is read from stdin')
  .usage('<workflow> [task] [--INPUT value...] [options]')
  .option(...jsonOption)
  .allowUnknownOption()
  .action(async (name, args, options) => (await running()).run(name, args, options));
command('resume <run> [answer]', 'continue a run on the Anthropic API')
  .option(...jsonOption)
  .action(async (run, answer, options) => (await running()).resume(run, answer, options));
command('judge', 'run the gate alone on the working tree, with no model; changes nothing')
  .option('--base <ref>', 'judge all since the merge base with this branch or commit (default: HEAD)')
  .option('--kind <kind>', 'what the change is: fix (default), feature, refactor or tests')
  .option(...jsonOption)
  .action(async (options) => (await import('./judge.ts')).judge(options));
command('hook', "judge each turn of Claude Code or Codex; reads the hook's JSON on stdin").action(async (options) =>
  (await import('./hook.ts')).hook(options),
);
command('action', 'judge a pull request, as the GitHub Action')
  .option('--base <ref>', "in place of the pull request's base branch")
  .option('--kind <kind>', 'what the change is')
  .addOption(
    new Option('--fail-on <what>', 'what fails the job')
      .choices(['failures', 'weakening', 'findings'])
      .default('weakening'),
  )
  .action(async (options) => (await import('./action.ts')).action(options));
command('approve <run>', 'decide on what a run asks for: a command outside the sandbox, or the network').action(
  async (run, options) => (await import('./asking.ts')).approve(run, options),
);
command('accept <run>', 'read each finding of a run that needs review, and accept it or not').action(
  async (run, options) => (await import('./asking.ts')).accept(run, options),
);
const matrix = () => import('./tasks.ts');
const tasks = program.command('tasks').description('spread a task list over a CI matrix');
const tasksCommand = (usage: string, description: string) =>
  withServerOptions(tasks.command(usage).description(description));
tasksCommand('ready <list>', 'print the tasks that can start, as a GitHub Actions matrix').action(
  async (file, options) => (await matrix()).ready(file, options),
);
tasksCommand('run <list> <task>', 'do one task in this clone, on the Anthropic API')
  .requiredOption('--export <file>', 'where to write its change')
  .action(async (file, id, options) => (await matrix()).run(file, id, options));
tasksCommand('merge <list> <changes...>', 'judge exported changes anew, and merge and tick those that pass')
  .option('--commit', 'make one commit a task')
  .action(async (file, changes, options) => (await matrix()).merge(file, changes, options));
const runs = () => import('./runs.ts');
command('runs', 'list recent runs')
  .option('--limit <count>', 'how many', parseAmount, 20)
  .option(...jsonOption)
  .action(async (options) => (await runs()).runs(options));
command('show <run>', 'show where a run stands, and its evidence')
  .option('--diff', 'show its change instead')
  .option('--pull-request', 'show text for a pull request instead, which covers the runs that it follows')
  .option('--timeline', 'show what happened instead')
  .option(...jsonOption)
  .action(async (run, options) => (await runs()).show(run, options));
command('undo <run>', 'revert what a run changed, all or nothing')
  .option('--dry-run', 'only list the files')
  .option('--also <paths...>', "revert others' changes to these, too")
  .option('--all', "revert others' changes since it began, too")
  .option('--redo', 'reverse the undo')
  .option(...jsonOption)
  .action(async (run, options) => (await runs()).undo(run, options));
command('commit <run>', "commit a run's change, with those that it follows, and nothing else")
  .option('-m, --message <message>', "instead of one in the repository's style")
  .option(
    '--also [paths...]',
    "of the files that changed in mid-run but not by gatechart's tools, commit these, or none",
  )
  .option('--dry-run', 'only show the message and the files')
  .option(...jsonOption)
  .action(async (run, options) => (await runs()).commit(run, options));
command('verify <run>', 'exit 0 only if the run is verified or accepted, and no file has changed since').action(
  async (run, options) => (await runs()).verify(run, options),
);
command('history', "show the project's requests and summaries")
  .option('--clear', 'forget them')
  .action(async (options) => (await runs()).history(options));
command('network', "show what the project's checks have been allowed to reach")
  .option('--reset', 'forget that, and what was declined, so that the next run asks again')
  .action(async (options) => (await runs()).network(options));

command('prune', 'delete ended runs, and with them the means to undo them')
  .option('--days <days>', 'keep those that ended within this many days', parseAmount, 30)
  .option('--dry-run', 'only list them')
  .action(async (options) => (await runs()).prune(options));
command('ui [run]', 'serve the run view on loopback, and print its address')
  .option('--port <port>', 'the port to listen on; 0 takes a free one', parseAmount, 0)
  .action(async (run, options) => (await runs()).ui(run, options));

command('install <client>', 'add gatechart to claude-desktop, claude-code, cursor or vscode')
  .option('--hook', 'add the stop hook instead of the server, to claude-code or codex')
  .option('--print', 'show the entry instead, for codex too')
  .option('--file <file>', "the config file to edit, in place of the client's usual one")
  .action(async (client, options) => (await import('./install.ts')).install(client, options));
const requests = () => import('./requests.ts');
command('call [tool] [json]', 'make one MCP tool call; - reads the JSON from stdin; no tool lists them').action(
  async (tool, json, options) => (await requests()).call(tool, json, options),
);
command('read <uri>', 'read one MCP resource').action(async (uri, options) => (await requests()).read(uri, options));

const diagnostics = () => import('./doctor.ts');
command('doctor', 'check folders, git, sandbox, driver and the checks found')
  .option('--run', 'take an example project through a real run, to see whether gatechart works here')
  .action(async (options) => (await diagnostics()).doctor(options));
command('check', "validate the project's charts, agents, skills, config and hooks").action(async (options) =>
  (await diagnostics()).check(options),
);
command('graph <workflow>', "print a workflow's chart as Mermaid").action(async (name, options) =>
  (await diagnostics()).graph(name, options),
);

try {
  // Left to itself, commander reads the arguments differently under Electron, as in Claude Desktop.
  await program.parseAsync(process.argv);
} catch (error) {
  if (!(error instanceof Refusal)) throw error;
  console.error(printable(error.message));
  process.exitCode = 1;
}
