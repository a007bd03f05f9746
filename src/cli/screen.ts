import type { Moment } from '../service/views/timeline.ts';
import { printable } from '../visible.ts';

type Stream = NodeJS.WriteStream;

const styles: Record<Moment['tone'], number | undefined> = {
  plain: undefined,
  quiet: 2,
  good: 32,
  bad: 31,
  attention: 33,
};

/** Writes a line. All that the terminal commands print comes through here, so no text acts as an escape sequence. */
export function say(stream: Stream, text: string, tone: Moment['tone'] = 'plain'): void {
  const style = stream.isTTY && stream.hasColors() ? styles[tone] : undefined;
  const shown = style ? `\x1b[${style}m${printable(text)}\x1b[0m` : printable(text);
  stream.write(shown.endsWith('\n') ? shown : `${shown}\n`);
}

/** JSON leaves some control characters as they are. Escaped, they parse to the same value. */
export function sayJson(value: unknown): void {
  const escaped = (character: string) =>
    printable(character) === character ? character : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  say(process.stdout, JSON.stringify(value, null, 2).replace(/[^\n -~]/g, escaped));
}

/** Sets others' words apart, so that no line of theirs passes for ours. */
export const indented = (text: string) => text.replace(/^(?=.)/gm, '  ');

export function table(rows: string[][]): string {
  const cells = rows.map((row) => row.map((cell) => printable(cell).replace(/\s+/g, ' ')));
  const widthOf = (column: number) => Math.max(...cells.map((row) => row[column]?.length ?? 0));
  const widths = cells[0]?.map((_, column) => widthOf(column)) ?? [];
  const line = (row: string[]) => row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join('  ');
  return cells.map((row) => line(row).trimEnd()).join('\n');
}
