import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import type { Config } from '../catalog/config.ts';
import { contains } from '../workspace/files/projects.ts';
import { childEnvironment, programIn } from '../workspace/processes/environment.ts';
import { pinnedProgram, projectPath, unmetPins } from '../workspace/processes/pins.ts';
import { Check, type LeftOut } from './check.ts';
import { type CiStep, elsewhere } from './declared/ci-step.ts';
import { leftOutOf } from './declared/left-out.ts';
import { piecesOf, type Reader, treeOf } from './declared/pieces.ts';
import { ciJobs } from './declared/pipelines.ts';
import { generalRunners, runners } from './declared/runners.ts';
import { type Found, type Selection, select, withFewVariants } from './declared/selection.ts';
import { bare, unmarked } from './declared/shell.ts';
import { type Folder, openFolder } from './toolchains/folder.ts';
import { isAuxiliary, packageFolders } from './toolchains/package-folders.ts';
import { isMember, type Toolchain } from './toolchains/toolchain.ts';
import { make, toolchains } from './toolchains/toolchains.ts';

/** What a project's files say about checking it. */
export interface Survey {
  checks: Check[];
  leftOut: LeftOut[];
  /** Files that do not parse. */
  problems: string[];
  /** Pinned versions that are not installed, and configured scripts that are not there. */
  mismatches: string[];
}

const kinds: Check['kind'][] = ['build', 'test', 'types', 'lint'];
const usualTasks = [['build', 'all'], ['typecheck', 'type-check'], ['lint'], ['test', 'tests', 'check']];

/** Whether a check that has been found does this kind of work for a package. */
function covers(check: Found, folder: Folder, toolchain: Toolchain): boolean {
  if (!contains(check.folder.path, folder.path)) return false;
  // CTest runs only what CMake built.
  const isOpaque =
    check.toolchain === make.name && check.folder === folder && !(toolchain.name === 'cmake' && check.kind === 'build');
  if (toolchain === make || isOpaque) return true;
  if (check.toolchain !== toolchain.name) return false;
  const member =
    check.inCi &&
    toolchain.includes &&
    isMember(toolchain.members?.(check.folder) ?? [], posix.relative(check.folder.path, folder.path));
  return (
    check.folder === folder ||
    isAuxiliary(folder.path) ||
    !!member ||
    !!toolchain.includes?.(check.folder, folder, check.kind)
  );
}

/** The calls of a folder's make, just, Task or mise file that are likely to be checks. */
function usualCalls(folder: Folder, builds: boolean): string[] {
  return Object.entries(generalRunners).flatMap(([call, files]) => {
    const runner = folder.has(...files)
      ? runners.find(([pattern]) => pattern.test(call.replace(/ .*/, '')))?.[1]
      : undefined;
    const exists = (name: string) => runner?.([name], folder, '').some(({ steps }) => steps.length > 0);
    return usualTasks
      .slice(builds ? 0 : 1)
      .flatMap((names) => names.filter(exists).slice(0, 1))
      .map((name) => `${call} ${name}`);
  });
}

