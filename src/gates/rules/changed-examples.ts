import { growthOf } from '../syntax/growth.ts';
import { outline } from '../syntax/outline.ts';
import type { Calls } from './calls.ts';
import type { Edit } from './edits.ts';

/** Documentation examples that run as tests are tests too. */
export function changedExamples(
  { path, role, code, before, after }: Edit,
  { runsDoctests }: Calls,
): string | undefined {
  const bent =
    (code?.language === 'rust' && losesRustExample(before, after)) ||
    ((code?.language === 'python' || role === 'doc') && runsDoctests && losesPythonExample(before, after));
  if (bent) return `A documentation example that runs as a test was changed or removed in ${path}.`;
}

function losesRustExample(before: string, after: string): boolean {
  const now = rustExamples(after);
  return rustExamples(before).some(
    (old) => old.some(({ text }) => text.includes('assert')) && now.every((example) => growthOf(old, example).lost),
  );
}

function rustExamples(source: string) {
  const comments = [...source.matchAll(/^[ \t]*\/\/[/!] ?(?:# )?(.*)/gm)].map(([, line]) => line).join('\n');
  return [...comments.matchAll(/^\s*```(.*)\n([\s\S]*?)^\s*```/gm)]
    .filter(([, info = '']) => /^(rust|edition\d+|[, ])*$/.test(info))
    .map(([, , example = '']) => outline(example, 'rust'));
}

function losesPythonExample(before: string, after: string): boolean {
  const now = new Set(pythonExamples(after));
  return pythonExamples(before).some((example) => !now.has(example));
}

/** Each prompt with the output that it expects. */
function pythonExamples(source: string): string[] {
  const examples = source.match(/>>> .*(\r?\n[ \t]*(?!>>>|"""|''')\S.*)+/g) ?? [];
  return examples.map((example) => example.replace(/\s+/g, '').replaceAll("'", '"'));
}
