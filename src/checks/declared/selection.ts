// Turns the trees of declared steps into checks: each piece of work once.
import type { Check } from '../check.ts';
import type { Folder } from '../toolchains/folder.ts';
import { isAuxiliary } from '../toolchains/package-folders.ts';
import { environmentOf } from '../toolchains/python.ts';
import { make, toolchains } from '../toolchains/toolchains.ts';
import { doubtAbout } from './doubts.ts';
import { identityOf, leavesOf, type Piece } from './pieces.ts';
import { installs, isChore, mayPrepare, rewrites } from './programs.ts';
import { bare, hasUnknown, withoutUv, wordsOf } from './shell.ts';
import type { Task } from './task.ts';

export interface Found {
  folder: Folder;
  toolchain: string;
  kind: Check['kind'];
  command: string;
  source: string;
  /** Tells it from others of its kind: its task's name, or its program's. */
  label: string;
  inCi?: boolean;
  doubt?: string;
  pin?: string;
  /** For a program that is run by itself: its arguments, without the options that select no work. */
  targets?: string[];
  /** The declared pieces that it runs. */
  runs: Piece[];
  /** Why it is not run after all. */
  obstacle?: string;
}

/** The pieces of a step or script, and which kinds of check are wanted of them. CI's have a source, and are all wanted. */
export interface Declared {
  pieces: Piece[];
  source?: string;
  title?: string;
  kinds?: Check['kind'][];
}

export interface Selection {
  found: Found[];
  /** All that was offered, whatever became of it. */
  declared: Declared[];
  /** The checks' calls, and the work that they do, each with the first check to do it. */
  done: Map<string, Found>;
}

const selecting =
  /^(--(features|all(-\w+)?|no-default-features|doc|examples|doctest-\w+|workspace|project|config|typecheck|noEmit)|-tags)\b/;
const widening = /^--(workspace|all|all-features|all-targets)$/;
export const variant = 'is a further variant of a check';

function targetsOf(text: string): string[] {
  const words = wordsOf(bare(text).replace(/^(pnpm|yarn)( run)? /, ''));
  return words.filter((word) => selecting.test(word) || !/^(-.*|\.\/?|\.\/\.{3}|run|auto|\d+|)$/.test(word));
}

/** A command's program and what it is run on. Commands that differ in other options do the same work. */
function workOf({ folder, text, kind, toolchain = '', task }: Piece): string {
  // One run of these tests everything, and two would share a build folder.
  const whole = kind === 'test' && !task && /^(maven|gradle)$/.test(toolchain);
  return [folder.path, kind, ...(whole ? [toolchain] : targetsOf(text))].join(' ');
}

const callOf = ({ folder, text }: Piece) => `${folder.path} ${text}`;
const checksIn = (piece: Piece) => leavesOf(piece).filter(({ kind, obstacle }) => kind && !obstacle);

/** Whether a later command may need what a piece does. */
function prepares({ text, folder, kind = 'build', obstacle = '', parts }: Piece, caller?: Task): boolean {
  // What a script installs for itself, or CI for a sample, is more than the project's dependencies.
  if (obstacle === installs && (caller?.call || isAuxiliary(folder.path))) return true;
  if (kind !== 'build' || /condition|may fail/.test(obstacle)) return false;
  return parts.length > 0 ? parts.some((part) => prepares(part)) : mayPrepare(bare(text), obstacle);
}

