import { readFileSync } from 'node:fs';
import { shipped } from '../installation.ts';

/** The build's list of `[YAML text, its value]`. A cold YAML parser would be most of the cost of loading a built-in. */
export const preparsedFile = shipped('dist', 'built-ins.json');

function read(): Map<string, unknown> {
  try {
    return new Map(JSON.parse(readFileSync(preparsedFile, 'utf8')));
  } catch {
    return new Map();
  }
}

let values: Map<string, unknown> | undefined;

/** The value of this YAML, if the build saw exactly this text. A file edited since is simply not found. */
export function preparsed(text: string): unknown {
  values ??= read();
  return values.get(text);
}
