import * as z from 'zod';
import { type Document, parseYaml } from './documents.ts';
import { attempt, Broken } from './problems.ts';
import type { Source } from './sources.ts';

/** A Markdown file's YAML head, with its lines where they were in the file, and the text below it. */
export function splitFrontMatter(source: Source): { head: Source; body: string } {
  const opening = /^\s*(?:<!--(?:(?!-->)[\s\S])*-->\s*)*---[ \t]*\n/.exec(source.text)?.[0];
  if (opening === undefined) return { head: { ...source, text: '' }, body: source.text.trim() };
  const rest = source.text.slice(opening.length);
  const closing = /^---[ \t]*$/m.exec(rest);
  if (!closing) {
    throw new Broken([
      { file: source.file, line: 1, message: 'The front matter never ends. Close it with a line of ---.' },
    ]);
  }
  const text = opening.replace(/[^\n]/g, '') + rest.slice(0, closing.index);
  return { head: { ...source, text }, body: rest.slice(closing.index + closing[0].length).trim() };
}

/**
 * Reads a head as Claude Code's users write it, which is often not YAML (`description: Use for: reviews`).
 * A key whose value does not parse keeps that value as plain text.
 */
export function parseLoosely(head: Source): Document {
  const whole = attempt(() => parseYaml(head));
  if (whole.value) return whole.value;
  const entries = [...head.text.matchAll(/^([\w-]+)[ \t]*:(.*(?:\n(?![\w-]+[ \t]*:).*)*)/gm)];
  if (entries.length === 0) throw new Broken(whole.problems);
  const values = entries.map(([text, key = '', rest = '']) => {
    const document = attempt(() => parseYaml({ ...head, text })).value;
    const parsed = z.record(z.string(), z.unknown()).safeParse(document?.value);
    return [key, parsed.success ? parsed.data[key] : rest.trim().replace(/^(["'])([\s\S]*)\1$/, '$2')];
  });
  return {
    source: head,
    value: Object.fromEntries(values),
    offsetOf: ([key]) => entries.find((entry) => entry[1] === key)?.index ?? 0,
  };
}

/** Prose, even where YAML took it for a number, a list or a map. */
export const Prose = z
  .unknown()
  .optional()
  .transform((value) => {
    if (value === undefined || value === null) return undefined;
    return (typeof value === 'string' ? value : JSON.stringify(value)).trim() || undefined;
  });

/** A name goes into file names and URIs, so one that would read as a path gives way to its file's. */
export const Name = Prose.transform((name) => (name && /^[^./\\\n][^/\\\n]*$/.test(name) ? name : undefined));

/** Names, as a list or as one string with commas or spaces. Brackets stay with their name: `Bash(git diff:*)`. */
export const Names = z
  .union([z.string(), z.array(z.string())])
  .nullish()
  .transform((value) => {
    if (value === undefined || value === null) return undefined;
    const text = [value].flat().join(',');
    return text.match(/[^\s,"'[\](]+(?:\([^)]*\))?/g) ?? [];
  });
