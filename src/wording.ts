import type { Usage } from './engine/run.ts';
/** The first few, and how many more. */
export function listed(items: string[], shown = 3): string {
  const more = items.length - shown;
  return items.slice(0, shown).join(', ') + (more > 0 ? ` and ${more} more` : '');
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

export const listedFiles = (paths: string[]) => listed(paths, 8);

export const bullets = (items: string[]) => items.map((item) => `- ${item}`).join('\n');

/** A status or an outcome as a person reads it: `needs review` for `needs_review`. */
export const inWords = (name: string) => name.replaceAll('_', ' ');

/** The start of a text, on one line. */
export function excerpt(text: string, characters: number): string {
  const line = text.trim().replace(/\s+/g, ' ');
  return line.length > characters ? `${line.slice(0, characters)}…` : line;
}

/** Fits text into `characters` by keeping its head and tail, cut at lines. `rest` says how to get all of it. */
export function clip(text: string, characters: number, rest: string): string {
  if (text.length <= characters) return text;
  const gap = (cut: number) => `\n[${cut} characters cut. ${rest}]\n`;
  const [head, middle, tail] = splitEnds(text, Math.max(0, Math.floor((characters - gap(text.length).length) / 2)));
  return head + gap(middle.length) + tail;
}

/** A text's head and tail, of at most `half` characters each and cut at lines, and what lies between them. */
export function splitEnds(text: string, half: number): [head: string, middle: string, tail: string] {
  const lineEnd = text.lastIndexOf('\n', half);
  const lineStart = text.indexOf('\n', text.length - half - 1) + 1;
  // A line too long to leave out whole is cut in the middle, though never inside a character.
  const head = text.slice(0, lineEnd > half / 2 ? lineEnd : half).replace(/[\ud800-\udbff]$/, '');
  const tail = text
    .slice(lineStart > 0 && text.length - lineStart > half / 2 ? lineStart : Math.max(head.length, text.length - half))
    .replace(/^[\udc00-\udfff]/, '');
  return [head, text.slice(head.length, text.length - tail.length), tail];
}

// Figures as replies, the run view and the terminal all show them.

/** `m:ss` from one time to another, with hours where there are any. */
export function elapsed(from: string, to: string): string {
  const seconds = Math.max(0, Math.floor((Date.parse(to) - Date.parse(from)) / 1000));
  const two = (count: number) => String(Math.floor(count) % 60).padStart(2, '0');
  const minutes = seconds < 3600 ? Math.floor(seconds / 60) : `${Math.floor(seconds / 3600)}:${two(seconds / 60)}`;
  return `${minutes}:${two(seconds)}`;
}

export function ago(time: string): string {
  const minutes = Math.floor((Date.now() - Date.parse(time)) / 60_000);
  if (minutes < 1) return 'just now';
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)} h ago` : `${Math.floor(minutes / (24 * 60))} days ago`;
}

export function costOf(usage: Usage[]): string {
  const known = usage.flatMap(({ dollars }) => dollars ?? []);
  if (known.length === 0) return 'price unknown';
  const total = known.reduce((sum, dollars) => sum + dollars);
  return `${known.length < usage.length ? 'over ' : ''}$${total.toFixed(total < 1 ? 3 : 2)}`;
}

type Counts = Partial<Record<'passed' | 'failed' | 'skipped', number>>;

/** Empty for a check that counts no tests. */
export function testCounts({ passed, failed, skipped }: Counts): string {
  return passed === undefined ? '' : `${passed} passed, ${failed ?? 0} failed${skipped ? `, ${skipped} skipped` : ''}`;
}

/** Such as `3 passed` and `1 skipped`. */
export const countsAboveZero = (counts: Counts) =>
  (['passed', 'failed', 'skipped'] as const).flatMap((key) => (counts[key] ? `${counts[key]} ${key}` : []));
