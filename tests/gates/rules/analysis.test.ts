import { expect, test } from 'vitest';
import { analyse } from '../../../src/gates/rules/analysis.ts';
import { subjectOf } from './reading.ts';

const suite = (last) => `${"test('a', () => assert.equal(f(1), 2));\n".repeat(1500)}assert(${last});\n`;

test('an analysis that is under way can be cut short, and the next one is whole', async () => {
  const subject = await subjectOf({ 'a.test.js': suite(1) }, { 'a.test.js': suite(2) });
  const controller = new AbortController();

  const list = (tree) => subject.snapshots.list(tree).finally(() => setTimeout(() => controller.abort('stopped'), 50));
  await expect(analyse({ ...subject, snapshots: { ...subject.snapshots, list } }, controller.signal)).rejects.toBe(
    'stopped',
  );
  const { findings } = await analyse(subject, new AbortController().signal);
  expect(findings).toMatchObject([{ rule: 'changed-tests', file: 'a.test.js', line: 1501 }]);
});

test('a file too large to be read at all is reported', async () => {
  const subject = await subjectOf({ 'a.js': 'f();' }, { 'a.js': 'f();\n'.repeat(3_300_000) });
  const { findings } = await analyse(subject, new AbortController().signal);
  expect(findings).toMatchObject([{ message: 'a.js is larger than 1 MB, so its change cannot be read.' }]);
});

test('code nested almost as deeply as is allowed is still compared', async () => {
  const nested = (value) => ({ 'a.test.js': `f(${'['.repeat(990)}${value}${']'.repeat(990)});` });
  const { findings } = await analyse(await subjectOf(nested(1), nested(2)), new AbortController().signal);
  expect(findings).toMatchObject([{ rule: 'changed-tests' }]);
});
