import { countsOf, type Finding, gist, matches, placeIn, type Runner, sections, type Test, total } from './reading.ts';

const summary = /^(?:=+ )?(?:\d+ \w+(?: \w+)?,? |no tests ran )+in [\d.]+s\b.*$/gm;
const nodeId = String.raw`([^\s:]+\.\w+(?:::[^\s[]+(?:\[.*?\](?= |$))?)?)`;

function findings(output: string): Finding[] {
  const reports = sections(output, /^_+ (?:ERROR (?:at \w+ of|collecting) )?(\S.*?) _+$/gm, /^(=|-){3,} /m);
  return matches(output, new RegExp(`^(?:FAILED|ERROR) ${nodeId}(?: - (.*))?$`, 'gm')).map(
    ([, name = '', brief = '']) => {
      const [file = '', ...titles] = name.split('::');
      const index = reports.findIndex(({ head }) => head[1] === (titles.join('.') || file));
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
  read(output) {
    const counts = output.match(summary)?.join('\n');
    if (!counts && !/^=+ short test summary info =+$/m.test(output)) return undefined;
    const failures = findings(output);
    const passed = matches(output, new RegExp(`^PASSED ${nodeId}$|^${nodeId} PASSED`, 'gm')).map(
      ([, a, b]) => a ?? b ?? '',
    );
    const failed = failures.map(({ name }) => name).filter((name) => name.includes('::'));
    const tests = [
      ...[...new Set(passed)].map((name): Test => ({ name, status: 'passed' })),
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
