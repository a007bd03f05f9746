import { type Finding, findingIn, matches, type Runner, sections, type Test, total } from './reading.ts';

const unloaded = 'Test suite failed to run';

export const jest: Runner = {
  name: 'jest',
  language: 'JavaScript',
  program: /\b(jest|react-scripts test)\b/,
  summary: /^Test Suites: .*\nTests: +.*\d+ total$|^No tests found, exiting with code/gm,
  read(output) {
    const counts = output.match(/(?<=^Test Suites: .*\n)Tests: .*/gm)?.join('\n') ?? '';
    const once = output.replace(/^Summary of all failing tests$[\s\S]*?^Test Suites:/gm, 'Test Suites:');
    const files = sections(once, /^ ?FAIL +(?:\.\/)?(.+?)(?: \([\d.]+ m?s.*\))?$/gm, /^ ?PASS |^Test Suites:/m);
    const findings = files.flatMap(({ head: [, file = ''], body }) =>
      sections(body, /^ {2}● (?!Console$)(.+)$/gm).map(({ head: [, title = ''], body }) => ({
        file,
        ...findingIn(title === unloaded ? file : `${file} > ${title.replaceAll(' › ', ' > ')}`, body),
      })),
    );
    // A test is reported once for each of its errors. Passing ones are listed only when a single file runs,
    // so their names would vanish on adding a second.
    const failed = new Set(findings.map(({ name }) => name).filter((name) => name.includes(' > ')));
    return {
      passed: total(counts, /(\d+) passed/g),
      failed: total(counts, /(\d+) failed/g),
      skipped: total(counts, /(\d+) (?:skipped|todo)/g),
      tests: [...failed].map((name): Test => ({ name, status: 'failed' })),
      findings,
    };
  },
};

export const vitest: Runner = {
  name: 'vitest',
  language: 'JavaScript',
  program: /\bvitest\b/,
  summary: /^ +Test Files {2}.*\n +Tests {2}|^No test files found, exiting with code/gm,
  read(output) {
    const counts = matches(output, /^ +Test Files {2}.*\n(.*)/gm)
      .map(([, tests]) => tests)
      .join('\n');
    const failures = sections(output, /^ FAIL {2}(.+?)(?: \[ .* \])?$/gm, /^⎯{3,}/m);
    // Tests that failed in the same way are listed together, above one error.
    const findings = failures.map(({ head }, index) =>
      findingIn(head[1] ?? '', failures.find(({ body }, at) => at >= index && body.trim() !== '')?.body ?? ''),
    );
    const unhandled = sections(
      output,
      /^⎯+ (Unhandled Rejection|Uncaught Exception|Unhandled Error) ⎯+$/gm,
      /^⎯{3,}|^This error/m,
    );
    // Only the verbose reporter lists every test; the default one lists some, depending on their speed.
    const listed = matches(output, /^ ([✓↓]) (\S.* > .+?)(?: \d+ms)?$/gm).map(
      ([, mark, name = '']): Test => ({ name, status: mark === '✓' ? 'passed' : 'skipped' }),
    );
    const failed = findings
      .filter(({ name }) => name.includes(' > '))
      .map(({ name }): Test => ({ name, status: 'failed' }));
    return {
      passed: total(counts, /(\d+) (?:passed|expected fail)/g),
      failed: total(counts, /(\d+) failed/g),
      skipped: total(counts, /(\d+) (?:skipped|todo)/g),
      tests: [...listed, ...failed],
      findings: [...findings, ...unhandled.map(({ head, body }) => findingIn(head[1] ?? '', body))],
    };
  },
};

/** The spec reporter's tree, in which a line with no mark is a suite. */
function mochaTests(listing: string): Test[] {
  const suites: string[] = [];
  const tests: Test[] = [];
  const lines = matches(listing, /^((?: {2})+)(?:([✔✓√-]|\d+\)) )?(\S.*?)(?: \(\d+ms\))?$/gm);
  for (const [index, [, indent = '', mark, title = '']] of lines.entries()) {
    const depth = indent.length / 2 - 1;
    const opensSuite = (lines[index + 1]?.[1]?.length ?? 0) === indent.length + 2;
    if (!mark && !opensSuite) continue;
    suites.splice(depth);
    if (!mark) suites.push(title);
    else if (!mark.endsWith(')'))
      tests.push({ name: [...suites, title].join(' > '), status: mark === '-' ? 'skipped' : 'passed' });
  }
  return tests;
}

function mochaFindings(epilogue: string): Finding[] {
  return sections(epilogue, /^ {2}\d+\) ((?:.*\n {5}){0,20}?.*):$/gm).map(({ head: [, titles = ''], body }) =>
    findingIn(titles.replace(/\n +/g, ' > '), body),
  );
}

