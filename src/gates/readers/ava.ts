import { findingIn, matches, type Runner, type Test, total } from './reading.ts';

export const ava: Runner = {
  name: 'ava',
  language: 'JavaScript',
  read(output) {
    if (!/^ {2}─$/m.test(output) || !/^ {2}\d+ (tests? (passed|failed|skipped)|uncaught exceptions?)/m.test(output)) {
      return undefined;
    }
    const listed = matches(output, /^ {2}(✔|✘ \[fail\]:|- \[(?:skip|todo)\]) (.+?)(?: \([\d.]+m?s\))?$/gm);
    const details = output.slice(output.search(/^ {2}─$/m)).split(/^ {2}─$|\n{4}/m);
    // In the list a failing test's title runs on into its message, so take the title from its details.
    const failedLines = listed.filter(([, mark]) => mark?.startsWith('✘')).map(([, , line = '']) => line);
    const findings = details.flatMap((text) => {
      const [title = '', ...rest] = text.trim().split('\n');
      const failed = title !== '' && failedLines.some((line) => line.startsWith(title));
      return failed
        ? [findingIn(title, rest.filter((line) => !/^ +(\d+:( |$)|› |\S+:\d+$)/.test(line)).join('\n'))].map(
            (finding) => ({ ...findingIn(title, rest.join('\n')), message: finding.message }),
          )
        : [];
    });
    const others = listed.filter(([, mark]) => !mark?.startsWith('✘'));
    // Titles gain their file's name as a prefix once there is a second file.
    const short = (title: string) => title.split(' › ').at(-1) ?? title;
    return {
      passed: total(output, /^ {2}(\d+) (?:tests? passed|known failures?)/gm),
      failed: total(output, /^ {2}(\d+) (?:tests?|hooks?) failed/gm),
      skipped: total(output, /^ {2}(\d+) tests? (?:skipped|todo)/gm),
      tests: [
        ...others.map(
          ([, mark, title = '']): Test => ({ name: short(title), status: mark === '✔' ? 'passed' : 'skipped' }),
        ),
        ...findings.map(({ name }): Test => ({ name: short(name), status: 'failed' })),
      ],
      findings: findings.map((finding) => ({ ...finding, name: short(finding.name) })),
    };
  },
};
