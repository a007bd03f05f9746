import { expect, test } from 'vitest';
import { unittest } from '../../src/checks/readers/python.ts';

test("unittest's skipped subtests are not skipped tests", () => {
  const output = `test_a (t.T.test_a) ... 
  test_a (t.T.test_a) [re2] ... skipped 'no re2'
  test_a (t.T.test_a) [hyperscan] ... skipped 'no hyperscan'
test_b (t.T.test_b)
Matches. ... 
  test_b (t.T.test_b) [re2]
Matches. ... skipped 'no re2'
test_c (t.T.test_c) ... skipped 'later'

${'-'.repeat(70)}
Ran 3 tests in 0.001s

OK (skipped=4)
`;
  const tests = ['passed', 'passed', 'skipped'].map((status) => ({ status }));
  expect(unittest.read(output)).toMatchObject({ passed: 2, skipped: 1, tests });
});