export const mocha: Runner = {
  name: 'mocha',
  language: 'JavaScript',
  program: /\b_?mocha\b/,
  summary: /^ {2}\d+ passing \(\d+\w+\)$/gm,
  read(output) {
    const epilogues = sections(output, mocha.summary, /^> /m);
    const counts = output.match(/^ {2}\d+ passing \(.*(\n {2}\d+ \w+$)*/gm)?.join('\n') ?? '';
    const failures = epilogues.flatMap(({ body }) => mochaFindings(body));
    const listings = output.split(mocha.summary).slice(0, -1);
    return {
      passed: total(counts, /(\d+) passing/g),
      failed: total(counts, /(\d+) failing/g),
      skipped: total(counts, /(\d+) pending/g),
      tests: [...listings.flatMap(mochaTests), ...failures.map(({ name }): Test => ({ name, status: 'failed' }))],
      findings: failures,
    };
  },
};

/** Titles gain their file's name as a prefix once there is a second file. */
const short = (title: string) => title.split(' › ').at(-1) ?? title;

export const ava: Runner = {
  name: 'ava',
  language: 'JavaScript',
  program: /\bava\b/,
  summary: /^ {2}─\n\n {2}\d+ (tests?|hooks?|uncaught|known)/gm,
  read(output) {
    const listed = matches(output, /^ {2}(✔|- \[(?:skip|todo)\]) (.+?)(?: \([\d.]+m?s\))?$/gm).map(
      ([, mark, title = '']): Test => ({ name: short(title), status: mark === '✔' ? 'passed' : 'skipped' }),
    );
    // In the list a failing test's title runs on into its message, so the title is taken from its details.
    const failedLines = matches(output, /^ {2}✘ \[fail\]: (.+)$/gm).map(([, line = '']) => line);
    const findings = output.split(/^ {2}─$|\n{4}/m).flatMap((details) => {
      const [title = '', ...rest] = details.trim().split('\n');
      if (title === '' || !failedLines.some((line) => line.startsWith(title))) return [];
      const text = rest.join('\n').replace(/^ +(\d+:( .*)?|\S+:\d+)$/gm, '');
      return [findingIn(short(title), text.replace(/› (file:\/\/)?/g, 'at '))];
    });
    return {
      passed:
        total(output, /^ {2}(\d+) (?:tests? passed|known failures?)/gm) ||
        listed.filter(({ status }) => status === 'passed').length,
      failed: total(output, /^ {2}(\d+) (?:tests?|hooks?) failed/gm),
      skipped: total(output, /^ {2}(\d+) tests? (?:skipped|todo)/gm),
      tests: [...listed, ...findings.map(({ name }): Test => ({ name, status: 'failed' }))],
      findings,
    };
  },
};

export const uvu: Runner = {
  name: 'uvu',
  language: 'JavaScript',
  program: /\buvu\b/,
  summary: /[•✘] +\(\d+ \/ \d+\)$|^ {2}Total: +\d+\n {2}Passed: +\d+/gm,
  read(output) {
    const findings = sections(output, /^ +FAIL +(?:(\S.*?) +)?"(.+)"$/gm, /^\S|^ {2}Total:/m).map(
      ({ head: [, suite, title], body }) => findingIn([suite, title].filter(Boolean).join(' > '), body),
    );
    // It stops at the first suite that fails, sometimes with no summary.
    const progress = output.match(/[•✘] +\(\d+ \/ \d+\)$/gm)?.join('\n');
    return {
      passed: total(progress ?? '', /\((\d+) \//g),
      failed: findings.length,
      skipped: total(output, /^ {2}Skipped: +(\d+)$/gm),
      tests: findings.map(({ name }) => ({ name, status: 'failed' })),
      findings,
    };
  },
};

const statuses: Record<string, Test['status']> = { pass: 'passed', fail: 'failed' };

export const bun: Runner = {
  name: 'bun',
  language: 'JavaScript',
  program: /\bbun test\b/,
  summary: /^Ran \d+ tests? across \d+ files?/gm,
  read(output) {
    // The closing lists repeat what failed or was skipped.
    const once = output.replace(/^\d+ tests? (failed|skipped|todo):\n(\(.*\n)+/gm, '');
    const lines = sections(once, /^\((pass|fail|skip|todo)\) (.+?)(?: \[[\d.]+m?s\])?$/gm);
    const tests = lines.map(({ head: [, mark = '', name = ''] }) => ({ name, status: statuses[mark] ?? 'skipped' }));
    const findings = tests.flatMap(({ name, status }, index) => {
      // An error is printed above its test.
      const above = lines[index - 1]?.body ?? once.slice(0, lines[0]?.head.index);
      return status === 'failed' ? [findingIn(name, above.slice(Math.max(0, above.search(/^\w*error: /im))))] : [];
    });
    return {
      passed: total(output, /^ +(\d+) pass$/gm),
      failed: total(output, /^ +(\d+) fail$/gm),
      skipped: total(output, /^ +(\d+) (?:skip|todo)$/gm),
      tests,
      findings,
    };
  },
};
