import { mapStrings } from './collections.ts';
import { Refusal } from './refusal.ts';

// The one redactor. The process learns secrets' values as it meets the files and variables that hold them, and blanks
// them in whatever it logs, stores or shows.

/** Secrets are found by pieces of this length, so none may be shorter. */
export const shortestSecret = 6;
/** Assertions and searches cut long values short. A part of a secret that is this long is blanked too. */
const shortestPart = 12;

const known = new Set<string>();
const names = new Set<string>();
/** By the hash of a piece: the secrets that have it, and where. */
const pieces = new Map<number, { name: string; value: string; offset: number }[]>();
const mayMatch = new Uint8Array(2 ** 24);

/** Five bits for each character, so that one which is `shortestSecret` places back has been shifted out. */
const roll = (hash: number, code: number) => ((hash << 5) ^ (code & 31)) & (2 ** (5 * shortestSecret) - 1);
const slotOf = (hash: number) => Math.imul(hash, 0x9e3779b1) >>> 8;

/** From now on `redact` blanks this value, also as it looks in JSON, in a URL or in base64. */
export function learnSecret(name: string, secret: string): void {
  if (secret.length < shortestSecret || known.has(secret)) return;
  known.add(secret);
  const [bytes, label] = [Buffer.from(secret), name.replace(/[^\w.-]/g, '')];
  names.add(label);
  // Within a longer text, such as `user:password`, base64 depends on where the value starts.
  const inBase64 = [1, 2, 3].map((shift) =>
    Buffer.concat([Buffer.alloc(shift), bytes])
      .toString('base64')
      .slice(4, -4),
  );
  const escaped = [
    JSON.stringify(secret).slice(1, -1),
    secret.replace(/[\\#']/g, '\\$&'),
    secret.replace(/[\\#]/g, '\\$&'),
  ];
  const encoded = [encodeURIComponent(bytes.toString()), bytes.toString('base64'), ...inBase64];
  for (const value of new Set([secret, ...escaped, ...encoded])) {
    for (let offset = 0; offset + shortestSecret <= value.length; offset += shortestSecret) {
      let hash = 0;
      for (let at = offset; at < offset + shortestSecret; at++) hash = roll(hash, value.charCodeAt(at));
      mayMatch[slotOf(hash)] = 1;
      const piece = { name: label, value, offset };
      pieces.get(hash)?.push(piece) ?? pieces.set(hash, [piece]);
    }
  }
}

/** For tests that share a process, where one's secret must not be blanked in the next. */
export function forgetSecrets(): void {
  for (const each of [known, names, pieces]) each.clear();
}

/** An agent sees a secret only as its placeholder, and writing that anywhere would put it in place of the secret. */
export function refusePlaceholders(text: string, old = ''): void {
  for (const [placeholder, name = ''] of text.matchAll(/\[redacted:([\w.-]*)\]/g)) {
    if (!names.has(name) || old.includes(placeholder)) continue;
    throw new Refusal(
      `${placeholder} stands for a secret, and is not its value. Edit the text around it, or read the value from the environment.`,
    );
  }
}

/** Takes time in step with the text's length, however many secrets there are. */
export function redact(text: string): string {
  if (known.size === 0) return text;
  let result = '';
  let copied = 0;
  for (let at = 0, hash = 0; at < text.length; at++) {
    hash = roll(hash, text.charCodeAt(at));
    const found = mayMatch[slotOf(hash)] && at >= copied && longestMatch(text, at + 1 - shortestSecret, hash);
    if (!found) continue;
    if (found.start >= copied) result += `${text.slice(copied, found.start)}[redacted:${found.name}]`;
    copied = found.end;
  }
  return result + text.slice(copied);
}

function longestMatch(text: string, at: number, hash: number) {
  let best: { name: string; start: number; end: number } | undefined;
  for (const { name, value, offset } of pieces.get(hash) ?? []) {
    const agrees = (place: number) => place >= 0 && place < text.length && text[place] === value[offset + place - at];
    let [start, end] = [at, at];
    while (agrees(end)) end++;
    if (end - at < shortestSecret) continue;
    while (agrees(start - 1)) start--;
    const isEnough = end - start === value.length || (end - start >= shortestPart && !isWords(text.slice(start, end)));
    if (isEnough && (!best || end - start > best.end - best.start)) best = { name, start, end };
  }
  return best;
}

/** A part such as `development-` says nothing of the secret, and may well stand in the project for other reasons. */
const isWords = (part: string) => part.length < 2 * shortestPart && /^(?:[a-z_ ./:-]+|[A-Z_]+)$/.test(part);

/** `redact` for every string in JSON data. */
export function redactAll<T>(data: T): T {
  return known.size === 0 || data === undefined ? data : mapStrings(data, redact);
}
