import { join } from 'node:path';
import { named } from '../../visible.ts';
import { readableNames } from './lookup.ts';

// Texts and names that differ only in characters which a reader, or a model, cannot tell apart.

/** What Unicode's own compatibility forms leave apart: typographic quotes and dashes, and Cyrillic and Greek letters. */
const twins = new Map(
  [
    ...["'‘’‚ʼ′", '"“”„', '-‐‒–—−', 'aа', 'cс', 'eе', 'iі', 'jј', 'oоο', 'pр', 'sѕ', 'xх', 'yу', 'AАΑ', 'BВΒ', 'CС'],
    ...['EЕΕ', 'HНΗ', 'IІΙ', 'KКΚ', 'MМΜ', 'NΝ', 'OОΟ', 'PРΡ', 'TТΤ', 'XХΧ'],
  ].flatMap(([plain = '', ...others]) => others.map((other) => [other, plain] as const)),
);

const unusual = /[^\t\n -~]/gu;

function plainFormOf(character: string): string {
  const visible = character.normalize('NFKD').replace(/[\p{M}\p{Cc}\p{Default_Ignorable_Code_Point}]/gu, '');
  return [...visible].map((each) => twins.get(each) ?? each).join('');
}

/** Two texts that look alike have the same skeleton. Lines stay as they are. */
const skeletonOf = (text: string) => text.replace(unusual, plainFormOf);

/** With each character that could pass for another, or for none, named. */
const spelled = (text: string) => text.replace(unusual, (each) => (plainFormOf(each) === each ? each : named(each)));

/** Where a text has something that only looks like `wanted`, in words for whoever quoted it. */
export function lookAlikeText(lines: string[], wanted: string): string | undefined {
  const [whole, sought] = [skeletonOf(lines.join('\n')), skeletonOf(wanted)];
  const at = sought.trim() === '' ? -1 : whole.indexOf(sought);
  if (at < 0) return undefined;
  const before = whole.slice(0, at).split('\n');
  for (const [index, quoted] of wanted.split('\n').entries()) {
    const number = before.length + index;
    const found = partOf(lines[number - 1] ?? '', index === 0 ? (before.at(-1)?.length ?? 0) : 0, quoted);
    if (found === quoted) continue;
    const differs = found.split('').findIndex((unit, offset) => unit !== quoted[offset]);
    const from = Math.max(0, (differs < 0 ? found.length : differs) - 30);
    const [has, given] = [found, quoted].map((text) => `"${spelled(text.slice(from, from + 100))}"`);
    return `Line ${number} only looks the same: it has ${has} where old_text has ${given}. Give those very characters (<U+00A0> is \\u00a0 in JSON), or quote the text beside them.`;
  }
  return undefined;
}

/** The part of a line that begins at this offset of its skeleton, and looks like `quoted`. */
function partOf(line: string, start: number, quoted: string): string {
  const end = start + skeletonOf(quoted).length;
  let offset = 0;
  let part = '';
  for (const character of line) {
    if (offset >= start) part += character;
    offset += skeletonOf(character).length;
    if (offset > end) return part.slice(0, -character.length);
  }
  return part;
}

/** Names another path in the project that looks like this one, or differs only in case. */
export function lookAlikePath(root: string, path: string): string | undefined {
  const keyOf = (name: string) => skeletonOf(name).toLowerCase();
  const names: string[] = [];
  for (const name of path.split('/')) {
    const there = readableNames(join(root, ...names));
    const twin = there.includes(name) ? name : there.find((each) => keyOf(each) === keyOf(name));
    if (twin === undefined) return undefined;
    names.push(twin);
  }
  const found = names.join('/');
  if (found === path) return undefined;
  const isPlain = spelled(found + path) === found + path;
  return isPlain ? found : `${found} (spelled ${spelled(found)}, not ${spelled(path)})`;
}
