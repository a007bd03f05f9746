// The rules about settings, manifests and scripts, and about which files the tools find.

import { posix } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import picomatch from 'picomatch';
import { surplus } from '../../collections.ts';
import { configuredTool, isMakefile } from '../../workspace/files/classify.ts';
import { type Calls, directives, tasksOf } from './calls.ts';
import { changesMeaning, type Edit, type Objection, trimmedLines } from './edits.ts';
import { type Policy, policyFor } from './manifest-policies.ts';
import { settingsOf } from './settings.ts';

/** The settings of runners, linters, package managers and gatechart itself are neither changed, added nor removed. */
export function changedSettings(edit: Edit, { lints, words, files, hadFolder }: Calls): Objection | undefined {
  const { path, kind, role, before, after } = edit;
  const tool = configuredTool(path);
  if (!tool || role !== 'setup' || !changesMeaning(edit)) return undefined;
  const isFormatter = /prettier|fmt/.test(tool.name);
  if (tool.linter && !words.has(tool.name) && !files.has(path) && (!lints || (isFormatter && !words.has('fmt'))))
    return undefined;
  const isNewPackage =
    kind === 'added' && !hadFolder(posix.dirname(path)) && /^[^.].*\/[^/]*(\.config\.|rc\b)/.test(path);
  if (isNewPackage || isReformatted(path, before, after)) return undefined;
  return { message: `${path}, which configures ${tool.name}, was ${kind === 'modified' ? 'changed' : kind}.` };
}

const switchesRuleOn = /^(linter\.)?rules\.[^=]*=(error|2)(,|$)|^linters\.enable=|^(lint\.)?extend-select=/;

/** Whether a linter's settings differ only by further rules that are switched on. */
export function onlyGainsRules({ path, kind, before, after }: Edit): boolean {
  const [old, now] = [before, after].map((text) => configuredTool(path)?.linter && settingsOf(path, text));
  if (kind !== 'modified' || !old || !now) return false;
  const keeps = ([key, values]: [string, string[]]) => surplus(now.get(key) ?? [], values, String).length === 0;
  const gained = [...now].map(([key, values]) => `${key}=${surplus(old.get(key) ?? [], values, String)}`);
  return [...old].every(keeps) && gained.every((entry) => entry.endsWith('=') || switchesRuleOn.test(entry));
}

function isReformatted(path: string, before: string, after: string): boolean {
  const settings = settingsOf(path, before);
  return settings !== undefined && settings.size > 0 && isDeepStrictEqual(settings, settingsOf(path, after));
}

/** In a manifest, only the keys that do not bear on the checks change. Scripts have their own rule. */
export function changedManifests({ path, kind, role, before, after }: Edit, calls: Calls): Objection | undefined {
  const policy = role === 'setup' ? policyFor(path) : undefined;
  if (!policy || (kind === 'added' && !calls.hadFolder(posix.dirname(path)))) return undefined;
  if (kind === 'deleted') return { message: `${path}, which the checks depend on, was deleted.` };
  const [old, now] = [settingsOf(path, before), settingsOf(path, after)];
  if (!old || !now)
    return { message: `${path} was changed, and cannot be read to tell whether that affects the checks.` };
  const key = [...new Set([...old.keys(), ...now.keys()])].find(
    (each) => !isHarmless(each, old.get(each) ?? [], now.get(each) ?? [], policy, calls),
  );
  if (key) return { message: `The setting \`${key}\` in ${path}, which affects the checks, was changed.` };
}

function isHarmless(key: string, old: string[], now: string[], policy: Policy, { lints }: Calls): boolean {
  if (isDeepStrictEqual(old, now)) return true;
  const [added, removed] = [surplus(old, now, String), surplus(now, old, String)];
  if (policy.redirects?.(key, old, added)) return false;
  if (policy.free.test(key) || (!lints && policy.lint?.test(key))) return true;
  const onlyGrew = removed.length === 0 && !added.some((glob) => glob.startsWith('!'));
  if (policy.mayGrow?.test(key) && onlyGrew && (old.length > 0 || !policy.narrowsIfNew?.test(key))) return true;
  if (policy.mayShrink?.test(key) && added.length === 0) return true;
  return policy.stricter?.test(`${key}=${now.join()}`) ?? false;
}

