import { findingIn, matches, type Runner, sections, type Test, total } from './reading.ts';

export const vitest: Runner = {
  name: 'vitest',
  language: 'JavaScript',
  read(output) {
    const summaries = output.match(/^ +Test Files {2}.*\n +Tests {2}.*/gm)?.map((lines) => lines.split('\n')[1]);
    if (!summaries && !/^No test files found, exiting with code/m.test(output)) return undefined;
    const counts = summaries?.join('\n') ?? '';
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
