import { posix } from 'node:path';
import { type Folder, subfolder } from './folder.ts';
import { isMember } from './toolchain.ts';
import { toolchains } from './toolchains.ts';

const searchDepth = 2;
const searchedFolders = 300;
const neverPackages = /^\.|^(node_modules|target|__pycache__|cmake-build-.*)$/;
const auxiliary =
  /^_?(vendor|third[_-]party|deps|dist|build|out|v?env|docs?|examples?|samples?|demos?|templates?|bench(marks?|es)?|ci|([a-z]+[-_])?fuzz|tests?|spec|e2e|testdata|(__)?fixtures(__)?|__tests__|tmp)$/;

/** Whether this is a place for samples, copies or test data. */
export const isAuxiliary = (path: string) => path.split('/').some((part) => auxiliary.test(part));

/** The folders that may hold a package, outer ones first: those near the root, and the members of workspaces. */
export function packageFolders(root: Folder): Folder[] {
  const folders = [root];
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
      const likely = near && !isAuxiliary(path);
      if (likely || isMember(globs, path)) folders.push(subfolder(folder, name));
    }
  }
  return folders;
}
