import { Refusal } from '../../refusal.ts';
import { listedFiles } from '../../wording.ts';
import { linkMode } from '../files/durable.ts';
import { foldersAboveAll } from '../files/paths.ts';
import type { Place } from '../files/projects.ts';
import { privateGit } from './capture.ts';
import type { Intent } from './ledger-log.ts';
import { compare, readObject } from './objects.ts';
import { bringBack } from './scope.ts';
import { transact } from './transaction.ts';
import { contentOf, diskReader } from './versions.ts';

interface Difference {
  from: string;
  to: string;
  only?: (path: string) => boolean;
}

/**
 * Returns a function that takes the files from one snapshot to another in one transaction. It waits for nothing, and
 * refuses to replace anything in the project that `from` does not hold.
 */
export async function prepareWrites(place: Place, runDir: string, { from, to, only = () => true }: Difference) {
  const at = privateGit(place);
  const changes = (await compare(at, from, to)).filter(({ path }) => only(path));
  return (purpose: Intent['purpose'], caughtUp?: Intent['caughtUp']): void => {
    const read = diskReader(place.root);
    const replacements = changes.map(({ path, before: old, after: entry }) => {
      const [before, bytes] = [read(path), readObject(at, entry?.id)];
      if (entry && !bytes) throw new Error(`The store has lost its copy of ${path}.`);
      const modes: Record<string, number | undefined> = {
        120000: linkMode,
        100755: 0o755,
        100644: before ? 0o644 : undefined,
      };
      const mode = entry?.gitMode === old?.gitMode ? before?.mode : modes[entry?.gitMode ?? ''];
      return { path, before, after: bytes ? contentOf(bytes, mode) : null, isExpected: before?.id === old?.id };
    });
    const inTheWay = replacements.filter(({ isExpected }) => !isExpected).map(({ path }) => path);
    if (inTheWay.length > 0 && place.root === place.project) {
      throw new Refusal(
        `Nothing was merged, since that would replace your own ${listedFiles(inTheWay)}. Move that away if git ignores it, then resume.`,
      );
    }
    const paths = replacements.map(({ path }) => path);
    bringBack(runDir, paths);
    const emptied = foldersAboveAll(replacements.flatMap(({ path, after }) => (after ? [] : path)));
    transact(place, runDir, purpose, replacements, [...emptied], caughtUp);
  };
}
