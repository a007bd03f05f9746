// What a call of a task runner would run, read from that runner's files.
import { posix } from 'node:path';
import picomatch from 'picomatch';
import { attempt } from '../../refusal.ts';
import { taskFiles } from '../../workspace/files/classify.ts';
import { type Folder, folderAt, Lines, once, Table, upwards, valueIn } from '../toolchains/folder.ts';
import { callOf, exec, manifestOf, node } from '../toolchains/node.ts';
import { packageFolders } from '../toolchains/package-folders.ts';
import { isMember } from '../toolchains/toolchain.ts';
import { parseMakefile } from './makefile.ts';
import { kindByName } from './programs.ts';
import { hasUnknown, spelled, unknown, wordsOf } from './shell.ts';
import { fileIn, parseArguments, type Runner, stepsIn, type Task } from './task.ts';

/** A call of several tasks, cut down to one of them. */
const callOfOne = (text: string, name: string, all: string[]) =>
  text
    .split(' ')
    .filter((word) => word === name || !all.includes(word))
    .join(' ');

function script(folder: Folder, name: string, passed: string[] = [], call = callOf(folder, name)): Task[] {
  const { scripts } = manifestOf(folder);
  const own = scripts[name];
  if (!own) return [];
  const texts = [scripts[`pre${name}`], `${own} ${spelled(passed)}`, scripts[`post${name}`]].flatMap(
    (text) => text ?? [],
  );
  const wrap = (text: string, at: Folder) => (/^(npm|pnpm|yarn|bun) [^&]*$/.test(text) ? text : exec(at, text));
  return [
    {
      name,
      file: posix.join(folder.path, 'package.json'),
      steps: stepsIn(folder, texts),
      call,
      toolchain: 'node',
      wrap,
    },
  ];
}

/** A script of each member of a workspace, or of some. */
function inMembers(folder: Folder, name: string, call: string, some: boolean): Task {
  const members = packageFolders(folder).filter((each) =>
    isMember(node.members?.(folder) ?? [], posix.relative(folder.path, each.path)),
  );
  const steps = some
    ? []
    : members.flatMap((member) => stepsIn(member, manifestOf(member).scripts[name] ? [callOf(member, name)] : []));
  return {
    name,
    file: posix.join(folder.path, 'package.json'),
    steps,
    call,
    holds: 'unless harmful',
    toolchain: 'node',
  };
}

const packageManager: Runner = (args, here, text) => {
  const { names, option, passed } = parseArguments(
    args,
    text.includes('pnpm') ? /^(-F|-C|--(filter|dir))$/ : /^(-w|--(workspace|filter|prefix|cwd|include|exclude))$/,
  );
  const folder = folderAt(here, option(/^(-C|--(dir|prefix|cwd))$/) ?? '.');
  const rest = names.join(' ').replace(/^(workspaces( foreach)? |workspace \S+ |recursive )?(run(-script)? )?/, '');
  const name = rest.replace(/ .*/, '').replace(/^t$/, 'test');
  // Bun has a test runner of its own, and `--bun` makes a script's programs run on it.
  if (!folder || (/\bbun test\b/.test(text) && names[0] === 'test') || args.includes('--bun')) return [];
  const some = names[0] === 'workspace' || !!option(/^(-F|-w|--(filter|workspace|include))$/);
  const all =
    /^(workspaces|recursive)$/.test(names[0] ?? '') || option(/^(-r|-ws|--(recursive|workspaces))$/) !== undefined;
  if (some || all) return [inMembers(folder, name, text, some)];
  const home = upwards(folder).find((each) => each.has('package.json')) ?? folder;
  const pattern = /^\/(.+)\/$/.exec(name)?.[1];
  if (pattern) {
    const matching = Object.keys(manifestOf(home).scripts).filter((each) => attempt(() => each.match(pattern)));
    return matching.flatMap((each) => script(home, each));
  }
  // npm keeps for itself the options that come before `--`.
  const given = /\bnpm /.test(text) ? [...names, ...passed] : args.filter((word) => word !== '--');
  return script(home, name, given.slice(given.indexOf(name) + 1 || 1), text);
};

