import { posix } from 'node:path';
import { parse as parseJson } from 'jsonc-parser';
import { parse as parseToml } from 'smol-toml';
import { parse as parseYaml } from 'yaml';
import { groupsOf, outline, type Part, surface } from '../syntax/outline.ts';

/** Each setting by its dotted key. A lone value is a list of one. */
export type Settings = Map<string, string[]>;

type Entry = [key: string, value: string];

const formats: [RegExp, (text: string) => Entry[]][] = [
  [
    /\.jsonc?$|^\.\w+rc$(?<!npmrc|yarnrc|pylintrc|coveragerc)/,
    (text) => flatten(text.trim().startsWith('{') ? parseJson(text) : parseYaml(text)),
  ],
  [/\.toml$/, (text) => flatten(parseToml(text))],
  [/\.ya?ml$/, (text) => flatten(parseYaml(text))],
  [/\.(ini|cfg|properties)$/, iniEntries],
  [/^go\.(mod|work)$/, goEntries],
  [/\.xml$/, xmlEntries],
  [/\.gradle(\.kts)?$/, (text) => gradleEntries(outline(text, 'js'), '')],
];

/** Undefined where the format is unknown or the text is not valid in it. */
export function settingsOf(path: string, text: string): Settings | undefined {
  const read = formats.find(([name]) => name.test(posix.basename(path)))?.[1];
  if (!read) return undefined;
  const settings: Settings = new Map();
  try {
    for (const [key, value] of read(text)) settings.get(key)?.push(value) ?? settings.set(key, [value]);
  } catch {
    return undefined;
  }
  return settings;
}

function flatten(value: unknown, key = ''): Entry[] {
  if (Array.isArray(value)) return value.map((each) => [key, typeof each === 'string' ? each : JSON.stringify(each)]);
  if (typeof value !== 'object' || value === null) return key ? [[key, String(value)]] : [];
  return Object.entries(value).flatMap(([name, each]) => flatten(each, key ? `${key}.${name}` : name));
}

function iniEntries(text: string): Entry[] {
  let [section, key] = ['', ''];
  return text.split(/\r?\n/).flatMap((line): Entry[] => {
    if (/^\s*([#;]|$)/.test(line)) return [];
    const [, header, name, value = line] = /^\[(.+)\]|^(\S[^=:]*?)\s*[=:](.*)/.exec(line) ?? [];
    if (header) section = `${header}.`;
    if (name) key = name;
    return header || value.trim() === '' ? [] : [[section + key, value.trim()]];
  });
}

function goEntries(text: string): Entry[] {
  return [...text.replace(/\/\/.*/g, '').matchAll(/^(\w+)[ \t]+(?:\(([^)]*)\)|(.*))/gm)].flatMap(
    ([, key = '', block, line]) =>
      (block ?? line ?? '')
        .trim()
        .split(/\s*\n\s*/)
        .map((value): Entry => [key, value]),
  );
}

function xmlEntries(text: string): Entry[] {
  const path: string[] = [];
  const tags = text.replace(/<!--[\s\S]*?-->/g, '').matchAll(/<(\/?)([\w.:-]+)([^>]*?)(\/?)>([^<]*)/g);
  return [...tags].flatMap(([, closes, name = '', attributes, empty, content]): Entry[] => {
    if (!closes) path.push(name);
    const entry: Entry = [path.join('.'), `${attributes} ${content}`.trim().replace(/\s+/g, ' ')];
    if (closes || empty) path.pop();
    return entry[1] ? [entry] : [];
  });
}

function gradleEntries(parts: Part[], prefix: string): Entry[] {
  return parts.flatMap((part): Entry[] => {
    const [name, next] = surface(part);
    const block = next === '{' ? groupsOf(part)[0] : undefined;
    return block ? gradleEntries(block.parts, `${prefix}${name}.`) : [[`${prefix}${name}`, part.text]];
  });
}
