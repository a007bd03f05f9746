import { readdirSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { parseXml, type XmlDocument, XmlElement } from '@rgrove/parse-xml';
import { getNodeValue } from 'jsonc-parser';
import { parse as parseToml } from 'smol-toml';
import { parse as parseYaml } from 'yaml';
import * as z from 'zod';
import { memoized, oncePerObject } from '../../collections.ts';
import { attempt } from '../../refusal.ts';
import { jsonTree } from '../../workspace/files/json.ts';

/** A folder of the project, listed once. What cannot be read counts as absent. */
export interface Folder {
  /** Relative to the project, with forward slashes; `.` for the root. */
  path: string;
  absolute: string;
  parent: Folder | undefined;
  files: string[];
  folders: string[];
  /** The files, anywhere in the project, that have been read and did not parse: where and why. */
  problems: Map<string, string>;
  has(...names: string[]): boolean;
  text(name: string): string;
}

function listed(absolute: string, path: string, parent?: Folder): Folder {
  const entries = attempt(() => readdirSync(absolute, { withFileTypes: true })) ?? [];
  const names = new Set(entries.map((entry) => entry.name));
  const read = (name: string) => new TextDecoder().decode(readFileSync(join(absolute, name)));
  return {
    path,
    absolute,
    parent,
    files: entries.filter((entry) => !entry.isDirectory()).map((entry) => entry.name),
    folders: entries.filter((entry) => entry.isDirectory()).map((entry) => entry.name),
    problems: parent?.problems ?? new Map(),
    has: (...wanted) => wanted.some((name) => names.has(name)),
    text: (name) => attempt(() => read(name).replace(/\r\n?/g, '\n')) ?? '',
  };
}

/** Reads something of a folder once, as a workspace's root is consulted for each of its members. */
export function once<T>(read: (folder: Folder, name: string) => T): (folder: Folder, name?: string) => T {
  const readerOf = oncePerObject((folder: Folder) => memoized((name: string) => read(folder, name)));
  return (folder, name = '') => readerOf(folder)(name);
}

export const subfolder = once((parent, name) =>
  listed(join(parent.absolute, name), posix.join(parent.path, name), parent),
);

export function openFolder(root: string, path = '.'): Folder {
  return path === '.' ? listed(root, path) : subfolder(openFolder(root, posix.dirname(path)), posix.basename(path));
}

/** Where `cd` would lead, if that is a folder of the project. */
export function folderAt(from: Folder | undefined, path: string): Folder | undefined {
  const enter = (folder: Folder | undefined, name: string) =>
    name === '..' ? folder?.parent : folder?.folders.includes(name) ? subfolder(folder, name) : undefined;
  const names = path.split('/').filter((name) => name !== '' && name !== '.');
  return path.startsWith('/') ? undefined : names.reduce(enter, from);
}

/** The folder, then each one above it up to the project's root. */
export function upwards(folder: Folder): Folder[] {
  return folder.parent ? [folder, ...upwards(folder.parent)] : [folder];
}

const Fault = z.object({
  message: z.string(),
  line: z.number().optional(),
  linePos: z.array(z.object({ line: z.number() })).optional(),
});

function noting<T>(folder: Folder, name: string, parse: (text: string) => T): T | undefined {
  const text = folder.text(name);
  try {
    return text.trim() === '' ? undefined : parse(text);
  } catch (error) {
    const { message = '', line, linePos } = Fault.safeParse(error).data ?? {};
    const cause = text.includes('\0') ? 'it is not UTF-8' : message.replace(/( at line \d+| \(line \d+|\n)[\s\S]*/, '');
    folder.problems.set(posix.join(folder.path, name), `line ${line ?? linePos?.[0]?.line ?? 1}: ${cause}`);
    return undefined;
  }
}

function parseJson(text: string, comments: boolean): unknown {
  const { tree, fault } = jsonTree(text, { disallowComments: !comments, allowTrailingComma: comments });
  if (fault) throw Object.assign(new Error(fault.cause), { line: fault.line });
  return tree && getNodeValue(tree);
}

const parsed = once((folder, name): unknown =>
  noting(folder, name, (text) => {
    if (name.endsWith('.toml')) return parseToml(text);
    return /\.jsonc?$/.test(name)
      ? parseJson(text, name.startsWith('deno'))
      : parseYaml(text, { merge: true, logLevel: 'error', maxAliasCount: 10_000 });
  }),
);

export const Table = z.record(z.string(), z.unknown()).catch({});
export const Strings = z.array(z.string()).catch([]);
/** One text or a list of them, however nested; anything else in it is passed over. */
export const Lines = z.unknown().transform((value) => [value].flat(5).filter((each) => typeof each === 'string'));

/** The value at these keys of a JSON, TOML or YAML file. */
export function valueIn(folder: Folder, file: string, ...keys: string[]): unknown {
  return keys.reduce((value, key) => Table.parse(value)[key], parsed(folder, file));
}

export const xmlIn = once((folder, name) =>
  noting(folder, name, (text) => parseXml(text, { ignoreUndefinedEntities: true })),
);

/** The elements that lie at this path of names below an XML node. */
export function elementsAt(node: XmlDocument | XmlElement | undefined, name: string, ...rest: string[]): XmlElement[] {
  const found = (node?.children ?? []).flatMap((child) =>
    child instanceof XmlElement && child.name === name ? child : [],
  );
  const [next, ...further] = rest;
  return next ? found.flatMap((element) => elementsAt(element, next, ...further)) : found;
}
