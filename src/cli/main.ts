import { Command } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { Refusal } from '../refusal.ts';
import { parseAmount, type ServerOptions, settingsFrom, withServerOptions } from './settings.ts';

// Each command loads its own code, so that `serve` starts as fast as it can.
const program = new Command(manifest.name).description(manifest.description).version(manifest.version);
const command = (usage: string, description: string) =>
  withServerOptions(program.command(usage).description(description));

command('serve', 'speak MCP on stdio')
  .option('--linger', 'when the client goes, finish the work in hand before exiting')
  .action(async (options: ServerOptions & { linger?: true }) => {
    const { serveStdio } = await import('../mcp/stdio.ts');
    await serveStdio(settingsFrom(options), options.linger === true);
  });

const requests = () => import('./requests.ts');
command('call [tool] [json]', 'make one MCP tool call; - reads the JSON from stdin; no tool lists them').action(
  async (tool, json, options) => (await requests()).call(tool, json, options),
);
command('read <uri>', 'read one MCP resource').action(async (uri, options) => (await requests()).read(uri, options));

const definitions = () => import('./definitions.ts');
command('check', "validate the project's charts, agents, skills, config and hooks").action(async (options) =>
  (await definitions()).check(options),
);
command('graph <workflow>', "print a workflow's chart as Mermaid").action(async (name, options) =>
  (await definitions()).graph(name, options),
);

const records = () => import('./records.ts');
command('verify <run>', 'exit 0 only if the run is verified and no file has changed since').action(
  async (run, options) => (await records()).verify(run, options),
);
command('history', "show the project's requests and summaries")
  .option('--clear', 'forget them')
  .action(async (options) => (await records()).history(options));
command('prune', 'delete ended runs, and with them the means to undo them')
  .option('--days <days>', 'keep those that ended within this many days', parseAmount, 30)
  .option('--dry-run', 'only list them')
  .action(async (options) => (await records()).prune(options));

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof Refusal)) throw error;
  console.error(error.message);
  process.exitCode = 1;
}
