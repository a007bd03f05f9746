// Turns the trees of declared steps into checks: each piece of work once, and what cannot be run named.
import { excerpt } from '../../wording.ts';
import type { Check, LeftOut } from '../check.ts';
import type { Folder } from '../toolchains/folder.ts';
import { make, toolchains } from '../toolchains/toolchains.ts';
import { leavesOf, type Piece } from './pieces.ts';
import { installs, mayPrepare } from './programs.ts';
import { bare, hasUnknown, settingsOf, wordsOf } from './shell.ts';
import type { Task } from './tasks.ts';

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
  /** For a build, or a program that is run by itself: its arguments, without the options that select no work. */
  targets?: string[];
}

export interface Selection {
  found: Found[];
  leftOut: (LeftOut & Pick<Piece, 'folder' | 'kind'> & { work?: string })[];
  /** The work that the checks do, with the command and the check that do each piece of it. */
  done: Map<string, { text: string; check: Found }>;
}

/** Where steps come from, and which kinds of check are wanted of them. CI's are all wanted. */
export interface Origin {
  source?: string;
  kinds?: Check['kind'][];
  /** A doubt about all of them. */
  doubt?: string;
  /** An earlier step of their job that is not run, and that they may depend on. */
  skipped?: string;
}

const selecting =
  /^(--(features|all(-\w+)?|no-default-features|doc|doctest-\w+|workspace|project|config|typecheck|noEmit)|-tags)\b/;
const widening = /^--(workspace|all|all-features|all-targets)$/;
const variant = 'is a further variant of a check';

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

/** Installing is named once for each tool. Anything else that is left out may be a check, and is named in full. */
const errandOf = ({ text }: Piece, reason: string) =>
  reason === installs ? wordsOf(bare(text)).slice(0, 2).join(' ') : undefined;

const plainly = (text: string) => settingsOf(text) + bare(text).replace(/ (-v+|--(verbose|locked|color\S*))\b/g, '');
const isChore = ({ text }: Piece) => /^(mkdir|rm|cp|mv|chmod|touch|git config|sleep)\b/.test(text);
const checksIn = (piece: Piece) => leavesOf(piece).filter(({ kind, obstacle }) => kind && !obstacle);

/** A script called `test:unit` says what it is. A file with `test` somewhere in its name may be anything. */
function isOnlyNamed(piece: Piece): boolean {
  const { kind, task } = piece;
  const saysSo = task?.call && task.holds !== 'always' && /^(test|spec|lint|type|format|fmt|check)/.test(task.name);
  return kind !== 'build' && !saysSo && leavesOf(piece).every((leaf) => leaf.kind !== kind || leaf.byName);
}

