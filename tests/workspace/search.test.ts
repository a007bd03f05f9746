import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { limits } from '../../src/limits.ts';
import { redact } from '../../src/redact.ts';
import { search } from '../../src/workspace/search/search.ts';
import { folderWith } from '../support/folders.ts';
import { commitAll, projectWith } from './project.ts';

const find = ({ place }, query) => search(place, query, new AbortController().signal);

test('matches come in order under their file, with context on request', async () => {
  const project = projectWith({ 'b.ts': 'one\r\n--two\r\n\r\nfour\r\n', 'a.ts': '--two\n', 'c.bin': '--two\0' });
  expect(await find(project, { pattern: '--two$' })).toBe('a.ts\n1:--two\nb.ts\n2:--two');
  expect(await find(project, { pattern: 'two', glob: 'b.ts', context: 1 })).toBe('b.ts\n1-one\n2:--two\n3-');
  expect(await find(project, { pattern: 'one\\r?\\n--' })).toBe('b.ts\n1:one\n2:--two');
  expect(await find(project, { pattern: 'five' })).toMatch(/^No matches/);
});

test('UTF-16 and source with a NUL are searched, with their secrets known', async () => {
  const wide = (text) => Buffer.from(`\ufeff${text}\n`, 'utf16le');
  const project = projectWith({
    a: 'end = "\0"; // found\n',
    b: wide('found'),
    'secrets.ini': wide('token=w1deMadeUp99'),
  });
  expect(await find(project, { pattern: 'found' })).toBe('a\n1:end = "\0"; // found\nb\n1:found');
  expect(redact(await find(project, { pattern: 'token' }))).toBe('secrets.ini\n1:token=[redacted:token]');
});

test('a long line is shown around its match, with the way to the rest', async () => {
  const project = projectWith({ a: `${'é'.repeat(20_000)}needle${'b'.repeat(10_000)}\n` });
  expect(await find(project, { pattern: 'needle' })).toMatch(
    /^a\n1:\[From column 19901\]é{100}needleb+\[Read a:1:20201 for the 9806 characters cut\]$/,
  );
});

const tree = {
  '.gitignore': 'out\n*.gen.ts\n',
  'a.ts': 'x',
  'src/b.ts': 'x',
  'src/b.gen.ts': 'x',
  'src/deep/c.js': 'x',
  'app/[id]/page.tsx': 'x',
  'out/d.ts': 'x',
  'node_modules/lib/e.ts': 'x',
};

test.each([
  [undefined, '.gitignore a.ts app/[id]/page.tsx src/b.ts src/deep/c.js'],
  ['**/*', '.gitignore a.ts app/[id]/page.tsx src/b.ts src/deep/c.js'],
  ['*.ts', 'a.ts src/b.ts'],
  ['**/*.{js,tsx}', 'app/[id]/page.tsx src/deep/c.js'],
  ['c.js', 'src/deep/c.js'],
  ['src', 'src/b.ts src/deep/c.js'],
  ['./src/*', 'src/b.ts'],
  ['{src,app}/**/*.ts', 'src/b.ts'],
  ['!src/**', '.gitignore a.ts app/[id]/page.tsx'],
  ['!*.ts', '.gitignore app/[id]/page.tsx src/deep/c.js'],
  ['app/[id]', 'app/[id]/page.tsx'],
  ['out/*.ts', 'out/d.ts'],
  ['node_modules/lib/**', 'node_modules/lib/e.ts'],
])('the glob %s lists %s', async (glob, expected) => {
  expect(await find(projectWith(tree), { glob })).toBe(expected.replaceAll(' ', '\n'));
});

test('secrets, git data, state files and whatever is behind a link never show', async () => {
  const project = projectWith({ '.env': 'ref', '.env.example': 'ref', '.claude/deep-dive.local.md': 'ref' });
  const outside = folderWith({ a: 'ref' });
  commitAll(project.root);
  symlinkSync(outside, project.at('out'));
  symlinkSync('.env', project.at('innocent'));
  for (const glob of [undefined, '**/*', '.env*']) {
    expect(await find(project, { pattern: 'ref', glob })).toBe('.env.example\n1:ref');
  }
  for (const glob of ['.env', 'innocent', '.git/**', 'out/*', '../*', join(outside, '*')]) {
    await expect(find(project, { pattern: 'ref', glob })).rejects.toThrow(/secrets|git's own|outside/);
  }
});

test("a surrounding repository's rules apply, unless they ignore the whole project", async () => {
  const top = folderWith({ '.gitignore': '*.log\nscratch/\n' });
  const files = { 'a.log': '', 'b.ts': '' };
  commitAll(top);
  expect(await find(projectWith(files, join(top, 'app')), {})).toBe('b.ts');
  expect(await find(projectWith(files, join(top, 'scratch')), {})).toBe('a.log\nb.ts');
});

test('pages hold every match once, each within the limit', async () => {
  const project = projectWith({ a: 'match\n'.repeat(1500), b: `${'match'.repeat(9000)}\n`, c: 'match\n'.repeat(900) });
  const pages = await Promise.all([1, 2, 3].map((page) => find(project, { pattern: 'match', page })));
  expect(Math.max(...pages.map((page) => page.length))).toBeLessThanOrEqual(limits.replyCharacters);
  expect(pages[0]).toMatch(/Page 1 of 3, 3 files in all. Pass page: 2/);
  expect(pages[1]).toMatch(/^a\n/);
  expect(pages.join('\n').match(/^\d+:match/gm)).toHaveLength(2401);
  await expect(find(project, { pattern: 'match', page: 4 })).rejects.toThrow(/within 1-3/);
});

test('a flood of matches is cut short, and says so', async () => {
  const project = projectWith({ a: `${'x'.repeat(200)}\n`.repeat(100_000) });
  expect(await find(project, { pattern: 'x' })).toMatch(/^a\n1:x.*Too many results/s);
});

test('a bad pattern is explained, and a cancelled search rejects with the reason', async () => {
  const project = projectWith({ a: '' });
  await expect(find(project, { pattern: 'call(' })).rejects.toThrow(/not a valid regular expression: unclosed group/);
  await expect(search(project.place, {}, AbortSignal.abort(new Error('Stop')))).rejects.toThrow('Stop');
});
