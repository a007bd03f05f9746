import * as fs from 'node:fs';
import { dirname } from 'node:path';
import type * as z from 'zod';
import { attempt } from '../../refusal.ts';
import { syncFolder } from './durable.ts';
import { entryAt } from './lookup.ts';

// Append-only files: a run's journal, its ledger, and its agents' conversations.

interface Options {
  /** False for what need not survive a power cut. */
  sync?: boolean;
  /** Drops whatever the file has past this length first. */
  after?: number;
}

/** Adds bytes to a file, making it if need be, and returns its new length. */
export function appendBytes(file: string, bytes: Buffer, { sync = true, after }: Options = {}): number {
  const isNew = entryAt(file) === undefined;
  if (isNew) fs.mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  else if (after !== undefined && entryAt(file)?.size !== after) fs.truncateSync(file, after);
  const descriptor = fs.openSync(file, 'a', 0o600);
  try {
    fs.writeFileSync(descriptor, bytes);
    if (sync) fs.fdatasyncSync(descriptor);
    if (sync && isNew) syncFolder(dirname(file));
    return fs.fstatSync(descriptor).size;
  } finally {
    fs.closeSync(descriptor);
  }
}

export function readBytes(file: string, offset: number, length: number): Buffer {
  const descriptor = fs.openSync(file, 'r');
  try {
    const part = Buffer.alloc(length);
    return part.subarray(0, fs.readSync(descriptor, part, 0, length, offset));
  } finally {
    fs.closeSync(descriptor);
  }
}

/** Adds a line of JSON for each entry. A last line that a crash tore is first ended with `!`, so that readers skip it. */
export function appendEntries(file: string, entries: unknown[], options: Options = {}): number {
  const size = options.after === undefined ? (entryAt(file)?.size ?? 0) : 0;
  const isTorn = size > 0 && readBytes(file, size - 1, 1).toString() !== '\n';
  const lines = [...(isTorn ? ['!'] : []), ...entries.map((entry) => JSON.stringify(entry))];
  return appendBytes(file, Buffer.from(`${lines.join('\n')}\n`), options);
}

/** The whole lines between two offsets, and where they end. A damaged line reads as undefined. */
export function readEntries<T>(file: string, schema: z.ZodType<T>, from = 0, to = Number.POSITIVE_INFINITY) {
  const length = Math.min(to, entryAt(file)?.size ?? 0) - from;
  const bytes = length > 0 ? readBytes(file, from, length) : Buffer.alloc(0);
  const whole = bytes.subarray(0, bytes.lastIndexOf('\n') + 1);
  // Appending to a file that was cut short leaves a gap of zeros.
  const lines = whole.toString().split(/[\n\0]+/);
  const parse = (line: string) => attempt(() => schema.parse(JSON.parse(line)));
  return { entries: lines.filter((line) => line !== '' && !line.endsWith('!')).map(parse), end: from + whole.length };
}
