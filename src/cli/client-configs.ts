import { homedir } from 'node:os';
import { join } from 'node:path';
import { namesIn } from '../workspace/files/lookup.ts';

/** Where a client keeps its servers, and what to do once the entry is there. */
interface ClientConfig {
  file(project: string): string;
  key: string;
  extra?: Record<string, string>;
  next: string;
}

function desktopFolder(): string {
  const { APPDATA, LOCALAPPDATA, XDG_CONFIG_HOME } = process.env;
  if (process.platform === 'darwin') return join(homedir(), 'Library', 'Application Support');
  if (process.platform !== 'win32') return XDG_CONFIG_HOME || join(homedir(), '.config');
  // Installed as an MSIX package, Desktop reads its own private copy of %APPDATA%.
  const packages = join(LOCALAPPDATA ?? join(homedir(), 'AppData', 'Local'), 'Packages');
  const own = namesIn(packages).find((name) => name.startsWith('Claude_'));
  return own ? join(packages, own, 'LocalCache', 'Roaming') : (APPDATA ?? join(homedir(), 'AppData', 'Roaming'));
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
