import { findingIn, matches, type Runner, type Test, total } from './reading.ts';

/** Titles gain their file's name as a prefix once there is a second file. */
const short = (title: string) => title.split(' › ').at(-1) ?? title;

export const ava: Runner = {
  name: 'ava',
  language: 'JavaScript',
  read(output) {
    if (!/^ {2}─\n\n {2}\d+ (tests?|hooks?|uncaught|known)/m.test(output)) return undefined;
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
