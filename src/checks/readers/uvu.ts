import { findingIn, type Runner, sections, total } from './reading.ts';

export const uvu: Runner = {
  name: 'uvu',
  language: 'JavaScript',
  read(output) {
    const findings = sections(output, /^ +FAIL +(?:(\S.*?) +)?"(.+)"$/gm, /^\S|^ {2}Total:/m).map(
      ({ head: [, suite, title], body }) => findingIn([suite, title].filter(Boolean).join(' > '), body),
    );
    // It stops at the first suite that fails, sometimes with no summary.
    const progress = output.match(/[•✘] +\(\d+ \/ \d+\)$/gm)?.join('\n');
    if (!progress && !/^ {2}Total: +\d+\n {2}Passed: +\d+/m.test(output)) return undefined;
    return {
      passed: total(progress ?? '', /\((\d+) \//g),
      failed: findings.length,
      skipped: total(output, /^ {2}Skipped: +(\d+)$/gm),
      tests: findings.map(({ name }) => ({ name, status: 'failed' })),
      findings,
    };
  },
};
