import { readdirSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { type XmlDocument, XmlElement } from '@rgrove/parse-xml';
import { parse as parseToml } from 'smol-toml';
import * as z from 'zod';

/** A folder of the project, listed once. What cannot be read counts as absent. */
export interface Folder {
  /** Relative to the project, with forward slashes; `.` for the root. */
  path: string;
  absolute: string;
  parent: Folder | undefined;
  files: string[];
  folders: string[];
  has(...names: string[]): boolean;
  text(name: string): string;
}

export function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

function listed(absolute: string, path: string, parent?: Folder): Folder {
  const entries = attempt(() => readdirSync(absolute, { withFileTypes: true })) ?? [];
  const names = new Set(entries.map((entry) => entry.name));
  return {
    path,
    absolute,
    parent,
    files: entries.filter((entry) => !entry.isDirectory()).map((entry) => entry.name),
    folders: entries.filter((entry) => entry.isDirectory()).map((entry) => entry.name),
    has: (...wanted) => wanted.some((name) => names.has(name)),
    text: (name) => attempt(() => readFileSync(join(absolute, name), 'utf8').replace(/^\uFEFF/, '')) ?? '',
  };
}

export function subfolder(parent: Folder, name: string): Folder {
  return listed(join(parent.absolute, name), posix.join(parent.path, name), parent);
}

export function openFolder(root: string, path = '.'): Folder {
  return path === '.' ? listed(root, path) : subfolder(openFolder(root, posix.dirname(path)), posix.basename(path));
}

/** The folder, then each one above it up to the project's root. */
export function upwards(folder: Folder): Folder[] {
  return folder.parent ? [folder, ...upwards(folder.parent)] : [folder];
}

/** Reads something of a folder once, as a workspace's root is consulted for each of its members. */
export function once<T extends object>(read: (folder: Folder) => T): (folder: Folder) => T {
  const known = new WeakMap<Folder, T>();
  return (folder) => {
    const value = known.get(folder) ?? read(folder);
    known.set(folder, value);
    return value;
  };
}

const Table = z.record(z.string(), z.unknown());

const tomlFiles = once(() => new Map<string, unknown>());

/** The value at a dotted key of a TOML file. */
export function tomlValue(folder: Folder, file: string, key: string): unknown {
  const parsed = tomlFiles(folder);
  if (folder.has(file) && !parsed.has(file))
    parsed.set(
      file,
      attempt(() => parseToml(folder.text(file))),
    );
  return key.split('.').reduce((value, part) => Table.safeParse(value).data?.[part], parsed.get(file));
}

/** The elements that lie at this path of names below an XML node. */
export function elementsAt(node: XmlDocument | XmlElement | undefined, name: string, ...rest: string[]): XmlElement[] {
  const found = (node?.children ?? []).flatMap((child) =>
    child instanceof XmlElement && child.name === name ? child : [],
  );
  const [next, ...further] = rest;
  return next ? found.flatMap((element) => elementsAt(element, next, ...further)) : found;
}

export const Strings = z.array(z.string()).catch([]);
