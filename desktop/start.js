// The extension's entry. Claude Desktop imports it into a host process of its own, and it becomes `gatechart serve`.
import { chmodSync, statSync } from 'node:fs';
import { homedir } from 'node:os';

// Desktop unpacks every file without its permission to run.
const ripgrep = new URL(`node_modules/@vscode/ripgrep-${process.platform}-${process.arch}/bin/rg`, import.meta.url);
const mode = statSync(ripgrep, { throwIfNoEntry: false })?.mode;
if (mode !== undefined && !(mode & 0o100)) chmodSync(ripgrep, 0o755);

// The host adds arguments of its own, which must never be taken for folders.
const folders = process.argv.slice(process.argv.indexOf('--folders') + 1, process.argv.indexOf('--end-folders'));
const maxCost = Number.parseFloat(process.env.GATECHART_DESKTOP_MAX_COST);
process.argv = [
  process.execPath,
  'gatechart',
  'serve',
  ...(process.argv.includes('--folders') ? folders : []).map((folder) => `--project=${folder}`),
  ...(process.env.GATECHART_DESKTOP_ALLOW_NETWORK === 'true' ? ['--allow-network'] : []),
  ...(Number.isNaN(maxCost) ? [] : [`--max-cost=${maxCost}`]),
];

// With no folder picked, the server would default to wherever Desktop started it. It never defaults to the home folder.
process.chdir(homedir());
await import('./dist/cli.js');
