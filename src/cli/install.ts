import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { quote } from 'shell-quote';
import { stringify } from 'smol-toml';
import * as z from 'zod';
import { shipped } from '../installation.ts';
import { platform } from '../platform.ts';
import { messageOf, Refusal } from '../refusal.ts';
import { writeDurably } from '../workspace/files/durable.ts';
import { namesIn } from '../workspace/files/lookup.ts';
import { allowedFolders } from '../workspace/files/projects.ts';
import { valueAt, withValue } from './json-edit.ts';
import { missingFolders, type ServerOptions, serverArguments } from './settings.ts';

function foldersOf(options: ServerOptions): [string, ...string[]] {
  const [missing] = missingFolders(options);
  if (missing) throw new Refusal(missing);
  const [first, ...others] = allowedFolders(options.project ?? [], process.cwd());
  if (!first) throw new Refusal("Run this in a project's folder, or name one with --project DIR.");
  return [first, ...others];
}

/** Rewrites a config file, if `edit` changes it. Returns whether it did. */
function update(file: string, byHand: string, edit: (text: string) => string): boolean {
  try {
    const exists = existsSync(file);
    const before = exists ? new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(readFileSync(file)) : '';
    const after = edit(before);
    // The file is often a link into the user's dotfiles.
    const target = exists ? realpathSync(file) : file;
    if (after !== before) writeDurably(target, after, dirname(target));
    return after !== before;
  } catch (error) {
    const cause = error instanceof Refusal ? error.message : `${file}: ${messageOf(error)}.`;
    throw new Refusal(`${cause} Nothing was changed. Correct it, or: ${byHand}`);
  }
}

type Options = ServerOptions & { print?: true; file?: string; hook?: true };

