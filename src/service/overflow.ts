import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { Output } from '../engine/run.ts';
import { limits } from '../limits.ts';
import { Refusal, succeeds } from '../refusal.ts';
import type { Host } from '../runs/host.ts';
import { splitEnds } from '../wording.ts';
import { writeDurably } from '../workspace/files/durable.ts';
import { textIn } from '../workspace/files/lookup.ts';
import { removeOlder } from '../workspace/files/owners.ts';

// No reply outgrows what a client shows. What does not fit is kept in the store, where `inspect` pages through it.

const keptMs = 7 * 24 * 60 * 60_000;
/** With less room than this for each, a list loses its last items rather than a part of every one. */
const leastShare = 1000;

const folderOf = ({ settings }: Host) => join(settings.home, 'replies');
const sizeOf = (value: unknown) => JSON.stringify(value)?.length ?? 0;

/** A reply as it is if it fits. If not, its long texts lose their middles and its long lists their ends, and it says where those are. */
export function fitted(host: Host, reply: string | Output): string | Output {
  if ((typeof reply === 'string' ? reply.length : sizeOf(reply)) <= limits.shownCharacters) return reply;
  const id = createHash('sha256').update(JSON.stringify(reply)).digest('hex').slice(0, 16);
  const way = `inspect gatechart://replies/${id}`;
  const cuts: string[] = [];

  function shorten(text: string, room: number, measure: (text: string) => number) {
    for (let half = room / 2; ; half *= 0.9) {
      const [head, middle, tail] = splitEnds(text, Math.floor(half));
      const shown = `${head}\n[${middle.length} characters did not fit. Read them before you go on: ${way}]\n${tail}`;
      if (measure(shown) <= room || half < 1) return { shown, middle };
    }
  }

  function fit(value: unknown, room: number, place: string): unknown {
    if (sizeOf(value) <= room) return value;
    if (typeof value === 'string') {
      const { shown, middle } = shorten(value, room, sizeOf);
      cuts.push(`[The middle of ${place}]\n${middle}`);
      return shown;
    }
    const fields = Array.isArray(value) ? value : Output.safeParse(value).data;
    if (!fields) return value;
    const overhead = (key: string) => (Array.isArray(value) ? 1 : sizeOf(key) + 2);
    const entries = Object.entries(fields).map(([key, item]) => ({ key, item, size: sizeOf(item) + overhead(key) }));
    const kept = Array.isArray(value) ? leading(entries, room) : entries;
    const share = shareOf(kept, room - 2);
    const parts = kept.map(({ key, item }) => [key, fit(item, share - overhead(key), place ? `${place}.${key}` : key)]);
    if (!Array.isArray(value)) return Object.fromEntries(parts);
    const dropped = value.slice(kept.length).map((item) => JSON.stringify(item));
    if (dropped.length > 0) cuts.push(`[The last ${dropped.length} of ${place}]\n${dropped.join('\n')}`);
    return parts.map(([, item]) => item);
  }

  if (typeof reply === 'string') {
    const { shown, middle } = shorten(reply, limits.replyCharacters, ({ length }) => length);
    return keep(host, id, middle) ? shown : reply;
  }
  const shown = Output.parse(fit(reply, limits.replyCharacters, ''));
  return keep(host, id, cuts.join('\n\n')) ? { more: `Not all of this fitted. For the rest, ${way}`, ...shown } : reply;
}

/** As many of a list's first items as there is room for. */
function leading<T extends { size: number }>(items: T[], room: number): T[] {
  let needed = 2;
  return items.filter(({ size }, index) => {
    needed += Math.min(size, leastShare);
    return index === 0 || needed <= room;
  });
}

/** The most that any one part may take, if those that need less are left whole. */
function shareOf(parts: { size: number }[], room: number): number {
  const sizes = parts.map(({ size }) => size).sort((a, b) => a - b);
  let left = room;
  for (const [index, size] of sizes.entries()) {
    if (size * (sizes.length - index) > left) return left / (sizes.length - index);
    left -= size;
  }
  return room;
}

/** False if the disk is full. The reply then goes whole, since the call behind it has been made. */
function keep(host: Host, id: string, text: string): boolean {
  const folder = folderOf(host);
  return succeeds(() => {
    removeOlder(folder, keptMs);
    writeDurably(join(folder, id), text, folder, 0o600);
  });
}

/** What was cut from a reply. */
export function overflowOf(host: Host, id: string): string {
  const text = /^[\da-f]+$/.test(id) && textIn(join(folderOf(host), id));
  if (!text) throw new Refusal(`There is no reply ${id}: each is kept for a week. For a run's brief, call resume.`);
  return text;
}
