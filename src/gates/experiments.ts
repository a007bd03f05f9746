import { constants, existsSync, readFileSync, realpathSync } from 'node:fs';
import { cp, mkdir, mkdtemp, realpath, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, delimiter, dirname, isAbsolute, join, posix, relative } from 'node:path';
import type { Check } from '../checks/check.ts';
import { attempt } from '../refusal.ts';
import { isOutput } from '../workspace/files/generated.ts';
import { entryAt } from '../workspace/files/lookup.ts';
import type { Snapshots } from '../workspace/history/snapshots.ts';
import { sitePackages } from '../workspace/processes/pins.ts';
import { canMount } from '../workspace/processes/sandbox.ts';
import { type CheckResult, testsThat } from './evidence.ts';
import { type GateSetup, runCheck } from './run-check.ts';
import { filesAt, isToolData, namesIn, type Unversioned } from './unversioned.ts';

/** A version of the project that exists only in a copy. */
export interface Variant {
  tree: string;
  /** These paths as another tree has them, or absent if it lacks them. */
  swapped?: { paths: string[]; from: string };
  /** New content, by path. */
  rewritten?: Map<string, string>;
  /** Files to leave out, ignored ones included. */
  omitted?: string[];
}

export interface Experiments {
  /** Runs checks in turn on a fresh copy of a variant, which borrows the project's installed dependencies. */
  experiment(variant: Variant, checks: (Check | CheckResult)[]): Promise<CheckResult[]>;
  /** A folder outside the copy that those checks can write to. */
  scratch: string;
}

interface Source {
  setup: GateSetup;
  snapshots: Snapshots;
  unversioned: Unversioned;
}

/** An ignored folder past either size is data or a download, and is borrowed instead of copied. */
const mostCopied = { files: 5000, bytes: 100 * 1024 * 1024 };

/** Lends `use` a way to run experiments, one at a time, and leaves nothing of them behind. */
export async function withExperiments<T>(
  source: Source,
  signal: AbortSignal,
  use: (experiments: Experiments) => Promise<T>,
): Promise<T> {
  const { setup, unversioned } = source;
  const scratch = await realpath(await mkdtemp(join(tmpdir(), `gatechart-${process.pid}-copy.tmp`)));
  const folder = join(scratch, 'copy', basename(setup.place.root));
  const experiment: Experiments['experiment'] = async (variant, checks) => {
    await rm(dirname(folder), { recursive: true, force: true, maxRetries: 5 });
    const borrowed = await makeCopy(source, variant, folder);
    const mounts =
      setup.sandbox && (await canMount()) ? await mountsFor(setup.place.root, folder, borrowed) : undefined;
    if (!mounts) await relink(setup.place.root, folder, borrowed, unversioned);
    for (const { cwd } of checks.filter(({ command }) => /\bcargo /.test(command)))
      await seedCargo(join(setup.place.root, cwd, 'target'), join(scratch, 'cargo'));
    const env = {
      // Python takes bytecode for current if the source has the same size and was saved in the same second.
      PYTHONDONTWRITEBYTECODE: '1',
      PYTHONPYCACHEPREFIX: '',
      // Shared by these experiments, so that dependencies compile once, but never with the project's own builds.
      CARGO_TARGET_DIR: join(scratch, 'cargo'),
      ...(!mounts && (await editableInstalls(setup, folder, unversioned))),
    };
    const results: CheckResult[] = [];
    for (const check of checks)
      results.push(await runCheck(withTimeLimit(setup, check), check, signal, { folder, scratch, env, mounts }));
    return results;
  };
  try {
    return await use({ experiment, scratch });
  } finally {
    await rm(scratch, { recursive: true, force: true, maxRetries: 5 });
  }
}

/** Old code and mutants may loop for ever, so a check whose usual time is known is not given all of `check_timeout`. */
function withTimeLimit(setup: GateSetup, check: Check | CheckResult): GateSetup {
  if (!('ms' in check)) return setup;
  const toCompile = /node|python/.test(check.toolchain) ? 0 : 300;
  const seconds = Math.ceil(30 + toCompile + (5 * check.ms) / 1000);
  return { ...setup, config: { ...setup.config, check_timeout: Math.min(setup.config.check_timeout, seconds) } };
}

/** Writes the variant's files, and returns the ignored paths that it must borrow from the project. */
async function makeCopy({ setup, snapshots, unversioned }: Source, variant: Variant, folder: string) {
  const { root } = setup.place;
  const borrowed = [...unversioned.dependencies];
  // Ignored files come first, so that build tools find the source newer than what was built from it.
  for (const path of unversioned.others) {
    const files = await fewFilesAt(root, path);
    if (!files && !isOutput(`${path}/`)) borrowed.push(path);
    await copyFiles(files ?? [], root, folder);
  }
  await snapshots.copyTo(variant.tree, folder);
  const { paths = [], from = variant.tree } = variant.swapped ?? {};
  const contents = await snapshots.readAll(from, paths, { each: Infinity, total: Infinity });
  for (const path of paths) await replace(join(folder, path), contents.get(path));
  for (const [path, content] of variant.rewritten ?? []) await replace(join(folder, path), Buffer.from(content));
  for (const path of variant.omitted ?? []) await replace(join(folder, path), undefined);
  return borrowed.filter((path) => !existsSync(join(folder, path)));
}

/** Removes the file first, as it may be a link that leads back to the project. */
async function replace(file: string, content: Buffer | undefined): Promise<void> {
  await rm(file, { force: true, recursive: true });
  if (!content) return;
  await mkdir(dirname(file), { recursive: true });
  await writeFile(file, content, { mode: content.subarray(0, 2).toString() === '#!' ? 0o755 : 0o644 });
}

