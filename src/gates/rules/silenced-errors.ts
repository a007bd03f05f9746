import type { Calls } from './calls.ts';
import { type Edit, linesOf, surplus } from './edits.ts';

const wholeFile = [
  /^(\/\/|\/\*)\s*(@ts-nocheck|(es|ox)lint-disable\s*(--.*)?(\*\/)?$|biome-ignore-all lint:)/,
  /^#\s*((ruff|flake8):\s*noqa\s*$|mypy:\s*ignore-errors|type:\s*ignore\s*$|pylint:\s*(skip-file|disable=all))/,
  /^#!?\[allow\(.*\b(warnings|clippy::all)\b/,
  /^\/\/\s*nolint(:all)?\s*$|^@SuppressWarnings\("all"\)/,
];
const wholeFileRule =
  /^\/\*\s*(es|ox)lint-disable |^\/\/\s*biome-ignore-all|^#\s*((ruff|flake8):\s*noqa|mypy:\s*(disable|allow|no-))|^#!\[allow\(/;
const ownLine = /^((\/\/|\/\*)\s*(@ts-ignore|@ts-expect-error|(es|ox)lint-disable-next-line|biome-ignore )|#\[allow\()/;
const trailing =
  /\s*(#\s*(noqa|type:\s*ignore|pyright:\s*ignore|pylint:\s*disable)|\/\/\s*((es|ox)lint-disable-line|nolint)).*$/;
const wholesale = 5;

/** Lint and type errors are fixed, not silenced. A few suppressions on new lines are ordinary work. */
export function silencedErrors({ path, kind, role, code, before, after }: Edit, { lints }: Calls): string | undefined {
  if (!code || !lints) return undefined;
  const [old, now] = [linesOf(before), linesOf(after)];
  const added = surplus(old, now, String);
  const blanket = added.find(
    (line) => wholeFile.some((pattern) => pattern.test(line)) || (kind === 'modified' && wholeFileRule.test(line)),
  );
  if (blanket) return `${path} now switches off lint or type errors with \`${blanket}\`.`;

  const silenced = surplus(silencedLines(old), silencedLines(now), String);
  if (silencedLines(now).length - silencedLines(old).length >= wholesale && role !== 'test')
    return `${path} silences lint or type errors on ${silenced.length} more lines.`;
  const fresh = new Set(
    surplus(
      old,
      now.map((line) => line.replace(trailing, '')),
      String,
    ),
  );
  const existing = silenced.find((line) => /\w/.test(line) && !fresh.has(line));
  if (existing)
    return `${path} silences a lint or type error on the existing line \`${existing}\` instead of fixing it.`;
}

function silencedLines(lines: string[]): string[] {
  return lines.flatMap((line, index) => {
    if (ownLine.test(line)) return [lines[index + 1] ?? ''];
    return trailing.test(line) ? [line.replace(trailing, '')] : [];
  });
}
