import { isUtf8 } from 'node:buffer';
import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { structuredPatch } from 'diff';
import { limits } from '../../limits.ts';
import { refusePlaceholders } from '../../redact.ts';
import { Refusal } from '../../refusal.ts';
import { clip } from '../../wording.ts';
import { asUtf8, encodingOf, hasNul } from './content.ts';
import { damageTo } from './damage.ts';
import { lookAlikePath } from './look-alikes.ts';
import { entryAt } from './lookup.ts';
import { posixRelative, resolvePath } from './paths.ts';
import type { Place } from './projects.ts';
import { missing, textFileBytes } from './reading.ts';
import { type Edit, refuseIfTooLarge, replace } from './replace.ts';

// These only plan. The ledger writes.

export interface FileWrite {
  /** Relative to the project, with links resolved. */
  path: string;
  /** null deletes the file. */
  content: Buffer | null;
  /** It replaces all of the file, so it would lose whatever the run has not seen. */
  whole?: boolean;
}

const hunkCharacters = 3000;

/** Works out the edits in order, each on the result of those before. One that fails refuses them all. */
export function planEdits(place: Place, edits: Edit[]): { writes: FileWrite[]; hunks: string } {
  if (edits.length === 0) throw new Refusal('There are no edits. Give path, old_text and new_text.');
  const files = new Map<string, ReturnType<typeof asUtf8> & { after: Buffer }>();
  for (const [index, edit] of edits.entries()) {
    try {
      const file = resolvePath(place, edit.path, 'write');
      const earlier = files.get(file.relative);
      const before = earlier ?? editable(file.relative, textFileBytes(place, file));
      refuseMixedEncodings(file.relative, before.utf8, edit.new_text);
      refusePlaceholders(edit.new_text, before.utf8.toString());
      files.set(file.relative, { ...before, after: replace(earlier?.after ?? before.utf8, edit) });
    } catch (error) {
      if (edits.length === 1 || !(error instanceof Refusal)) throw error;
      throw new Refusal(`No edit was made, because of edit ${index + 1} of ${edits.length}: ${error.message}`);
    }
  }
  const share = Math.max(hunkCharacters / files.size, 200);
  const hunks = [...files].map(
    ([path, { utf8, after }]) => `${path}\n${clip(hunksOf(utf8, after), share, 'Every edit was made.')}`,
  );
  const damage = [...files].flatMap(([path, { utf8, after }]) => damageTo(path, utf8, after));
  return {
    writes: [...files].map(([path, { after, restore }]) => ({ path, content: restore(after) })),
    hunks: [...hunks, ...damage].join('\n'),
  };
}

function editable(path: string, bytes: Buffer) {
  const text = asUtf8(bytes);
  if (text.restore(text.utf8).equals(bytes)) return text;
  throw new Refusal(`${path} is not well-formed UTF-16, so an edit would change other bytes too. Use run_command.`);
}

/** A new file, or a file's whole new text. Models see neither CRLF nor a byte order mark, so a file keeps them. */
export function planWrite(place: Place, path: string, content: string): FileWrite & { warnings: string[] } {
  const { absolute, relative } = resolvePath(place, path, 'write');
  const entry = entryAt(absolute);
  if (/[\\/]$/.test(path) || (entry && !entry.isFile())) {
    throw new Refusal(`${path} is a folder or a special file. Give the path of a regular file.`);
  }
  refuseUnlessRoomFor(place, { absolute, relative });
  const old = entry && entry.size <= limits.fileBytes ? readFileSync(absolute) : Buffer.alloc(0);
  if (hasNul(old) || encodingOf(old) !== 'utf-8') {
    throw new Refusal(
      `${path} is UTF-16 or holds NUL bytes, and this would write plain UTF-8. Use edit_file or, if that is meant, delete_file it first.`,
    );
  }
  refuseMixedEncodings(path, old, content);
  const oldText = old.toString();
  refusePlaceholders(content, oldText);
  const crlf = oldText.includes('\r\n') && !/(?<!\r)\n/.test(oldText);
  const mark = oldText.startsWith('\ufeff') && !content.startsWith('\ufeff') ? '\ufeff' : '';
  const text = mark + (crlf ? content.replace(/\r?\n/g, '\r\n') : content);
  refuseIfTooLarge(path, Buffer.byteLength(text));
  const bytes = Buffer.from(text);
  const twin = entry ? undefined : lookAlikePath(place.root, relative);
  const warnings = [...(twin ? [`It is a new file, beside ${twin}.`] : []), ...damageTo(relative, old, bytes)];
  return { path: relative, content: bytes, whole: true, warnings };
}

/** Missing folders are made, but not where a file is. */
export function refuseUnlessRoomFor({ root }: Place, file: { absolute: string; relative: string }): void {
  let parent = dirname(file.absolute);
  while (!entryAt(parent)) parent = dirname(parent);
  if (entryAt(parent)?.isDirectory()) return;
  throw new Refusal(
    `${posixRelative(root, parent)} is a file, so ${file.relative} cannot be in it. Choose another path.`,
  );
}

/** Deleting a link removes the link, never its target. */
export function planDelete(place: Place, path: string): FileWrite {
  const { absolute, relative } = resolvePath(place, path, 'delete');
  const entry = entryAt(absolute);
  if (!entry) throw missing(place, relative);
  if (!entry.isFile() && !entry.isSymbolicLink()) {
    throw new Refusal(`${path} is a folder or a special file. Delete files one by one, or use run_command.`);
  }
  return { path: relative, content: null, whole: true };
}

function refuseMixedEncodings(path: string, old: Buffer, text: string): void {
  if (isUtf8(old) || Buffer.byteLength(text) === text.length) return;
  throw new Refusal(
    `${path} is not UTF-8, so only ASCII can be written to it: anything else would mix two encodings, or lose the bytes shown as \ufffd. Use edit_file around them, or an escape such as \\u00e9.`,
  );
}

function hunksOf(before: Buffer, after: Buffer): string {
  const options = { context: 1, maxEditLength: 500, stripTrailingCr: true };
  const patch = structuredPatch('', '', before.toString(), after.toString(), '', '', options);
  if (!patch) return '[Too many changed lines to show.]';
  const lines = patch.hunks.flatMap((hunk) => [
    `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`,
    ...hunk.lines,
  ]);
  return lines.join('\n');
}
