import { testName } from '../syntax/names.ts';
import { groupsOf, outline, type Part } from '../syntax/outline.ts';
import type { Language } from '../syntax/tokens.ts';

const inlineTest =
  /^(# \[ [^\]]* \] )*# \[ (cfg \( (all \( )?test\b|(\w+ :: )?(rs)?test\b)|^if \( import \. meta \. vitest/;

/** The tests inside a source file: Rust's test modules and functions, and Vitest's in-source blocks. */
export function inlineTests(parts: Part[]): Part[] {
  return parts.flatMap((part) => {
    if (inlineTest.test(part.text)) return [part];
    return /^(pub )?mod /.test(part.text) ? groupsOf(part).flatMap((group) => inlineTests(group.parts)) : [];
  });
}

export function withoutInlineTests(parts: Part[]): Part[] {
  return parts.filter(({ text }) => !inlineTest.test(text));
}

/** The new source, with its inline tests as they were. */
export function withOriginalTests(before: string, after: string, language: Language): string {
  const [oldLines, lines] = [before.split('\n'), after.split('\n')];
  const blocks = (source: string) => inlineTests(outline(source, language)).filter(({ text }) => text.endsWith('}'));
  const originals = blocks(before);
  for (const now of blocks(after).reverse()) {
    const index = originals.findLastIndex((old) => testName(old) === testName(now));
    const [old] = index < 0 ? [] : originals.splice(index, 1);
    if (old) lines.splice(now.line - 1, now.lastLine - now.line + 1, ...oldLines.slice(old.line - 1, old.lastLine));
  }
  return lines.join('\n');
}
