// A step as a tree: its commands, the tasks that those call, and their commands in turn.
import { excerpt } from '../../wording.ts';
import { type Check, mayNeed } from '../check.ts';
import { type Folder, folderAt, upwards } from '../toolchains/folder.ts';
import { isAuxiliary } from '../toolchains/package-folders.ts';
import { environmentOf } from '../toolchains/python.ts';
import { make, toolchains } from '../toolchains/toolchains.ts';
import {
  harmless,
  harmOf,
  isChore,
  isSpecialSuite,
  isTalk,
  jobOfCommand,
  jobOfTask,
  kindByName,
  needsServer,
  rewrites,
  unmet,
} from './programs.ts';
import { pythonRunners } from './python-runners.ts';
import { runners, scriptFile } from './runners.ts';
import { bare, commandsIn, launched, type Step, settingsOf, wordsOf } from './shell.ts';
import type { Task } from './task.ts';

export interface Piece {
  text: string;
  folder: Folder;
  /** Assignments to go in front of it. */
  settings: string;
  /** Absent if it is no check. */
  kind?: Check['kind'];
  toolchain?: string;
  /** Why it is not run. */
  obstacle?: string;
  /** What had to be assumed in reading it. */
  doubt?: string;
  /** Its kind comes from a task's name, and from no known program. */
  byName?: boolean;
  /** It cannot run as it is written, so neither can a task that reaches it. */
  unfit?: boolean;
  /** What was wrong with it as it was written, if another form of it can run. */
  flaw?: string;
  pin?: string;
  task?: Task;
  parts: Piece[];
}

export interface Reader {
  root: Folder;
  /** CI also runs what is too slow or too special to be a check here. */
  inCi: boolean;
  isInstalled(program: string, folder: Folder): boolean;
  /** Whether Go's race detector works on this machine, under these assignments. */
  detectsRaces(settings: string, folder: Folder): boolean;
  /** How many more inner tasks may be read. A generated Makefile has no end of them. */
  budget: number;
}

/** The commands that a piece comes down to. */
export const leavesOf = (piece: Piece): Piece[] => (piece.parts.length > 0 ? piece.parts.flatMap(leavesOf) : [piece]);

/** A piece, and all that it calls. */
export const treeOf = (piece: Piece): Piece[] => [piece, ...piece.parts.flatMap(treeOf)];

/** What a piece does, whichever way it is started and however much it prints. c8 and nyc may enforce coverage. */
export const identityOf = ({ folder, settings, text }: Piece) =>
  `${folder.path} ${/\b(c8|nyc) /.test(text)} ${settings}${settingsOf(text)}${bare(text).replace(/ (-v+|--(verbose|locked|color\S*))\b/g, '')}`;

const kinds = ['test', 'types', 'lint', 'build'] as const;

/** The program that must be on this machine for a command. A package's own dependencies are not looked for. */
function programOf(command: string, toolchain: string, folder: Folder): string | undefined {
  const [program = '', verb = ''] = wordsOf(bare(command).replace(/ \+\S+/, ''));
  if (/^\.\/(?!vendor|node_modules|mvnw|gradlew)/.test(command)) return wordsOf(command)[0];
  if (toolchain === 'node' || (toolchain === 'php' && !upwards(folder).some((each) => each.has('vendor'))))
    return undefined;
  if (
    /\b(bundle exec|poetry run|go tool)\b|^\S*bin\//.test(command) ||
    /^(pytest|unittest|doctest|django|mvnw|gradlew|artisan)$|\./.test(program)
  )
    return undefined;
  return program === 'cargo' && !/^(test|build|check)$/.test(verb) ? `cargo-${verb}` : program;
}

// `yarn jest` runs a program, where there is no such script.
const lineOf = (command: string) => bare(bare(command).replace(/^(pnpm|yarn|bun(?! test)|pdm)( run)? /, ''));

function programPiece(base: Piece, reader: Reader): Piece {
  const line = lineOf(base.text);
  const [known] = toolchains.flatMap(({ name, programs }) =>
    kinds.flatMap((kind) => (programs[kind]?.test(line) ? { kind, toolchain: name } : [])),
  );
  const job = reader.inCi ? jobOfCommand(`${line} ${base.settings}${settingsOf(base.text)}`) : undefined;
  if (!known) return { ...base, obstacle: job };
  const program = programOf(base.text, known.toolchain, base.folder);
  const missing =
    program && !base.pin && !reader.isInstalled(program, base.folder) ? `${program} is not installed` : undefined;
  const obstacle = job ?? missing;
  return { ...base, ...known, obstacle, unfit: base.unfit || obstacle !== undefined };
}

const kindsIn = (parts: Piece[]) => parts.flatMap(leavesOf).map(({ kind }) => kind);

