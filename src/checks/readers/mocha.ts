import { type Finding, findingIn, matches, type Runner, sections, type Test, total } from './reading.ts';

const summary = /^ {2}\d+ passing \(\d+\w+\)$/gm;

/** The spec reporter's tree, in which a line with no mark is a suite. */
function listedTests(listing: string): Test[] {
  const suites: string[] = [];
  const tests: Test[] = [];
  const lines = matches(listing, /^((?: {2})+)(?:([✔✓√-]|\d+\)) )?(\S.*?)(?: \(\d+ms\))?$/gm);
  for (const [index, [, indent = '', mark, title = '']] of lines.entries()) {
    const depth = indent.length / 2 - 1;
    const opensSuite = (lines[index + 1]?.[1]?.length ?? 0) === indent.length + 2;
    if (!mark && !opensSuite) continue;
    suites.splice(depth);
    if (!mark) suites.push(title);
    else if (!mark.endsWith(')'))
      tests.push({ name: [...suites, title].join(' > '), status: mark === '-' ? 'skipped' : 'passed' });
  }
  return tests;
}

function findings(epilogue: string): Finding[] {
  return sections(epilogue, /^ {2}\d+\) ((?:.*\n {5}){0,20}?.*):$/gm).map(({ head: [, titles = ''], body }) =>
    findingIn(titles.replace(/\n +/g, ' > '), body),
  );
}

export const mocha: Runner = {
  name: 'mocha',
  language: 'JavaScript',
  read(output) {
    const epilogues = sections(output, summary, /^> /m);
    if (epilogues.length === 0) return undefined;
    const failures = epilogues.flatMap(({ body }) => findings(body));
    const listings = output.split(summary).slice(0, -1);
    return {
      passed: total(output, /^ {2}(\d+) passing \(/gm),
      failed: total(output, /^ {2}(\d+) failing$/gm),
      skipped: total(output, /^ {2}(\d+) pending$/gm),
      tests: [...listings.flatMap(listedTests), ...failures.map(({ name }): Test => ({ name, status: 'failed' }))],
      findings: failures,
    };
  },
};