const monorepo: Runner = (args, folder, text) => {
  const { names, option } = parseArguments(
    args,
    /^(-t|-F|-p|--(targets?|filter|scope|projects|concurrency|exclude|ignore))$/,
  );
  const wanted = [...names, ...(option(/^(-t|--targets?)$/)?.split(',') ?? [])].filter(
    (name) => !/^(run|run-many|affected)$/.test(name),
  );
  const alone = (name: string) => callOfOne(text.replace(/(?<=(-t|--targets?)[ =])\S+/, name), name, wanted);
  return wanted.map((name) => inMembers(folder, name, alone(name), !!option(/^(-F|-p|--(filter|scope|projects))$/)));
};

const runAll: Runner = (args, folder) => {
  const valued = /^(-[ncm]|--(names|prefix(-colors|-length)?|max-\w+|success|hide|restart-\w+))$/;
  const called = parseArguments(args, valued).names.map((command) => {
    const [glob = '', ...rest] = wordsOf(command.replace(/^(npm|pnpm|yarn|bun):|^(npm run|pnpm( run)?|yarn) /, ''));
    const passed = rest.filter((word) => !/^(--|\{.*\})$/.test(word));
    const matches = picomatch(glob.replaceAll(':', '/').replace(/\*\*$/, '**/*') || '.');
    const withPassed = (call: string) =>
      passed.length > 0 ? `${call}${call.startsWith('npm') ? ' --' : ''} ${spelled(passed)}` : call;
    return Object.keys(manifestOf(folder).scripts).flatMap((name) =>
      matches(name.replaceAll(':', '/')) ? script(folder, name, passed, withPassed(callOf(folder, name))) : [],
    );
  });
  return called.some((tasks) => tasks.length === 0) ? [] : called.flat();
};

/** Whether a rule's title, which may be a pattern such as `test-%`, stands for a target. */
function isFor(title: string, name: string): boolean {
  const [start = '', end] = title.split('%');
  return end === undefined ? title === name : start !== '' && name.startsWith(start) && name.endsWith(end);
}

/** Make's ways of listing files that are there already. */
const listsFiles = /^‹(wildcard|shell␣(find|ls|git␣ls-files))␣/;

