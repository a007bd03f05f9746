import { existsSync, mkdirSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, isAbsolute, join } from 'node:path';
import { platform } from '../../platform.ts';
import { succeeds } from '../../refusal.ts';
import { programIn } from './environment.ts';

/**
 * The caches of the installed toolchains, as real paths, created if need be. They are downloads and build output only:
 * never a tool's whole folder, which also holds programs on the user's PATH and settings that name programs to run.
 */
export function toolchainCaches(env: Record<string, string>): string[] {
  const home = env.HOME ?? homedir();
  const xdgCache = env.XDG_CACHE_HOME || join(home, '.cache');
  const { cache, data } = platform().folders(env);
  const cargo = env.CARGO_HOME || join(home, '.cargo');
  const gradle = env.GRADLE_USER_HOME || join(home, '.gradle');
  const goPath = env.GOPATH?.split(delimiter)[0] || join(home, 'go');
  const within = (folder: string, ...names: string[]) => names.map((name) => join(folder, name));

  const byProgram: Record<string, (string | undefined)[]> = {
    npm: within(env.npm_config_cache || env.NPM_CONFIG_CACHE || join(home, '.npm'), '_cacache', '_logs'),
    pnpm: [join(env.PNPM_HOME || join(data, 'pnpm'), 'store'), join(cache, 'pnpm')],
    yarn: [
      env.YARN_CACHE_FOLDER || join(cache, cache === xdgCache ? 'yarn' : 'Yarn'),
      ...within(home, '.yarn/berry/cache', '.yarn/berry/metadata'),
    ],
    bun: [env.BUN_INSTALL_CACHE_DIR || join(env.BUN_INSTALL || join(home, '.bun'), 'install/cache')],
    python3: [env.PIP_CACHE_DIR || join(cache, 'pip')],
    uv: [env.UV_CACHE_DIR || join(xdgCache, 'uv')],
    poetry: within(env.POETRY_CACHE_DIR || join(cache, 'pypoetry'), 'cache', 'artifacts'),
    cargo: [...within(cargo, 'registry', 'git'), env.CARGO_TARGET_DIR],
    go: [env.GOCACHE || join(cache, 'go-build'), env.GOMODCACHE || join(goPath, 'pkg/mod'), join(goPath, 'pkg/sumdb')],
    'golangci-lint': [env.GOLANGCI_LINT_CACHE || join(cache, 'golangci-lint')],
    deno: [env.DENO_DIR || join(cache, 'deno')].flatMap((deno) => within(deno, 'gen', 'npm', 'remote')),
    ccache: [env.CCACHE_DIR || join(cache, 'ccache')],
    java: [
      join(home, '.m2/repository'),
      ...within(gradle, 'caches', 'native', 'wrapper', 'workers', 'notifications', '.tmp'),
    ],
  };
  const folders = Object.entries(byProgram).flatMap(([program, paths]) => (programIn(env, program) ? paths : []));
  const locks = within(cargo, '.package-cache', '.package-cache-mutate').filter(existsSync);
  return [...folders.flatMap(createdFolder), ...locks];
}

/** Only what exists can be made writable. A cache that cannot be created is one that the tool could not use anyway. */
export function createdFolder(folder: string | undefined): string[] {
  if (!folder || !isAbsolute(folder)) return [];
  return succeeds(() => mkdirSync(folder, { recursive: true })) ? [realpathSync(folder)] : [];
}
