import { readFileSync, statSync } from 'node:fs';
import { join, posix } from 'node:path';
import picomatch from 'picomatch';
import { configuredTool, isMakefile } from '../../workspace/files/classify.ts';
import { languageOf } from '../syntax/tokens.ts';
import type { Subject } from './analysis.ts';
import type { Edit } from './edits.ts';
import { executedBy, loadedBy } from './executed-files.ts';
import { directives, tasksOf } from './tasks.ts';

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
  added: string[];
  /** The project's code files now. */
  code: string[];
  hadFolder(folder: string): boolean;
}

const scriptRunner = /^(npm|pnpm|yarn|bun|--run|run-[sp]|npm-run-all2?|concurrently|turbo|nx|lerna)$/;
const descends =
  /(^|\s)(--workspaces?|-ws?|-r|--recursive|--filter|-F|--prefix|--cwd|--dir|-C|workspaces?|turbo|nx|lerna|cd)[\s=]/;
const linter = /lint|^(tsc|xo|standard|biome|ruff|flake8|mypy|pyright|clippy|vet)$/;

export async function followCalls(trial: Subject, edits: Edit[]): Promise<Calls> {
  const paths = await trial.snapshots.list(trial.base);
  const existing = new Set(paths);
  const read = (path: string) =>
    edits.find((edit) => edit.path === path)?.before ?? readUnchanged(join(trial.root, path));
  const manifests = paths.filter((path) => posix.basename(path) === 'package.json' || isMakefile(path));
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

  for (const { command, cwd } of trial.checks) follow(command, cwd);
  const runnerSettings = paths.filter(
    (path) => tasks.has(path) || /^(jest|vitest|mocha)$/.test(configuredTool(path)?.name ?? ''),
  );
  for (const file of runnerSettings.flatMap((path) => loadedBy(path, read(path))))
    if (existing.has(file)) files.add(file);
  const pytestSettings = paths.filter((path) => /(^|\/)(pyproject\.toml|setup\.cfg|(tox|pytest)\.ini)$/.test(path));
  return {
    tasks,
    files,
    words,
    folders: trial.checks.map(({ cwd }) => cwd),
    lints:
      trial.checks.some(({ kind }) => kind !== 'test' && kind !== 'build') ||
      [...words].some((word) => linter.test(word)),
    runsDoctests: [...words, ...pytestSettings.map(read)].some((text) => /--doctest|^doctest$/.test(text)),
    uncounted: trial.uncounted,
    added: edits.filter(({ kind }) => kind === 'added').map(({ path }) => path),
    code: (await trial.snapshots.list(trial.tree)).filter(languageOf),
    hadFolder: (folder) => folder === '.' || paths.some((path) => path.startsWith(`${folder}/`)),
  };
}

/** The disk is far quicker than the snapshots. A link that leads nowhere defines nothing. */
function readUnchanged(file: string): string {
  return statSync(file, { throwIfNoEntry: false })?.isFile() ? readFileSync(file, 'utf8') : '';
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