const readRecipes = once((folder, file) => {
  const text = folder
    .text(file)
    .replace(/^(?:-?include|import) +['"]?([\w./-]+)['"]?$/gm, (line, path) => folder.text(path) || line);
  const { rules, variables, directives } = parseMakefile(text, /justfile/i.test(file) ? /^\s/ : undefined);
  return {
    rules: rules.filter(({ needs }) => !needs.includes('=')),
    variables: new Map(variables.flatMap(({ name, value, appends }) => (appends ? [] : [[name, value]]))),
    exported: variables.flatMap(({ name, exported }) => (exported ? name : [])),
    includes: directives.some((line) => /^(-?include|import) /.test(line)),
  };
});

/** In a justfile, the words after a rule's name are its parameters. */
function recipes(program: 'make' | 'just', files: string[], reference: RegExp): Runner {
  return (args, here, text) => {
    const { names, option } = parseArguments(args, /^(-C|-f|--directory)$/);
    const folder = folderAt(here, option(/^(-C|--directory)$/) ?? '.');
    const file = folder && (option(/^-f$/) ?? fileIn(folder, ...files));
    if (!folder || !file) return [];
    const { rules: written, variables, exported, includes } = readRecipes(folder, file);
    const given = [...names, 'MAKE=make', 'CURDIR=.', 'PWD=.'];
    const valueFor = (name: string) => {
      const value = given.find((word) => word.startsWith(`${name}=`))?.slice(name.length + 1) ?? variables.get(name);
      if (program === 'just') return value?.replace(/^(["'])(.*)\1$/, '$2');
      return value ?? (!includes && /^\w+$/.test(name) ? '' : undefined);
    };
    const expand = (line: string, depth = 0): string =>
      line.replace(reference, (whole, name: string = whole.slice(1)) => {
        const value = depth > 3 ? undefined : valueFor(name.trim());
        return value === undefined || value.length > 2000 ? unknown(name) : expand(value, depth + 1);
      });
    const rules = written.map(({ titles, ...rule }) => ({
      ...rule,
      titles: program === 'just' ? titles.slice(0, 1) : (expand(titles.join(' ')).match(/\S+/g) ?? []),
    }));
    const rulesFor = (name: string) => rules.filter(({ titles }) => titles.some((title) => isFor(title, name)));
    const settings = exported.map((name) => `export ${name}=${spelled([expand(valueFor(name) ?? '')])}\n`).join('');

    const asked = names.filter(
      (name, index) => !/=|^\d+$/.test(name) && (program === 'make' || index === 0 || rulesFor(name).length > 0),
    );
    const first = rules.flatMap(({ titles }) => titles).find((name) => !name.startsWith('.')) ?? '';
    const path = posix.join(folder.path, file);
    // A later suite may use what an earlier one built.
    if (asked.length > 1 && asked.every((name) => kindByName(name) === 'test')) {
      const calls = asked.map((name) => callOfOne(text, name, asked));
      return [{ name: 'test', file: path, steps: stepsIn(here, calls), call: text, holds: 'unless harmful' }];
    }
    return (asked.length > 0 ? asked : [first]).map((name) => {
      const own = rulesFor(name);
      const listed = own.flatMap(({ needs }) => expand(needs).match(/\S+/g)?.slice(0, 50) ?? []);
      // An included file may hold the rule for a need.
      const needs = listed.filter((need) => rulesFor(need).length > 0 || (includes && /^[\w-]+$/.test(need)));
      const unresolved = listed.find((need) => hasUnknown(need) && !needs.includes(need) && !listsFiles.test(need));
      const lines = own
        .flatMap(({ lines }) => lines)
        .map(
          (line) =>
            settings +
            expand(line)
              .replace(/^[\s@+-]+/, '')
              .replaceAll('$$', '$'),
        );
      const steps = stepsIn(folder, [...needs.map((need) => `${program} ${need}`), ...lines]);
      return { name, file: path, steps, call: callOfOne(text, name, asked), unresolved };
    });
  };
}

/** Runners whose tasks are entries of one table in a JSON, TOML or YAML file. */
function table(files: string[], keys: string[], read: (entry: unknown) => string[], whole: boolean): Runner {
  return (args, folder, text) => {
    const [name = 'default'] = parseArguments(args, /^--output/).names.filter(
      (word, index) => index > 0 || !/^(run|run-script|task)$/.test(word),
    );
    const file = fileIn(folder, ...files);
    const entry = file ? valueIn(folder, file, ...keys, name) : undefined;
    const isTask = (line: string) => line !== name && valueIn(folder, file, ...keys, line) !== undefined;
    const texts = read(entry).map((line) =>
      (isTask(line) ? text.replace(name, line) : line)
        .replace(/\{\{ *\.CLI_ARGS *\}\}|\{args\}/g, '')
        .replace(/\{\{(.*?)\}\}/g, (_, inner: string) => unknown(inner)),
    );
    // These two give the words after a task's name, such as `--check`, to its one command.
    if (/\b(poe|pdm) /.test(text) && texts.length === 1)
      texts[0] = `${texts[0]} ${spelled(args.slice(args.indexOf(name) + 1))}`.trimEnd();
    return entry
      ? [{ name, file: posix.join(folder.path, file), steps: stepsIn(folder, texts), call: whole ? text : undefined }]
      : [];
  };
}

/** An entry's commands, with its references to other tasks as calls. */
function entryOf(call: string): (entry: unknown) => string[] {
  const read = (entry: unknown): string[] => {
    if (Array.isArray(entry)) return entry.flatMap(read);
    if (typeof entry !== 'object') return Lines.parse(entry);
    const { deps, depends, dependencies, task, ref, cmds, cmd, command, shell, run, composite, sequence } =
      Table.parse(entry);
    const others = Lines.parse([deps, depends, dependencies, task, ref, composite]).map((name) => `${call} ${name}`);
    return [...others, ...[cmds, cmd, command, shell, run, sequence].flatMap(read)];
  };
  return read;
}

const composerScript = (entry: unknown) =>
  Lines.parse(entry)
    .filter((line) => !/::|^@putenv/.test(line))
    .map((line) => line.replace(/^@(?=php |composer )/, '').replace(/^@/, 'composer '));

const rake: Runner = (args, folder, text) => {
  const names = parseArguments(args).names.filter((name) => !name.includes('='));
  return [
    {
      name: names.join(' ') || 'test',
      file: posix.join(folder.path, 'Rakefile'),
      steps: [],
      call: text,
      toolchain: 'ruby',
    },
  ];
};

const makefiles = ['GNUmakefile', 'makefile', 'Makefile'];

/** Runners that serve any language, with their files. */
export const generalRunners = {
  just: taskFiles.just,
  task: taskFiles.task,
  'mise run': taskFiles.mise,
  make: makefiles,
};

/** Those that run a script of a `package.json`. */
export const scriptRunners: [RegExp, Runner][] = [
  [/^(npm|pnpm|yarn|bun)$/, packageManager],
  [/^node$/, ([flag, name = ''], folder, text) => (flag === '--run' ? script(folder, name, [], text) : [])],
];

export const runners: [RegExp, Runner][] = [
  ...scriptRunners,
  [/^(turbo|lerna|nx)$/, monorepo],
  [/^(npm-run-all2?|run-[sp]|concurrently)$/, runAll],
  [/^g?make$/, recipes('make', makefiles, /(?<!\$)\$(?:[({]((?:[^()}]|\([^()]*\))*)[)}]|[@<^])/g)],
  [/^just$/, recipes('just', taskFiles.just, /\{\{(.*?)\}\}/g)],
  [/^task$/, table(taskFiles.task, ['tasks'], entryOf('task'), true)],
  [/^mise$/, table(taskFiles.mise, ['tasks'], entryOf('mise run'), false)],
  [
    /^deno$/,
    (args, ...rest) =>
      args[0] === 'task'
        ? table(['deno.json', 'deno.jsonc'], ['tasks'], entryOf('deno task'), false)(args, ...rest)
        : [],
  ],
  [/^composer$/, table(['composer.json'], ['scripts'], composerScript, false)],
  [/^poe$/, table(['pyproject.toml'], ['tool', 'poe', 'tasks'], entryOf('poe'), false)],
  [/^pdm$/, table(['pyproject.toml'], ['tool', 'pdm', 'scripts'], entryOf('pdm run'), false)],
  [/^rake$/, rake],
];

/** A script among the project's files, called by its path or through its interpreter. */
export function scriptFile(words: string[], folder: Folder, text: string): Task[] {
  const path = /^(bash|sh|node|tsx|ruby)$/.test(words[0] ?? '')
    ? words.slice(1).find((word) => !word.startsWith('-'))
    : words[0];
  const name = posix.basename(path ?? '');
  if (!path || !/[./]/.test(path) || !folderAt(folder, posix.dirname(path))?.files.includes(name)) return [];
  const source = folder.text(path);
  const isShell = name.endsWith('.sh') || /^#!.*sh\b/.test(source);
  const toolchain = /\.[cm]?[jt]s$/.test(name) ? 'node' : undefined;
  return [
    {
      name: path.replace(/^(.*\/)?(?=[^/]*$)|\.\w+$/g, ''),
      file: posix.join(folder.path, path),
      steps: stepsIn(folder, isShell ? [source] : []),
      call: text,
      holds: 'always',
      toolchain,
    },
  ];
}
