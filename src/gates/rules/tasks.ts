import { isMakefile } from '../../workspace/files/classify.ts';
import { settingsOf } from './settings.ts';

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
  let open: string[] = [];
  for (const line of text.replace(/\\\r?\n/g, ' ').split(/\r?\n/)) {
    if (/^\s*(#|$)/.test(line)) continue;
    const code = line.startsWith('\t') ? line : line.replace(/\s#.*/, '');
    const [, variable, value = ''] = /^([\w.-]+)\s*[:?+!]*=(.*)/.exec(code) ?? [];
    const [, targets, prerequisites = ''] = /^([^\s:=][^:=]*)::?(?!=)(.*)/.exec(code) ?? [];
    if (variable)
      add(/^(\.?SHELL(FLAGS)?|MAKEFLAGS|PATH|\.DEFAULT_GOAL)$/.test(variable) ? directives : `$(${variable})`, value);
    else if (targets) {
      open = targets.trim().split(/\s+/);
      const isSpecial = /^\.(?!PHONY)|%/.test(targets);
      if (isSpecial) open = [directives];
      for (const name of open) add(name, isSpecial ? code : prerequisites);
    } else for (const name of line.startsWith('\t') ? open : [directives]) add(name, code);
  }
  return tasks;
}
