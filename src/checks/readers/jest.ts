import { findingIn, type Runner, sections, type Test, total } from './reading.ts';

const unloaded = 'Test suite failed to run';

export const jest: Runner = {
  name: 'jest',
  language: 'JavaScript',
  read(output) {
    const counts = output.match(/^Tests: +.*\d+ total$/gm)?.join('\n');
    if (!counts && !/^No tests found, exiting with code/m.test(output)) return undefined;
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
      passed: total(counts ?? '', /(\d+) passed/g),
      failed: total(counts ?? '', /(\d+) failed/g),
      skipped: total(counts ?? '', /(\d+) (?:skipped|todo)/g),
      tests: [...failed].map((name): Test => ({ name, status: 'failed' })),
      findings,
    };
  },
};
