import type { Config } from '../catalog/config.ts';
import { contains } from '../workspace/files/projects.ts';
import { Check } from './check.ts';
import type { Folder } from './toolchains/folder.ts';
import { make } from './toolchains/make.ts';
import { isAuxiliary, packageFolders } from './toolchains/package-folders.ts';
import type { Toolchain } from './toolchains/toolchain.ts';
import { toolchains } from './toolchains/toolchains.ts';

const kinds = ['build', 'test', 'types', 'lint'] as const;

interface Found {
  folder: Folder;
  toolchain: Toolchain;
  kind: Check['kind'];
  command: string;
}

function search(root: string): Found[] {
  const found: Found[] = [];
  for (const folder of packageFolders(root)) {
    for (const toolchain of toolchains.filter((each) => each.isPackage(folder))) {
      const around = found.filter((other) => contains(other.folder.path, folder.path));
      // Beside another toolchain, a Makefile mostly repeats it, often with an install step first.
      if (toolchain === make && around.some(({ kind }) => kind === 'test')) continue;
      const commands = toolchain.commands(folder);
      for (const kind of kinds) {
        const command = commands[kind];
        const included = (outer: Found) =>
          outer.kind === kind &&
          (toolchain === make || outer.toolchain === toolchain) &&
          (isAuxiliary(folder.path) || toolchain.includes(outer.folder, folder, kind));
        if (command && !around.some(included)) found.push({ folder, toolchain, kind, command });
      }
    }
  }
  return found;
}

/** Builds run one at a time in this order, so each comes after those that it needs. */
function inBuildOrder(found: Found[]): Found[] {
  const builds = found.filter(({ kind }) => kind === 'build');
  const seen = new Set<Found>();
  const visit = (each: Found): Found[] => {
    if (seen.has(each)) return [];
    seen.add(each);
    const needed =
      each.kind === 'build' ? builds.filter(({ folder }) => each.toolchain.needs?.(each.folder, folder)) : [];
    return [...needed.flatMap(visit), each];
  };
  return found.flatMap(visit);
}

function named(found: Found[]): Check[] {
  return found.map(({ folder, toolchain, kind, command }) => {
    const shared = found.filter((other) => other.folder === folder && other.kind === kind).length > 1;
    const name = [kind, ...(folder.parent ? [folder.path] : []), ...(shared ? [toolchain.name] : [])].join(':');
    return { name, kind, command, cwd: folder.path, toolchain: toolchain.name };
  });
}

/** The project's checks: those its files imply, overridden by name or by kind from the config. Runs nothing. */
export async function findChecks(root: string, config: Config): Promise<Check[]> {
  const found = named(inBuildOrder(search(root)));
  const configured = Object.entries(config.checks).flatMap(([name, command]): Check[] => {
    if (command === false) return [];
    const kind = Check.shape.kind.catch('other').parse(name.split(':')[0]);
    return [{ name, kind, command, cwd: found.find((check) => check.name === name)?.cwd ?? '.', toolchain: 'config' }];
  });
  return [...found.filter(({ name, kind }) => !(name in config.checks || kind in config.checks)), ...configured];
}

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
