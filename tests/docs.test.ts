import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { Config } from '../src/catalog/config.ts';
import { allOperations } from '../src/service/operations.ts';

const manual = readdirSync('docs').flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : []));
const pages = ['README.md', 'CONTRIBUTING.md', 'CHANGELOG.md', 'bench/README.md', ...manual];

const proseOf = (page) => readFileSync(page, 'utf8').replace(/^```[\s\S]*?^```/gm, '');

/** As GitHub makes them from headings. */
const anchorsIn = (page) =>
  [...proseOf(page).matchAll(/^#+ (.+)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

test('every link leads to a file, and to its heading if it names one', () => {
  const links = pages.flatMap((page) =>
    [...proseOf(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)].map(([, path, anchor]) => ({
      page,
      file: path ? join(dirname(page), path) : page,
      anchor,
    })),
  );
  expect(links.some(({ anchor }) => anchor)).toBe(true);
  const broken = links.filter(({ file, anchor }) => !existsSync(file) || (anchor && !anchorsIn(file).includes(anchor)));
  expect(broken).toEqual([]);
});

test('the reference names every tool and config key', () => {
  const names = [...allOperations().map(({ name }) => name), ...Object.keys(Config.shape)];
  const reference = proseOf('docs/reference.md');
  expect(names.filter((name) => !reference.includes(`\`${name}\``))).toEqual([]);
});

test('the demo has a wrong fix sent back and the right one verified', () => {
  const output = execFileSync(process.execPath, ['--import', 'tsx', 'examples/demo.ts'], { encoding: 'utf8' });
  expect(output).toMatch(/scripted client[\s\S]*Sent back[\s\S]*uneven shares[\s\S]*Status: verified/);
});