/** The kind of check that a task's name promises. */
function promisedBy({ name, toolchain, call }: Task, parts: Piece[], isInner: boolean): Piece['kind'] {
  // A prerequisite such as `test/tools/helper` is a file to be made.
  const named = isInner && name.includes('/') && !toolchain ? undefined : kindByName(name);
  // An environment of tox's that is called `build` or `check` makes a package.
  if (!call) return named === 'build' ? undefined : named;
  const isVague =
    /^(check|ci|verify|validate)$/.test(name) && kindsIn(parts).every((kind) => !kind || kind === 'build');
  // Inside another task, such a name says less than that task's.
  return named ?? (isVague && !isInner ? (toolchain === 'node' ? 'lint' : 'test') : undefined);
}

/** A task called `test` that runs no known test program: the last thing that it does run is taken for the test. */
function keepingPromise(parts: Piece[], kind: Piece['kind'], task: Task): Piece[] {
  const compiles = (part: Piece) => part.kind === 'build' && !part.task;
  const isUnreadFile = (part: Piece) => part.task?.holds === 'always' && part.parts.length === 0;
  const own = parts.map((part) => (kind === 'types' && compiles(part) ? { ...part, kind } : part));
  const isUnknown = (part: Piece) => !part.kind && !isChore(part.text) && !part.text.endsWith(' &');
  const mayBeIt = (part: Piece) => isUnknown(part) || compiles(part) || isUnreadFile(part);
  const last = own.findLast((part) => part.obstacle || mayBeIt(part));
  if (!kind || last?.obstacle || kindsIn(own).includes(kind)) return own;
  return own.map((part) =>
    part === last
      ? { ...part, kind, byName: !part.kind || !!part.task, parts: [], toolchain: part.toolchain ?? task.toolchain }
      : part,
  );
}

/** Tests outrank whatever else a task does, unless it is a build. A build must be called one. */
function kindOf(parts: Piece[], promised: Piece['kind']): Piece['kind'] {
  const candidates: Piece['kind'][] = promised === 'build' ? ['build', 'test'] : ['test', promised, 'types', 'lint'];
  return candidates.find((kind) => kind && kindsIn(parts).includes(kind));
}

function obstacleTo(task: Task, kind: Piece['kind'], parts: Piece[], { inCi }: Reader): string | undefined {
  const job = inCi || !task.call ? jobOfTask(task.name) : undefined;
  // `lint:docs` and `build:browser` are checks all the same.
  if (job && (!kind || (kind === 'build' ? !/suite/.test(job) : isSpecialSuite(job)))) return job;
  const unfit = parts.find((part) => part.unfit);
  if (!unfit || (kind && task.holds !== 'always')) return undefined;
  return (
    leavesOf(unfit).find((leaf) => leaf.obstacle)?.obstacle ?? treeOf(unfit).find(({ flaw }) => flaw)?.flaw ?? rewrites
  );
}

function taskPiece(base: Piece, task: Task, reader: Reader, callers: string[]): Piece {
  const id = `${task.file} ${task.name} ${task.holds}`;
  const steps =
    callers.includes(id) || callers.length > 6 || (callers.length > 0 && reader.budget-- <= 0) ? [] : task.steps;
  const settings = (base.settings + settingsOf(base.text)).replace(/TOX_?ENV=\S+ /g, '');
  const read = steps.flatMap((step) =>
    piecesOf({ ...step, settings: settings + (step.settings ?? ''), doubt: base.doubt ?? step.doubt }, reader, [
      ...callers,
      id,
    ]),
  );
  const promised = promisedBy(task, read, callers.length > 0);
  const parts = keepingPromise(read, promised, task);
  const kind = parts.length === 0 && task.call ? promised : kindOf(parts, promised);
  const obstacle = obstacleTo(task, kind, parts, reader);

  const [owner, another] = new Set(
    parts.flatMap(leavesOf).flatMap((leaf) => (leaf.kind === kind && leaf.toolchain) || []),
  );
  const [runner = ''] = wordsOf(bare(base.text));
  const call = /^(just|task)$/.test(runner) && !reader.isInstalled(runner, base.folder) ? undefined : task.call;
  return {
    ...base,
    text: task.call ?? `${runner} ${task.name}`,
    kind,
    toolchain: task.toolchain ?? (owner && !another ? owner : make.name),
    obstacle,
    byName: parts.length === 0,
    unfit: base.unfit || !call || !!obstacle || parts.some((part) => part.unfit),
    task: { ...task, call },
    parts,
  };
}

