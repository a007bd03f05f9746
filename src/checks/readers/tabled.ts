// Runners with no report of their own, whose text is regular enough for a row of patterns each.
import type { Language } from '../toolchains/toolchain.ts';
import { gist, matches, placeIn, type Runner, sections, type Test, total } from './reading.ts';

interface Layout {
  name: string;
  language?: Language;
  program: RegExp;
  summary: RegExp;
  /** Numbers in the summary. */
  all: RegExp;
  failed: RegExp;
  skipped: RegExp;
  /** A line for a test that passed, with its name as the first group. */
  pass?: RegExp;
  /** The heading of a failure, likewise, and where its text ends. */
  failure: RegExp;
  end: RegExp;
}

const layouts: Layout[] = [
  {
    name: 'minitest',
    program: /\brails test\b/,
    summary: /^\d+ runs, \d+ assertions, .*/gm,
    all: /(\d+) runs/g,
    failed: /(\d+) (?:failures|errors)/g,
    skipped: /(\d+) skips/g,
    pass: /^(\S.*#.+) = [\d.]+ s = \.$/gm,
    failure: /^(?: +\d+\) )?(?:Failure|Error):\n(.+?)(?=(?: \[.*\])?:$)/gm,
    end: /^ +\d+\) |^\d+ runs/m,
  },
  {
    name: 'rspec',
    program: /\brspec\b/,
    summary: /^\d+ examples?, \d+ failures?.*/gm,
    all: /(\d+) example(?!s$)/gm,
    failed: /(\d+) failure/g,
    skipped: /(\d+) pending/g,
    failure: /^ {2}\d+\) (.+)$(?=\n +(?:Failure\/Error|Got \d+ ))/gm,
    end: /^\S/m,
  },
  {
    name: 'ExUnit',
    program: /\bmix (test|coveralls)\b/,
    summary: /^(\d+ (doctests?|propert(y|ies)|tests?), )+\d+ failures?.*/gm,
    all: /(\d+) (?:doctest|propert|test)/g,
    failed: /(\d+) (?:failure|invalid)/g,
    skipped: /(\d+) (?:skipped|excluded(?!\)))/g,
    failure: /^ +\d+\) ((?:doctest|property|test) .+)$/gm,
    end: /^\S/m,
  },
  {
    name: 'nextest',
    language: 'Rust',
    program: /\bnextest\b/,
    summary: /^ +Summary \[.*/gm,
    all: /(\d+) (?:tests? run|skipped)/g,
    failed: /(\d+) (?:failed|timed out)/g,
    skipped: /(\d+) skipped/g,
    pass: /^ +(?:PASS|LEAK) \[.*?\] (?:\([ \d/]+\) )?(.+)/gm,
    failure: /^ +(?:FAIL|TIMEOUT|SIG\w+) \[.*?\] (?:\([ \d/]+\) )?(.+)\n(?: {2}stdout ─+\n(?:(?: {4}.*)?\n)*)?/gm,
    end: /^ +(stack backtrace|note: |PASS \[)|^─/m,
  },
  {
    name: 'dotnet',
    program: /\bdotnet (vs)?test\b/,
    summary: /^(Passed|Failed)! +- Failed: .*|^Total tests: \d+(\n +\w+: \d+$)*/gm,
    all: /Total(?: tests)?: +(\d+)/g,
    failed: /Failed: +(\d+)/g,
    skipped: /Skipped: +(\d+)/g,
    pass: /^ {2}Passed (.+?)(?: \[[^\]]*\])?$/gm,
    failure: /^ {2}Failed (.+?)(?: \[[^\]]*\])?\n {2}Error Message:$/gm,
    end: /^ {2}(Passed|Skipped) |^(Failed!|Test Run|Total tests)/m,
  },
  {
    name: 'phpunit',
    program: /\bphpunit\b/,
    summary: /^OK \(\d+ tests?, .*|^Tests: \d+, Assertions: .*/gm,
    all: /(?:Tests: |OK \()(\d+)/g,
    failed: /(?:Failures|Errors): (\d+)/g,
    skipped: /(?:Skipped|Incomplete): (\d+)/g,
    failure: /^\d+\) (\S+::.+)$/gm,
    end: /^(--|FAILURES!|ERRORS!)$/m,
  },
];

export const tabledRunners = layouts.map(
  (layout): Runner => ({
    ...layout,
    read(output) {
      const counts = output.match(layout.summary)?.join('\n') ?? '';
      const [all, failed, skipped] = [
        total(counts, layout.all),
        total(counts, layout.failed),
        total(counts, layout.skipped),
      ];
      const told = (failed > 0 ? sections(output, layout.failure, layout.end) : []).map(
        ({ head: [, name = ''], body }) => ({
          name,
          ...placeIn(body.replaceAll(':line ', ':')),
          message: gist(body.replace(/^ \[.*\]:$|^:$/m, '')),
        }),
      );
      // Some list their failures again at the end.
      const findings = told.filter(({ name }, index) => told.findIndex((other) => other.name === name) === index);
      const passes = layout.pass ? matches(output, layout.pass) : [];
      const tests = [
        ...passes.map(([, name = '']): Test => ({ name, status: 'passed' })),
        ...findings.map(({ name }): Test => ({ name, status: 'failed' })),
      ];
      return { passed: all - failed - skipped, failed, skipped, tests, findings };
    },
  }),
);