// By way of records, which keep the user's keys in their order.
const Fields = z.record(z.string(), z.unknown());
const HookGroups = z.array(Fields.and(z.object({ hooks: z.array(Fields) })));
const isOurs = ({ command }: { command?: unknown }) =>
  /(gatechart|dist[\\/]+cli\.js)['"]? hook( |$)/.test(String(command));

/** Puts a group of hooks after the user's own for an event, in place of any that an earlier install added. */
function withHooks(text: string, file: string, event: string, ours: object[]): string {
  const groups = HookGroups.safeParse(valueAt(text, file, ['hooks', event]) ?? []).data;
  if (!groups) throw new Refusal(`${file}: hooks.${event} is not a list of objects that each have hooks.`);
  const theirs = groups.flatMap((group) => {
    const hooks = group.hooks.filter((each) => !isOurs(each));
    return hooks.length === 0 && group.hooks.length > 0 ? [] : [{ ...group, hooks }];
  });
  return withValue(text, file, ['hooks', event], [...theirs, ...ours]);
}

function installHook(client: string, { hook }: ClientConfig, options: Options): void {
  if (!hook) throw new Refusal(`${client} has no stop hook. --hook is for claude-code and codex.`);
  const file = resolve(options.file ?? join(foldersOf(options)[0], hook.file));
  const grants = serverArguments({ ...options, project: [] }).filter((each) => /sandbox|network/.test(each));
  const hooks = hooksFor({ command: quote([process.execPath, shipped('dist', 'cli.js'), 'hook', ...grants]) });
  if (options.print) {
    console.log(JSON.stringify({ hooks }, null, 2));
    console.error(`This goes in ${file}. ${hook.next}`);
    return;
  }
  const isNew = update(file, `gatechart install ${client} --hook --print shows what to add by hand.`, (before) =>
    Object.entries(hooks).reduceRight((text, [event, groups]) => withHooks(text, file, event, groups), before),
  );
  console.log(
    `${isNew ? 'Added the hook to' : 'The hook is already in'} ${file}. Its paths are this machine's, so do not commit it.\n${hook.next}`,
  );
}

/** A client's `hooks` setting. A stop gets an hour, as the gate runs the project's checks several times. */
export function hooksFor(command: { command: string; args?: string[] }) {
  const groups = (timeout: number) => [{ hooks: [{ type: 'command', ...command, timeout }] }];
  return { SessionStart: groups(120), UserPromptSubmit: groups(120), Stop: groups(3600) };
}

export function install(client: string, options: Options): void {
  const config = Object.hasOwn(clientConfigs, client) ? clientConfigs[client] : undefined;
  if (!config) {
    throw new Refusal(`There is no client ${client}. Name one of: ${Object.keys(clientConfigs).join(', ')}.`);
  }
  (options.hook ? installHook : installServer)(client, config, options);
}

function installServer(client: string, config: ClientConfig, options: Options): void {
  const folders = foldersOf(options);
  const file = resolve(options.file ?? config.file(folders[0]));
  const projects = folders.flatMap((folder) => ['--project', folder]);
  // Absolute, because an app that is started from the desktop has neither the user's PATH nor their working folder.
  const args = [shipped('dist', 'cli.js'), 'serve', ...projects, ...serverArguments({ ...options, project: [] })];
  const entry = { ...config.extra, command: process.execPath, args };
  const isToml = client === 'codex';

  if (options.print) {
    const whole = { [config.key]: { gatechart: entry } };
    console.log(isToml ? stringify(whole).trim() : JSON.stringify(whole, null, 2));
    console.error(`This goes in ${file}. ${config.next}`);
  } else {
    const byHand = `gatechart install ${client} --print shows what to add by hand.`;
    if (isToml) throw new Refusal(`${file} is not edited for you: ${byHand}`);
    // Only the entry's own fields are set, so that an `env` which the user added survives.
    const isNew = update(file, byHand, (before) =>
      Object.entries(entry).reduceRight(
        (text, [field, value]) => withValue(text, file, [config.key, 'gatechart', field], value),
        before,
      ),
    );
    console.log(
      `${isNew ? 'Added gatechart to' : 'gatechart is already in'} ${file}, for ${folders.join(', ')}.\n${config.next}`,
    );
  }
  if (options.driver === 'api') console.error("No key is written: put GATECHART_API_KEY in the entry's env.");
}

/** Where a client keeps its servers, and what to do once the entry is there. */
interface ClientConfig {
  file(project: string): string;
  key: string;
  extra?: Record<string, string>;
  next: string;
  /** Its `file` is relative to the project. */
  hook?: { file: string; next: string };
}

function desktopFolder(): string {
  const { config, data } = platform().folders(process.env);
  // Installed as an MSIX package, Desktop on Windows reads its own private copy of %APPDATA%.
  const own = namesIn(join(data, 'Packages')).find((name) => name.startsWith('Claude_'));
  return own ? join(data, 'Packages', own, 'LocalCache', 'Roaming') : config;
}

export const clientConfigs: Record<string, ClientConfig> = {
  'claude-desktop': {
    file: () => join(desktopFolder(), 'Claude', 'claude_desktop_config.json'),
    key: 'mcpServers',
    next: 'Quit Claude Desktop and open it again.',
  },
  'claude-code': {
    file: (project) => join(project, '.mcp.json'),
    key: 'mcpServers',
    next: 'Start claude in that folder, and accept the server when it asks.',
    hook: { file: '.claude/settings.json', next: 'Start claude in that folder.' },
  },
  cursor: {
    file: (project) => join(project, '.cursor', 'mcp.json'),
    key: 'mcpServers',
    next: 'Open the project in Cursor, and enable gatechart in its MCP settings.',
  },
  vscode: {
    file: (project) => join(project, '.vscode', 'mcp.json'),
    key: 'servers',
    extra: { type: 'stdio' },
    next: 'Open the project in VS Code, and start gatechart from "MCP: List Servers".',
  },
  codex: {
    file: () => join(process.env.CODEX_HOME || join(homedir(), '.codex'), 'config.toml'),
    key: 'mcp_servers',
    next: 'Start codex again.',
    hook: {
      file: '.codex/hooks.json',
      next: 'Start codex in that folder, trust the folder, and approve the hooks with /hooks.',
    },
  },
};