/** A command in a form that can run here, and that leaves the project as it is. */
function mended(written: Piece, reader: Reader): Piece {
  const { folder, settings, pin } = written;
  const text = harmless(written.text, lineOf(written.text));
  const piece = { ...written, text };
  if (text !== written.text) {
    Object.assign(piece, { unfit: true, flaw: rewrites });
    if (reader.inCi && !pin) piece.doubt = `CI runs \`${excerpt(written.text, 50)}\``;
  }
  const raceless = text.replace(/(?<=\bgo (?:test|build)\b.*) --?race(=true)?(?= |$)/, '');
  if (raceless !== text && !reader.detectsRaces(settings + settingsOf(text), folder))
    return {
      ...piece,
      text: raceless,
      unfit: true,
      flaw: 'needs cgo',
      doubt: 'it is run without -race, which needs cgo',
    };
  return /\buv run /.test(text) && !environmentOf(folder)
    ? { flaw: 'would create a virtual environment', ...piece, unfit: true }
    : piece;
}

function commandPieces(written: Piece, reader: Reader, callers: string[]): Piece[] {
  const base = mended(written, reader);
  const { text, folder } = base;
  const settings = base.settings + settingsOf(text);
  const [program = '', ...args] = wordsOf(bare(text));
  const harm = harmOf(written.text);
  if (harm) return [{ ...base, obstacle: harm, unfit: true }];
  if (/\|\| *(true|:|exit 0|echo\b.*)$| --exit-zero\b/.test(text))
    return callers.length > 0 ? [base] : [{ ...base, obstacle: 'may fail in CI too' }];
  const called =
    [...runners, ...pythonRunners].find(([pattern]) => pattern.test(program))?.[1](args, folder, text, settings) ?? [];
  const own = called.length > 0 ? undefined : programPiece(base, reader);
  const tasks = own && !own.kind ? scriptFile(wordsOf(launched(text)), folder, text) : called;
  return own && tasks.length === 0 ? [own] : tasks.map((task) => taskPiece(base, task, reader, callers));
}

const manifests = ['package.json', 'Cargo.toml', 'go.mod', 'setup.py', 'pyproject.toml'];

function obstacleAt(folder: Folder | undefined, { inCi }: Reader): string | undefined {
  if (!folder) return 'runs in a folder that is made on the way';
  const isSample = (each: Folder) => isAuxiliary(each.path) && each.has(...manifests);
  return inCi && upwards(folder).some(isSample) ? 'is in a sample with its own dependencies' : undefined;
}

/** A piece of a step that cannot run here. Only tests are taken to need a job's servers, though a compiler may. */
function blocked(piece: Piece, obstacle: string): Piece {
  if (obstacle !== needsServer || treeOf(piece).some(({ kind }) => kind === 'test'))
    return { ...piece, obstacle: (obstacle !== unmet && harmOf(piece.text)) || obstacle };
  return piece.kind === 'lint' ? piece : { ...piece, doubt: piece.doubt ?? `${mayNeed} a server that CI starts` };
}

export function piecesOf(step: Step, reader: Reader, callers: string[] = []): Piece[] {
  let { folder, settings = '', doubt } = step;
  return commandsIn(step.text).flatMap((written): Piece[] => {
    // None of these changes what is checked: a program that restyles its output, what CI does on the way to failing,
    // an option that only CI can fill in, or naming the usual target.
    const text = written.replace(
      /( 2>&1)? \|&? (tee|cs2pr|tparse|reviewdog|go-junit-report)\b[^|]*$| \|\| (?:exit 1|[({].*\b(?:exit 1|false)[; ]*[)}])$| ["']?--?[\w.-]+=\S*‹\S*|(?<=cargo .*) --target[ =]["']?x86_64-unknown-linux-gnu["']?/g,
      '',
    );
    const [, verb, argument = ''] = /^(cd|pushd|export) +(.+)$/.exec(text) ?? [];
    if (verb === 'export' && /[$‹]/.test(argument)) doubt ??= `it is run without ${argument.replace(/=.*/s, '')}`;
    else if (verb === 'export') settings += `${argument} `;
    else if (verb) folder = folderAt(folder, wordsOf(argument)[0] ?? '');
    if (verb || isTalk(bare(text))) return [];
    if (/^\(.*\)$/s.test(text))
      return piecesOf({ ...step, folder, settings, doubt, text: text.slice(1, -1) }, reader, callers);

    // Where a file goes is CI's own business.
    const option = / ["']?(--?[\w.-]+)=\S*‹(?![^›]*(dir|te?mp))/i.exec(written)?.[1];
    const lost = option && `it is run without ${option}`;
    const base = { text, folder: folder ?? reader.root, settings, doubt: doubt ?? lost, pin: step.pin, parts: [] };
    const obstacle = (step.obstacle !== needsServer && step.obstacle) || obstacleAt(folder, reader) || step.obstacle;
    return commandPieces(base, reader, callers).map((piece) => (obstacle ? blocked(piece, obstacle) : piece));
  });
}
