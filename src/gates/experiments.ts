import { existsSync } from 'node:fs';
import { mkdtemp, realpath, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { Check } from '../checks/check.ts';
import { oncePerObject } from '../collections.ts';
import { isOutput } from '../workspace/files/generated.ts';
import { borrowCopy, hasCopy, type Loan } from '../workspace/history/copies.ts';
import { openSnapshots, type Snapshots } from '../workspace/history/snapshots.ts';
import { canOverlayIn } from '../workspace/processes/bubblewrap.ts';
import { beyond, noNetwork } from '../workspace/processes/network.ts';
import { canMount } from '../workspace/processes/sandbox.ts';
import {
  copyFiles,
  editableInstalls,
  fewFilesAt,
  linkAbove,
  mountsFor,
  relink,
  replace,
  seedCargo,
} from './borrowing.ts';
import { type CheckResult, isBuild, testsThat } from './evidence.ts';
import { type Copy, type GateSetup, runCheck } from './run-check.ts';
import type { FileOnDisk, Unversioned } from './unversioned.ts';

/** A version of the project that exists only in a copy. */
export interface Variant {
  tree: string;
  /** These paths as another tree has them, or absent if it lacks them. */
  swapped?: { paths: string[]; from: string };
  /** New content, by path. */
  rewritten?: Map<string, string>;
  /** Files to leave out, ignored ones included. */
  omitted?: string[];
  /** Ignored files to leave out, as they are when the copy is made. */
  leavesOut?(file: FileOnDisk): boolean;
}

export interface Experiments {
  /** Runs checks in turn on a copy of a variant, which borrows the project's installed dependencies. */
  experiment(variant: Variant, checks: (Check | CheckResult)[]): Promise<CheckResult[]>;
  /**
   * Lends `use` such a copy, for these checks or for other commands. If there are checks, only commands that are given
   * its mounts may change it.
   */
  inCopy<T>(variant: Variant, checks: Check[], use: (copy: Copy) => Promise<T>): Promise<T>;
  /** A folder outside the copy that those checks can write to. */
  scratch: string;
}

interface Source {
  setup: GateSetup;
  snapshots: Snapshots;
  unversioned: Unversioned;
}

/** A project past this many files takes a noticeable time to write out, and to check for changes. */
const manyFiles = 1000;

const usesCargo = ({ command }: Check) => /\bcargo /.test(command);

/** Cargo goes by files' times, so in a kept copy it would take what it built from another variant for current. */
const hasRust = oncePerObject((paths: string[]) => paths.some((path) => path.endsWith('Cargo.toml')));

/** Their reports are read from the copy. */
const hasJvmBuild = oncePerObject((paths: string[]) =>
  paths.some((path) => /(pom|build)\.xml$|\.(gradle|kts|sbt)$/.test(path)),
);

/** Whether a copy is worth keeping untouched, and nothing that these checks write there is needed after them. */
const suitsOverlay = (paths: string[], checks: Check[]) =>
  paths.length > manyFiles && checks.length > 0 && !checks.some(isBuild) && !hasRust(paths) && !hasJvmBuild(paths);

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
    const mounts =
      setup.sandbox && (await canMount(setup.network)) ? await mountsFor(place.root, folder, borrowed) : undefined;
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
    const copy = { folder, scratch, env, mounts };
    if (!mounts || !suitsOverlay(await snapshots.list(variant.tree), checks) || !(await canOverlayIn(dirname(folder))))
      return copy;
    const { swapped, rewritten = new Map(), omitted = [] } = variant;
    loan.changed = [
      ...unversioned.dependencies,
      ...unversioned.others,
      ...(swapped?.paths ?? []),
      ...rewritten.keys(),
      ...omitted,
    ];
    const withoutOverlay = () => {
      loan.changed = undefined;
      return copy;
    };
    return { ...copy, mounts: [{ from: folder, to: '.', access: 'overlay' }, ...mounts], withoutOverlay };
  };
  const inCopy: Experiments['inCopy'] = async (variant, checks, work) => {
    await preparing.get(place.project);
    const borrower = async (loan: Loan) => work(await furnish(variant, checks, loan));
    return borrowCopy(place, snapshots, variant.tree, borrower, { fresh: hasRust(await snapshots.list(variant.tree)) });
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

/** Suites that share ports or a database must not run at once, and only a private network rules that out. */
export const runsApart = async ({ sandbox, network = noNetwork }: GateSetup) =>
  sandbox && (await canMount()) && !beyond(network, noNetwork);

const preparing = new Map<string, Promise<void>>();

/** Starts to write out a large project's first copy, so that it is there when an experiment needs it. */
export function prepareCopy({ place, runDir, base }: GateSetup): void {
  const prepare = async () => {
    const snapshots = openSnapshots(place, runDir);
    const paths = hasCopy(place) ? [] : await snapshots.list(base);
    if (paths.length > manyFiles && !hasRust(paths)) await borrowCopy(place, snapshots, base, async () => {});
  };
  // If this fails, so will the experiment, which can say why.
  const prepared = Promise.resolve(preparing.get(place.project)).then(prepare);
  preparing.set(
    place.project,
    prepared.catch(() => {}),
  );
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
    const wanted = files?.filter((file) => !variant.leavesOut?.(file)) ?? [];
    await copyFiles(wanted, root, folder, new Date(since.getTime() - 2000));
  }
  const { paths = [], from = variant.tree } = variant.swapped ?? {};
  const contents = await snapshots.readAll(from, paths, { each: Infinity, total: Infinity });
  for (const path of paths) await replace(folder, path, contents.get(path));
  for (const [path, content] of variant.rewritten ?? []) await replace(folder, path, Buffer.from(content));
  for (const path of variant.omitted ?? []) await replace(folder, path, undefined);
  return borrowed.filter((path) => !existsSync(join(folder, path)) && !linkAbove(folder, path));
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