/** Starts from what the project has compiled, unless that is huge. Its own crates rebuild, as their source is newer. */
async function seedCargo(from: string, to: string): Promise<void> {
  if (existsSync(to)) return;
  for (const path of ['debug/.fingerprint', 'debug/build', 'debug/deps']) {
    const files = await fewFilesAt(from, path, { files: 50_000, bytes: 10 * mostCopied.bytes });
    await copyFiles(files ?? [], from, to);
  }
}

async function copyFiles(files: string[], from: string, to: string): Promise<void> {
  const options = { verbatimSymlinks: true, preserveTimestamps: true, mode: constants.COPYFILE_FICLONE };
  // A file that the project's own checks have just removed is not missed.
  for (const file of files) await cp(join(from, file), join(to, file), options).catch(() => {});
}

async function fewFilesAt(root: string, path: string, most = mostCopied): Promise<string[] | undefined> {
  const files: string[] = [];
  let bytes = 0;
  for await (const file of filesAt(root, path)) {
    bytes += file.stats.size;
    if (files.push(file.path) > most.files || bytes > most.bytes) return undefined;
  }
  return files;
}

/** What the copy borrows is read-only, but for an empty folder over each cache that tools keep in node_modules. */
async function mountsFor(root: string, folder: string, borrowed: string[]) {
  const mounts = [{ from: join(root, '.git'), to: '.git', writable: false }];
  for (const path of borrowed) {
    if (entryAt(join(root, path))?.isSymbolicLink()) {
      await cp(join(root, path), join(folder, path), { verbatimSymlinks: true });
      continue;
    }
    mounts.push({ from: join(root, path), to: path, writable: false });
    for (const cache of (await namesIn(join(root, path))).map((name) => `${path}/${name}`).filter(isToolData)) {
      if (entryAt(join(root, cache))?.isDirectory())
        mounts.push({ from: await mkdtemp(folder), to: cache, writable: true });
    }
  }
  return mounts;
}

/** Where the copy has this file of the project's own. Undefined for an installed one, or one outside the project. */
function inCopy(root: string, folder: string, file: string): string | undefined {
  const path = relative(root, file);
  const isOwn = !/^\.\.|node_modules|site-packages/.test(path) && !isAbsolute(path);
  return isOwn ? join(folder, path) : undefined;
}

/** Where nothing can be mounted, links what the copy borrows. node_modules goes entry by entry, so that a workspace's packages are the copy's own. */
async function relink(root: string, folder: string, borrowed: string[], { links }: Unversioned): Promise<void> {
  const link = async (target: string, path: string) => {
    await replace(join(folder, path), undefined);
    await mkdir(dirname(join(folder, path)), { recursive: true });
    await symlink(target, join(folder, path), 'junction');
  };
  const borrow = async (path: string): Promise<void> => {
    if (/(^|\/)node_modules(\/(@[^/]+|\.bin))?$/.test(path)) {
      const entries = (await namesIn(join(root, path))).map((name) => posix.join(path, name));
      await Promise.all(entries.filter((entry) => !isToolData(entry)).map(borrow));
      return;
    }
    const target = attempt(() => realpathSync(join(root, path)));
    const own = target && target !== join(root, path) ? inCopy(root, folder, target) : undefined;
    if (target) await link(own ?? target, path);
  };
  const isLink = (path: string) => entryAt(join(folder, path))?.isSymbolicLink();
  for (const path of [...borrowed, ...links.filter(isLink)]) await borrow(path);
  // A package that is one member of a workspace has its dependencies in a folder above it.
  for (let above = dirname(root); above !== dirname(above); above = dirname(above)) {
    if (existsSync(join(above, 'node_modules'))) return link(join(above, 'node_modules'), '../node_modules');
  }
}

/** An editable install names the project's folders by their absolute paths. This puts the copy's ahead of them. */
async function editableInstalls({ place: { root }, config }: GateSetup, folder: string, { dependencies }: Unversioned) {
  const folders: string[] = [];
  for (const site of dependencies.flatMap((path) => sitePackages(join(root, path)))) {
    for (const name of (await namesIn(site)).filter((each) => /\.pth$|^_+editable.*\.py$/.test(each))) {
      const paths = readFileSync(join(site, name), 'utf8')
        .split(/['"\r\n]/)
        .filter(isAbsolute);
      // A .pth file lists folders to import from; a finder lists the packages themselves.
      folders.push(...(name.endsWith('.pth') ? paths : paths.map(dirname)));
    }
  }
  const inherited = (config.env.PYTHONPATH ?? process.env.PYTHONPATH)?.split(delimiter) ?? [];
  const moved = [...inherited.filter(isAbsolute), ...folders].flatMap((path) => inCopy(root, folder, path) ?? []);
  return moved.length > 0 ? { PYTHONPATH: [...moved, ...inherited].join(delimiter) } : undefined;
}

/** What fails in `result` but not in `control`: a test's name, or '' for the whole check. Undefined if nothing does. */
export function furtherFailure(result: CheckResult, control: CheckResult): string | undefined {
  if (result.outcome !== 'failed') return undefined;
  const known = new Set(testsThat('failed', control));
  const name = testsThat('failed', result).find((each) => !known.has(each));
  if (name) return name;
  if ((result.failed ?? 0) > (control.failed ?? 0)) return '';
  // Tests that all pass may still miss a coverage threshold.
  return !result.passed && (control.exit_code === 0 || control.passed) ? '' : undefined;
}
