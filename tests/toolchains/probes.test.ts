import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { emptied, probed } from '../../src/gates/rules/analysis.ts';
import { shipped } from '../../src/installation.ts';
import { analysisOf } from '../gates/rules/reading.ts';
import { folderWith } from '../support/folders.ts';
import { needs } from '../support/programs.ts';

const tool = (name: string) => shipped('node_modules/.bin', name);

// In each source `sign` is called twice, with a positive number, and its result printed. The line marked `never` is not run.
const script = `'use strict'
function sign(a = 0) {
  try { if (a < 0) {
    return -1 // never
  } } catch { return 0 } // never
  return twice(a) / a
}
const twice = (a = 0) => a * 2
const unused = () => ({ a: 1 }) // never
`;

const languages = [
  {
    programs: [],
    path: 'a.cjs',
    source: `${script}module.exports = sign`,
    command: `node -p "f = require('./a.cjs'); f(1); 'got ' + f(2)"`,
  },
  {
    programs: [],
    path: 'a.mjs',
    source: `${script}export default sign`,
    // As on a Node that is too old to have it.
    others: {
      'main.mjs':
        "delete process.getBuiltinModule; const { default: f } = await import('./a.mjs'); f(1); console.log('got', f(2));",
    },
    command: 'node main.mjs',
  },
  {
    programs: [],
    path: 'a.js',
    source: `${script}module.exports = sign`,
    others: {
      'package.json': '{}',
      'a.test.js': "jest.mock('fs'); const f = require('./a'); test('a', () => { f(1); console.log('got', f(2)); });",
    },
    command: `${tool('jest')} --no-cache`,
  },
  {
    programs: [],
    path: 'a.ts',
    source: `${script}export { sign, unused }`,
    command: `${tool('tsc')} --strict --noImplicitReturns --noUnusedLocals --module commonjs a.ts && node -p "f = require('./a.js').sign; f(1); 'got ' + f(2)"`,
  },
  {
    programs: ['python3'],
    path: 'a.py',
    source: `"""Signs."""
from __future__ import annotations
from contextlib import suppress
def sign(a):
    try:
        with suppress(Exception) as b:
            for c in a, a:
                if c < 0:
                    return -1  # never
    except BaseException: raise  # never
    return twice(a) // a
twice = lambda a: a * 2
`,
    command: `python3 -W error -c "import a; a.sign(1); print('got', a.sign(2))"`,
  },
  {
    programs: ['go'],
    path: 'a.go',
    source: `package main
import "errors"
func sign(a int) (int, error) {
  switch { case a < 0:
    return -1, errors.New("negative") // never
  }
  return 2, nil
}`,
    others: { 'main.go': 'package main\nfunc main() { sign(1); a, _ := sign(2); println("got", a) }' },
    command: 'CGO_ENABLED=0 go run a.go main.go',
  },
  {
    programs: ['rustc'],
    path: 'a.rs',
    source: `pub fn sign(a: i8) -> Result<i8, ()> {
  if a < 0 {
    return Err(()); // never
  }
  Ok(two())
}
const fn two() -> i8 { 2 }`,
    others: {
      'main.rs':
        '#![deny(warnings, rust_2018_idioms)]\nmod a;\nfn main() { let _ = a::sign(1); println!("got {}", a::sign(2).unwrap()); }',
    },
    command: 'rustc --edition 2021 main.rs && ./main',
  },
  {
    programs: ['javac'],
    path: 'A.java',
    source: `class A {
  final int two;
  A() { this(2); }
  A(int two) { this.two = two; }
  int sign(int a) {
    if (a < 0) {
      return -1; // never
    }
    return two;
  }
}`,
    others: {
      'Main.java':
        'class Main { public static void main(String[] a) { new A().sign(1); System.out.println("got " + new A().sign(2)); } }',
    },
    command: 'javac -Xlint:all -Werror *.java && java Main',
  },
];

for (const { programs, path, source, others, command } of languages) {
  needs(...programs)(`${path} runs probed, and emptied`, async () => {
    const outputOf = (files: Map<string, string>) => {
      const cwd = folderWith({ ...others, ...Object.fromEntries(files) });
      const { status, stdout, stderr } = spawnSync(command, { cwd, shell: true, encoding: 'utf8' });
      expect(status, stdout + stderr).toBe(0);
      return stdout + stderr;
    };
    const analysis = await analysisOf({ [path]: [undefined, source] });
    const marks = join(folderWith(), "it's é");
    const files = probed(analysis, marks);
    expect(outputOf(files)).toContain('got 2');

    const ids = readFileSync(marks, 'utf8').trim().split('\n').map(Number);
    const linesSaying = (text: string) =>
      text.split('\n').flatMap((line, index) => (line.endsWith('never') ? index + 1 : []));
    expect(ids).toEqual([...new Set(ids)]);
    expect(analysis.probes.filter(({ id }) => !ids.includes(id)).map(({ line }) => line)).toEqual(linesSaying(source));
    expect(linesSaying(files.get(path))).toEqual(linesSaying(source));

    expect(outputOf(emptied(analysis, analysis.functions))).toMatch(/got (0|undefined|None)/);
  });
}
