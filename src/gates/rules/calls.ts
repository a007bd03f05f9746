// Follows the checks' commands through scripts and makefiles, to the files and settings that they depend on.

import { readFileSync, statSync } from 'node:fs';
import { join, posix } from 'node:path';
import picomatch from 'picomatch';
import type { Check } from '../../checks/check.ts';
import { parseMakefile } from '../../checks/declared/makefile.ts';
import { groupBy, memoized } from '../../collections.ts';
import {
  configuredTool,
  isMakefile,
  languageOf,
  type RoleGlobs,
  roleOf,
  taskFiles,
} from '../../workspace/files/classify.ts';
import { foldersAboveAll } from '../../workspace/files/paths.ts';
import { grammarFor } from '../syntax/languages.ts';
import type { Texts } from './edits.ts';
import { settingsOf } from './settings.ts';

export interface Project {
  root: string;
  oldPaths: string[];
  newPaths: string[];
  checks: Check[];
  uncounted: boolean;
  roles?: RoleGlobs;
}

/** What the checks' commands lead to, as the project stood at the run's start. */
export interface Calls {
  /** By package.json or Makefile, the scripts, targets and variables that are reached. */
  tasks: Map<string, Set<string>>;
  /** Files that a command executes, or takes its settings from. */
  files: Set<string>;
  words: Set<string>;
  /** Where the checks run. */
  folders: string[];
  /** Whether any check lints or checks types. */
  lints: boolean;
  runsDoctests: boolean;
  /** Whether some test check gives no counts. */
  uncounted: boolean;
  /** Files that the run added. */
  added: Set<string>;
  /** The project's code files now. */
  code: Set<string>;
  hadFolder(folder: string): boolean;
  root: string;
  /** All the project's files now; its tests; and its source and set-up. */
  paths: string[];
  testPaths: string[];
  sourcePaths: string[];
  /** A file's text, or '' if there is none. */
  before(path: string): string;
  now(path: string): string;
}

const scriptRunner = /^(npm|pnpm|yarn|bun|--run|run-[sp]|npm-run-all2?|concurrently|turbo|nx|lerna)$/;
const descends =
  /(^|\s)(--workspaces?|-ws?|-r|--recursive|--filter|-F|--prefix|--cwd|--dir|-C|workspaces?|turbo|nx|lerna|cd)[\s=]/;
const linter = /lint|^(tsc|xo|standard|biome|ruff|flake8|mypy|pyright|clippy|vet)$/;

