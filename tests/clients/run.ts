// `npm run test:clients [-- FILTER]`: does what needs the registry, then runs the tests with no network but loopback.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';

if (process.platform !== 'linux') {
  console.error("These tests cut other people's programs off from the network with `unshare`, which needs Linux.");
  process.exit(1);
}

const npm = (...args: string[]) =>
  execFileSync('npm', ['--no-audit', '--no-fund', '--loglevel=error', ...args], {
    stdio: ['ignore', 'ignore', 'inherit'],
  });
const filters = process.argv.slice(2);
const isWanted = (file: string) => filters.length === 0 || filters.some((filter) => file.includes(filter));
const made = mkdtempSync('/var/tmp/gatechart-clients-');

try {
  npm('install', '--prefix', 'tests/clients/programs', '--no-package-lock');
  if (isWanted('tests/clients/desktop.client.ts')) npm('run', 'bundle', '--', join(made, 'gatechart.mcpb'));
  if (isWanted('tests/clients/plugin.client.ts')) npm('run', 'plugin', '--', join(made, 'plugin'));
  if (isWanted('tests/clients/packages.client.ts')) {
    for (const [folder, source] of Object.entries({ tarball: '.', git: `git+${pathToFileURL('.')}` })) {
      const packed = execFileSync('npm', ['pack', source, '--silent', '--pack-destination', made], {
        encoding: 'utf8',
      });
      npm('install', '--global', '--prefix', join(made, folder), join(made, packed.trim()));
    }
  }
  const offline = ['--net', ...(process.getuid() === 0 ? [] : ['--map-root-user'])];
  const vitest = ['vitest', 'run', '--config', 'tests/clients/vitest.config.ts', ...filters];
  const { status, error } = spawnSync(
    'unshare',
    [...offline, 'sh', '-c', 'ip link set lo up && "$@"', 'sh', ...vitest],
    {
      env: { PATH: `${process.env.PATH}:/usr/sbin`, GATECHART_MADE: made },
      stdio: 'inherit',
    },
  );
  if (error) throw error;
  process.exitCode = status ?? 1;
} finally {
  rmSync(made, { recursive: true, force: true });
}
