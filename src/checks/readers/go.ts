import { posix } from 'node:path';
import { countsOf, type Finding, gist, matches, placeIn, type Runner, sections, type Test } from './reading.ts';

const packageLine = /^(ok {2}|FAIL|\? {3})\t(\S+)(.*)$/gm;
const statuses: Record<string, Test['status']> = { PASS: 'passed', FAIL: 'failed' };

/** With -v a test's output follows its `=== RUN` line; without, its `--- FAIL` line. A panic follows either. */
function printedByTest(text: string): Map<string, string> {
  const printed = new Map<string, string>();
  const parts = sections(text, /^ *(?:=== \w+ +|--- \w+: )(\S+).*$/gm, /^(FAIL|PASS|exit status \d+)$/m);
  for (const {
    head: [, title = ''],
    body,
  } of parts)
    printed.set(title, (printed.get(title) ?? '') + body);
  return printed;
}

function readPackage(path: string, folder: string, text: string): { tests: Test[]; findings: Finding[] } {
  const results = matches(text, /^ *--- (PASS|FAIL|SKIP): (\S+) \(/gm).map(([, word = '', title = '']) => ({
    title,
    status: statuses[word] ?? 'skipped',
  }));
  const failed = results.filter(({ status }) => status === 'failed').map(({ title }) => title);
  const parents = new Set(failed.map((title) => posix.dirname(title)));
  const outputs = printedByTest(text);
  const findings = failed
    .filter((title) => !parents.has(title))
    .map((title) => {
      const printed = outputs.get(title) ?? '';
      const message = printed.replace(/^ +\S+\.go:\d+: |^goroutine \d+ [\s\S]*/gm, '');
      // The testing package gives a file's bare name; a panic gives its path.
      const place = placeIn(printed.replace(/^ +(?=[^\s/]+\.go:\d+: )/gm, `${folder}/`));
      return { name: `${path} > ${title}`, ...place, message: gist(message) };
    });
  return { tests: results.map(({ title, status }) => ({ name: `${path} > ${title}`, status })), findings };
}

export const go: Runner = {
  name: 'go',
  language: 'Go',
  program: /\bgo test\b/,
  summary: packageLine,
  read(output, folder) {
    const module = /^module\s+(\S+)/m.exec(folder.text('go.mod'))?.[1] ?? '';
    const packages = sections(output, packageLine).map(({ head: [, word, path = '', rest = ''], head }, index, all) => {
      const read = readPackage(
        path,
        `./${path.replace(module, '')}`,
        all[index - 1]?.body ?? output.slice(0, head.index),
      );
      // Without -v, all that is known of a package is that its tests passed.
      const quiet = read.tests.length === 0 && word?.startsWith('ok') && !rest.includes('no tests to run');
      return { ...read, unnamed: quiet && !/^=== RUN /m.test(output) };
    });
    const tests = packages.flatMap((each) => each.tests);
    const counts = countsOf(tests);
    const passed = counts.passed + packages.filter(({ unnamed }) => unnamed).length;
    return { ...counts, passed, tests, findings: packages.flatMap((each) => each.findings) };
  },
};