export function followCalls(project: Project, edits: Texts[]): Calls {
  const { root, oldPaths: paths, newPaths, checks, uncounted, roles } = project;
  const changed = new Map(edits.map((edit) => [edit.path, edit]));
  const existing = new Set(paths);
  const unchanged = memoized((path: string) => readUnchanged(join(root, path)));
  const read = (path: string) => changed.get(path)?.before ?? unchanged(path);
  // A large project has many paths, and few changes need them sorted.
  const folders = memoized(() => foldersAboveAll(paths));
  const code = memoized(() => new Set(newPaths.filter((path) => grammarFor(path))));
  const isReadable = (path: string) => languageOf(path) || /\.(json|html|toml|cfg|ya?ml|xml)$/.test(path);
  const byRole = memoized(() => groupBy(newPaths.filter(isReadable), (path) => roleOf(path, roles)));
  const manifests = paths.filter((path) => `/${path}`.endsWith('/package.json') || isMakefile(path));
  const tasks = new Map<string, Set<string>>();
  const files = new Set<string>();
  const words = new Set<string>();

  function follow(command: string, folder: string): void {
    for (const step of command.split(/&&|[;|\n]/)) {
      const args = step
        .replace(/\$[({]MAKE[)}]/g, 'make')
        .split(/[\s"'=]+/)
        .map((word) => word.replace(/^[@+]|^npm:/, ''))
        .filter(Boolean);
      for (const word of args) words.add(word);
      for (const file of executedBy(args, folder).filter((path) => existing.has(path) && !files.has(path))) {
        files.add(file);
        if (/\.(ba)?sh$|(^|\/)[^./]+$/.test(file)) follow(read(file), folder);
      }
      // These are not read task by task, so a check that calls one depends on all of it.
      for (const [, names] of Object.entries(taskFiles).filter(([program]) => args.includes(program))) {
        for (const file of names.map((name) => posix.join(folder, name)).filter((path) => !files.has(path))) {
          files.add(file);
          follow(read(file).replace(/^\s*(- )?(cmd: )?/gm, ''), folder);
        }
      }
      const wide = descends.test(`${command} `);
      for (const manifest of manifests) {
        const home = posix.dirname(manifest);
        const isBelow = folder === '.' || `${home}/`.startsWith(`${folder}/`);
        const isIncluded = manifest.endsWith('.mk') && isBelow;
        if (home !== folder && !(wide && isBelow) && !isIncluded) continue;
        if (isMakefile(manifest) ? args.includes('make') : args.some((word) => scriptRunner.test(word))) {
          enter(manifest, args, isIncluded ? folder : home);
        }
      }
    }
  }

  function enter(manifest: string, args: string[], folder: string): void {
    const defined = tasksOf(manifest, read(manifest));
    const reached = tasks.get(manifest) ?? new Set();
    tasks.set(manifest, reached);
    for (const name of isMakefile(manifest) ? goals(defined, args) : scripts(defined, args)) {
      if (reached.has(name)) continue;
      reached.add(name);
      const body = defined.get(name) ?? '';
      if (!isMakefile(manifest)) follow(body, folder);
      else {
        const expanded = body.replace(
          /\$[({]([\w.-]+)[)}]/g,
          (use, variable) => defined.get(`$(${variable})`)?.trim() ?? use,
        );
        const variables = [...body.matchAll(/\$[({]([\w.-]+)/g)].map(([, variable]) => `$(${variable})`);
        follow(`make ${name} ${variables.join(' ')} ${expanded}`, folder);
      }
    }
  }

  for (const { command, cwd } of checks) follow(command, cwd);
  const runnerSettings = paths.filter(
    (path) =>
      tasks.has(path) ||
      (/jest|vite|mocha/.test(path) && /^(jest|vitest|mocha)$/.test(configuredTool(path)?.name ?? '')),
  );
  for (const file of runnerSettings.flatMap((path) => loadedBy(path, read(path))))
    if (existing.has(file)) files.add(file);
  const pytestSettings = paths.filter((path) => /(^|\/)(pyproject\.toml|setup\.cfg|(tox|pytest)\.ini)$/.test(path));
  return {
    tasks,
    files,
    words,
    folders: checks.map(({ cwd }) => cwd),
    lints:
      checks.some(({ kind }) => kind !== 'test' && kind !== 'build') || [...words].some((word) => linter.test(word)),
    runsDoctests: [...words, ...pytestSettings.map(read)].some((text) => /--doctest|^doctest$/.test(text)),
    uncounted,
    added: new Set(edits.filter(({ kind }) => kind === 'added').map(({ path }) => path)),
    get code() {
      return code();
    },
    hadFolder: (folder) => folder === '.' || folders().has(folder),
    root,
    paths: newPaths,
    get testPaths() {
      return byRole().get('test') ?? [];
    },
    get sourcePaths() {
      return [...(byRole().get('source') ?? []), ...(byRole().get('setup') ?? [])];
    },
    before: read,
    now: (path) => changed.get(path)?.after ?? unchanged(path),
  };
}

/** The disk is far quicker than the snapshots. A link that leads nowhere defines nothing. */
function readUnchanged(file: string): string {
  const stats = statSync(file, { throwIfNoEntry: false });
  return stats?.isFile() && stats.size < 1_000_000 ? readFileSync(file, 'utf8') : '';
}

function scripts(defined: Map<string, string>, args: string[]): string[] {
  const globs = args.filter((word) => word.includes('*')).map((glob) => picomatch(glob));
  const named = [...defined.keys()].filter((name) => args.includes(name) || globs.some((matches) => matches(name)));
  return named.flatMap((name) => [name, `pre${name}`, `post${name}`]);
}

function goals(defined: Map<string, string>, args: string[]): string[] {
  const named = args.slice(args.indexOf('make') + 1).filter((word) => !word.startsWith('-'));
  const first = [...defined.keys()].find((name) => /^\w/.test(name) && name !== directives);
  return [directives, ...(named.length === 0 && first ? [first] : named.filter((name) => defined.has(name)))];
}

const interpreter = /(^|\/)(node|tsx|ts-node|bun|deno|(ba|z|da)?sh|source|\.|python[\d.]*|ruby|perl|run|exec)$/;
const takesFile = /^(--(require|import|loader|config|rcfile|project|test-reporter|ignore-path)|-[rcp])$/;
const movesFiles = /^(rm|cp|mv|mkdir|ln|grep|test|\[)$/;

/** The paths that one command may execute or take its settings from. Files that it only works on are not among them. */
function executedBy(args: string[], folder: string): string[] {
  if (movesFiles.test(args[0] ?? '')) return [];
  let awaitsScript = true;
  return args.flatMap((word, index) => {
    const previous = args[index - 1] ?? '';
    if (word.startsWith('-')) return [];
    if (takesFile.test(previous)) return spellings(folder, word);
    const isRun = (awaitsScript && previous !== '--check') || /^\.\/.*\.sh$/.test(word);
    awaitsScript = interpreter.test(word);
    return isRun ? spellings(folder, previous === '-m' ? word.replaceAll('.', '/') : word) : [];
  });
}

const loadsCode =
  /\b(?:setupFiles\w*|globalSetup|globalTeardown|testEnvironment|testRunner|testSequencer|runner|reporters?|preset|resolver|require|file)['"]?\s*:\s*(\[[^\]]*\]|\S+)/g;

/** The paths of code that a JavaScript runner's settings tell it to load. */
function loadedBy(path: string, text: string): string[] {
  const settings = [...(settingsOf(path, text) ?? [])]
    .filter(([key]) => !path.endsWith('package.json') || /^(jest|mocha|ava)\./.test(key))
    .map(([key, values]) => `${key}: ${JSON.stringify(values)}`);
  const written = /\.[cm]?[jt]s$/.test(path) ? text : settings.join('\n');
  return [...written.matchAll(loadsCode)]
    .flatMap(([, value = '']) => value.replaceAll('<rootDir>', '.').split(/['"`]/))
    .flatMap((word) => spellings(posix.dirname(path), word));
}

function spellings(folder: string, word: string): string[] {
  return ['', '.js', '.ts', '.py'].map((extension) => posix.join(folder, word + extension));
}

/** The name under which a Makefile's directives are kept: what bears on every target. */
export const directives = 'directives';

/** What a package.json or a Makefile defines by name: scripts, targets, and variables as `$(NAME)`. */
export function tasksOf(path: string, text: string): Map<string, string> {
  if (isMakefile(path)) return makeTasks(text);
  const scripts = [...(settingsOf(path, text) ?? [])].filter(([key]) => key.startsWith('scripts.'));
  return new Map(scripts.map(([key, value]) => [key.slice('scripts.'.length), value.join()]));
}

function makeTasks(text: string): Map<string, string> {
  const tasks = new Map<string, string>();
  const add = (name: string, line: string) =>
    tasks.set(name, `${tasks.get(name) ?? ''}${line.trim().replace(/\s+/g, ' ')}\n`);
  const file = parseMakefile(text);
  for (const line of file.directives) add(directives, line);
  for (const { name, value, exported } of file.variables) {
    const bearsOnAll = exported || /^(\.?SHELL(FLAGS)?|MAKEFLAGS|PATH|\.DEFAULT_GOAL)$/.test(name);
    add(bearsOnAll ? directives : `$(${name})`, bearsOnAll ? `${name}=${value}` : value);
  }
  for (const { titles, needs, lines } of file.rules) {
    const head = titles.join(' ');
    const isSpecial = /^\.(?!PHONY)|%/.test(head);
    for (const name of isSpecial ? [directives] : titles)
      for (const line of [isSpecial ? `${head}:${needs}` : needs, ...lines]) add(name, line);
  }
  return tasks;
}
