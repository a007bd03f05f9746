import {
  countsOf,
  type Finding,
  gist,
  matches,
  placeIn,
  type Runner,
  sections,
  type Test,
  total,
  tracebackPlace,
} from './reading.ts';

const summary = /^(?:=+ )?(?:\d+ \w+(?: \w+)?,? |no tests ran )+in [\d.]+s\b.*$/gm;
const nodeId = String.raw`([^\s:]+\.\w+(?:::[^\s[]+(?:\[.*?\](?= |$))?)?)`;

function findings(output: string): Finding[] {
  const reports = sections(output, /^_+ (?:ERROR (?:at \w+ of|collecting) )?(\S.*?) _+$/gm, /^(=|-){3,} /m);
  return matches(output, new RegExp(`^(?:FAILED|ERROR|SUBFAILED(.*?)) ${nodeId}(?: - (.*))?$`, 'gm')).map(
    ([, subtest, name = '', brief = '']) => {
      const [file = '', ...titles] = name.split('::');
      const index = reports.findIndex(
        ({ head }) => head[1] === (titles.join('.') || file) + (subtest ? ` ${subtest}` : ''),
      );
      const report = index < 0 ? '' : (reports.splice(index, 1)[0]?.body ?? '');
      const errors = matches(report, /^E +(.*)$/gm).map(([, line]) => line);
      const frames = report.match(/^\S+:\d+:/gm) ?? [];
      return { name, file, ...placeIn(frames.reverse().join('\n')), message: gist(errors.join('\n') || brief) };
    },
  );
}

export const pytest: Runner = {
  name: 'pytest',
  language: 'Python',
  program: /\bpy\.?test\b/,
  summary: new RegExp(`${summary.source}|^=+ short test summary info =+$`, 'gm'),
  read(output) {
    const counts = output.match(summary)?.join('\n');
    const failures = findings(output).filter(({ message }) => !/^contains \d+ failed subtest/.test(message));
    const passed = matches(output, new RegExp(`^PASSED ${nodeId}$|^${nodeId} PASSED`, 'gm')).map(
      ([, a, b]) => a ?? b ?? '',
    );
    const failed = failures.map(({ name }) => name).filter((name) => name.includes('::'));
    const tests = [
      // A unittest case whose subtest failed is also listed as passed.
      ...[...new Set(passed)]
        .filter((name) => !failed.includes(name))
        .map((name): Test => ({ name, status: 'passed' })),
      ...[...new Set(failed)].map((name): Test => ({ name, status: 'failed' })),
    ];
    // With -qq it prints no totals.
    if (!counts) return { ...countsOf(tests), tests, findings: failures };
    return {
      passed: total(counts, /(\d+) x?passed/g),
      failed: total(counts, /(\d+) (?:failed|error)/g),
      skipped: total(counts, /(\d+) (?:skipped|xfailed|deselected)/g),
      tests,
      findings: failures,
    };
  },
};

/** Before 3.11 the part in brackets stops at the class. */
const fullName = (method = '', owner = '') => (owner.endsWith(`.${method}`) ? owner : `${owner}.${method}`);

export const unittest: Runner = {
  name: 'unittest',
  language: 'Python',
  program: /\bunittest\b|\bmanage\.py test\b/,
  summary: /^Ran \d+ tests? in [\d.]+s$/gm,
  read(output) {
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
    // So are skipped ones, each on an indented line, with its test's docstring on the next.
    const subtestSkip = /^ {2}\w+ \([\w.]+\) .*?(?:\n.*)?? \.\.\. skipped.*/gm;
    const listed = sections(output.replace(subtestSkip, ''), /^(\w+) \(([\w.]+)\)(?= \.\.\. |$)/gm, /^[-=]{70}$/m)
      .map(
        ({ head: [, method, owner], body }): Test => ({
          name: fullName(method, owner),
          status: /\.\.\. (skipped|expected failure)/.test(body) ? 'skipped' : 'passed',
        }),
      )
      .filter(({ name }) => !failed.has(name));
    const skipped = total(endings, /(?:skipped|expected failures)=(\d+)/g) - (output.match(subtestSkip)?.length ?? 0);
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
