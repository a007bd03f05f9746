import type { Role } from '../../workspace/files/classify.ts';
import { type Growth, growthOf } from '../syntax/growth.ts';
import { inlineTests } from '../syntax/names.ts';
import { type Parse, parserFor } from '../syntax/parse.ts';
import type { Node } from '../syntax/tree.ts';

/** A side is missing where the file does not exist, or was too large to be read. */
export interface ChangedFile {
  path: string;
  kind: 'added' | 'modified' | 'deleted';
  role: Role;
  before?: Uint8Array;
  after?: Uint8Array;
}

/** A side on which the file does not exist is empty. */
export interface Texts extends Pick<ChangedFile, 'path' | 'kind' | 'role'> {
  before: string;
  after: string;
}

/** One changed file, read once for all the rules. */
export interface Edit extends Texts {
  /** Where the new text parses. If the old one does not, everything counts as new. */
  code?: { before: Node; after: Node; parse: Parse };
  /** Where there is a grammar, and a side does not parse. */
  unparsed?: { side: 'before' | 'after'; problem: string; line?: number };
  /** What became of the tests that the file held: all of a test file, or the test modules inside a source file. */
  tests?: Growth;
  /** The same change, had the old tests followed the source's renames and moves. Only where they would have to. */
  renamed?: Edit;
  /** Whether they would have to pass a private function other arguments. */
  followsParameters?: boolean;
}

export interface Objection {
  /** One sentence. */
  message: string;
  line?: number;
  /** Ordinary work, unless a check was failing when the run began. */
  isRoutine?: boolean;
}

/** Stand for texts too large to be read. They have no line in common, and are valid in no format. */
const unread = { before: '\0{ before', after: '\0{ after' };

export function textsOf({ path, kind, role, before, after }: ChangedFile): Texts {
  // One character a byte, so that two binary fixtures never read the same.
  const text = (bytes: Uint8Array | undefined) =>
    bytes && Buffer.from(bytes).toString(role === 'fixture' ? 'latin1' : 'utf8');
  return {
    path,
    kind,
    role,
    before: text(before) ?? (kind === 'added' ? '' : unread.before),
    after: text(after) ?? (kind === 'deleted' ? '' : unread.after),
  };
}

const mostSkipped = 10;

/**
 * Grammars lag behind their languages. So an unchanged line that is rejected on both sides is passed over, if its
 * brackets balance.
 */
function parseBoth(parse: Parse, { before, after }: Texts) {
  const first = { old: parse(before), now: parse(after) };
  const skipped: string[] = [];
  let { old, now } = first;
  while (!old.root && !now.root && skipped.length < mostSkipped) {
    const line = before.split('\n')[(old.line ?? 0) - 1];
    if (!line || line !== after.split('\n')[(now.line ?? 0) - 1]) break;
    if (line.split(/[([{]/).length !== line.split(/[)\]}]/).length) break;
    skipped.push(line);
    [old, now] = [parse(before, skipped), parse(after, skipped)];
  }
  return old.root ? { old, now } : first;
}

export async function editOf(texts: Texts): Promise<Edit> {
  const { path, role } = texts;
  const parse = role === 'fixture' || role === 'doc' ? undefined : await parserFor(path, texts.before + texts.after);
  if (!parse) return texts;
  const { old, now } = parseBoth(parse, texts);
  if (texts.after === unread.after) return { ...texts, unparsed: { side: 'after', problem: 'is larger than 1 MB' } };
  if (!now.root) return { ...texts, unparsed: { side: 'after', ...now } };
  const before = old.root ?? parse('').root;
  const code = before && { before, after: now.root, parse };
  if (!old.root) return { ...texts, code, unparsed: { side: 'before', ...old } };
  const existing = testsIn(old.root, role);
  return { ...texts, code, tests: existing.length > 0 ? growthOf(existing, testsIn(now.root, role)) : undefined };
}

export function testsIn(root: Node, role: Role): Node[] {
  return role === 'test' ? root.children : inlineTests(root);
}

export function testsDiffer(one: Node, other: Node, role: Role): boolean {
  const [first, second] = [one, other].map((root) => testsIn(root, role).map(({ form }) => form));
  return first?.join() !== second?.join();
}

export function trimmedLines(text: string): string[] {
  return text.split('\n').map((line) => line.trim());
}

/** Whether every old line is still there, in order. A line may gain the comma that a following entry needs. */
export function onlyGainsLines({ before, after }: Texts): boolean {
  const lines = (text: string) => text.split(/,?\r?\n/).filter((line) => line.trim() !== '');
  const now = lines(after).values();
  return lines(before).every((line) => {
    for (let next = now.next(); !next.done; next = now.next()) if (next.value === line) return true;
    return false;
  });
}

/** Whether the two sides differ in more than formatting and comments. */
export function changesMeaning({ path, code, unparsed, before, after, kind, role }: Edit): boolean {
  if (kind !== 'modified' || role === 'fixture') return true;
  if (unparsed) return before !== after;
  if (code) return code.before.form !== code.after.form;
  const hashes =
    /\.(sh|bash|rb|pl|r|exs?|ya?ml|toml|ini|cfg|properties|mk)$|(^|\/)\.?[^./]+$|requirements.*\.txt$/.test(path);
  const slashes = /\.(c|cc|cpp|h|hpp|cs|kts?|scala|groovy|gradle|swift|dart|php|jsonc?|mod)$|rc$/.test(path);
  const isComment = (line: string) => (hashes && /^\s*#(?!!)/.test(line)) || (slashes && /^\s*\/\//.test(line));
  const meaningful = (text: string) =>
    text.split('\n').flatMap((line) => (isComment(line) || line.trim() === '' ? [] : line.trimEnd()));
  return meaningful(before).join('\n') !== meaningful(after).join('\n');
}
