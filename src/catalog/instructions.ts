import { posix } from 'node:path';
import picomatch from 'picomatch';
import * as z from 'zod';
import { attempt } from '../refusal.ts';
import { dependencyFolders } from '../workspace/files/generated.ts';
import { foldersAbove, followLinks } from '../workspace/files/paths.ts';
import { mayHoldSecrets } from '../workspace/files/secrets.ts';
import { parseLoosely, splitFrontMatter } from './documents.ts';
import { type Problem, tryLoading } from './problems.ts';
import { isPresent, listFiles, type Origin, readSource } from './sources.ts';

// A project's instruction files, wherever Claude Code or Codex would find them within it.

export interface Guide {
  file: string;
  text: string;
  /** It applies to the whole project, and not only to some of its files. */
  isGeneral: boolean;
}

const claudeFiles = ['CLAUDE.md', '.claude/CLAUDE.md', 'CLAUDE.local.md'];
const mostHops = 5;

/** A rule's `paths`: a list of globs, or one string with commas between them. */
const Rule = z.object({
  paths: z.union([z.array(z.string()), z.string().transform((text) => text.split(/,(?![^{]*\})/))]).nullish(),
});

/**
 * The instructions for the whole project, then those for these paths, outermost first, each followed by what it
 * imports. A file that cannot be read is passed over, and is among the problems.
 */
export function instructionsFor(project: Origin, paths: string[]): { guides: Guide[]; problems: Problem[] } {
  const guides: Guide[] = [];
  const problems: Problem[] = [];

  function load<T>(file: string, read: () => T): T | undefined {
    const loaded = isPresent(project, file) ? tryLoading(read) : undefined;
    problems.push(...(loaded?.problems ?? []));
    return loaded?.value;
  }

  /** Whether the file says anything. */
  function add(file: string, isGeneral: boolean, text = load(file, () => textOf(project, file)), hops = 0): boolean {
    if (!text) return false;
    // CLAUDE.md is often a link to AGENTS.md, or a copy of it.
    if (guides.some((guide) => guide.text === text)) return true;
    guides.push({ file, text, isGeneral });
    for (const imported of hops < mostHops ? importsIn(file, text) : []) {
      // Much that follows an @ is a package or a person.
      add(imported, isGeneral, attempt(() => textOf(project, imported)) ?? '', hops + 1);
    }
    return true;
  }

  function rulesIn(folder: string) {
    const { files } = listFiles(project, posix.join(folder, '.claude/rules'));
    return files
      .filter((file) => file.endsWith('.md'))
      .flatMap((file) => load(file, () => ruleOf(project, file)) ?? []);
  }

  const own = paths.filter((path) => !path.split('/').some((name) => dependencyFolders.includes(name)));
  for (const folder of new Set(['.', ...own.flatMap(foldersAbove)])) {
    const isTop = folder === '.';
    const addHere = (name: string) => add(posix.join(folder, name), isTop);
    if (!addHere('AGENTS.override.md')) addHere('AGENTS.md');
    for (const name of claudeFiles) addHere(name);
    const rules = rulesIn(folder);
    for (const { file, text } of rules.filter(({ globs }) => globs.length === 0)) add(file, isTop, text);
    const within = own.map((path) => posix.relative(folder, path)).filter((path) => !path.startsWith('../'));
    for (const { file, text, globs } of rules) {
      if (within.some((path) => picomatch.isMatch(path, globs, { dot: true }))) add(file, false, text);
    }
  }
  return { guides, problems };
}

/** A file that is there for secrets is no instruction, whatever imports it or links to it. */
function sourceOf(project: Origin, file: string) {
  const source = readSource(project, file);
  return [file, followLinks(posix.join(project.root, file))].some(mayHoldSecrets) ? { ...source, text: '' } : source;
}

const textOf = (project: Origin, file: string) => sourceOf(project, file).text.trim();

function ruleOf(project: Origin, file: string) {
  const { head, body } = splitFrontMatter(sourceOf(project, file));
  const paths = Rule.safeParse(parseLoosely(head).value).data?.paths ?? [];
  // As in .gitignore, a name alone matches at any depth, and a folder stands for all that is in it.
  const globs = paths
    .map((glob) => glob.trim().replace(/\/$/, ''))
    .filter(Boolean)
    .map((glob) => (glob.includes('/') ? glob.replace(/^\.?\//, '') : `**/${glob}`));
  return { file, text: body, globs: globs.flatMap((glob) => [glob, `${glob}/**`]) };
}

/** The files that `@path` names outside code, from the file's own folder. */
function importsIn(file: string, text: string): string[] {
  const prose = text.replace(/^ *(```|~~~).*?^ *\1|`[^`\n]*`|<!--.*?-->/gms, ' ');
  return [...prose.matchAll(/(?<=^|[\s(*])@((?:\\ |[^\s#])+)/g)]
    .map(([, path = '']) => path.replace(/[.,;:!?)*]+$/, '').replaceAll('\\ ', ' '))
    .filter((path) => !/^[~/]/.test(path))
    .map((path) => posix.join(posix.dirname(file), path));
}
