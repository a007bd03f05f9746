// What is not run is never noted on the way, where a rule could forget to. It is all that was declared, less what the
// checks run and what only sets up.
import { groupBy } from '../../collections.ts';
import type { LeftOut } from '../check.ts';
import { identityOf, type Piece, treeOf } from './pieces.ts';
import { installs, isChore, unmet } from './programs.ts';
import { type Declared, type Found, variant } from './selection.ts';
import { hasUnknown, unmarked } from './shell.ts';

const unrecognised = 'is not known to be a check';
const otherSystem = 'is a system that CI also runs on';
/** The reasons that say least come last. */
const minor = [variant, unrecognised, unmet, installs, otherSystem];

const systemOf = ({ obstacle }: Piece) => obstacle?.match(/(?<=^runs on )(Windows|macOS)$/)?.[0];

export function leftOutOf(declared: Declared[], found: Found[]): LeftOut[] {
  const reach = ({ runs }: Found) => runs.flatMap(treeOf).map(identityOf);
  const run = new Set(found.filter(({ obstacle }) => !obstacle).flatMap(reach));
  const stopped = new Map(found.flatMap((check) => reach(check).map((identity) => [identity, check.obstacle])));
  const isRun = (piece: Piece) => run.has(identityOf(piece));

  const callOf = ({ folder, text }: Piece) => `${folder.path} ${text}`;
  const onLinux = new Set(declared.flatMap(({ pieces }) => pieces.filter((piece) => !systemOf(piece)).map(callOf)));

  function reasonFor(piece: Piece): string {
    const reason = piece.obstacle ?? stopped.get(identityOf(piece));
    if (reason || !piece.kind) return reason ?? unrecognised;
    if (hasUnknown(piece.text)) return 'needs a value that is only known when it runs';
    return (piece.unfit && treeOf(piece).find(({ obstacle }) => obstacle)?.obstacle) || variant;
  }

  /** A task is named as a whole, unless some of it is run, or it is only a list of commands. */
  function missing(piece: Piece, caller?: Piece): { piece: Piece; caller?: Piece }[] {
    const { text, task, parts, obstacle } = piece;
    const inner = parts.flatMap((part) => missing(part, piece));
    // The same command is another step where it has a server, or another system.
    const isCovered = isRun(piece) || (parts.length > 0 && inner.length === 0);
    if (isChore(text) || (isCovered && (!obstacle || obstacle === unmet || caller))) return [];
    const comesApart = !obstacle && task?.holds !== 'always' && (!task?.call || treeOf(piece).some(isRun));
    return comesApart && parts.length > 0 ? inner : [{ piece, caller }];
  }

  const all = declared.flatMap(({ pieces, source, kinds, title }) => {
    const isWhole = pieces.flatMap(treeOf).every((piece) => piece.obstacle || !isRun(piece));
    // Outside CI, a step that is no check is named if it cannot run, or if its task was run without it.
    const isWanted = ({ piece, caller }: { piece: Piece; caller?: Piece }) =>
      !kinds ||
      (piece.kind ? kinds.includes(piece.kind) : caller?.task?.call || ((caller ?? piece).task && piece.obstacle));
    return pieces
      .flatMap((piece) => missing(piece))
      .filter(isWanted)
      .map(({ piece, caller }) => {
        const file = (caller ?? piece).task?.file ?? '';
        const { text, settings, folder } = piece;
        const reason = reasonFor(piece);
        // Of a command that is accounted for already, only the other system is left out.
        const system = (isRun(piece) || onLinux.has(callOf(piece))) && systemOf(piece);
        if (system) return { identity: system, step: system, cwd: '.', source: source ?? file, reason: otherSystem };
        // Its variables may be all that sets a variant apart.
        const step = unmarked(reason === variant ? settings + text : text);
        return {
          ...(title && isWhole && pieces.includes(piece) && { title }),
          identity: identityOf(piece) + (isRun(piece) ? reason : ''),
          step,
          cwd: folder.path,
          source: source ?? file,
          reason,
        };
      });
  });
  // A step that one row of a matrix skips, or runs elsewhere, is better known by what another makes of it.
  return [...groupBy(all, ({ identity }) => identity).values()]
    .flatMap((same) => same.find(({ reason }) => reason !== unmet && !reason.startsWith('runs on')) ?? same.slice(0, 1))
    .sort((a, b) => minor.indexOf(a.reason) - minor.indexOf(b.reason))
    .map(({ identity, ...step }) => step);
}