/** Gives a folder what CI has not: from its own scripts, then its task runners, and last from convention. */
function fillIn(selection: Selection, folder: Folder, reader: Reader, ci: CiStep[]): void {
  const ciDecides =
    selection.found.some(({ kind, inCi }) => inCi && kind === 'test') &&
    !ci.some(({ obstacle }) => obstacle === elsewhere);
  const present = toolchains.filter((toolchain) => toolchain.isPackage(folder));
  const lacking = (toolchain: Toolchain) =>
    kinds.filter((kind) => !selection.found.some((check) => check.kind === kind && covers(check, folder, toolchain)));
  // Where CI says what to check, only tests are added, as no change can be shown without them.
  const wanted = (toolchain: Toolchain, hasTests = true) => {
    const lacks = lacking(toolchain);
    return ciDecides
      ? lacks.filter((kind) => hasTests && lacks.includes('test') && (kind === 'build' || kind === 'test'))
      : lacks;
  };
  const isLeftOut = (kind: Check['kind'], command: string) =>
    selection.declared
      .flatMap(({ pieces }) => pieces.flatMap(treeOf))
      .filter((piece) => piece.obstacle && piece.folder === folder)
      .some((piece) => piece.kind === kind || piece.text === `pre-commit:${bare(command).replace(/ .*/, '')}`);
  const unlikeCi = (text: string) =>
    ci.some((step) => !step.obstacle && step.text.includes(`  ${text}\n`))
      ? 'CI runs it only on a condition'
      : 'CI is not seen to run it';
  const take = (calls: (string | undefined)[], kinds: Check['kind'][], doubted = ci.length > 0) => {
    for (const text of kinds.length > 0 ? calls : [])
      if (text)
        select(selection, {
          pieces: piecesOf({ text, folder, doubt: doubted ? unlikeCi(text) : undefined }, reader),
          kinds,
        });
  };

  for (const toolchain of present) {
    const { build, types, lint, test } = toolchain.declared?.(folder) ?? {};
    // CI's one linter may not be the package's, where some of CI cannot be read.
    const lints = !ciDecides && selection.found.some((check) => check.inCi && check.folder === folder);
    take(
      [build, types, lint, test],
      [...wanted(toolchain, !!test), ...kinds.filter((kind) => lints && kind === 'lint')],
    );
  }
  // Beside a package's own scripts a Makefile mostly repeats them, and beside CMake it is a leftover or generated.
  if (lacking(make).includes('test') && !present.some(({ name }) => name === 'cmake'))
    take(usualCalls(folder, present.length === 0), wanted(make));
  // pre-commit.ci runs these with no workflow to show for it.
  if (folder.has('.pre-commit-config.yaml'))
    take(
      ['pre-commit run'],
      lacking(make).filter((kind) => kind === 'lint' || kind === 'types'),
      false,
    );
  for (const toolchain of present) {
    const commands = toolchain.guess?.(folder) ?? {};
    for (const kind of wanted(toolchain, !!commands.test)) {
      const command = commands[kind];
      if (!command || (/lint|types/.test(kind) && isLeftOut(kind, command))) continue;
      const guess = { source: 'guess', label: 'guess', runs: [] };
      selection.found.push({ ...guess, folder, toolchain: toolchain.name, kind, command });
    }
  }
}

/** Builds run one at a time in this order, so each comes after those that it needs. */
function inOrder(found: Found[]): Found[] {
  const builds = found.filter(({ kind }) => kind === 'build');
  const folders = [...new Set(found.map(({ folder }) => folder))];
  // A script named for its kind gets that name. Builds keep the order that they were declared in.
  const rank = ({ folder, kind, label }: Found) =>
    folders.indexOf(folder) * 100 + kinds.indexOf(kind) * 2 + Number(kind !== 'build' && label !== kind);
  const seen = new Set<Found>();
  const visit = (each: Found): Found[] => {
    if (seen.has(each)) return [];
    seen.add(each);
    const needs = toolchains.find(({ name }) => name === each.toolchain)?.needs;
    const needed = each.kind === 'build' ? builds.filter(({ folder }) => needs?.(each.folder, folder)) : [];
    return [...needed.flatMap(visit), each];
  };
  return found.toSorted((a, b) => rank(a) - rank(b)).flatMap(visit);
}

/** Each check, with the keys that mean it in the config: its kind, its folder's and toolchain's checks of that kind, and its name. */
function named(found: Found[]): { check: Check; keys: string[]; from: Found }[] {
  const taken = new Set<string>();
  return found.map((from) => {
    const { folder, toolchain, kind, command, source, doubt } = from;
    const label = from.label.replace(/[:-]?‹.*›/, '') || kind;
    const shared = found.some(
      (other) =>
        other.folder === folder &&
        other.kind === kind &&
        ![toolchain, make.name].includes(other.toolchain) &&
        toolchain !== make.name,
    );
    const place = folder.parent ? `${kind}:${folder.path}` : kind;
    const group = shared ? `${place}:${toolchain}` : place;
    const own = `${group}:${label.replace(new RegExp(`^${kind}[:-]`), '')}`;
    const name =
      [group, ...(label === kind ? [] : [own])].find((each) => !taken.has(each)) ??
      `${group}:${[...taken].filter((each) => `${each}:`.startsWith(`${group}:`)).length + 1}`;
    taken.add(name);
    return {
      check: { name, kind, command, cwd: folder.path, toolchain, source, doubt: doubt && unmarked(doubt) },
      keys: [kind, place, `${place}:${toolchain}`, name],
      from,
    };
  });
}

