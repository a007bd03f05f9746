import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { StdioServerParameters } from '@modelcontextprotocol/sdk/client/stdio.js';
import { startServer } from '../../tests/support/client.ts';
import { inRepository, type Site } from '../faults/site.ts';

const rivals = {
  thinking: { name: '@modelcontextprotocol/server-sequential-thinking', version: '2026.8.31' },
  filesystem: { name: '@modelcontextprotocol/server-filesystem', version: '2026.8.31' },
  shrimp: { name: 'mcp-shrimp-task-manager', version: '1.0.21' },
};

export const rivalVersions = Object.values(rivals).map(({ name, version }) => `${name}@${version}`);

function installed(rival: keyof typeof rivals): string {
  const { name, version } = rivals[rival];
  const folder = inRepository(`bench/speed/.rivals/${rival}-${version}`);
  if (!existsSync(join(folder, 'node_modules/.package-lock.json'))) {
    mkdirSync(folder, { recursive: true });
    const options = ['--prefix', folder, '--ignore-scripts', '--no-audit', '--no-fund', '--silent'];
    execFileSync('npm', ['install', ...options, `${name}@${version}`], { stdio: ['ignore', 2, 2] });
  }
  return join(folder, 'node_modules', name, 'dist/index.js');
}

/** Starts a server with no network. Where gatechart is timed against a rival, it is started this way too. */
export const startOffline = ({ command, args, env }: StdioServerParameters) =>
  startServer({ command: 'unshare', args: ['--map-current-user', '--net', command, ...args], env, stderr: 'ignore' });

/** How to start a rival, which is installed on first use and keeps its data in the site's home folder. */
export function rivalLaunch(rival: keyof typeof rivals, site: Site): StdioServerParameters {
  const { PATH, HOME } = site.launch([]).env;
  return { command: process.execPath, args: [installed(rival), site.project], env: { PATH, HOME, DATA_DIR: HOME } };
}
