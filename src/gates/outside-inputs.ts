import { realpathSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { attempt } from '../refusal.ts';
import { readableNames } from '../workspace/files/lookup.ts';
import { contains } from '../workspace/files/projects.ts';
import { privateGit } from '../workspace/history/capture.ts';
import { git } from '../workspace/history/git.ts';
import { repositoryOf } from '../workspace/history/repository.ts';
import { openSnapshots } from '../workspace/history/snapshots.ts';
import type { GateSetup } from './run-check.ts';
import { changedSince, filesAt, findUnversioned } from './unversioned.ts';

/** Past this many files, running the checks again is no slower than finding out whether they need it. */
const mostFiles = 20_000;

/**
 * Whether anything that checks may read, and that the tree does not hold, has changed since then: ignored files, what
 * links and `../` paths lead to, and the rest of the repository around the project.
 */
export async function outsideChanged(setup: GateSetup, tree: string, since: number): Promise<boolean> {
  const { place, runDir } = setup;
  const { root } = place;
  const { dependencies, others, links } = await findUnversioned(
    root,
    runDir,
    await openSnapshots(place, runDir).list(tree),
  );
  const packages = dependencies.flatMap((folder) => packagesIn(join(root, folder)));
  const outside = [...links.map((link) => join(root, link)), ...packages, ...(await mentionedPaths(setup, tree))]
    .flatMap((path) => attempt(() => realpathSync(path)) ?? [])
    .filter((path) => !contains(root, path) && !contains(path, root) && !path.includes('node_modules'));
  const top = repositoryOf(root)?.top ?? root;
  const watched = new Set([...others.map((path) => join(root, path)), ...outside, ...(top === root ? [] : [top])]);
  const isSkipped = (path: string) => path === root || path === place.home || path.endsWith('node_modules');
  let files = 0;
  for (const path of watched) {
    for await (const file of filesAt('', path, isSkipped))
      if (++files > mostFiles || changedSince(since, file)) return true;
  }
  return false;
}

const packagesIn = (folder: string): string[] =>
  readableNames(folder).flatMap((name) => (name.startsWith('@') ? packagesIn(join(folder, name)) : join(folder, name)));

/** Where each `../name`, or `'..', 'name'`, in the project's files may lead: from that file, or from where checks run. */
async function mentionedPaths({ place, checks }: GateSetup, tree: string): Promise<string[]> {
  const pattern = `(\\.\\.(/|['"], *['"]))+[[:alnum:]_@][[:alnum:]_.-]*`;
  // git grep fails when nothing matches.
  const output = await git(privateGit(place), ['grep', '-I', '-o', '-z', '-E', pattern, tree]).catch(() => '');
  const folders = new Set(checks.map(({ cwd }) => cwd));
  const paths = [...output.toString().matchAll(/^\w+:(.*)\0(.*)$/gm)].flatMap(([, file = '', mention = '']) =>
    [dirname(file), ...folders].map((from) => resolve(place.root, from, mention.replace(/['"], *['"]/g, '/'))),
  );
  return [...new Set(paths)].filter((path) => !contains(place.root, path));
}
