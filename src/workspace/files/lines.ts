import { redact } from '../../redact.ts';
import { textOf } from './content.ts';

export function linesOf(bytes: Buffer): string[] {
  const lines = textOf(bytes).split(/\r?\n/);
  return lines.at(-1) === '' ? lines.slice(0, -1) : lines;
}

/** A line, or if it is too long `width` characters of it from a column, with the way to the rest. `at` is its `file:line`. */
export function partOfLine(line: string, at: string, width: number, column = 1): string {
  if (line.length <= width) return line;
  // A secret is blanked first, since it could not be recognised in pieces.
  const safe = redact(line);
  const boundary = (offset: number) => (/[\udc00-\udfff]/.test(safe.charAt(offset)) ? offset - 1 : offset);
  const start = boundary(Math.max(0, Math.min(column, safe.length) - 1));
  const end = boundary(start + width);
  const before = start > 0 ? `[From column ${start + 1}]` : '';
  const after = end < safe.length ? `[Read ${at}:${end + 1} for the ${safe.length - end} characters cut]` : '';
  return before + safe.slice(start, end) + after;
}

/** The number of the line that an offset falls in, from 1. */
export const lineAt = (text: string, offset: number) => text.slice(0, offset).split(/\r\n?|\n/).length;

/** The path in `file:10` or `file:10-80`. */
export const withoutLines = (cited: string) => cited.replace(/:\d+([-:]\d+)?$/, '');
