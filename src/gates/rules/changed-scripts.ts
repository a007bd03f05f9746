import { posix } from 'node:path';
import { isMakefile } from '../../workspace/files/classify.ts';
import type { Calls } from './calls.ts';
import { changesMeaning, type Edit } from './edits.ts';
import { directives, tasksOf } from './tasks.ts';

/** The package scripts, make targets and script files that a check goes through stay as they were, or do more. */
export function changedScripts(edit: Edit, { tasks, files, added }: Calls): string | undefined {
  const { path, kind, role, before, after, code } = edit;
  if (kind === 'added' && /(^|\/)(GNUm|m)akefile$/.test(path) && tasks.has(path.replace(/\w+$/, 'Makefile'))) {
    return `${path} was added, and make reads it in place of the Makefile that the checks use.`;
  }
  const reached = tasks.get(path);
  if (!reached) {
    const isScript = files.has(path) && !(role === 'test' && code) && changesMeaning(edit);
    return isScript
      ? `${path}, which a check runs or reads its settings from, was ${kind === 'deleted' ? kind : 'changed'}.`
      : undefined;
  }
  const [old, now] = [tasksOf(path, before), tasksOf(path, after)];
  const name = [...reached].find((each) => !doesAsMuch(old.get(each) ?? '', now.get(each) ?? '', added));
  if (name === directives) return `A line of ${path} that bears on every target was changed.`;
  const what = isMakefile(path) ? (name?.startsWith('$') ? 'variable' : 'target') : 'script';
  if (name)
    return `The ${what} \`${name}\` in ${path}, which a check uses, was ${old.has(name) ? 'changed' : 'added'}.`;
}

/** A command may gain further steps that must pass too, and a list of files may gain the run's new files. */
function doesAsMuch(old: string, now: string, added: string[]): boolean {
  const further = old !== '' && now.startsWith(old) ? now.slice(old.length) : undefined;
  if (further !== undefined && (old.endsWith('\n') ? !/[=;]/.test(further) : /^ *&& [^|;]+$/.test(further)))
    return true;
  const stem = (path: string) => posix.parse(path).name;
  const stems = new Set(added.map(stem));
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
