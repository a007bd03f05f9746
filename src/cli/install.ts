import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { stringify } from 'smol-toml';
import { shipped } from '../installation.ts';
import { platform } from '../platform.ts';
import { messageOf, Refusal } from '../refusal.ts';
import { writeDurably } from '../workspace/files/durable.ts';
import { namesIn } from '../workspace/files/lookup.ts';
import { allowedFolders } from '../workspace/files/projects.ts';
import { withValue } from './json-edit.ts';
import { missingFolders, type ServerOptions, serverArguments } from './settings.ts';

function foldersOf(options: ServerOptions): [string, ...string[]] {
  const [missing] = missingFolders(options);
  if (missing) throw new Refusal(missing);
  const [first, ...others] = allowedFolders(options.project ?? [], process.cwd());
  if (!first) throw new Refusal("Run this in a project's folder, or name one with --project DIR.");
  return [first, ...others];
}

/** Sets only the entry's own fields, so that an `env` which the user added survives. Returns whether the file changed. */
function addEntry(file: string, key: string, entry: object): boolean {
  const exists = existsSync(file);
  const before = exists ? new TextDecoder('utf-8', { fatal: true, ignoreBOM: true }).decode(readFileSync(file)) : '';
  const after = Object.entries(entry).reduceRight(
    (text, [field, value]) => withValue(text, file, [key, 'gatechart', field], value),
    before,
  );
  // The file is often a link into the user's dotfiles.
  const target = exists ? realpathSync(file) : file;
  if (after !== before) writeDurably(target, after, dirname(target));
  return after !== before;
}

export function install(client: string, options: ServerOptions & { print?: true; file?: string }): void {
  const config = Object.hasOwn(clientConfigs, client) ? clientConfigs[client] : undefined;
  if (!config) {
    throw new Refusal(`There is no client ${client}. Name one of: ${Object.keys(clientConfigs).join(', ')}.`);
  }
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
    try {
      const done = addEntry(file, config.key, entry) ? 'Added gatechart to' : 'gatechart is already in';
      console.log(`${done} ${file}, for ${folders.join(', ')}.\n${config.next}`);
    } catch (error) {
      const cause = error instanceof Refusal ? error.message : `${file}: ${messageOf(error)}.`;
      throw new Refusal(`${cause} Nothing was changed. Correct it, or: ${byHand}`);
    }
  }
  if (options.driver === 'api') console.error("No key is written: put GATECHART_API_KEY in the entry's env.");
}

/** Where a client keeps its servers, and what to do once the entry is there. */
interface ClientConfig {
  file(project: string): string;
  key: string;
  extra?: Record<string, string>;
  next: string;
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
  },
};
