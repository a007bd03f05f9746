import { existsSync } from 'node:fs';
import { cp, mkdir, mkdtemp, realpath, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import type { Check } from '../../checks/check.ts';
import type { TestRun, Trial } from './trial.ts';
import { filesAt, type Unversioned } from './unversioned.ts';

/** A version of the project: a tree, with some paths as another tree has them, and without some ignored files. */
export interface Variant {
  tree: string;
  swapped?: { paths: string[]; from: string };
  /** New content, by path. */
  rewritten?: Map<string, string>;
  omitted?: string[];
}

/** An ignored folder past either size is data or a download, and is linked instead of copied. */
const mostCopied = { files: 5000, bytes: 100 * 1024 * 1024 };

/** Runs the checks in turn in a throwaway copy, which shares the project's installed dependencies. */
export async function runInCopy(
  trial: Trial,
  unversioned: Unversioned,
  variant: Variant,
  checks: Check[],
): Promise<TestRun[]> {
  const scratch = await realpath(await mkdtemp(join(tmpdir(), `gatechart-${process.pid}-copy.tmp`)));
  const folder = join(scratch, basename(trial.place.root));
  try {
    await trial.snapshots.copyTo(variant.tree, folder);
    await addUnversioned(trial.place.root, folder, unversioned, variant.omitted ?? []);
    if (variant.swapped) await swap(trial, folder, variant.swapped);
    for (const [path, content] of variant.rewritten ?? []) await writeFile(join(folder, path), content);
    const runs: TestRun[] = [];
    for (const check of checks) runs.push(await trial.runIn(folder, check));
    return runs;
  } finally {
    await rm(scratch, { recursive: true, force: true, maxRetries: 5 });
  }
}

async function swap({ snapshots }: Trial, folder: string, { paths, from }: { paths: string[]; from: string }) {
  for (const path of paths) {
    const [file, content] = [join(folder, path), await snapshots.read(from, path)];
    await rm(file, { force: true });
    if (!content) continue;
    await mkdir(dirname(file), { recursive: true });
    await writeFile(file, content, { mode: content.subarray(0, 2).toString() === '#!' ? 0o755 : 0o644 });
  }
}

async function addUnversioned(root: string, folder: string, { dependencies, others }: Unversioned, omitted: string[]) {
  for (const path of [...dependencies, ...others].filter((each) => !existsSync(join(folder, each)))) {
    const files = dependencies.includes(path) ? undefined : await fewFilesAt(root, path);
    if (!files) await link(join(root, path), join(folder, path));
    for (const file of files?.filter((each) => !omitted.includes(each)) ?? []) {
      await cp(join(root, file), join(folder, file), { verbatimSymlinks: true });
    }
  }
  // A package that is one member of a workspace has its dependencies in a folder above it.
  for (let above = dirname(root); above !== dirname(above); above = dirname(above)) {
    if (existsSync(join(above, 'node_modules')))
      return link(join(above, 'node_modules'), join(folder, '../node_modules'));
  }
}

async function link(target: string, path: string): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  await symlink(target, path, 'junction');
}

async function fewFilesAt(root: string, path: string): Promise<string[] | undefined> {
  const files: string[] = [];
  let bytes = 0;
  for await (const file of filesAt(root, path)) {
    bytes += file.stats.size;
    if (files.push(file.path) > mostCopied.files || bytes > mostCopied.bytes) return undefined;
  }
  return files;
}

/** What fails in `run` but not in `control`: a test's name, or '' for the whole check. Undefined if nothing does. */
export function furtherFailure(run: TestRun, control: TestRun): string | undefined {
  if (run.exitCode === 0) return undefined;
  const known = new Set(namesWith('failed', control));
  const name = namesWith('failed', run).find((each) => !known.has(each));
  if (name) return name;
  if ((run.failed ?? 0) > (control.failed ?? 0)) return '';
  // Tests that all pass may still miss a coverage threshold.
  return !run.passed && (control.exitCode === 0 || control.passed) ? '' : undefined;
}

export function namesWith(status: 'passed' | 'failed', { tests }: TestRun): string[] {
  return tests.filter((test) => test.status === status).map(({ name }) => name);
}
