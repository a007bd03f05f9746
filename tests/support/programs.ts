import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { test } from 'vitest';

const onPath = (program: string) =>
  (process.env.PATH ?? '').split(delimiter).some((folder) => existsSync(join(folder, program)));

/** Some systems ship these, yet deny them the user namespaces that they need. */
const probes = { unshare: ['-rm', 'true'], bwrap: ['--unshare-user', '--ro-bind', '/', '/', 'true'] };
const works = (program: string) =>
  onPath(program) && (!probes[program] || spawnSync(program, probes[program]).status === 0);

/** `test`, skipped by name where a program is missing. With GATECHART_TEST_ALL set, nothing is skipped. */
export function needs(...programs: string[]) {
  const missing = programs.filter((program) => !works(program));
  if (missing.length === 0 || process.env.GATECHART_TEST_ALL) return test;
  return (name: string, body) => {
    console.warn(`Skipped, needs ${missing.join(' and ')}: ${name}`);
    test.skip(name, body);
  };
}
