import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { platform } from '../platform.ts';
import { attempt, Refusal } from '../refusal.ts';
import type { Settings } from '../service/index.ts';
import { readableNames } from '../workspace/files/lookup.ts';
import { followLinks } from '../workspace/files/paths.ts';
import { allowedFolders, isPlaceholder } from '../workspace/files/projects.ts';

export interface ServerOptions {
  project?: string[];
  sandbox: boolean;
  allowNetwork?: boolean;
  driver?: Settings['driver'];
  maxCost: number;
}

export function parseAmount(text: string): number {
  const amount = Number(text);
  if (text.trim() === '' || !Number.isFinite(amount) || amount < 0) {
    throw new InvalidArgumentError('Give a number, 0 or more.');
  }
  return amount;
}

/** Adds the options of every command that acts as a server. */
export function withServerOptions(command: Command): Command {
  return command
    .option(
      '--project <dir>',
      'a folder that it may work in; repeatable (default: the current one)',
      (folder: string, all: string[] = []) => [...all, folder],
    )
    .option('--no-sandbox', 'run commands, checks and hooks unconfined')
    .option('--allow-network', "let checks reach the internet and this machine's services")
    .addOption(
      new Option('--driver <driver>', 'who plays the agents; api spends ANTHROPIC_API_KEY').choices(['client', 'api']),
    )
    .option('--max-cost <dollars>', 'the most that one run may spend', parseAmount, 10);
}

/** The same options, for a server that this process starts. */
export function serverArguments({ project = [], sandbox, allowNetwork, driver, maxCost }: ServerOptions): string[] {
  return [
    ...project.map((folder) => `--project=${folder}`),
    ...(sandbox ? [] : ['--no-sandbox']),
    ...(allowNetwork ? ['--allow-network'] : []),
    ...(driver ? [`--driver=${driver}`] : []),
    `--max-cost=${maxCost}`,
  ];
}

/** A complaint for each `--project` that a server would pass over. */
export function missingFolders({ project = [] }: ServerOptions): string[] {
  return project
    .filter((folder) => allowedFolders([folder], process.cwd()).length === 0)
    .map((folder) => `${folder} is not a folder. Correct its --project.`);
}

/** An environment variable, unless it was left empty. */
export function variable(name: string): string | undefined {
  const value = process.env[name]?.trim();
  return value && !isPlaceholder(value) ? value : undefined;
}

/** Stores that an earlier gatechart left in other places. */
export const formerStores = () => (platform().formerStores?.(process.env, readableNames) ?? []).filter(existsSync);

/** A former store is moved here in one step, or used where it is for as long as another program has it open. */
function defaultHome(): string {
  const home = join(platform().folders(process.env).state, 'gatechart');
  const [former] = formerStores();
  if (former === undefined || existsSync(home)) return home;
  attempt(() => {
    mkdirSync(dirname(home), { recursive: true });
    renameSync(former, home);
  });
  return existsSync(home) ? home : former;
}

export function settingsFrom({ project = [], sandbox, allowNetwork, driver, maxCost }: ServerOptions): Settings {
  // An inherited ANTHROPIC_API_KEY alone spends nothing.
  const key = variable('GATECHART_API_KEY') ?? (driver === 'api' ? variable('ANTHROPIC_API_KEY') : undefined);
  if (driver === 'api' && !key) {
    throw new Refusal('--driver api needs a key in GATECHART_API_KEY or ANTHROPIC_API_KEY.');
  }
  return {
    folders: allowedFolders(project, process.cwd()),
    home: followLinks(resolve(variable('GATECHART_HOME') ?? defaultHome())),
    sandbox,
    allowNetwork: allowNetwork === true,
    api: key ? { key, baseUrl: variable('ANTHROPIC_BASE_URL'), maxCost } : undefined,
    driver: driver ?? (key ? 'api' : 'client'),
  };
}
