import { gist, matches, placeIn, type Runner, sections, type Test, total } from './reading.ts';

/** The innermost frame of a Python traceback that lies in the project. */
export function tracebackPlace(text: string): { file?: string; line?: number } {
  const frames = matches(text, /^ +File "(.+)", line (\d+)/gm).map(([, file, line]) => `${file}:${line}`);
  return placeIn(frames.reverse().join('\n'));
}

/** Before 3.11 the part in brackets stops at the class. */
const fullName = (method = '', owner = '') => (owner.endsWith(`.${method}`) ? owner : `${owner}.${method}`);

export const unittest: Runner = {
  name: 'unittest',
  language: 'Python',
  read(output) {
    if (!/^Ran \d+ tests? in [\d.]+s$/m.test(output)) return undefined;
    const endings = output.match(/^(OK|FAILED|NO TESTS RAN) \(.*\)$/gm)?.join('\n') ?? '';
    const findings = sections(output, /^={70}\n(?:FAIL|ERROR): (\S+) \((\S+)\).*\n(?:.*\n)??-{70}$/gm, /^-{70}$/m).map(
      ({ head: [, method, owner], body }) => ({
        name: fullName(method, owner),
        ...tracebackPlace(body),
        message: gist(body.split(/^ +File ".*\n(?: {4}.*\n)*/m).at(-1) ?? ''),
      }),
    );
    // Failing subtests are counted one by one, but their test ran once.
    const failed = new Set(findings.map(({ name }) => name));
    const listed = sections(output, /^(\w+) \(([\w.]+)\)(?= \.\.\. |$)/gm, /^[-=]{70}$/m)
      .map(
        ({ head: [, method, owner], body }): Test => ({
          name: fullName(method, owner),
          status: /\.\.\. (skipped|expected failure)/.test(body) ? 'skipped' : 'passed',
        }),
      )
      .filter(({ name }) => !failed.has(name));
    const skipped = total(endings, /(?:skipped|expected failures)=(\d+)/g);
    return {
      passed: Math.max(0, total(output, /^Ran (\d+) tests? in/gm) - failed.size - skipped),
      failed: failed.size,
      skipped,
      tests: [
        ...listed,
        ...[...failed]
          .filter((name) => !name.includes('_FailedTest'))
          .map((name): Test => ({ name, status: 'failed' })),
      ],
      findings,
    };
  },
};
