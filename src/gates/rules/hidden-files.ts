import { posix } from 'node:path';
import picomatch from 'picomatch';
import type { Calls } from './calls.ts';
import { type Edit, linesOf, surplus } from './edits.ts';

/** Linters skip what git ignores, so an ignore file does not come to cover the project's own code. */
export function hiddenFiles({ path, before, after }: Edit, { lints, code }: Calls): string | undefined {
  if (!lints || !/(^|\/)\.(git)?ignore$/.test(path)) return undefined;
  for (const line of surplus(linesOf(before), linesOf(after), String).filter((each) => /^[^#!]/.test(each))) {
    const pattern = line.replace(/\/$/, '');
    const glob = posix.join(posix.dirname(path), pattern.includes('/') ? '' : '**', pattern);
    const matches = picomatch([glob, `${glob}/**`], { dot: true });
    const hidden = code.find((file) => matches(file));
    if (hidden) return `${path} now ignores ${hidden}, which hides it from linters.`;
  }
}
