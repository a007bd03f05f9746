// What code imports is declared, and installed as declared. The compilers of Go, Rust and Java see to that themselves.

import { existsSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { join, posix } from 'node:path';
import { satisfies } from 'compare-versions';
import { groupBy, oncePerObject } from '../../collections.ts';
import { attempt } from '../../refusal.ts';
import { environmentsIn, pythonPackages } from '../../workspace/files/environments.ts';
import { foldersAbove } from '../../workspace/files/paths.ts';
import { importsOf, moduleLoadedBy, pathOf, stringIn } from '../syntax/names.ts';
import type { Node } from '../syntax/tree.ts';
import type { Calls } from './calls.ts';
import type { Edit, Objection } from './edits.ts';
import { pythonDistributions, pythonStandardLibrary } from './python-modules.ts';
import { settingsOf } from './settings.ts';

/** A package that a file imports. `settings` are the manifests and their like in its folder and above, nearest first. */
interface Use {
  name: string;
  isNew: boolean;
  settings: string[];
}

const nodeSettings = /(^|\/)(package\.json|[jt]sconfig[^/]*|[^/]*\.config\.\w+|deno\.jsonc?|\.pnp\.cjs)$/;
const pythonManifest =
  /(^|\/)(pyproject\.toml|setup\.(py|cfg)|Pipfile|environment\.ya?ml)$|requirements[^/]*(\/[^/]+)?\.(txt|in)$/;

const projectOf = oncePerObject(({ paths, root }: Calls) => ({
  /** Every name by which an import could mean one of the project's own files or folders. */
  ownNames: new Set(paths.flatMap((path) => path.split('/').map((name) => name.replace(/\..*/, '')))),
  settingsByFolder: groupBy(
    paths.filter((path) => nodeSettings.test(path) || pythonManifest.test(path)),
    (path) => posix.dirname(path.replace(/requirements\//, '')),
  ),
  pythonVersions: installedInPython(root),
  /** Many files ask the same question. */
  problems: new Map<string, string | undefined>(),
}));

/** An import from before the run counts only if its declaration changed. */
export function undeclaredImports({ path, role, code }: Edit, calls: Calls): Objection | undefined {
  const syntax = code?.after.source.syntax;
  // Python's tests import their runner and its plugins, which projects seldom declare where they can be found.
  if (!code || !(syntax === 'js' || (syntax === 'python' && role === 'source'))) return undefined;
  const { settingsByFolder, problems } = projectOf(calls);
  const old = new Set(packagesIn(code.before).map(({ name }) => name));
  const settings = nearestFirst(path).flatMap((folder) => settingsByFolder.get(folder) ?? []);
  for (const { name, line } of packagesIn(code.after)) {
    const use = { name, isNew: !old.has(name), settings };
    const key = JSON.stringify([syntax, use]);
    if (!problems.has(key)) problems.set(key, (syntax === 'js' ? nodeProblem : pythonProblem)(use, calls));
    if (problems.get(key)) return { message: `${path} imports ${name}, ${problems.get(key)}.`, line };
  }
}

/** The packages that a file needs. One that it loads inside `try`, or only for types, is optional. */
function packagesIn(root: Node): { name: string; line: number }[] {
  const isOptional = (node: Node) =>
    node.kind === 'try' || (node.kind === 'if' && pathOf(node.child('condition')).endsWith('TYPE_CHECKING'));
  const packageName = root.source.syntax === 'js' ? /^(@[\w.-]+\/)?\w[\w.-]*(?=\/|$)/ : /^\w+/;
  return root.all(isOptional).flatMap((node) => {
    const imported = node.kind === 'import' ? importsOf(node)?.map(({ module }) => module) : undefined;
    const loaded = stringIn(node.child('source')) ?? (node.kind === 'call' ? moduleLoadedBy(node) : undefined);
    const names = [...(imported ?? []), loaded ?? ''].flatMap((module) => packageName.exec(module)?.[0] ?? []);
    return [...new Set(names)].map((name) => ({ name, line: node.line }));
  });
}

const nearestFirst = (path: string) => ['.', ...foldersAbove(path)].reverse();

/** What the project's old code already imports without declaring it is provided some other way. */
function isImportedAlready(module: string, { code, before }: Calls): boolean {
  const imports = new RegExp(`\\b(from|import|require)[ (]+${module}`);
  return [...code].some((path) => imports.test(before(path)));
}

function mismatch(version: string | undefined, range: string | undefined): string | undefined {
  // A tag, a path or an address says nothing of the version, and makes `satisfies` throw.
  const isUnmet = version && range && attempt(() => satisfies(version, range)) === false;
  return isUnmet ? `of which ${version} is installed but ${range} is declared` : undefined;
}

function nodeProblem(use: Use, calls: Calls): string | undefined {
  const { name, isNew, settings } = use;
  const manifests = settings.filter((path) => posix.basename(path) === 'package.json');
  const [nearest] = manifests;
  if (isBuiltin(name) || !nearest) return undefined;
  const rangeIn = (read: Calls['now'], sections: string[]) =>
    manifests.flatMap((path) =>
      sections.flatMap((key) => settingsOf(path, read(path))?.get(`${key}.${name}`) ?? []),
    )[0];
  const needed = ['dependencies', 'devDependencies'];
  const [old, now] = [calls.before, calls.now].map((read) =>
    rangeIn(read, [...needed, 'peerDependencies', 'optionalDependencies']),
  );
  if (!isNew && old === now) return undefined;
  if (now === undefined) {
    const isProvided = isAlias(use, calls) || (old === undefined && isImportedAlready(`['"]${name}['"/]`, calls));
    return isProvided ? undefined : 'which no package.json declares';
  }
  if (settings.some((path) => path.endsWith('.pnp.cjs')) || rangeIn(calls.now, needed) === undefined) return undefined;
  // The project may be one member of a workspace, whose packages are installed above it.
  const installed = [...nearestFirst(nearest), '..', '../..', '../../..']
    .map((folder) => posix.join(folder, 'node_modules', name, 'package.json'))
    .find((path) => existsSync(join(calls.root, path)));
  if (!installed) return 'which is not installed';
  return mismatch(settingsOf(installed, calls.now(installed))?.get('version')?.[0], now);
}

/** The package's own name, a package of types alone, or a name that a compiler or bundler resolves inside the project. */
function isAlias({ name, settings }: Use, calls: Calls): boolean {
  const [scope] = name.split('/');
  const spellings = [
    `"name": *"${name}"`,
    `"@types/${name.replace(/^@(.*)\//, '$1__')}"`,
    `["'](${name}|${scope})(/\\*["']|["'] *: *[^" ])`,
    ...(projectOf(calls).ownNames.has(name) ? ['"baseUrl"|moduleDirectories|modulePaths'] : []),
  ];
  return settings.some((path) => new RegExp(spellings.join('|')).test(calls.now(path)));
}

const normalised = (distribution: string) => distribution.toLowerCase().replaceAll('_', '-');

/** By distribution, the versions in the project's virtual environment. */
function installedInPython(root: string): Map<string, string | undefined> {
  const packages = environmentsIn(root).flatMap(pythonPackages);
  return new Map(packages.map(({ name, version }) => [normalised(name), version]));
}

/** Python has many manifests, and a package's name often only contains its module's, so any mention declares it. */
function pythonProblem({ name, isNew, settings }: Use, calls: Calls): string | undefined {
  const { ownNames, pythonVersions } = projectOf(calls);
  const manifests = settings.filter((path) => pythonManifest.test(path));
  if (name.startsWith('_') || pythonStandardLibrary.has(name) || ownNames.has(name) || manifests.length === 0)
    return undefined;
  const distribution = normalised(pythonDistributions.get(name) ?? name);
  const [old, now = ''] = [calls.before, calls.now].map((read) =>
    manifests
      .flatMap((path) => normalised(read(path)).split('\n'))
      .filter((line) => line.includes(distribution))
      .join('\n'),
  );
  if (!isNew && old === now) return undefined;
  if (now === '')
    return old === '' && isImportedAlready(`${name}\\b`, calls)
      ? undefined
      : 'which no manifest or requirements file declares';
  // A range with a marker or a wildcard is passed over.
  const [, range] =
    new RegExp(`(?<![\\w-])${distribution}(?:\\[.*?\\])? *([<>=]=?[\\d.<>=, ]+)(?=["'\\r\\n#]|$)`).exec(now) ?? [];
  return mismatch(
    pythonVersions.get(distribution),
    range?.replaceAll(' ', '').replaceAll('==', '=').replaceAll(',', ' ').trim(),
  );
}
