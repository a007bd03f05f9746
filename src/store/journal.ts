import { closeSync, constants, fdatasyncSync, openSync, readFileSync, writeSync } from 'node:fs';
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

export function readEntries(file: string, length: number): Entry[] {
  const lines = readFileSync(file).toString('utf8', 0, length).split('\n').slice(0, -1);
  return lines.map((line) => Entry.parse(JSON.parse(line)));
}