/** Adds a step's checks to the selection. Takes and returns the first skipped command that its job's later ones may need. */
export function select(selection: Selection, origin: Declared, skippedBefore?: string): string | undefined {
  const { found, done } = selection;
  const { pieces, source, kinds } = origin;
  let skipped = skippedBefore;
  const isDone = (leaf: Piece) => done.has(workOf(leaf));

  function doubt(main: Piece, row: Piece[], caller?: Task, self?: Found) {
    const isRepeated = (leaf: Piece) => leaf.kind !== 'build' && (done.get(workOf(leaf)) ?? self) !== self;
    const repeated = row.flatMap(checksIn).find(isRepeated);
    return doubtAbout(main, row, { caller, skipped, isOwnStep: skipped !== skippedBefore, repeated });
  }

  function skip(piece: Piece, caller?: Task) {
    if (prepares(piece, caller)) skipped ??= piece.text;
  }

  /** Whether a task's steps are to be run by themselves, and not through it. */
  function comesApart(piece: Piece): boolean {
    const { task, parts, kind } = piece;
    if (!task || parts.length === 0 || task.holds === 'always') return false;
    if (!task.call || parts.some((part) => part.unfit)) return true;
    if (task.holds || leavesOf(piece).some(({ text }) => hasUnknown(text))) return false;
    const own = parts.filter((part) => !isPreparation(part, piece));
    return (
      own.flatMap(checksIn).some(isDone) ||
      (kind !== 'build' && own.some((part) => part.kind !== kind || comesApart(part)))
    );
  }

  // A build script is a check of its own, but make does nothing for a target that is up to date.
  const isPreparation = (part: Piece, { kind }: Piece) =>
    !part.kind || (part.kind === 'build' && kind !== 'build' && part.task?.toolchain !== 'node');

  /** Adds one check, of a piece and of those that must run in a row with it. */
  function add(main: Piece, row: Piece[], caller?: Task) {
    const { folder, kind = 'other', toolchain = make.name, task, settings, pin } = main;
    const adapt = (piece: Piece) =>
      (piece.task ? undefined : toolchains.find(({ name }) => name === piece.toolchain)?.adapt?.(piece.text, folder)) ??
      piece.text;
    // A row's later commands may read what its program wrote.
    const text = row
      .map((piece) => (piece === row.at(-1) ? adapt(piece) : piece.text))
      .map((each) => (environmentOf(folder) ? each : withoutUv(each)))
      .join(` && ${caller?.wrap ? '' : settings}`);
    const label = task?.name ?? wordsOf(bare(main.text).replace(/^(cargo|go|mix|deno|dotnet) /, ''))[0] ?? kind;
    if (hasUnknown(text)) return skip(main, caller);
    if (kinds && !kinds.includes(kind)) return;
    const wrapped = caller?.wrap?.(text, folder);
    // Where grep is the assertion, what it reads may be meant to fail. Neither make nor CI's usual shell sets pipefail.
    const lenient = !wrapped && /\| *grep -\w*q/.test(text) ? 'set +o pipefail; ' : '';
    const command = lenient + settings + (wrapped ?? text);
    const check = {
      folder,
      toolchain,
      kind,
      command,
      source: source ?? caller?.file ?? task?.file ?? '',
      label,
      inCi: !!source,
      doubt: doubt(main, row, caller),
      runs: row,
      pin,
      targets: task || caller?.wrap ? undefined : targetsOf(main.text),
    };
    found.push(check);
    for (const work of [callOf(main), ...row.flatMap(checksIn).map(workOf)]) done.set(work, done.get(work) ?? check);
  }

  const isFolder = ({ text }: Piece) => /^mkdir -p [^‹]*$/.test(text) && pieces.some(({ kind }) => kind);
  const foldersFor = (check: Piece) => pieces.slice(0, pieces.indexOf(check)).filter(isFolder);

  function take(piece: Piece, caller?: Task) {
    const checks = leavesOf(piece).filter(({ kind }) => kind);
    if (done.has(callOf(piece)) || (checks.length > 0 && checks.every(isDone))) {
      // One job that runs the very same with nothing skipped shows that it needs nothing more.
      const same = found.find(({ runs, inCi }) => inCi && runs.map(identityOf).join() === identityOf(piece));
      if (same && source && !piece.obstacle && !doubt(piece, [piece], caller, same)) same.doubt = undefined;
    } else if (piece.obstacle) skip(piece, caller);
    else if (comesApart(piece) && (piece.kind || !piece.task?.call)) takeApart(piece);
    else if (piece.kind) add(piece, [...(caller ? [] : foldersFor(piece)), piece], caller);
    else if (caller || !isFolder(piece)) skip(piece, caller);
  }

  function takeApart(whole: Piece) {
    const { task, kind, parts } = whole;
    const isOwn = (part: Piece) => part.kind === kind && !comesApart(part) && !checksIn(part).every(isDone);
    // A formatter may be there to finish a generator's work, so without it no unknown step is safe to run.
    const isCutShort = leavesOf(whole).some(
      ({ kind, flaw, obstacle }) => (kind === 'lint' ? flaw : obstacle) === rewrites,
    );
    const isSafe = (part: Piece) =>
      !(part.task && part.parts.some(({ unfit }) => unfit)) &&
      (!isCutShort || leavesOf(part).every(({ kind, text }) => kind || isChore(text)));
    const row = parts.filter(
      (part) =>
        task?.call &&
        !part.obstacle &&
        !hasUnknown(part.text) &&
        part.folder === whole.folder &&
        (isPreparation(part, whole) ? isSafe(part) : isOwn(part)),
    );
    // What prepares for the task's own work, or follows it, stays with it.
    const main = row.some((part) => isPreparation(part, whole)) ? row.find(isOwn) : undefined;
    const before = skipped;
    for (const part of parts) {
      if (part === main) add(main, row, task);
      else if (!main || !row.includes(part)) take(part, task);
    }
    // What a check's task prepares is for that check.
    if (kind && kind !== 'build') skipped = before;
  }

  selection.declared.push(origin);
  for (const piece of pieces) take(piece);
  return skipped;
}

/** CI can afford to run one program in many ways. The broadest is kept, with a few that do other work. */
export function withFewVariants(found: Found[]): Found[] {
  const narrowness = (targets: string[] = []) => targets.reduce((sum, word) => sum + (widening.test(word) ? -1 : 1), 0);
  const most = { test: 3, types: 2, lint: 2, build: 1, other: 1 };
  const sameProgram = (a: Found, b: Found) =>
    a.targets && b.targets && a.folder === b.folder && a.kind === b.kind && a.label === b.label;
  return found.flatMap((check) => {
    const all = found.filter((other) => sameProgram(check, other));
    if (all.length < 2) return check;
    if (check !== all[0]) return [];
    const isPart = ({ targets = [] }: Found, { targets: wider = [] }: Found) =>
      narrowness(targets) > narrowness(wider) &&
      wider.every((word) => widening.test(word) || targets.includes(word)) &&
      !targets.some((word) => selecting.test(word) && !wider.includes(word));
    return all
      .filter((each) => !all.some((other) => each.kind === 'test' && isPart(each, other)))
      .sort((a, b) => (check.toolchain === 'node' ? 0 : narrowness(a.targets) - narrowness(b.targets)))
      .slice(0, most[check.kind]);
  });
}
