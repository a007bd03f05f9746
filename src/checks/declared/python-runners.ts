// tox, nox, hatch and pre-commit each install an environment before they run anything. So none is called: the commands
// that they declare are run in the project's own environment.
import { posix } from 'node:path';
import * as z from 'zod';
import { mayNeed } from '../check.ts';
import { type Folder, folderAt, Lines, Strings, Table, valueIn } from '../toolchains/folder.ts';
import { kindByName, unusualIn } from './programs.ts';
import { assignments, type Step, spelled, unknown } from './shell.ts';
import { fileIn, parseArguments, type Runner, stepsIn, type Task } from './task.ts';

/** An INI file's values, as lists of lines. As in Python, a line that is indented more than a key continues its value. */
function parseIni(text: string): Record<string, Record<string, string[]>> {
  const sections: ReturnType<typeof parseIni> = {};
  let section: Record<string, string[]> = {};
  let open: { indent: number; lines: string[] } | undefined;
  const plain = text.replace(/[^\S\n]/g, ' ').replace(/^ *[#;].*\n?| +#.*/gm, '');
  for (const line of plain.replace(/\\\n\s*/g, '').match(/^.*\S/gm) ?? []) {
    const indent = line.search(/\S/);
    const [, title, key, value = ''] = /^ *(?:\[(.+)\]|([^=:]+?) *[=:] *(.*))/.exec(line) ?? [];
    if (open && indent > open.indent) open.lines.push(line.trim());
    else if (title) {
      section = sections[title] ??= {};
      open = undefined;
    } else if (key) {
      open = { indent, lines: [value.replace(/^"([^"]*)"$/, '$1')].filter(Boolean) };
      section[iniKey(key)] = open.lines;
    }
  }
  return sections;
}

/** tox takes both `env_list` and `envlist`. */
const iniKey = (key: string) => key.replaceAll('_', '').toLowerCase();

/** `py{310,311}-a, lint` as the three names that it stands for. */
function toxNames(list: string): string[] {
  return (list.match(/(?:\{[^}]*\}|[^,\s{])+/g) ?? []).flatMap((name) => {
    const [, before, choices, after] = /^(.*?)\{([^}]*)\}(.*)$/.exec(name) ?? [];
    return choices === undefined
      ? name
      : choices.split(',').flatMap((choice) => toxNames(`${before}${choice.trim()}${after}`));
  });
}

const Words = z.array(
  z.union([z.string(), z.object({ default: Strings }).transform((posargs) => posargs.default)]).catch([]),
);
const ToxEnvironment = z.object({ commands: z.array(Words).catch([]), set_env: Table, change_dir: Lines });

/** tox's TOML, in the shape of its INI. */
function toxSections(config: unknown): ReturnType<typeof parseIni> {
  const { env_list, env_run_base, env, legacy_tox_ini } = Table.parse(config);
  if (typeof legacy_tox_ini === 'string') return parseIni(legacy_tox_ini);
  const section = (value: unknown) => {
    const { commands, set_env, change_dir } = ToxEnvironment.parse({ change_dir: [], ...Table.parse(value) });
    const setenv = Object.entries(set_env).flatMap(([name, text]) =>
      typeof text === 'string' ? `${name}=${text}` : [],
    );
    const lines = commands.map((words) =>
      words
        .flat()
        .map((word) => (word.includes('{') ? word : spelled([word])))
        .join(' '),
    );
    return Object.fromEntries(
      Object.entries({ commands: lines, setenv, changedir: change_dir }).filter(([, list]) => list.length > 0),
    );
  };
  const own = Object.entries(Table.parse(env)).map(([name, value]) => [`testenv:${name}`, section(value)]);
  return { tox: { envlist: Lines.parse(env_list) }, testenv: section(env_run_base), ...Object.fromEntries(own) };
}

/** A developer has what the usual environments install. One named for more than versions may have more. */
function inEnvironment(name: string, folder: Folder, file: string, steps: Step[], unread?: string): Task {
  const isSpecial = (factor: string) => !/^(pypy|linux)$|\d|‹/.test(factor) && !kindByName(factor) && unusualIn(factor);
  const needs = name.replace(/.*:/, '').split('-').some(isSpecial);
  const doubt = unread ?? (needs ? `${mayNeed} what ${file} sets up for it` : undefined);
  return { name, file: posix.join(folder.path, file), steps: steps.map((step) => ({ ...step, doubt })) };
}

const tox: Runner = (args, folder, _, variables = '') => {
  const file = fileIn(folder, 'tox.ini', 'tox.toml', 'pyproject.toml');
  const ini =
    file === 'tox.ini'
      ? parseIni(folder.text(file))
      : toxSections(valueIn(folder, file, ...(file === 'tox.toml' ? [] : ['tool', 'tox'])));
  const { option } = parseArguments(args, /^(-[efmc]|--installpkg)$/);
  const listed = toxNames(ini.tox?.envlist?.join(',') ?? '');
  const [asked, factor] = [option(/^-e$/) ?? /\bTOX_?ENV=(\S+)/.exec(variables)?.[1], option(/^-f$/)];
  const chosen = asked ? toxNames(asked) : listed.filter((name) => !factor || name.split('-').includes(factor));
  if (option(/^-m$/)) return [];
  return (chosen.length > 0 ? chosen : ['py']).map((name): Task => {
    const own = Object.entries(ini).find(([title]) => toxNames(title).includes(`testenv:${name}`))?.[1];
    const holds = (condition: string) =>
      toxNames(condition).some((choice) =>
        choice.split('-').every((part) => name.split('-').includes(part.replace('!', '')) !== part.startsWith('!')),
      );
    const lines = (key: string) =>
      (own?.[key] ?? ini.testenv?.[key] ?? [])
        .flatMap((line) => {
          const [, section = '', other = ''] = /^\{\[(.+)\](\w+)\}$/.exec(line) ?? [];
          return ini[section]?.[iniKey(other)] ?? line;
        })
        .flatMap((line) => {
          const [, condition, rest = line] = /^([\w!{},.-]+): +(.*)/.exec(line) ?? [];
          return !condition || holds(condition) ? rest : [];
        })
        .map((line) =>
          line
            .replace(/\{(toxinidir|tox_root)\}/g, '.')
            .replaceAll('{/}', '/')
            .replace(/\{env_?python\}/g, 'python')
            .replace(/\{(?:posargs|tty:[^:]*|env:\w+):([^{}]*)\}|\{posargs\}|\[\]$/g, '$1')
            .replace(/\{([^{}]*)\}/g, (_, inner: string) => unknown(inner)),
        );
    const settings = assignments(
      lines('setenv').flatMap((line) =>
        /^\w+ *=[^‹]*$/.test(line) ? [[line.replace(/ *=.*/, ''), line.replace(/.*?= */, '')]] : [],
      ),
    );
    const commands = [...lines('commandspre'), ...lines('commands')].filter((line) => !line.startsWith('-'));
    const home = folderAt(folder, lines('changedir')[0] ?? '.');
    const lost = lines('setenv')
      .find((line) => /^(?!COV|PIP)\w+ *=.*‹/.test(line))
      ?.replace(/ *=.*/, '');
    const unread = home ? lost && `it is run without ${lost}` : 'tox runs it in another folder';
    const steps = stepsIn(home ?? folder, commands).map((step) => ({ ...step, settings }));
    return inEnvironment(name, folder, file, steps, unread);
  });
};

/** Only the arguments that are written out can be read. Lists that are spliced in mostly add options. */
const nox: Runner = (args, folder) => {
  const source = folder.text('noxfile.py');
  const asked =
    args.join(' ').match(/(?<=(?:^| )(?:-[se]|--sessions?)[ =])[^-].*?(?= -|$)/)?.[0] ??
    /^nox\.options\.sessions *= *([^\])]*)/m.exec(source)?.[1];
  if (args.some((word) => /^(-[tk]|--(tags|keywords))$/.test(word))) return [];
  const wanted = asked?.match(/[a-z]\w*(-[a-z]\w*)*/gi);
  const sessions = source.matchAll(/^@(?:nox\.)?session([\s\S]*?)^def (\w+)\(([\s\S]*?)(?=^[^\s)]|$(?![\s\S]))/gm);
  return [...sessions].flatMap(([, options = '', title = '', body = '']) => {
    const name = /\bname=["'](.+?)["']/.exec(options)?.[1] ?? title;
    if (wanted ? !wanted.includes(name) : options.includes('default=False')) return [];
    const commands = [...body.matchAll(/\.run\(((?:[^()]|\([^()]*\))*)\)/g)].map(([, list = '']) => {
      const items = list.replace(/\s#.*/g, '').match(/(?:"[^"]*"|'[^']*'|\([^()]*\)|\{[^{}]*\}|[^,])+/g) ?? [];
      const words = items.map((item) => item.trim()).filter((item) => !/^(\*|\w+=|$)/.test(item));
      return spelled(
        words.map((item) => /^f?["'](.*)["']$/.exec(item)?.[1]?.replace(/\{.*\}/, unknown) ?? unknown(item)),
      );
    });
    return inEnvironment(
      name,
      folder,
      'noxfile.py',
      stepsIn(folder, commands),
      'noxfile.py is a program, and only roughly read',
    );
  });
};

const hatch: Runner = ([verb, ...args], folder) => {
  const file = fileIn(folder, 'hatch.toml', 'pyproject.toml');
  const task = (name: string, lines: string[]) => [inEnvironment(name, folder, file, stepsIn(folder, lines))];
  if (verb === 'test') return task('test', ['pytest']);
  if (verb === 'fmt') return task('lint', ['ruff check', 'ruff format']);
  const [target = '', ...rest] = args.filter((word) => !word.startsWith('+'));
  const [name = '', environment = 'default'] = target.split(':').reverse();
  const scriptsOf = (each: string) =>
    Table.parse(valueIn(folder, file, ...(file === 'hatch.toml' ? [] : ['tool', 'hatch']), 'envs', each, 'scripts'));
  const scripts = { ...scriptsOf('default'), ...scriptsOf(environment.replace(/\..*/, '')) };
  const lines = Lines.parse(scripts[name]).map((line) =>
    line
      .replace(/\{args(?::([^}]*))?\}/g, '$1')
      .replace(/^[\w-]+/, (first) =>
        first !== name && first in scripts ? `hatch run ${environment}:${first}` : first,
      ),
  );
  // Any other name is a program's.
  const isAbsent = !(name in scripts) && /^(test|check|lint)$/.test(name);
  return verb === 'run' && !isAbsent ? task(target, name in scripts ? lines : [spelled([name, ...rest])]) : [];
};

/** The hooks that are a program and nothing more, each over the whole project. */
const hookCommands: [RegExp, string][] = [
  [/^ruff(-check)?$/, 'ruff check --no-fix'],
  [/^ruff-format$/, 'ruff format'],
  [/^(black|isort)(-jupyter)?$/, '$1 .'],
  [/^flake8$/, 'flake8 --extend-exclude=.venv,venv'],
  [/^(codespell|typos)$/, '$1'],
  [/^golangci-lint(-full)?$/, 'golangci-lint run'],
];

const Hook = z.object({
  id: z.string(),
  entry: z.string().optional(),
  language: z.string().optional(),
  args: Strings,
  stages: Strings,
  pass_filenames: z.boolean().catch(true),
});
const Repositories = z.array(z.object({ rev: z.coerce.string().catch(''), hooks: z.array(Hook).catch([]) })).catch([]);

function hookStep(folder: Folder, hook: z.infer<typeof Hook>, pin?: string): Step {
  const { id, entry, language = '', args, pass_filenames } = hook;
  const [pattern, command] = hookCommands.find(([each]) => each.test(id)) ?? [];
  const doubt = pass_filenames ? 'pre-commit may give it fewer files' : undefined;
  if (entry && /^(system|script|unsupported)/.test(language))
    return { text: `${entry} ${spelled(args)}${pass_filenames ? ' .' : ''}`, folder, doubt };
  if (!pattern || !command) return { text: `pre-commit:${id}`, folder, obstacle: "needs pre-commit's own environment" };
  const picksFiles = /^[ -]*(files|exclude):/m.test(folder.text('.pre-commit-config.yaml'));
  return {
    text: `${id.replace(pattern, command)} ${spelled(args)}`,
    folder,
    pin,
    doubt: picksFiles ? doubt : undefined,
  };
}

const preCommit: Runner = (args, folder) => {
  const file = '.pre-commit-config.yaml';
  const [verb, only] = parseArguments(args, /^(-c|--(hook-stage|config|from-ref|to-ref|color))$/).names;
  const steps = Repositories.parse(valueIn(folder, file, 'repos')).flatMap(({ rev, hooks }) => {
    const frozen = /^[\da-f]{40}$/.test(rev)
      ? new RegExp(`${rev}.*# *(?:frozen: )?(\\S+)`).exec(folder.text(file))?.[1]
      : rev;
    const due = hooks.filter(({ id, stages }) =>
      only ? id === only : stages.length === 0 || stages.some((stage) => stage.endsWith('commit')),
    );
    return due.map((hook) => hookStep(folder, hook, frozen?.match(/\d+(\.\d+)+/)?.[0]));
  });
  return verb === 'run' ? [{ name: 'pre-commit', file: posix.join(folder.path, file), steps }] : [];
};

export const pythonRunners: [RegExp, Runner][] = [
  [/^tox$/, tox],
  [/^nox$/, nox],
  [/^hatch$/, hatch],
  [/^(pre[-_]commit|prek)$/, preCommit],
];
