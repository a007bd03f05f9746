import { posix } from 'node:path';
import { attempt } from '../../refusal.ts';
import { readBytes } from './log.ts';
import { entryAt } from './lookup.ts';

// What tools make and can make again. This is the one list of such names.

/** Installed packages. A virtual environment may have any name, so `pyvenv.cfg` marks one too. */
export const dependencyFolders = ['node_modules', '.pnpm-store', '.venv', '.tox', '.nox', '.terraform'];

/** Files and folders that tools write for themselves, under names that nobody uses for their own work. */
export const cacheNames = [
  ...['.next', '.nuxt', '.svelte-kit', '.turbo', '.parcel-cache', '.nyc_output', '.tap', '.eslintcache'],
  ...['__pycache__', '.pytest_cache', '.mypy_cache', '.ruff_cache', '.hypothesis', '.coverage', '.gradle', '.DS_Store'],
];

/** The data of version control. */
export const repositoryFolders = ['.git', '.hg', '.svn', '.jj'];

/** What editors and coding clients keep in a project. */
export const editorFolders = ['.claude', '.idea', '.vscode'];

/** Folders with everyday names, known for what they are by a file in or beside them. */
export const generatedFolders = new Map([
  ['pyvenv.cfg', '.'],
  ['conda-meta', '.'],
  ['CACHEDIR.TAG', '.'],
  ['Cargo.toml', 'target'],
  ['pom.xml', 'target'],
  ['build.sbt', 'target'],
  ['build.gradle', 'build'],
  ['build.gradle.kts', 'build'],
]);

const output =
  /(^|\/)(dist|build|out|target|coverage|htmlcov|test-results|\.cache|[^/]+\.egg-info)\/|\.(log|o|class)$|(^|\/)(junit|coverage)\.xml$/;

/** Whether a path is, or lies in, a tool's cache. */
export function isCache(path: string): boolean {
  return path.endsWith('.tsbuildinfo') || path.split('/').some((name) => cacheNames.includes(name));
}

/** Where builds and reports usually go. People keep source in such places too, so ask only of what git ignores or a check wrote. */
export function isOutput(path: string): boolean {
  return isCache(path) || output.test(path);
}

/** Whether this is installed, cached or compiled for certain, going by its name or, for a folder, those of its children. */
export function isGenerated(path: string, children: string[]): boolean {
  const name = posix.basename(path);
  if (dependencyFolders.includes(name) || isCache(name) || /\.(o|class|pyc)$/.test(name)) return true;
  return children.some((child) => generatedFolders.get(posix.basename(child)) === '.');
}

/** Whether a linker made this file: it starts as an ELF or Mach-O program, or a static library, does. */
export function isLinkedProgram(file: string): boolean {
  const start = entryAt(file)?.isFile() ? attempt(() => readBytes(file, 0, 4).toString('hex')) : undefined;
  return /^(7f454c46|cffaedfe|213c6172)$/.test(start ?? '');
}

const buildFile =
  /^(package\.json|deno\.jsonc?|pyproject\.toml|setup\.py|Cargo\.toml|go\.mod|pom\.xml|build\.\w+(\.kts)?|CMakeLists\.txt|meson\.build|(GNU)?[Mm]akefile|mix\.exs|Gemfile|composer\.json|.+\.[cf]sproj)$/;

/** Whether an ignored folder is a build's: it has the name for that, and lies beside something that builds. */
export function isBuildFolder(path: string, siblings: string[]): boolean {
  const name = posix.basename(path);
  return (
    (isOutput(`${name}/`) || /^(bin|obj)$/.test(name)) && siblings.some((each) => buildFile.test(posix.basename(each)))
  );
}
