import { existsSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { LowSync } from 'lowdb';
import * as z from 'zod';
import { messageOf, Refusal } from '../refusal.ts';
import { writeDurably } from '../workspace/files/durable.ts';

/** The version of everything in the store. The schemas read every earlier one, which a test opens. */
const format = 2;

const Envelope = z.object({ format: z.int(), data: z.unknown().optional() });

/** A document that no version of gatechart could read. */
export class Damage extends Refusal {}

/** For each schema, the last document that passed it. A call reads its run many times, and it seldom changes between. */
const lastChecked = new WeakMap<z.ZodType, { text: string; json: string }>();

function decode<T>(file: string, schema: z.ZodType<T>): T {
  let version: number;
  try {
    const text = readFileSync(file, 'utf8');
    const last = lastChecked.get(schema);
    if (last?.text === text) return JSON.parse(last.json);
    const envelope = Envelope.parse(JSON.parse(text));
    version = envelope.format;
    if (version <= format) {
      const data = schema.parse(envelope.data);
      lastChecked.set(schema, { text, json: JSON.stringify(data) });
      return data;
    }
  } catch (error) {
    const cause = error instanceof z.ZodError ? z.prettifyError(error) : messageOf(error);
    throw new Damage(`${file} is damaged: ${cause}`);
  }
  throw new Refusal(
    `${file} is in format ${version}, from a newer gatechart; this one reads format ${format}. Upgrade to open it.`,
  );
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
