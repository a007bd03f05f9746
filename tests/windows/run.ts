// Runs checks.ts on Windows' own Node: directly on Windows, and elsewhere under Wine.
import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { buildSync } from 'esbuild';

/** One file, so that it needs no loader. It lies one folder below the package's root, as the product's own bundle does. */
function bundleInto(folder: string): string {
  const outfile = join(folder, 'dist/windows-checks.mjs');
  const js = "import{createRequire as r}from'node:module';const require=r(import.meta.url);";
  const options = { outfile, bundle: true, mainFields: ['module', 'main'], external: ['@vscode/*'], banner: { js } };
  buildSync({ entryPoints: ['tests/windows/checks.ts'], platform: 'node', format: 'esm', ...options });
  return outfile;
}

function onWindows() {
  const checks = bundleInto('.');
  const { status } = spawnSync(process.execPath, [checks], { stdio: 'inherit' });
  rmSync(checks);
  return status;
}

function underWine() {
  const tools = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'gatechart-wine');
  const [conda, copy] = [join(tools, 'conda'), join(tools, 'gatechart')];
  const env = {
    PATH: process.env.PATH,
    HOME: tools,
    LANG: 'C.UTF-8',
    WINEPREFIX: join(tools, 'prefix'),
    WINEDEBUG: '-all',
  };
  if (spawnSync('wine', ['--version']).error) throw new Error("This needs Wine (Debian's wine, wine64 and binutils).");
  mkdirSync(copy, { recursive: true });
  if (!existsSync(env.WINEPREFIX)) execFileSync('wine', ['winecfg', '-v', 'win10'], { env, stdio: 'ignore' });
  // ripgrep needs this library for random numbers, and Wine 8 has the function only under its older name.
  const library = join(env.WINEPREFIX, 'drive_c/windows/system32/bcryptprimitives.dll');
  if (!existsSync(library)) {
    writeFileSync(join(tools, 'forward.def'), 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n');
    execFileSync('ld', ['-m', 'i386pep', '--shared', '--entry=0', '-o', library, join(tools, 'forward.def')]);
  }
  if (!existsSync(join(conda, 'node.exe'))) {
    const from = ['--channel', 'conda-forge', '--platform', 'win-64'];
    execFileSync('micromamba', ['create', '--yes', '--prefix', conda, ...from, 'nodejs=22', 'm2-bash'], {
      env: { ...process.env, CONDA_OVERRIDE_WIN: '10' },
    });
  }
  const { packages } = JSON.parse(readFileSync('package-lock.json', 'utf8'));
  const ripgrep = `@vscode/ripgrep@${packages['node_modules/@vscode/ripgrep'].version}`;
  execFileSync('npm', [
    'install',
    '--prefix',
    copy,
    '--os=win32',
    '--cpu=x64',
    '--no-save',
    '--ignore-scripts',
    ripgrep,
  ]);
  for (const path of ['package.json', ...JSON.parse(readFileSync('package.json', 'utf8')).files]) {
    rmSync(join(copy, path), { recursive: true, force: true });
    cpSync(path, join(copy, path), { recursive: true });
  }

  // Node under Wine cannot write to a Unix pipe or terminal.
  const log = join(tools, 'log');
  const output = openSync(log, 'w');
  const { status } = spawnSync('wine', [join(conda, 'node.exe'), bundleInto(copy)], {
    env: { ...env, WINEPATH: `Z:${conda};Z:${conda}/Library/usr/bin`.replaceAll('/', '\\') },
    stdio: ['ignore', output, output],
    timeout: 300_000,
  });
  spawnSync('wineserver', ['--kill'], { env });
  console.log(readFileSync(log, 'utf8'));
  console.log('Not covered under Wine: whatever needs git (snapshots, checks, gates, undo), and a bash that forks.');
  return status;
}

process.exitCode = (process.platform === 'win32' ? onWindows() : underWine()) ?? 1;
