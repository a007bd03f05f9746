import { posix } from 'node:path';
import { parseXml, XmlElement } from '@rgrove/parse-xml';
import { parse as parseJson } from 'jsonc-parser';
import { parse as parseToml } from 'smol-toml';
import { parse as parseYaml } from 'yaml';
import { attempt } from '../../refusal.ts';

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
  [
    /\.(xml|[cf]sproj|props|targets)$/,
    (text) => (text === '' ? [] : xmlEntries(parseXml(text, { ignoreUndefinedEntities: true }).children, '')),
  ],
  [/\.gradle(\.kts)?$/, gradleEntries],
  [/^CMakeLists\.txt$/, cmakeEntries],
];

/** Undefined where the format is unknown or the text is not valid in it. */
export function settingsOf(path: string, text: string): Settings | undefined {
  const read = formats.find(([name]) => name.test(posix.basename(path)))?.[1];
  const entries = read && attempt(() => read(text));
  if (!entries) return undefined;

  const settings: Settings = new Map();
  for (const [key, value] of entries) settings.get(key)?.push(value) ?? settings.set(key, [value]);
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

/** Each argument is a value of its command. */
function cmakeEntries(text: string): Entry[] {
  const commands = text.replace(/#\[\[[\s\S]*?\]\]|#.*/g, '').matchAll(/(\w+)\s*\(([^()]*)/g);
  return [...commands].flatMap(([, name = '', words = '']) =>
    words
      .trim()
      .split(/\s+/)
      .map((word): Entry => [name.toLowerCase(), word]),
  );
}

function xmlEntries(nodes: unknown[], prefix: string): Entry[] {
  return nodes
    .filter((node) => node instanceof XmlElement)
    .flatMap(({ name, attributes, children, text }): Entry[] => {
      const key = prefix + name;
      const isLeaf = !children.some((child) => child instanceof XmlElement);
      const own = [...Object.entries(attributes).flat(), ...(isLeaf ? [text.trim().replace(/\s+/g, ' ')] : [])];
      return [...own.filter(Boolean).map((value): Entry => [key, value]), ...xmlEntries(children, `${key}.`)];
    });
}

/**
 * There is no grammar for Gradle, so each line is a setting, under the blocks that are open. A line that may be more
 * than one statement, or hide the lines after it, is a setting of the whole file.
 */
function gradleEntries(text: string): Entry[] {
  const open: string[] = [];
  return text.split('\n').flatMap((written): Entry[] => {
    const line = written.trim();
    if (line === '' || line.startsWith('//')) return [];
    const code = line.replace(/\$\{[\w.]+\}|(?<=['")])\s+\/\/[^'"]*$|;$/g, '');
    const name = /^\w*/.exec(code)?.[0] ?? '';
    const isPlain = code === '}' || !/[{};]|\/\*|\*\/|'{3}|"{3}/.test(code.replace(/\{$/, ''));
    const key = isPlain ? [...open, name].filter(Boolean).join('.') : '';
    for (const brace of code.match(/[{}]/g) ?? []) brace === '{' ? open.push(name) : open.pop();
    return isPlain && code === '}' ? [] : [[key || line, line]];
  });
}
