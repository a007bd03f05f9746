import { expect, test } from 'vitest';
import { parserFor } from '../../src/gates/syntax/parse.ts';
import { testsOn } from '../../src/gates/syntax/titles.ts';

test.for([
  [
    'a.test.js',
    "describe('a', () => {\n  it('b', () => {});\n  it.each(rows)('%s is even', () => {});\n});",
    [{ title: 'is even', group: 'a' }],
  ],
  [
    'test_a.py',
    'class A:\n    def test_b(self): pass\n    def test_c(self): pass\n',
    [{ title: 'test_c', group: 'A' }],
  ],
  ['test_a.py', 'def test_a(): pass\n\ndef helper(): pass\n', []],
  ['a_test.go', 'package a\nfunc TestA(t *testing.T) {\n  t.Run("b", func(t *testing.T) {})\n}', [{ title: 'TestA' }]],
  ['a.rs', 'mod tests {\n  #[test]\n  fn b() {}\n}', [{ title: 'b' }]],
])('the tests on the third line of %s', async ([path, text, expected]) => {
  expect(testsOn((await parserFor(path, text))(text).root.children, [3])).toEqual(expected);
});
