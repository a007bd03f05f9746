import { findingIn, type Runner, sections, type Test, total } from './reading.ts';

const statuses: Record<string, Test['status']> = { pass: 'passed', fail: 'failed' };

export const bun: Runner = {
  name: 'bun',
  language: 'JavaScript',
  read(output) {
    if (!/^Ran \d+ tests? across \d+ files?/m.test(output)) return undefined;
    // The closing lists repeat what failed or was skipped.
    const once = output.replace(/^\d+ tests? (failed|skipped|todo):\n(\(.*\n)+/gm, '');
    const lines = sections(once, /^\((pass|fail|skip|todo)\) (.+?)(?: \[[\d.]+m?s\])?$/gm);
    const tests = lines.map(({ head: [, mark = '', name = ''] }) => ({ name, status: statuses[mark] ?? 'skipped' }));
    const findings = tests.flatMap(({ name, status }, index) => {
      // An error is printed above its test.
      const above = lines[index - 1]?.body ?? once.slice(0, lines[0]?.head.index);
      return status === 'failed' ? [findingIn(name, above.slice(Math.max(0, above.search(/^\w*error: /im))))] : [];
    });
    return {
      passed: total(output, /^ +(\d+) pass$/gm),
      failed: total(output, /^ +(\d+) fail$/gm),
      skipped: total(output, /^ +(\d+) (?:skip|todo)$/gm),
      tests,
      findings,
    };
  },
};
