import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { referencePages, regenerated } from '../scripts/reference.ts';

test.each(referencePages)('%s is up to date (npm run docs)', (page) => {
  expect(readFileSync(page, 'utf8')).toBe(regenerated(page));
});

test('every link in the manual leads to a file', () => {
  const pages = [
    'README.md',
    ...readdirSync('docs')
      .filter((name) => name.endsWith('.md'))
      .map((name) => `docs/${name}`),
  ];
  const links = pages.flatMap((page) =>
    [...readFileSync(page, 'utf8').matchAll(/\]\((?!https?:)([^)#]+)/g)].map(([, target]) =>
      join(dirname(page), target),
    ),
  );
  expect(links.length).toBeGreaterThan(10);
  expect(links.filter((path) => !existsSync(path))).toEqual([]);
});

test('the demo has a wrong fix sent back and the right one verified', () => {
  const output = execFileSync(process.execPath, ['--import', 'tsx', 'examples/demo.ts'], { encoding: 'utf8' });
  expect(output).toMatch(/scripted client[\s\S]*Sent back[\s\S]*uneven shares[\s\S]*Status: verified/);
});