/** Adds a step's checks to the selection. Returns what the job's later steps may miss. */
export function select(selection: Selection, pieces: Piece[], origin: Origin): Origin['skipped'] {
  const { found, done } = selection;
  let { skipped } = origin;
  const isDone = (leaf: Piece) => done.has(workOf(leaf));
  const isWanted = ({ kind }: Piece) => !origin.kinds || (kind !== undefined && origin.kinds.includes(kind));

  function skip({ text, kind = 'build' }: Piece, reason: string, caller?: Task) {
    // What a script installs for itself is more than the project's dependencies.
    const prepares = mayPrepare(bare(text), reason) || (caller?.call && reason === installs);
    if (kind === 'build' && prepares) skipped ??= excerpt(text.replace(/\s+/g, ' '), 40);
  }

  /** What has to be assumed to take a piece for a check, if anything. */
  function doubtAbout(piece: Piece, caller?: Task): string | undefined {
    const { kind, folder, rewrittenFrom } = piece;
    if (isOnlyNamed(piece)) return 'only its name says that it is a check';
    if (rewrittenFrom && origin.source) return `CI runs \`${excerpt(rewrittenFrom, 50)}\``;
    const reader = /(?<!\|)\|&? +(?!grep|xargs)([\w./-]+)[^|]*$/.exec(piece.text)?.[1];
    if (reader) return `it needs ${reader} to read its output`;
    // A linter reads only the source, whatever else its job sets up.
    if (kind === 'lint') return origin.doubt;
    if (skipped) return `it may need \`${skipped}\`, which is not run`;
    // The first suite runs with the dependencies that a developer has. A further one may have its own.
    const isFurther = kind === 'test' && found.some((check) => check.folder === folder && check.kind === kind);
    if (isFurther && caller && !caller.call) return `it may need what ${caller.file} sets up for it`;
    return piece.doubt ?? origin.doubt;
  }

  function leave(piece: Piece, reason: string, caller?: Task) {
    skip(piece, reason, caller);
    const step = excerpt(piece.text, 70) + (piece.folder.parent ? ` (in ${piece.folder.path})` : '');
    const source = origin.source ?? caller?.file ?? piece.task?.file ?? '';
    if (isWanted(piece) || (caller?.name === 'pre-commit' && origin.kinds?.includes('lint')))
      selection.leftOut.push({
        step,
        source,
        reason,
        folder: piece.folder,
        kind: piece.kind,
        work: piece.kind ? workOf(piece) : errandOf(piece, reason),
      });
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
      .join(` && ${caller?.wrap ? '' : settings}`);
    const label = task?.name ?? wordsOf(bare(main.text).replace(/^(cargo|go|mix|deno|dotnet) /, ''))[0] ?? kind;
    if (hasUnknown(text)) return leave(main, 'needs a value that is only known when it runs', caller);

    if (!isWanted(main)) return;
    const command = settings.replace(/TOXENV=\S+ /g, '') + (caller?.wrap?.(text, folder) ?? text);
    const check = {
      folder,
      toolchain,
      kind,
      command,
      source: origin.source ?? caller?.file ?? task?.file ?? '',
      label,
      inCi: !!origin.source,
      doubt: doubtAbout(main, caller),
      pin,
      targets: (task && kind !== 'build') || (!task && caller?.wrap) ? undefined : targetsOf(main.text),
    };
    found.push(check);
    for (const leaf of row.flatMap(checksIn)) done.set(workOf(leaf), { text: plainly(leaf.text), check });
  }

  const isFolder = ({ text }: Piece) => /^mkdir -p [^‹]*$/.test(text) && pieces.some(({ kind }) => kind);
  const foldersFor = (check: Piece) => pieces.slice(0, pieces.indexOf(check)).filter(isFolder);

  function take(piece: Piece, caller?: Task) {
    const checks = leavesOf(piece).filter(({ kind }) => kind);
    if (checks.length > 0 && checks.every(isDone)) {
      const same = checks.map((leaf) => done.get(workOf(leaf)));
      if (checks.some((leaf, index) => same[index]?.text !== plainly(leaf.text))) leave(piece, variant, caller);
      // One job that runs it plainly shows that it needs nothing more.
      else if (origin.source && !piece.obstacle && !doubtAbout(piece))
        for (const each of same) if (each?.check.inCi) each.check.doubt = undefined;
    } else if (isChore(piece)) {
      if (caller || !isFolder(piece)) skip(piece, '');
    } else if (piece.obstacle) leave(piece, piece.obstacle, caller);
    else if (comesApart(piece) && (piece.kind || !piece.task?.call)) takeApart(piece);
    else if (piece.kind) add(piece, [...(caller ? [] : foldersFor(piece)), piece], caller);
    else leave(piece, 'is not known to be a check', caller);
  }

  function takeApart(whole: Piece) {
    const { task, kind, settings } = whole;
    const parts = whole.parts.map((part) => (task?.call ? { ...part, settings: settings + part.settings } : part));
    const isOwn = (part: Piece) => part.kind === kind && !comesApart(part) && !checksIn(part).every(isDone);
    const row = parts.filter(
      (part) =>
        task?.call &&
        !part.obstacle &&
        !hasUnknown(part.text) &&
        part.folder === whole.folder &&
        (isPreparation(part, whole) || isOwn(part)),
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

  // Of a step's lines that are no checks, one is enough to know it by.
  const isNamed = (piece: Piece) =>
    piece.kind ||
    piece.task ||
    piece === pieces.find((other) => !other.kind && !isChore(other) && other.obstacle === piece.obstacle);
  for (const piece of pieces)
    if (isNamed(piece) || isChore(piece)) take(piece);
    else skip(piece, piece.obstacle ?? '');
  return skipped;
}

/** CI can afford to run one program in many ways. The broadest is kept, with a few that do other work. */
export function withFewVariants({ found, leftOut }: Selection): Found[] {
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
    const kept = all
      .filter((each) => !all.some((other) => each.kind === 'test' && isPart(each, other)))
      .sort((a, b) => (check.toolchain === 'node' ? 0 : narrowness(a.targets) - narrowness(b.targets)))
      .slice(0, most[check.kind]);
    for (const { command, source, folder } of all.filter((each) => !kept.includes(each)))
      leftOut.push({ step: excerpt(bare(command), 70), source, reason: variant, folder });
    return kept;
  });
}
