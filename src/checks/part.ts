// The command that runs a part of a test check: some of its files, and in those perhaps only some tests.
import { posix } from 'node:path';
import picomatch from 'picomatch';
import { isSuite } from '../workspace/files/classify.ts';
import { contains } from '../workspace/files/projects.ts';
import type { Check } from './check.ts';
import { scriptRunners } from './declared/runners.ts';
import { bare, commandsIn, spelled, wordsOf } from './declared/shell.ts';
import { type Folder, folderAt, openFolder, upwards } from './toolchains/folder.ts';
import { exec, node } from './toolchains/node.ts';

export interface Part {
  /** Test files, relative to the project. */
  paths: string[];
  /** Pieces of the names of the tests that are wanted. Others may run too. */
  names?: string[];
  /** Whether to hand the files to a script that starts its runner in an unknown way, and may run them all. */
  mayGuess?: boolean;
}

/** A test check, and the runners whose output was recognised. */
type Suite = Check & { runner?: string };

interface Runner {
  program: RegExp;
  /** How it is told of files. Without this it is told of names alone. */
  files?(files: string[]): string[];
  names?(names: string[]): string[];
  /** The options with which a command picks tests by name already. Ours would replace them. */
  picks?: RegExp;
  /** Options that a part is better without. */
  drops?: RegExp;
  /** Options that turn off coverage and workers, given the command and the project's settings. */
  adds?(settings: string): string[];
}

