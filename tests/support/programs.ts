import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { test } from 'vitest';

const onPath = (program: string) =>
  (process.env.PATH ?? '').split(delimiter).some((folder) => existsSync(join(folder, program)));

/** `test`, skipped by name where a program is missing. With GATECHART_TEST_ALL set, nothing is skipped. */
export function needs(...programs: string[]) {
  const missing = programs.filter((program) => !onPath(program));
  if (missing.length === 0 || process.env.GATECHART_TEST_ALL) return test;
  return (name: string, body) => {
    console.warn(`Skipped, needs ${missing.join(' and ')}: ${name}`);
    test.skip(name, body);
  };
}
