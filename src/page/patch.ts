/** One line of a diff, with its number before and after the change. */
export interface Row {
  kind: 'added' | 'removed' | 'same' | 'note';
  before?: number;
  after?: number;
  text: string;
  /** Where it differs from the line that it replaces, or that replaces it. */
  differs?: [start: number, end: number];
}

/** The rows of git's patch for one file. What it says in place of hunks, as of a binary or secret file, is a note. */
export function rowsOf(patch: string): Row[] {
  const rows: Row[] = [];
  let at: { before: number; after: number } | undefined;
  for (const line of patch.split('\n').filter(Boolean)) {
    const [header, before, after] = /^@@ -(\d+)\S* \+(\d+)/.exec(line) ?? [];
    if (header) at = { before: Number(before), after: Number(after) };
    if (line.startsWith('diff --git ')) at = undefined;
    const text = line.slice(1);
    if (at && line[0] === '+') rows.push({ kind: 'added', after: at.after++, text });
    else if (at && line[0] === '-') rows.push({ kind: 'removed', before: at.before++, text });
    else if (at && line[0] === ' ') rows.push({ kind: 'same', before: at.before++, after: at.after++, text });
    else if (!/^(diff|index|---|\+\+\+|(new|deleted) file mode 100644)( |$)/.test(line))
      rows.push({ kind: 'note', text: line });
  }
  markDifferences(rows);
  return rows;
}

/** All the rows if they are few. Otherwise those around these lines of the new file, or with none, the first. */
export function excerptOf(rows: Row[], most: number, lines: (number | undefined)[] = [undefined]): Row[] {
  if (rows.length <= most * 1.2) return rows;
  const distance = (row: Row, line: number) => Math.abs((row.after ?? Infinity) - line);
  const nearest = (line: number) =>
    rows.reduce((best, row, index) => (distance(row, line) < distance(rows[best] ?? row, line) ? index : best), 0);
  const starts = lines.map((line) => (line === undefined ? 0 : Math.max(0, nearest(line) - Math.floor(most / 3))));
  const isNear = (index: number) => starts.some((start) => index >= start && index < start + most);
  const gap: Row = { kind: 'note', text: '…' };
  return rows.flatMap((row, index) => (isNear(index) ? row : index === 0 || isNear(index - 1) ? gap : []));
}

/** Where some lines give way to as many others, each is compared with its counterpart. */
function markDifferences(rows: Row[]): void {
  const kinds = rows.map(({ kind }) => kind[0]).join('');
  for (const { index, 1: removed = '', 2: added = '' } of kinds.matchAll(/(r+)(a*)/g)) {
    for (let offset = 0; removed.length === added.length && offset < removed.length; offset++) {
      const [old, fresh] = [rows[index + offset], rows[index + removed.length + offset]];
      if (old && fresh) compare(old, fresh);
    }
  }
}

function compare(old: Row, fresh: Row): void {
  const [a = [], b = []] = [old, fresh].map(({ text }) => text.match(/\w+|./gsu) ?? []);
  const shortest = Math.min(a.length, b.length);
  let [head, tail] = [0, 0];
  while (head < shortest && a[head] === b[head]) head++;
  while (head + tail < shortest && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  const [start, end] = [a.slice(0, head).join(''), a.slice(a.length - tail).join('')];
  if (!(start + end).trim()) return;
  for (const row of [old, fresh]) row.differs = [start.length, row.text.length - end.length];
}