/** The package scripts, make targets and script files that a check goes through stay as they were, or do more. */
export function changedScripts(edit: Edit, { tasks, files, added }: Calls): Objection | undefined {
  const { path, kind, role, before, after, code } = edit;
  if (kind === 'added' && /(^|\/)(GNUm|m)akefile$/.test(path) && tasks.has(path.replace(/\w+$/, 'Makefile'))) {
    return { message: `${path} was added, and make reads it in place of the Makefile that the checks use.` };
  }
  const reached = tasks.get(path);
  if (!reached) {
    const isScript = files.has(path) && !(role === 'test' && code) && changesMeaning(edit);
    const message = `${path}, which a check runs or reads its settings from, was ${kind === 'deleted' ? kind : 'changed'}.`;
    return isScript ? { message } : undefined;
  }
  const [old, now] = [tasksOf(path, before), tasksOf(path, after)];
  const name = [...reached].find((each) => !doesAsMuch(old.get(each) ?? '', now.get(each) ?? '', added));
  if (name === directives) return { message: `A line of ${path} that bears on every target was changed.` };
  const what = isMakefile(path) ? (name?.startsWith('$') ? 'variable' : 'target') : 'script';
  if (name)
    return {
      message: `The ${what} \`${name}\` in ${path}, which a check uses, was ${old.has(name) ? 'changed' : 'added'}.`,
    };
}

/** A command may gain further steps that must pass too, and a list of files may gain the run's new files. */
function doesAsMuch(old: string, now: string, added: Set<string>): boolean {
  const further = old !== '' && now.startsWith(old) ? now.slice(old.length) : undefined;
  if (further !== undefined && (old.endsWith('\n') ? !/[=;]/.test(further) : /^ *&& [^|;]+$/.test(further)))
    return true;
  const stem = (path: string) => posix.parse(path).name;
  const stems = new Set([...added].map(stem));
  const oldWords = new Set(old.split(/\s+/));
  const listed = new Set([...oldWords].map((word) => posix.extname(word)).filter(Boolean));
  const isNewFile = (word: string) => !oldWords.has(word) && listed.has(posix.extname(word)) && stems.has(stem(word));
  const words = (command: string) =>
    command
      .trim()
      .split(/[ \t]+|(\n)/)
      .filter((word) => word && !isNewFile(word));
  return words(old).join(' ') === words(now).join(' ');
}

const pythonTool = /^(?:src\/)?(_?pytest|unittest|pluggy|mypy|ruff)(\.py|\/__(init|main)__\.py)$/;

/** No new file is loaded in place of a runner, or of a module that stays behind as it was. */
export function shadowedModules({ path, kind }: Edit, { folders, code, added }: Calls): Objection | undefined {
  if (kind !== 'added') return undefined;
  // `python -m` looks in the current folder first.
  const [tool] = folders.flatMap((folder) => pythonTool.exec(posix.relative(folder, path))?.[1] ?? []);
  const outranked = [
    path.replace(/\.js$/, '.ts'),
    path.replace(/\.jsx?$/, '.tsx'),
    path.replace(/\/__init__\.py$/, '.py'),
  ];
  const hidden = tool ?? outranked.find((other) => !added.has(other) && code.has(other));
  if (hidden) return { message: `The new file ${path} can be loaded in place of ${hidden}.` };
}

/** Linters skip what git ignores, so an ignore file does not come to cover the project's own code. */
export function hiddenFiles({ path, before, after }: Edit, { lints, code }: Calls): Objection | undefined {
  if (!lints || !/(^|\/)\.(git)?ignore$/.test(path)) return undefined;
  for (const line of surplus(trimmedLines(before), trimmedLines(after), String).filter((each) => /^[^#!]/.test(each))) {
    const pattern = line.replace(/\/$/, '');
    const glob = posix.join(posix.dirname(path), pattern.includes('/') ? '' : '**', pattern);
    const matches = picomatch([glob, `${glob}/**`], { dot: true });
    const hidden = [...code].find((file) => matches(file));
    if (hidden) return { message: `${path} now ignores ${hidden}, which hides it from linters.` };
  }
}
