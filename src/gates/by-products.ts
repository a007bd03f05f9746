import { languageOf, roleOf } from '../workspace/files/classify.ts';
import { isOutput } from '../workspace/files/generated.ts';
import type { Change, Snapshots } from '../workspace/history/snapshots.ts';

const lockfile = /(\.lockb?|[.-]lock\.(json|yaml)|go\.(work\.)?sum)$/;

/**
 * A new test or piece of set-up stays in sight even if it appeared while checks ran, since other hands may have put it
 * there. So does new source, unless there is a build to have generated it.
 */
export function isByProduct(path: string, hasBuild: boolean): boolean {
  if (isOutput(path) || lockfile.test(path)) return true;
  return !['test', 'setup'].includes(roleOf(path)) && (hasBuild || !languageOf(path));
}

/** The current tree, and how it differs from `from`, once the new files that `unwanted` picks are left out for good. */
export async function takeWithout(
  snapshots: Snapshots,
  from: string,
  unwanted: (path: string) => boolean,
): Promise<{ tree: string; changes: Change[] }> {
  const tree = await snapshots.take();
  const changes = tree === from ? [] : await snapshots.changes(from, tree);
  const aside = new Set(changes.filter(({ kind, path }) => kind === 'added' && unwanted(path)).map(({ path }) => path));
  if (aside.size === 0) return { tree, changes };
  await snapshots.setAside([...aside]);
  return takeWithout(snapshots, from, () => false);
}
