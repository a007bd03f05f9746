import { closeSync, constants, existsSync, fdatasyncSync, openSync, readFileSync, writeSync } from 'node:fs';
import * as z from 'zod';

/** One thing that happened in a run. */
export const Entry = z.looseObject({ at: z.string(), event: z.string(), phase: z.string().optional() });
export type Entry = z.infer<typeof Entry>;

/**
 * Writes entries after the journal's first `length` bytes and returns its new length. The run's document records that
 * length, so a line torn or left unacknowledged by a crash is never read, and the next append replaces it.
 */
export function appendEntries(file: string, length: number, entries: Entry[]): number {
  if (entries.length === 0) return length;
  const bytes = Buffer.from(entries.map((entry) => `${JSON.stringify(entry)}\n`).join(''));
  const descriptor = openSync(file, constants.O_WRONLY | constants.O_CREAT, 0o600);
  try {
    for (let done = 0; done < bytes.length; ) {
      done += writeSync(descriptor, bytes, done, bytes.length - done, length + done);
    }
    fdatasyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
  return length + bytes.length;
}

/** A run does not depend on its journal, so a damaged line is marked as such and hides no other. */
export function readEntries(file: string, length: number): Entry[] {
  const text = existsSync(file) ? readFileSync(file).toString('utf8', 0, length) : '';
  // Appending to a journal that was cut short leaves a gap of zeros.
  const lines = text.split(/[\n\0]+/).filter(Boolean);
  return lines.map((line) => {
    try {
      return Entry.parse(JSON.parse(line));
    } catch {
      return { at: '', event: 'damaged' };
    }
  });
}
