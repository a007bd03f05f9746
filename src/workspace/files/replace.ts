import { distance } from 'fastest-levenshtein';
import { limits } from '../../limits.ts';
import { Refusal } from '../../refusal.ts';
import { lineAt, linesOf, partOfLine } from './lines.ts';
import { lookAlikeText } from './look-alikes.ts';

export interface Edit {
  path: string;
  old_text: string;
  new_text: string;
  replace_all?: boolean;
}

/** Replaces exact text, whichever way its lines end. No byte outside a match changes, whatever the encoding. */
export function replace(bytes: Buffer, edit: Edit): Buffer {
  // Latin-1 maps each byte to one character and back.
  const original = bytes.toString('latin1');
  const text = original.replaceAll('\r\n', '\n');
  const [wanted, replacement] = [asBytes(edit.old_text), asBytes(edit.new_text)];
  if (wanted === '') {
    throw new Refusal(`old_text is empty. Quote the text to replace in ${edit.path}, or use write_file.`);
  }
  if (wanted === replacement) throw new Refusal(`old_text and new_text are the same for ${edit.path}. Change one.`);
  const starts = occurrences(text, wanted, edit.replace_all ? wanted.length : 1);
  if (starts.length === 0) {
    const lines = linesOf(bytes);
    const advice = lookAlikeText(lines, edit.old_text.replaceAll('\r\n', '\n')) ?? nearestLines(lines, edit);
    throw new Refusal(`old_text is not in ${edit.path}. ${advice}`);
  }
  if (starts.length > 1 && !edit.replace_all) {
    const lines = starts.slice(0, 10).map((start) => lineAt(text, start));
    throw new Refusal(
      `old_text is in ${edit.path} ${starts.length} times, first at lines ${lines.join(', ')}. Quote more of the text around one, or set replace_all.`,
    );
  }
  refuseIfTooLarge(edit.path, bytes.length + starts.length * (replacement.length - wanted.length));
  const offsetOf = offsetsIn(original);
  let result = '';
  let copied = 0;
  let lineEnd = -1;
  for (const start of starts) {
    const from = offsetOf(start);
    // New lines end as the line of the match does, or else as the last one before it.
    if (lineEnd < from) lineEnd = original.indexOf('\n', from);
    const crlf = original[(lineEnd < 0 ? original.lastIndexOf('\n') : lineEnd) - 1] === '\r';
    result += original.slice(copied, from) + (crlf ? replacement.replaceAll('\n', '\r\n') : replacement);
    copied = offsetOf(start + wanted.length);
  }
  return Buffer.from(result + original.slice(copied), 'latin1');
}

export function refuseIfTooLarge(path: string, bytes: number): void {
  if (bytes <= limits.fileBytes) return;
  throw new Refusal(`${path} would have ${bytes} bytes, over the limit of ${limits.fileBytes}. Split it.`);
}

function asBytes(text: string): string {
  return Buffer.from(text.replaceAll('\r\n', '\n')).toString('latin1');
}

function occurrences(text: string, wanted: string, stride: number): number[] {
  const starts = [];
  for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + stride)) starts.push(at);
  return starts;
}

/** Maps rising offsets in the text with LF endings back to offsets in the original. */
function offsetsIn(original: string): (offset: number) => number {
  let dropped = 0;
  let next = original.indexOf('\r\n');
  return (offset) => {
    for (; next >= 0 && next < offset + dropped; dropped++) next = original.indexOf('\r\n', next + 2);
    return offset + dropped;
  };
}

function nearestLines(lines: string[], { path, old_text }: Edit): string {
  const essence = (line: string) => line.trim().slice(0, 200);
  const wanted = old_text.split('\n').slice(0, 12).map(essence);
  const size = wanted.join('').length;
  let best = { start: -1, cost: size / 2 };
  const candidates = lines.slice(0, 50_000).map(essence);
  for (const start of candidates.keys()) {
    let cost = 0;
    for (const [index, line] of wanted.entries()) {
      if (line !== '' && cost < best.cost) cost += distance(line, candidates[start + index] ?? '');
    }
    if (cost < best.cost) best = { start, cost };
  }
  if (best.start < 0) return 'Nothing there is close to it. Read the file again.';
  const nearest = lines.slice(best.start, best.start + wanted.length);
  const shown = nearest.map((line, index) => {
    const number = best.start + index + 1;
    return `${number}\t${partOfLine(line, `${path}:${number}`, 300)}`;
  });
  return `Quote it exactly, without line numbers. The nearest lines:\n${shown.join('\n')}`;
}
