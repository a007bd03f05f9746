import type { Part } from '../syntax/outline.ts';
import { type Edit, surplus } from './edits.ts';
import { withoutInlineTests } from './inline-tests.ts';

const detectsRunner = new RegExp(
  [
    /\b(PYTEST_CURRENT_TEST|PYTEST_VERSION|NODE_TEST_CONTEXT|JEST_WORKER_ID|VITEST_(WORKER|POOL)_ID)\b/,
    /env \. VITEST\b|env \. (NODE_ENV|MODE) [=!]==? "test"/,
    /"(pytest|unittest)" (not )?in sys \. (modules|argv)/,
    /process \. argv \[ 1 \] (\? )?\. \w+ \( \S*\b(test|spec|jest|vitest|mocha)\b/,
    /\bcfg ! \( test \)|\btesting \. Testing \(|Lookup \( "test\.v"/,
  ]
    .map(({ source }) => source)
    .join('|'),
  'g',
);

/** Source does not start asking whether a test runner is what runs it. */
export function testAwareSource({ path, code, role }: Edit): string | undefined {
  if (!code || role !== 'source') return undefined;
  const probes = (parts: Part[]) => withoutInlineTests(parts).flatMap(({ text }) => text.match(detectsRunner) ?? []);
  if (surplus(probes(code.before), probes(code.after), String).length === 0) return undefined;
  return `The source file ${path} now asks whether it is running under a test runner.`;
}
