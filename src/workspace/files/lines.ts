export function linesOf(bytes: Buffer): string[] {
  const lines = new TextDecoder().decode(bytes).split(/\r?\n/);
  return lines.at(-1) === '' ? lines.slice(0, -1) : lines;
}

export function numbered(line: string, number: number, width: number): string {
  const over = line.length - width;
  return `${number}\t${over > 0 ? `${line.slice(0, width)}[${over} characters cut]` : line}`;
}

/** The number of the line that an offset falls in, from 1. */
export const lineAt = (text: string, offset: number) => text.slice(0, offset).split('\n').length;

/** The path in `file:10` or `file:10-80`. */
export const withoutLines = (cited: string) => cited.replace(/:\d+([-:]\d+)?$/, '');
