import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, posix, resolve } from 'node:path';
import picomatch from 'picomatch';
import { memoized } from '../../collections.ts';
import { isEnvironment } from '../files/environments.ts';
import { cacheNames, dependencyFolders, generatedFolders, repositoryFolders } from '../files/generated.ts';
import { entryAt, textIn } from '../files/lookup.ts';
import { posixRelative } from '../files/paths.ts';
import { contains, type Place } from '../files/projects.ts';
import { git } from './git.ts';
import { type Repository, repositoryOf } from './repository.ts';
import { userGit } from './user-git.ts';

/** What is never a project's own work, whether or not it has a .gitignore. Files that git tracks still count. */
export const alwaysIgnored = [...dependencyFolders, ...cacheNames, ...repositoryFolders, '.gatechart-*.tmp'];

/** The repository whose rules apply. One that ignores the whole project, as one of dotfiles does, has no say in it. */
export async function governingRepository(root: string): Promise<Repository | undefined> {
  const repository = repositoryOf(root);
  if (repository === undefined || repository.top === root) return repository;
  const args = ['check-ignore', '--quiet', '--no-index', '--', `./${posixRelative(repository.top, root)}`];
  // It succeeds only for an ignored path.
  return git({ cwd: repository.top }, args).then(
    () => undefined,
    () => repository,
  );
}

/** The user's own ignore rules, for all their projects: `core.excludesFile`, or git's default for it. */
export const personalIgnoreFile = memoized((root: string) =>
  userGit(root, ['config', '--path', 'core.excludesFile']).then(
    (path) => resolve(root, path.toString().trim()),
    () => join(process.env.XDG_CONFIG_HOME || join(homedir(), '.config'), 'git', 'ignore'),
  ),
);

/** The rules that apply before the project's own .gitignore files: ours, the user's, then the surrounding repository's. */
export async function outerRules({ root }: Place): Promise<string[]> {
  const [repository, personal] = await Promise.all([governingRepository(root), personalIgnoreFile(root)]);
  if (repository === undefined) return [...alwaysIgnored, ...rulesIn(textIn(personal))];
  const way = posixRelative(repository.top, root).split('/').filter(Boolean);
  const inherited = (file: string, depth: number) =>
    rulesIn(textIn(file)).flatMap((rule) => descend(rule, way.slice(depth)));
  return [
    ...alwaysIgnored,
    ...inherited(personal, 0),
    ...inherited(repository.excludeFile, 0),
    ...way.flatMap((_, depth) => inherited(join(repository.top, ...way.slice(0, depth), '.gitignore'), depth)),
  ];
}

/** The rules of every .gitignore among these files, rewritten to mean the same from the project's root. */
export function ownRules({ root }: Place, files: string[]): string[] {
  return files
    .filter((path) => `/${path}`.endsWith('/.gitignore') && entryAt(join(root, path))?.isFile())
    .sort((a, b) => a.length - b.length)
    .flatMap((path) =>
      rulesIn(readFileSync(join(root, path), 'utf8')).map((rule) => ascend(rule, posix.dirname(path))),
    );
}

/** Virtual environments, build output and the store, as far as these files reveal them. */
export function foreignFolders({ root, home }: Place, files: string[]): string[] {
  const generated = files.flatMap((path) => {
    const folder = generatedFolders.get(posix.basename(path));
    return folder === undefined ? [] : posix.join(posix.dirname(path), folder);
  });
  // An environment may have git ignore all in it but that rule.
  const environments = files.flatMap((path) => {
    const [, folder = '', mark] = /^(.+)\/(\.gitignore|conda-meta\/history)$/.exec(path) ?? [];
    if (!mark || !isEnvironment(join(root, folder))) return [];
    return mark !== '.gitignore' || rulesIn(textIn(join(root, path))).join() === '*' ? folder : [];
  });
  const store = contains(root, home) ? [posixRelative(root, home)] : [];
  return [...generated.filter((folder) => folder !== '.'), ...environments, ...store];
}

/** The rule that matches exactly this path. */
export function literalRule(path: string): string {
  return `/${path.replace(/[\\*?[ ]/g, '\\$&').replaceAll('\n', '?')}`;
}

function rulesIn(text: string): string[] {
  const lines = text.replace(/^\ufeff/, '').split(/\r?\n/);
  return lines.map((line) => line.replace(/(?<!\\) +$/, '')).filter((line) => /^(?!#|!?\/?$)/.test(line));
}

function parse(rule: string) {
  const sign = rule.startsWith('!') ? '!' : '';
  const suffix = rule.endsWith('/') ? '/' : '';
  const pattern = rule.slice(sign.length, rule.length - suffix.length);
  return { sign, pattern: pattern.replace(/^\//, ''), suffix, anchored: pattern.includes('/') };
}

/** A rule of `folder`, as seen from the root. */
function ascend(rule: string, folder: string): string {
  if (folder === '.') return rule;
  const { sign, pattern, suffix, anchored } = parse(rule);
  return `${sign}${literalRule(folder)}/${anchored ? '' : '**/'}${pattern}${suffix}`;
}

/** A rule of a folder above the root, as seen from the root, which `way` leads down to. */
function descend(rule: string, way: string[]): string[] {
  const { sign, pattern, suffix, anchored } = parse(rule);
  if (!anchored) return [rule];
  return remainders(pattern.split('/'), way).map((rest) => `${sign}/${rest}${suffix}`);
}

function remainders(pattern: string[], way: string[]): string[] {
  const [part, ...parts] = pattern;
  const [folder, ...folders] = way;
  if (!part) return [];
  if (folder === undefined) return [pattern.join('/')];
  if (part === '**') return [...remainders(parts, way), ...remainders(pattern, folders)];
  return picomatch.isMatch(folder, part, { dot: true, nobrace: true, noext: true }) ? remainders(parts, folders) : [];
}
