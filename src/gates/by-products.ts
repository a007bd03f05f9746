import type { Change, Snapshots } from '../workspace/snapshots.ts';
import { languageOf } from './coverage.ts';
import { roleOf } from './weakening/roles.ts';

const cache = /(^|\/)(\.eslintcache|\.coverage|[^/]+\.tsbuildinfo)$|(^|\/)(\.tap|__pycache__)\//;
const output =
  /(^|\/)(dist|build|out|target|coverage|htmlcov|test-results|\.cache|[^/]+\.egg-info)\/|\.(log|o|class)$|(^|\/)(junit|coverage)\.xml$/;
const lockfile = /(\.lockb?|[.-]lock\.(json|yaml)|go\.(work\.)?sum)$/;

/** Written by tools for themselves, whoever ran them. Snapshots already leave out the larger caches. */
export const isCache = (path: string) => cache.test(path);

/** Where builds and reports usually go. People keep source in such places too, so this holds only for what a check wrote. */
export const isOutput = (path: string) => isCache(path) || output.test(path);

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
