import { posix } from 'node:path';
import { languageOf } from '../workspace/files/classify.ts';
import { contains } from '../workspace/files/projects.ts';
import type { Check } from './check.ts';
import { openFolder, upwards } from './toolchains/folder.ts';
import { toolchains } from './toolchains/toolchains.ts';

const manifests = [
  'package.json',
  'go.mod',
  'Cargo.toml',
  'pyproject.toml',
  'requirements.txt',
  'mix.exs',
  'composer.json',
  'Gemfile',
];

/** Whether changing these files can be expected to matter to a check: by their language and folder, or as its dependency. */
export function canAffect(root: string, paths: string[], check: Check): boolean {
  const toolchain = toolchains.find(({ name }) => name === check.toolchain);
  // A command in the config, or a script that runs no known toolchain, may look at anything.
  if (!toolchain || toolchain.name === 'make')
    return check.toolchain === 'config' || paths.some((path) => contains(check.cwd, path));
  const home = openFolder(root, check.cwd);
  const referred = manifests
    .flatMap((name) => home.text(name).match(/\.\.(\/[\w.-]+)*/g) ?? [])
    .map((path) => posix.join(check.cwd, path));

  return paths.some((path) => {
    const language = languageOf(path);
    // Other languages' tests load native code.
    const isNative = check.kind === 'test' && (language === 'Rust' || language === 'other');
    if (language && language !== (toolchain.language ?? 'other') && !isNative) return false;
    if ([check.cwd, ...referred].some((folder) => contains(folder, path))) return true;
    const owner = upwards(openFolder(root, posix.dirname(path))).find((folder) => toolchain.isPackage(folder));
    return (
      owner !== undefined && (toolchain.needs?.(home, owner) ?? toolchain.includes?.(owner, home, 'test') ?? false)
    );
  });
}
