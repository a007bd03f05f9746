import {
  constants,
  copyFileSync,
  existsSync,
  mkdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  symlinkSync,
  utimesSync,
} from 'node:fs';
import { cp, mkdir, mkdtemp, realpath, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { delimiter, dirname, isAbsolute, join, posix, relative } from 'node:path';
import type { Check } from '../checks/check.ts';
import { attempt } from '../refusal.ts';
import { isOutput } from '../workspace/files/generated.ts';
import { entryAt } from '../workspace/files/lookup.ts';
import { foldersAbove } from '../workspace/files/paths.ts';
import { borrowCopy, hasCopy, type Loan, pruneCopies } from '../workspace/history/copies.ts';
import { pacer } from '../workspace/history/inventory.ts';
import { openSnapshots, type Snapshots } from '../workspace/history/snapshots.ts';
import { sitePackages } from '../workspace/processes/pins.ts';
import { canMount } from '../workspace/processes/sandbox.ts';
import { type CheckResult, testsThat } from './evidence.ts';
import { type Copy, type GateSetup, runCheck } from './run-check.ts';
import { type FileOnDisk, filesAt, isToolData, namesIn, type Unversioned } from './unversioned.ts';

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
  /** Runs checks in turn on a copy of a variant, which borrows the project's installed dependencies. */
  experiment(variant: Variant, checks: (Check | CheckResult)[]): Promise<CheckResult[]>;
  /** Lends `use` such a copy, for these checks or for other commands. */
  inCopy<T>(variant: Variant, checks: Check[], use: (copy: Copy) => Promise<T>): Promise<T>;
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
/** A project past this many files takes a noticeable time to write out. */
const manyFiles = 1000;

const usesCargo = ({ command }: Check) => /\bcargo /.test(command);

/** Cargo goes by files' times, so in a kept copy it would take what it built from another variant for current. */
const hasRust = async (snapshots: Snapshots, tree: string) =>
  (await snapshots.list(tree)).some((path) => path.endsWith('Cargo.toml'));

/** Lends `use` a way to run experiments, and leaves nothing of them behind. Those that use Cargo must run in turn. */
export async function withExperiments<T>(
  source: Source,
  signal: AbortSignal,
  use: (experiments: Experiments) => Promise<T>,
): Promise<T> {
  const { setup, snapshots, unversioned } = source;
  const { place } = setup;
  const scratch = await realpath(await mkdtemp(join(tmpdir(), `gatechart-${process.pid}-copy.tmp`)));
  const furnish = async (variant: Variant, checks: Check[], loan: Loan): Promise<Copy> => {
    const { folder } = loan;
    const borrowed = await makeVariant(source, variant, loan);
    const mounts = setup.sandbox && (await canMount()) ? await mountsFor(place.root, folder, borrowed) : undefined;
    if (!mounts) await relink(place.root, folder, borrowed, unversioned);
    for (const { cwd } of checks.filter(usesCargo))
      await seedCargo(join(place.root, cwd, 'target'), join(scratch, 'cargo'));
    const env = {
      // Python takes bytecode for current if the source has the same size and was saved in the same second.
      PYTHONDONTWRITEBYTECODE: '1',
      PYTHONPYCACHEPREFIX: '',
      // Shared by these experiments, so that dependencies compile once, but never with the project's own builds.
      CARGO_TARGET_DIR: join(scratch, 'cargo'),
      ...(!mounts && (await editableInstalls(setup, folder, unversioned))),
    };
    return { folder, scratch, env, mounts };
  };
  const inCopy: Experiments['inCopy'] = async (variant, checks, work) => {
    await preparing.get(place.project);
    const borrower = async (loan: Loan) => work(await furnish(variant, checks, loan));
    return borrowCopy(place, snapshots, variant.tree, borrower, { fresh: await hasRust(snapshots, variant.tree) });
  };
  const experiment: Experiments['experiment'] = (variant, checks) =>
    inCopy(variant, checks, async (copy) => {
      const results: CheckResult[] = [];
      for (const check of checks) results.push(await runCheck(withTimeLimit(setup, check), check, signal, copy));
      return results;
    });
  try {
    return await use({ experiment, inCopy, scratch });
  } finally {
    await rm(scratch, { recursive: true, force: true, maxRetries: 5 });
  }
}

const preparing = new Map<string, Promise<void>>();

/** Starts to write out a large project's first copy, so that it is there when an experiment needs it. */
export function prepareCopy({ place, runDir, base }: GateSetup): void {
  const prepare = async () => {
    const snapshots = openSnapshots(place, runDir);
    if (!hasCopy(place) && (await snapshots.list(base)).length > manyFiles && !(await hasRust(snapshots, base)))
      await borrowCopy(place, snapshots, base, async () => {});
  };
  // If this fails, so will the experiment, which can say why.
  const prepared = Promise.resolve(preparing.get(place.project)).then(prepare);
  preparing.set(
    place.project,
    prepared.catch(() => {}),
  );
  pruneCopies(place.home, 'stale').catch(() => {});
}

/** Old code and mutants may loop for ever, so a check whose usual time is known is not given all of `check_timeout`. */
function withTimeLimit(setup: GateSetup, check: Check | CheckResult): GateSetup {
  if (!('ms' in check)) return setup;
  const toCompile = /node|python/.test(check.toolchain) ? 0 : 300;
  const seconds = Math.ceil(30 + toCompile + (5 * check.ms) / 1000);
  return { ...setup, config: { ...setup.config, check_timeout: Math.min(setup.config.check_timeout, seconds) } };
}

/** Turns a copy of the variant's tree into the variant, and returns the ignored paths that it must borrow from the project. */
async function makeVariant({ setup, snapshots, unversioned }: Source, variant: Variant, { folder, since }: Loan) {
  const { root } = setup.place;
  const borrowed = [...unversioned.dependencies];
  for (const path of unversioned.others) {
    const files = await fewFilesAt(root, path);
    if (!files && !isOutput(`${path}/`)) borrowed.push(path);
    // Build tools must find the source newer than what was built from it.
    await copyFiles(files ?? [], root, folder, new Date(since.getTime() - 2000));
  }
  const { paths = [], from = variant.tree } = variant.swapped ?? {};
  const contents = await snapshots.readAll(from, paths, { each: Infinity, total: Infinity });
  for (const path of paths) await replace(folder, path, contents.get(path));
  for (const [path, content] of variant.rewritten ?? []) await replace(folder, path, Buffer.from(content));
  for (const path of variant.omitted ?? []) await replace(folder, path, undefined);
  return borrowed.filter((path) => !existsSync(join(folder, path)) && !linkAbove(folder, path));
}

const linkAbove = (folder: string, path: string) =>
  foldersAbove(path).find((each) => entryAt(join(folder, each))?.isSymbolicLink());

/** Removes the file first, as it or a folder above it may be a link that leads back to the project. */
async function replace(folder: string, path: string, content: Buffer | undefined): Promise<void> {
  const [file, link] = [join(folder, path), linkAbove(folder, path)];
  if (content || !link) await rm(join(folder, link ?? path), { force: true, recursive: true });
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

/** Each copy keeps its file's time, or gets `latest` if that is earlier. A file that is there already stays. */
async function copyFiles(files: FileOnDisk[], from: string, to: string, latest = new Date()): Promise<void> {
  const pace = pacer();
  for (const { path, stats } of files) {
    await pace();
    const [source, copy] = [join(from, path), join(to, path)];
    if (linkAbove(to, path)) continue;
    // A file that the project's own checks have just removed is not missed.
    attempt(() => {
      mkdirSync(dirname(copy), { recursive: true });
      if (stats.isSymbolicLink()) return symlinkSync(readlinkSync(source), copy);
      copyFileSync(source, copy, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
      utimesSync(copy, stats.atime, Math.min(stats.mtimeMs, latest.getTime()) / 1000);
    });
  }
}

async function fewFilesAt(root: string, path: string, most = mostCopied): Promise<FileOnDisk[] | undefined> {
  const files: FileOnDisk[] = [];
  let bytes = 0;
  for await (const file of filesAt(root, path)) {
    bytes += file.stats.size;
    if (files.push(file) > most.files || bytes > most.bytes) return undefined;
  }
  return files;
}

/** What the copy borrows is read-only, but for an empty folder over each cache that tools keep in node_modules. */
async function mountsFor(root: string, folder: string, borrowed: string[]) {
  const mounts = [{ from: join(root, '.git'), to: '.git', writable: false }];
  for (const path of (await Promise.all(borrowed.map((each) => partsToMount(root, each)))).flat()) {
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

/** Vite cannot start unless it can write to node_modules/.vite-temp. Where that is yet to be made, the folder must be the copy's own. */
async function partsToMount(root: string, path: string): Promise<string[]> {
  const names = entryAt(join(root, path))?.isDirectory() ? await namesIn(join(root, path)) : [];
  const needsRoom = names.some((name) => /^vite(st)?$/.test(name)) && !names.includes('.vite-temp');
  return needsRoom ? names.map((name) => `${path}/${name}`).filter((each) => !isToolData(each)) : [path];
}

/** Where the copy has this file of the project's own. Undefined for an installed one, or one outside the project. */
function ownFile(root: string, folder: string, file: string): string | undefined {
  const path = relative(root, file);
  const isOwn = !/^\.\.|node_modules|site-packages/.test(path) && !isAbsolute(path);
  return isOwn ? join(folder, path) : undefined;
}

/** Where nothing can be mounted, links what the copy borrows. node_modules goes entry by entry, so that a workspace's packages are the copy's own. */
async function relink(root: string, folder: string, borrowed: string[], { links }: Unversioned): Promise<void> {
  const link = async (target: string, path: string) => {
    await replace(folder, path, undefined);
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
    const own = target && target !== join(root, path) ? ownFile(root, folder, target) : undefined;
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
  const moved = [...inherited.filter(isAbsolute), ...folders].flatMap((path) => ownFile(root, folder, path) ?? []);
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
