import { findingIn, type Runner, sections, type Test, total } from './reading.ts';

const totalLine = /^total \.+ (\d+)\/(\d+)$/gm;

/** node-tap's older report: a line of dots for each file, with the TAP of those that fail below it. */
export const tapSummary: Runner = {
  name: 'node-tap',
  language: 'JavaScript',
  read(output) {
    if (!output.match(totalLine)) return undefined;
    const files = sections(output, /^(?:not ok |ok )?(?!total )(\S+) \.{2,} (\d+)\/(\d+)/gm, /^total /m);
    const failing = files.filter(({ head, body }) => head[0].startsWith('not ok') || /^ +not ok /m.test(body));
    const tests = files.map(
      (file): Test => ({ name: file.head[1] ?? '', status: failing.includes(file) ? 'failed' : 'passed' }),
    );
    const findings = failing.flatMap(({ head: [, file], body }) =>
      sections(body, /^ +not ok (?:\d+ )?(.*)$/gm, /^ +(?:ok |\.\.\.$)/m).map(({ head, body }) =>
        findingIn(`${file} > ${head[1]}`, body),
      ),
    );
    const passed = total(output, totalLine);
    const others = total(output, /^total \.+ \d+\/(\d+)$/gm) - passed;
    // What did not pass was skipped, unless it failed.
    const failed = Math.min(findings.length, others);
    return { passed, failed, skipped: others - failed, tests, findings };
  },
};
