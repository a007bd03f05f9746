import { existsSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { LowSync } from 'lowdb';
import * as z from 'zod';
import { messageOf, Refusal } from '../refusal.ts';
import { writeDurably } from '../workspace/durable.ts';

/** The version of everything in the store. Raising it needs a migration, and a test that opens the older one. */
const format = 1;

const Envelope = z.object({ format: z.int(), data: z.unknown() });

function decode<T>(file: string, schema: z.ZodType<T>): T {
  try {
    const envelope = Envelope.parse(JSON.parse(readFileSync(file, 'utf8')));
    if (envelope.format <= format) return schema.parse(envelope.data);
  } catch (error) {
    const cause = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
    throw new Refusal(`${file} is damaged: ${cause}`);
  }
  throw new Refusal(`${file} was written by a newer gatechart. Upgrade to open it.`);
}

/** What a document holds, or undefined if it was never written. Needs no lock: documents are replaced whole. */
export function readDocument<T>(file: string, schema: z.ZodType<T>): T | undefined {
  return existsSync(file) ? decode(file, schema) : undefined;
}

/** A lowdb document. lowdb's own file adapters neither fsync nor survive two processes, so this has its own. */
export function openDocument<T>(file: string, schema: z.ZodType<T>, initial: T): LowSync<T> {
  return new LowSync<T>(
    {
      read: () => readDocument(file, schema) ?? null,
      write: (data) => writeDurably(file, JSON.stringify({ format, data }), dirname(file), 0o600),
    },
    initial,
  );
}
