import type { Usage } from './engine/usage.ts';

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

/** Empty for a check that counts no tests. */
export function testCounts({
  passed,
  failed,
  skipped,
}: {
  passed?: number;
  failed?: number;
  skipped?: number;
}): string {
  return passed === undefined ? '' : `${passed} passed, ${failed ?? 0} failed${skipped ? `, ${skipped} skipped` : ''}`;
}