/** A linter at another version enforces rules that the project never chose. */
async function atPinnedVersion(check: Found, root: string, env: Record<string, string>): Promise<Found> {
  const { pin, folder, command } = check;
  if (!pin) return check;
  const program = bare(command).replace(/ .*/, '');
  const { path, problem } = await pinnedProgram(program, pin, { root, cwd: folder.absolute, env });
  const pinned = path ? bare(command).replace(program, JSON.stringify(path)) : command;
  return { ...check, command: pinned, obstacle: problem };
}

/** The project's checks: those that its files declare or imply, overridden from the config. Runs none of its code. */
export async function surveyChecks(root: string, config: Config): Promise<Survey> {
  const env = await childEnvironment();
  const top = openFolder(root);
  const isInstalled = (program: string, { absolute }: Folder) => {
    const PATH = program.includes('/')
      ? absolute
      : projectPath({ root, cwd: absolute, env: { ...env, ...config.env } });
    return programIn({ ...env, PATH }, program) !== undefined;
  };
  const detectsRaces = (settings: string, folder: Folder) => {
    const { CGO_ENABLED, CC } = { ...env, ...config.env };
    const isOn = (/.*\bCGO_ENABLED=["']?(\d)/.exec(settings)?.[1] ?? CGO_ENABLED) !== '0';
    const hasCompiler = !!CC || ['gcc', 'clang', 'cc'].some((name) => isInstalled(name, folder));
    return isOn && hasCompiler;
  };
  const selection: Selection = { found: [], declared: [], done: new Map() };
  const reader = (inCi: boolean) => ({ root: top, inCi, isInstalled, detectsRaces, budget: 100 });

  const jobs = ciJobs(top);
  for (const job of jobs) {
    let skipped: string | undefined;
    for (const step of job) skipped = select(selection, { ...step, pieces: piecesOf(step, reader(true)) }, skipped);
  }
  for (const folder of packageFolders(top)) fillIn(selection, folder, reader(false), jobs.flat());

  const chosen = await Promise.all(withFewVariants(selection.found).map((each) => atPinnedVersion(each, root, env)));
  const found = named(inOrder(chosen.filter(({ obstacle }) => !obstacle)));
  const isOverridden = ({ keys }: { keys: string[] }) => keys.some((key) => key in config.checks);
  const configured = Object.entries(config.checks).flatMap(([name, command]): Check[] => {
    if (command === false) return [];
    const kind = Check.shape.kind.catch('other').parse(name.split(':')[0]);
    const cwd = found.find(({ keys }) => name !== kind && keys.includes(name))?.check.cwd ?? '.';
    return [{ name, kind, command, cwd, toolchain: 'config', source: '.gatechart/config.json' }];
  });
  for (const { from, keys } of found.filter(isOverridden)) {
    const isOff = keys.every((key) => !config.checks[key]);
    from.obstacle = `is ${isOff ? 'switched off' : 'overridden'} in the config`;
  }
  const absent = configured.flatMap(({ name, command, cwd }) => {
    const [script] = /^\.\/[\w./-]+(?= |$)/.exec(command) ?? [];
    return script && !existsSync(join(root, cwd, script))
      ? `The check ${name} runs ${script}, which is not there.`
      : [];
  });
  return {
    checks: [...found.filter((each) => !isOverridden(each)).map(({ check }) => check), ...configured],
    leftOut: leftOutOf(selection.declared, chosen),
    problems: [...top.problems].map(([file, fault]) => `${file} does not parse, so its checks are missing: ${fault}.`),
    mismatches: [...(await unmetPins({ root, cwd: root, env })), ...absent],
  };
}

export const findChecks = async (root: string, config: Config) => (await surveyChecks(root, config)).checks;

/** Adds the checks found since a run began. Those it began with keep their names and commands. */
export function withChecksFoundSince(fixed: Check[], found: Check[]): Check[] {
  const added = found.filter((check) => {
    const sameWork = (other: Check) =>
      check.toolchain === 'config'
        ? other.name === check.name
        : other.kind === check.kind && other.cwd === check.cwd && other.toolchain === check.toolchain;
    return !fixed.some(sameWork);
  });
  const taken = (name: string) => fixed.some((check) => check.name === name);
  return [
    ...fixed,
    ...added.map((check) => (taken(check.name) ? { ...check, name: `${check.name}:${check.toolchain}` } : check)),
  ];
}
