import { isUtf8 } from 'node:buffer';
import { accessSync, constants, existsSync, lstatSync, readdirSync, readFileSync, type Stats, statSync } from 'node:fs';
import type * as z from 'zod';
import { attempt, succeeds } from '../../refusal.ts';

// Ways to look at a path where there may be nothing.

/** What is at a path, without following a final link; undefined if nothing can be seen there. */
export function entryAt(path: string): Stats | undefined {
  return attempt(() => lstatSync(onDisk(path), { throwIfNoEntry: false }));
}

/** A file's text, or '' if there is no such file. */
export function textIn(file: string): string {
  return statSync(file, { throwIfNoEntry: false })?.isFile() ? readFileSync(file, 'utf8') : '';
}

/** The names in a folder, or none if there is no such folder. */
export function namesIn(folder: string): string[] {
  return existsSync(folder) ? readdirSync(folder) : [];
}

/** Like `namesIn`, where a folder that vanishes or cannot be read may pass for an empty one. */
export const readableNames = (folder: string) => attempt(() => readdirSync(folder)) ?? [];

/** What a JSON file holds, or undefined if it is missing or damaged. */
export function readJson<T>(file: string, schema: z.ZodType<T>): T | undefined {
  return attempt(() => schema.parse(JSON.parse(readFileSync(file, 'utf8'))));
}

// A file's name is any bytes. Where they are not UTF-8, each byte past ASCII is held as a lone surrogate, as in Python.

const escapedByte = /([\udc80-\udcff])/u;

function nameOf(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  return String.fromCharCode(...bytes.toJSON().data.map((byte) => (byte < 0x80 ? byte : 0xdc00 + byte)));
}

export function bytesOfName(name: string): Buffer {
  const parts = name.split(escapedByte);
  return Buffer.concat(
    parts.map((part, index) => (index % 2 ? Buffer.of(part.charCodeAt(0) - 0xdc00) : Buffer.from(part))),
  );
}

/** A path as `node:fs` needs it. */
export const onDisk = (path: string) => (escapedByte.test(path) ? bytesOfName(path) : path);

export const namesOnDisk = (folder: string) => readdirSync(onDisk(folder), 'buffer').map(nameOf);

/** Whether this process may read a path, or do what `access` says to it. */
export const isAccessible = (path: string, access = constants.R_OK) => succeeds(() => accessSync(onDisk(path), access));