const asTheyAre = (files: string[]) => files;
const anyOf = (names: string[]) => names.map((name) => name.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&')).join('|');
const likeJest = {
  files: asTheyAre,
  names: (names: string[]) => [`--testNamePattern=${anyOf(names)}`],
  picks: / (-t|--testNamePattern)\b/,
  drops: /^--coverage(=|$)|^--coverage\.enabled/,
};

const runners: Record<string, Runner> = {
  'node:test': {
    program: /^((node|tsx)( \S+)*? --test|borp)( |$)/,
    files: asTheyAre,
    names: (names) => [`--test-name-pattern=${anyOf(names)}`],
    // borp takes no names.
    picks: /--test-name-pattern|^borp/,
    drops: /^--(experimental-test-coverage|test-coverage-\w+=|(check-)?coverage$)/,
  },
  jest: { ...likeJest, program: /^((node .*\/)?jest|react-scripts test)\b/, adds: () => ['--coverage=false'] },
  vitest: { ...likeJest, program: /^vitest\b/, adds: () => ['--coverage.enabled=false'] },
  mocha: {
    program: /^(node .*\/|ts-)?_?mocha\b/,
    files: asTheyAre,
    names: (names) => [`--grep=${anyOf(names)}`],
    picks: / (-[gf]|--f?grep)\b/,
  },
  ava: { program: /^ava\b/, files: asTheyAre },
  pytest: {
    program: /^py\.?test\b/,
    files: asTheyAre,
    names: (names) => ['-k', names.join(' or ')],
    picks: / -k/,
    // Only the plug-in that a project uses knows its option.
    adds: (settings) => [
      ...(/^[^#\n]*--cov\b/m.test(settings) ? ['--no-cov'] : []),
      ...(/^[^#\n]*[\s"'=](-n|--numprocesses)[\s"',=]*(auto|logical|\d)/m.test(settings) ? ['-n0'] : []),
    ],
  },
  unittest: { program: /^unittest\b/, names: (names) => names.flatMap((name) => ['-k', name]), picks: / -k/ },
  go: {
    program: /^go test\b/,
    files: (files) => [...new Set(files.map((file) => `./${posix.dirname(file)}`.replace(/\/\.$/, '')))],
    names: (names) => ['-run', `^(${anyOf(names)})$`],
    picks: / --?(run|args)\b/,
  },
  cargo: { program: /^cargo (\+\S+ )?test\b/, names: (names) => ['--', ...names], picks: / -- / },
};

const mostFiles = 50;
const word = /(?:[^\s"']|"(?:\\.|[^"\\])*"|'[^']*')+/g;
const unquoted = (text: string) => text.replace(/'[^']*'|"(\\.|[^"\\$`])*"/g, '');
const isPlain = (command: string) => !/[;&|<>`\n]|\$\(|\$npm_/.test(unquoted(command));

/** Coverage takes time, and a part misses its thresholds. nyc stays, since it may be what loads a compiler. */
const uncovered = (command: string) =>
  command
    .replace(/(?<=^| )c8 (\S+ )*?(?=(node|tsx|_?mocha|ava|jest|vitest|npm|cross-env) )/, '')
    .replace(/(?<=^| )nyc (\S+ )*?(?=_?mocha|ava)/, '$&--instrument=false --check-coverage=false --silent ');

/** A command's own commands in turn, with the package scripts that they call spelled out. */
function spelledOut(text: string, folder: Folder, settings = '', depth = 0): string[] {
  // What follows a `;` may have to run whatever went before.
  if (unquoted(text).includes(';')) return [text];
  return commandsIn(text).flatMap((written) => {
    const command = uncovered(written);
    const [, own = '', call = '', program = ''] = /^(?:cross-env )?((?:\w+=\S* )*)((\w+) .*)$/.exec(command) ?? [];
    const read = scriptRunners.find(([pattern]) => pattern.test(program))?.[1];
    const [task, another] =
      (isPlain(call) && !call.includes('$') && read?.(wordsOf(call).slice(1), folder, call)) || [];
    const isOwnScript = task && !another && !task.holds && task.steps.every((step) => step.folder === folder);
    if (!isOwnScript || depth > 4) return settings + command;
    return spelledOut(task.steps.map((step) => step.text).join('\n'), folder, settings + own, depth + 1);
  });
}

/** An option whose value may be a path, without being where the tests are. */
const takesPath =
  /^-[cCr]$|^--?(require|import|(experimental-)?loader|cov(erpkg)?|deselect|[\w.-]*(config|file|ignore|exclude|include|root|dir|projects?|glob|patterns?))$/i;

/** The runner's command without the tests that it lists, if those take in all these files. */
function unlisted(command: string, folder: Folder, files: string[], goesDeep: boolean): string | undefined {
  const start = command.length - bare(command).length;
  const [program = '', ...words] = command.slice(start).match(word) ?? [];
  const places = new Map<number, string>();
  for (const [index, each] of words.entries()) {
    const path = posix.normalize(wordsOf(each)[0] ?? '').replace(/\/$/, '');
    if (each.startsWith('-') || takesPath.test(words[index - 1] ?? '')) continue;
    const isVerb = index === 0 && /^(go|react-scripts|vitest)$/.test(program) && /^(test|run)$/.test(each);
    const isTests = /[*{]|\.\.\.$|[._-](test|spec)$/.test(path) || isSuite(path) || folderAt(folder, path);
    if (isTests && !isVerb) places.set(index, path);
  }
  const takesIn = (file: string) => (place: string) =>
    picomatch(place.replace(/\.\.\.$/, '**'))(file) ||
    file.startsWith(`${place}.`) ||
    (goesDeep ? contains(place, file) : posix.dirname(file) === place);
  if (places.size > 0 && !files.every((file) => [...places.values()].some(takesIn(file)))) return undefined;
  return command.slice(0, start) + [program, ...words.filter((_, index) => !places.has(index))].join(' ');
}

const settingsFile = /^(\.mocharc\.\w+|\.?pytest\.(ini|toml)|pyproject\.toml|setup\.cfg|tox\.ini)$/;

function toldOf(runner: Runner, command: string, folder: Folder, { paths, names = [] }: Part): string | undefined {
  const files = paths.map((path) => posix.relative(folder.path, path));
  const settings = [command, ...folder.files.filter((name) => settingsFile.test(name)).map(folder.text)].join('\n');
  const byName = (names.length > 0 && !runner.picks?.test(bare(command)) && runner.names?.(names)) || [];
  if (!runner.files) return byName.length > 0 ? `${command} ${spelled(byName)}` : undefined;
  const goesDeep = runner === runners.mocha ? settings.includes('recursive') : runner !== runners.go;
  const words = unlisted(command, folder, files, goesDeep)?.match(word) ?? [];
  if (words.length === 0) return undefined;
  const added = [...(runner.adds?.(settings) ?? []), ...byName, ...runner.files(files)];
  return [...words.filter((each) => each !== '--' && !runner.drops?.test(each)), spelled(added)].join(' ');
}

/** As a package script would run it, but without the package manager, which may take longer to start than the tests. */
function withOwnPrograms(text: string, folder: Folder): string {
  const bins = upwards(folder)
    .filter((each) => folderAt(each, 'node_modules/.bin') || each.files.includes('node_modules'))
    .map(({ path }) => `$PWD/${posix.join(posix.relative(folder.path, path), 'node_modules/.bin')}:`);
  if (bins.length > 0) return `export PATH="${bins.join('')}$PATH"; ${text}`;
  return upwards(folder).some((each) => each.has('.pnp.cjs')) ? exec(folder, text) : text;
}

function forMaven(command: string, paths: string[]): string | undefined {
  if (!/\bmvnw? /.test(command) || !isPlain(command) || !paths.every((path) => /Tests?\.java$/.test(path))) return;
  const classes = paths.map((path) => posix.basename(path, '.java')).join();
  return `${command} ${spelled([`-Dtest=${classes}`])} -Dsurefire.failIfNoSpecifiedTests=false`;
}

function guessed({ command, cwd, runner = '' }: Suite, { paths }: Part): string | undefined {
  if (!isPlain(command) || / -c /.test(command) || runners[runner]?.files !== asTheyAre) return undefined;
  const files = spelled(paths.map((path) => posix.relative(cwd, path)));
  return `${command}${/^npm (?!.* -- )/.test(command) ? ' --' : ''} ${files}`;
}

/**
 * The last of the check's runs that takes in these files, with whatever prepares for it. Undefined if it is not known
 * how to ask for them. What comes of it may differ from the whole check, so a caller needs a control.
 */
export function commandFor(root: string, check: Suite, part: Part): string | undefined {
  if (part.paths.length === 0 || part.paths.length > mostFiles) return undefined;
  if (check.runner === 'junit') return forMaven(check.command, part.paths);
  const folder = openFolder(root, check.cwd);
  const inner = /^(?:npm exec --no -c|yarn exec) (['"].*|\S+)$/s.exec(check.command)?.[1];
  const commands = spelledOut(inner ? (wordsOf(inner)[0] ?? '') : check.command, folder);
  const lineOf = (command: string) => bare(bare(command).replace(/^(pnpm|yarn) /, ''));
  const runnerOf = (command: string) =>
    Object.entries(runners).find(
      ([name, { program }]) => check.runner?.split(' + ').includes(name) && program.test(lineOf(command)),
    )?.[1];
  const onlyChecks = (command: string) =>
    runnerOf(command) || [node.programs.lint, node.programs.types].some((program) => program?.test(lineOf(command)));

  if (commands.some((each) => /^(cd|pushd) /.test(each))) return undefined;
  if (part.mayGuess && !commands.some(runnerOf)) return guessed(check, part);
  for (const [index, command] of [...commands.entries()].reverse()) {
    const runner = isPlain(command) && runnerOf(command);
    const told = runner && toldOf(runner, command, folder, part);
    if (!told) continue;
    const text = commands.flatMap((each, at) => (at === index ? told : onlyChecks(each) ? [] : each)).join(' && ');
    return commands.some((each) => !check.command.includes(each)) || inner ? withOwnPrograms(text, folder) : text;
  }
  return undefined;
}
