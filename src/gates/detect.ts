import { posix } from 'node:path';
import type { Config } from '../catalog/config.ts';
import { Check } from './evidence.ts';
import { type Folder, openFolder, subfolder, within } from './toolchains/folder.ts';
import { make } from './toolchains/make.ts';
import { isMember, type Toolchain } from './toolchains/toolchain.ts';
import { toolchains } from './toolchains/toolchains.ts';

const kinds = ['build', 'test', 'types', 'lint'] as const;
const searchDepth = 2;
const searchedFolders = 300;
const neverPackages = /^\.|^(node_modules|target|__pycache__)$/;
/** Manifests in these are samples, copies or test data, unless a workspace lists them. */
const rarelyPackages =
  /^(vendor|third[_-]party|deps|dist|build|out|v?env|docs?|examples?|samples?|demos?|templates?|bench(marks?)?|fuzz|tests?|spec|e2e|testdata|(__)?fixtures(__)?|__tests__|tmp)$/;

interface Found {
  folder: Folder;
  toolchain: Toolchain;
  kind: Check['kind'];
  command: string;
}

/** The folders that may hold a package, outer ones first: those near the root, and the members of workspaces. */
function candidates(root: string): Folder[] {
  const folders = [openFolder(root)];
  const globs: string[] = [];
  for (const folder of folders) {
    for (const glob of toolchains.flatMap((toolchain) => toolchain.members?.(folder) ?? [])) {
      // Each leading part too, since the search goes a level at a time.
      const parts = glob.startsWith('!') ? [] : posix.join(folder.path, glob.replaceAll('**', '*/*')).split('/');
      globs.push(...parts.map((_, index) => parts.slice(0, index + 1).join('/')));
    }
    for (const name of folder.folders.filter((name) => !neverPackages.test(name)).sort()) {
      const path = posix.join(folder.path, name);
      const near = path.split('/').length <= searchDepth && folders.length < searchedFolders;
      const likely = near && !path.split('/').some((part) => rarelyPackages.test(part));
      if (likely || isMember(globs, path)) folders.push(subfolder(folder, name));
    }
  }
  return folders;
}

function search(root: string): Found[] {
  const found: Found[] = [];
  for (const folder of candidates(root)) {
    for (const toolchain of toolchains.filter((each) => each.isPackage(folder))) {
      const around = found.filter((other) => within(other.folder.path, folder.path));
      // Beside another toolchain, a Makefile mostly repeats it, often with an install step first.
      if (toolchain === make && around.some(({ kind }) => kind === 'test')) continue;
      const commands = toolchain.commands(folder);
      for (const kind of kinds) {
        const command = commands[kind];
        const included = (outer: Found) =>
          outer.kind === kind &&
          (toolchain === make || outer.toolchain === toolchain) &&
          toolchain.includes(outer.folder, folder, kind);
        if (command && !around.some(included)) found.push({ folder, toolchain, kind, command });
      }
    }
  }
  return found;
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
  const found = named(search(root));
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
