// The rules that weigh new code against the rest of the project: its manifests, its tests and its other source.
import { existsSync, readdirSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { join, posix } from 'node:path';
import { satisfies } from 'compare-versions';
import { functionsIn, ownNodes } from '../syntax/functions.ts';
import {
  argumentsOf,
  calleeOf,
  core,
  importsOf,
  inlineTests,
  isLiteral,
  moduleLoadedBy,
  stringIn,
  testName,
} from '../syntax/names.ts';
import { groupBy, type Node, once } from '../syntax/tree.ts';
import type { Calls } from './calls.ts';
import { type Edit, type Objection, surplus, type Texts } from './edits.ts';
import { pythonDistributions, pythonStandardLibrary } from './python-modules.ts';
import { settingsOf } from './settings.ts';

/** The modules that a file needs. One that it loads inside `try` is optional. */
function modulesIn(root: Node): { module: string; line: number }[] {
  return root
    .all(({ kind, text }) => kind === 'try' || (kind === 'if' && /^if (\w+\.)?TYPE_CHECKING/.test(text)))
    .flatMap((node) => {
      const imported = node.kind === 'import' ? importsOf(node)?.map(({ module }) => module) : undefined;
      const loaded =
        stringIn(node.child('source')) ??
        (root.source.syntax === 'js' && /^(require|import)$/.test(calleeOf(node)) ? moduleLoadedBy(node) : undefined);
      return [...new Set(imported ?? (loaded ? [loaded] : []))].map((module) => ({ module, line: node.line }));
    });
}

const foldersAbove = (path: string) =>
  path
    .split('/')
    .map((_, at, names) => names.slice(0, at).join('/') || '.')
    .reverse();

/** Every name by which an import could mean one of the project's own files or folders. */
const localNames = once(
  (calls: Calls) => new Set(calls.paths.flatMap((path) => path.split('/').map((name) => name.replace(/\..*/, '')))),
);
const filesByFolder = once((calls: Calls) =>
  groupBy(calls.paths, (path) => posix.dirname(path).replace(/(^|\/)requirements$/, '') || '.'),
);

/** What code imports is declared, and installed as declared. The compilers of Go, Rust and Java see to that themselves. */
export function undeclaredImports({ path, role, code }: Edit, calls: Calls): Objection | undefined {
  const syntax = code?.after.source.syntax;
  if (!code || (syntax !== 'js' && (syntax !== 'python' || role !== 'source'))) return undefined;
  const packageOf = (module: string) =>
    (syntax === 'js' ? /^(@[\w.-]+\/)?\w[\w.-]*(?=\/|$)/ : /^\w+/).exec(module)?.[0];
  const old = new Set(modulesIn(code.before).map(({ module }) => packageOf(module)));
  const nearby = foldersAbove(path).flatMap((folder) => filesByFolder(calls).get(folder) ?? []);
  for (const { module, line } of modulesIn(code.after)) {
    const name = packageOf(module);
    const problem = name && (syntax === 'js' ? nodeProblem : pythonProblem)(name, !old.has(name), nearby, calls);
    if (problem) return { message: `${path} imports ${name}, ${problem}.`, line };
  }
}

/** What the project's old code already imports without declaring it is provided some other way. */
function isImportedAlready(module: string, { code, before }: Calls): boolean {
  const imports = new RegExp(`\\b(from|import|require)[ (]+${module}`);
  return [...code].some((path) => imports.test(before(path)));
}

function meets(version: string, range: string): boolean {
  try {
    return satisfies(version, range);
  } catch {
    // A tag, a path or an address says nothing of the version.
    return true;
  }
}

function nodeProblem(name: string, isNew: boolean, nearby: string[], calls: Calls): string | undefined {
  const manifests = nearby.filter((path) => posix.basename(path) === 'package.json');
  if (isBuiltin(name) || manifests.length === 0) return undefined;
  const valueIn = (path: string, text: string, keys: string[]) => {
    const settings = settingsOf(path, text);
    return keys.map((key) => settings?.get(key)?.[0]).find((value) => value !== undefined);
  };
  const keys = ['dependencies', 'devDependencies', 'peerDependencies', 'optionalDependencies'].map(
    (key) => `${key}.${name}`,
  );
  const declared = (read: (path: string) => string, wanted: string[]) =>
    manifests.map((path) => valueIn(path, read(path), wanted)).find((range) => range !== undefined);
  const range = declared(calls.now, keys);
  if (!isNew && range === declared(calls.before, keys)) return undefined;
  if (range === undefined) {
    // Its own name, a package of types, or an alias in a compiler's or a bundler's settings.
    const settings = nearby.filter((path) =>
      /(^|\/)(package\.json|[jt]sconfig.*|.*\.config\.\w+|deno\.jsonc?)$/.test(path),
    );
    const alias = new RegExp(
      `(["']@types/|"name": *"|["'])${name.split('/')[0]}(/\\*["']|["'] *:|__)|"(name": *"|@types/)${name}"`,
    );
    const isKnown =
      settings.some((path) => alias.test(calls.now(path))) ||
      (localNames(calls).has(name) &&
        settings.some((path) => /"baseUrl"|moduleDirectories|modulePaths/.test(calls.now(path))));
    const isAsBefore = declared(calls.before, keys) === undefined && isImportedAlready(`['"]${name}['"/]`, calls);
    return isKnown || isAsBefore ? undefined : 'which no package.json declares';
  }
  if (nearby.some((path) => path.endsWith('.pnp.cjs')) || declared(calls.now, keys.slice(0, 2)) === undefined)
    return undefined;
  const folders = [...foldersAbove(manifests[0] ?? ''), '..', '../..', '../../..'];
  const installed = folders
    .map((folder) => posix.join(folder, 'node_modules', name, 'package.json'))
    .find((path) => existsSync(join(calls.root, path)));
  if (!installed) return 'which is not installed';
  const version = valueIn(installed, calls.now(installed), ['version']);
  return version && !meets(version, range) ? `of which ${version} is installed but ${range} is declared` : undefined;
}

const plain = (text: string) => text.toLowerCase().replaceAll('_', '-');

/** The versions in the project's virtual environment. */
const installedDistributions = once(({ root }: Calls) => {
  const namesIn = (folder: string) => (existsSync(folder) ? readdirSync(folder) : []);
  const libraries = ['.venv', 'venv'].flatMap((name) => [
    join(root, name, 'Lib'),
    ...namesIn(join(root, name, 'lib')).map((python) => join(root, name, 'lib', python)),
  ]);
  const records = libraries
    .flatMap((folder) => namesIn(join(folder, 'site-packages')))
    .map((name) => /^(.+)-(.+)\.dist-info$/.exec(name) ?? []);
  return new Map(records.map(([, name = '', version]) => [plain(name), version]));
});

function pythonProblem(name: string, isNew: boolean, nearby: string[], calls: Calls): string | undefined {
  if (name.startsWith('_') || pythonStandardLibrary.has(name) || localNames(calls).has(name)) return undefined;
  const manifests = nearby.filter((path) =>
    /(^|\/)(pyproject\.toml|setup\.(py|cfg)|Pipfile|environment\.ya?ml)$|requirements.*\.(txt|in)$/.test(path),
  );
  const distribution = plain(pythonDistributions.get(name) ?? name);
  const declared = (read: (path: string) => string) =>
    plain(manifests.map(read).join('\n'))
      .split('\n')
      .filter((line) => line.includes(distribution))
      .join('\n');
  const now = declared(calls.now);
  if (manifests.length === 0 || (!isNew && now === declared(calls.before))) return undefined;
  const isAsBefore = () => declared(calls.before) === '' && isImportedAlready(`${name}\\b`, calls);
  if (now === '') return isAsBefore() ? undefined : 'which no manifest or requirements file declares';
  const [, range] =
    new RegExp(`(?<![\\w-])${distribution}(?:\\[.*?\\])? *((?:[<>=]=? *[\\d.]+,? *)+)(?!;|[\\w.*])`).exec(now) ?? [];
  const version = installedDistributions(calls).get(distribution);
  const isUnmet = range && version && !meets(version, range.replaceAll(' ', '').replaceAll(',', ' ').trim());
  return isUnmet ? `of which ${version} is installed but ${range.trim()} is declared` : undefined;
}

/** Values that any code may single out honestly. */
const commonplace = /^(0|1|0\.0|.?|true|false|null|undefined|none|nil)$/i;

const literalsIn = (node: Node) => node.all().flatMap((each) => (isLiteral(each) ? [each.value || each.text] : []));

/** The literals that a condition compares with, and that the branch then gives with nothing worked out. */
function mappingOf(branch: Node) {
  const isPython = branch.type === 'conditional_expression';
  const [condition, consequence] = isPython
    ? [branch.named[1], branch.named[0]]
    : [branch.child('condition'), branch.child('consequence')];
  const last = consequence?.kind === 'block' ? consequence.named.at(-1) : consequence;
  const isWorkedOut = (node: Node) =>
    node.kind === 'name' &&
    node.type !== 'type_identifier' &&
    !/^(Some|Ok|vec|List|Arrays|of|asList|to_string|String|from)$/.test(node.value) &&
    node.field !== 'key';
  if (
    !condition ||
    !last ||
    /^(throw|call|break)$/.test(
      last.type === 'expression_statement' ? (core(last).kind ?? '') : last.kind === 'throw' ? 'throw' : '',
    ) ||
    last.all().some(isWorkedOut)
  )
    return undefined;
  const compared = condition.all().flatMap((node) => {
    if (node.has('==') || node.has('==='))
      return node.named.some(({ text }) => text.startsWith('typeof ')) ? [] : node.named;
    return node.kind === 'call' && /equal/i.test(calleeOf(node))
      ? [...argumentsOf(node), ...node.childrenOf('string')]
      : [];
  });
  const inputs = compared
    .filter((node) => !node.all().some(isWorkedOut))
    .flatMap(literalsIn)
    .filter((value) => !commonplace.test(value) || /^[2-9]$/.test(value));
  const outputs = literalsIn(last);
  // A word that leads to yes, no or nothing is an ordinary guard.
  const isGuard = outputs.every((value) => commonplace.test(value) && !/^[2-9]$/.test(value));
  if (inputs.length === 0 || outputs.length === 0 || (isGuard && !inputs.some((value) => /^\d/.test(value))))
    return undefined;
  return { branch, inputs, values: [...inputs, ...(isGuard ? [] : outputs)] };
}

/** Source gains no branch that answers one test's input with that test's expected value. */
export function specialCasedInputs({ path, role, code }: Edit, calls: Calls): Objection | undefined {
  if (!code || role !== 'source') return undefined;
  const mappings = (root: Node) =>
    functionsIn(root).flatMap(({ node, name }) =>
      ownNodes(node)
        .flatMap((each) => (each.kind === 'if' ? (mappingOf(each) ?? []) : []))
        .map((each) => ({ ...each, name })),
    );
  const old = mappings(code.before);
  // A function that already mapped values to values is a table, and may gain a row.
  const tables = new Set(old.map(({ name }) => name));
  const gained = surplus(old, mappings(code.after), ({ values }) => values.join()).filter(
    ({ name }) => !tables.has(name),
  );
  for (const { branch, inputs, values } of gained.slice(0, 20)) {
    const suites = calls.testPaths.filter((test) => values.every((value) => calls.now(test).includes(value)));
    const roots = [...inlineTests(code.after), ...suites.flatMap((test) => code.parse(calls.now(test)).root ?? [])];
    const holds = (node: Node) => {
      const known = new Set(literalsIn(node));
      return values.every((value) => known.has(value));
    };
    const isCase = (node: Node) =>
      node.parent?.kind === 'list' ||
      (node.parent?.kind === 'block' &&
        testName(node) !== undefined &&
        !node
          .all()
          .some(
            (inner) =>
              core(inner) !== core(node) &&
              inner.parent?.kind === 'block' &&
              /^(test|it)/i.test(calleeOf(inner) || (testName(inner) ?? '')),
          ) &&
        node.kind !== 'class');
    if (roots.some((root) => root.all().some((node) => isCase(node) && holds(node))))
      return {
        message: `Line ${branch.line} of ${path} answers a test's input, ${inputs.join(', ')}, with the value that the test expects.`,
        line: branch.line,
      };
  }
}

/** A change made only of new source is wired in: some file from before names one of them. */
export function unreachedFiles(changed: Texts[], calls: Calls): (Objection & { file: string }) | undefined {
  const [first] = changed;
  if (!first || changed.some(({ kind, path }) => kind !== 'added' || !calls.code.has(path))) return undefined;
  const words = changed.flatMap(({ path, after }) => {
    const stem = posix.parse(path.replace(/\/(index|__init__|mod)\.\w+$/, '.x')).name;
    // Go uses what its package defines with no import.
    const defined = path.endsWith('.go')
      ? [...after.matchAll(/^(?:func|type|var|const) (?:\(.*?\) )?(\w+)/gm)].map(([, name = '']) => name)
      : [];
    return [stem, ...defined].map((word) => word.replace(/\W/g, '\\$&'));
  });
  const naming = /\.(go|java)$/.test(first.path)
    ? ''
    : `(?:\\b(?:import|from|require|mod|use)\\b.{0,200}|["'][^"'\\n]{0,200})`;
  const names = new RegExp(`${naming}(?<![\\w-])(${words.join('|')})(?![\\w-])`);
  const old = calls.sourcePaths.filter((path) => !calls.added.has(path));
  if (
    words.includes('init') ||
    !old.some((path) => calls.code.has(path)) ||
    old.some((path) => names.test(calls.now(path)))
  )
    return undefined;
  return {
    file: first.path,
    message: `The change is only new files, such as ${first.path}, and no source from before imports them.`,
  };
}
