import { fastFolder, writeFiles } from './folders.ts';
import { committed, gitIn } from './git.ts';
import { contentOf, rightFix, shop } from './server.ts';

export const git = (cwd: string, ...args: string[]) => gitIn(cwd)(...args);

/** Commits every file, in a new repository if there is none. Returns the commit. */
export const commitAll = (cwd: string) => committed(cwd)('rev-parse', 'HEAD');

export function replaceIn(project: string, { path, old_text, new_text }) {
  writeFiles(project, { [path]: contentOf(project, path).replace(old_text, new_text) });
}

/** The example project, committed, with an empty store. `isMended`: with its bug fixed, so that its tests pass. */
export function committedShop({ files = {}, isMended = false } = {}) {
  const cwd = shop(files);
  if (isMended) replaceIn(cwd, rightFix);
  commitAll(cwd);
  return { cwd, home: fastFolder() };
}

export const breakTheFix = { path: rightFix.path, old_text: rightFix.new_text, new_text: rightFix.old_text };
export const skipATest = { path: 'test/bill.test.js', old_text: "test('no cent", new_text: "test.skip('no cent" };
