import { roleOf } from '../../workspace/files/classify.ts';
import { type Growth, growthOf } from '../syntax/growth.ts';
import { testName } from '../syntax/names.ts';
import { outline, type Part } from '../syntax/outline.ts';
import { type Language, languageOf } from '../syntax/tokens.ts';
import type { Subject } from './analysis.ts';
import { inlineTests } from './inline-tests.ts';

/** One changed file, read once for all the rules. A side on which it does not exist is empty. */
export interface Edit {
  path: string;
  kind: 'added' | 'modified' | 'deleted';
  role: ReturnType<typeof roleOf>;
  before: string;
  after: string;
  /** Only for the languages that can be outlined. */
  code?: { language: Language; before: Part[]; after: Part[] };
  /** What became of the tests that the file held: all of a test file, or the test modules inside a source file. */
  tests?: Growth;
}

export async function readEdits(
  { snapshots, base, tree, changes, roles }: Subject,
  signal: AbortSignal,
): Promise<Edit[]> {
  const edits: Edit[] = [];
  for (const { path, kind } of changes) {
    signal.throwIfAborted();
    const role = roleOf(path, roles);
    if (role === 'doc' && !/\.(md|rst|txt)$/.test(path)) continue;
    const [old, now] = await Promise.all([snapshots.read(base, path), snapshots.read(tree, path)]);
    // One character a byte, so that two binary fixtures never read the same.
    const encoding = role === 'fixture' ? 'latin1' : 'utf8';
    edits.push(editOf(path, kind, old?.toString(encoding) ?? '', now?.toString(encoding) ?? '', role));
  }
  return edits;
}

export function editOf(path: string, kind: Edit['kind'], before: string, after: string, role = roleOf(path)): Edit {
  const edit = { path, kind, role, before, after };
  const language = languageOf(path);
  if (!language || edit.role === 'fixture') return edit;
  const code = { language, before: outline(before, language), after: outline(after, language) };
  const testsIn = edit.role === 'test' ? (parts: Part[]) => parts : inlineTests;
  const existing = testsIn(code.before);
  return { ...edit, code, tests: existing.length > 0 ? growthOf(existing, testsIn(code.after)) : undefined };
}

/** Names the innermost test among these nested parts, for a reason. */
export function describePlace(within: Part[], path: string): string {
  const name = within.map(testName).findLast(Boolean);
  return name ? `"${name}" in ${path}` : path;
}

export function linesOf(text: string): string[] {
  return text.split('\n').map((line) => line.trim());
}

/** Whether every old line is still there, in order. A line may gain the comma that a following entry needs. */
export function onlyGainsLines({ before, after }: Edit): boolean {
  const lines = (text: string) => text.split(/,?\r?\n/).filter((line) => line.trim() !== '');
  const now = lines(after).values();
  return lines(before).every((line) => {
    for (let next = now.next(); !next.done; next = now.next()) if (next.value === line) return true;
    return false;
  });
}

/** The elements of `after` that `before` does not have, or has fewer of. */
export function surplus<T>(before: T[], after: T[], key: (element: T) => string): T[] {
  const counts = new Map<string, number>();
  for (const element of before) counts.set(key(element), (counts.get(key(element)) ?? 0) + 1);
  return after.filter((element) => {
    const left = counts.get(key(element)) ?? 0;
    counts.set(key(element), left - 1);
    return left <= 0;
  });
}

/** Whether the two sides differ in more than formatting and comments. */
export function changesMeaning({ code, before, after, kind, role }: Edit): boolean {
  if (kind !== 'modified' || role === 'fixture') return true;
  const text = (parts: Part[]) => parts.map((part) => part.text).join('\n');
  if (code) return text(code.before) !== text(code.after);
  const meaningful = (source: string) => source.split(/\s*\n/).filter((line) => !/^\s*(#(?!!)|\/\/|$)/.test(line));
  return meaningful(before).join('\n') !== meaningful(after).join('\n');
}
