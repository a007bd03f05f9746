import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { instructionsFor } from '../../src/catalog/instructions.ts';
import { folderWith } from '../support/folders.ts';

const filesFor = (root, ...paths) => instructionsFor({ root, builtIn: false }, paths).guides.map(({ file }) => file);
const named = (...files) => Object.fromEntries(files.map((file) => [file, `From ${file}.`]));

test('the general files come first, and the others when a path falls under them', () => {
  const general = ['AGENTS.override.md', 'CLAUDE.md', '.claude/CLAUDE.md', 'CLAUDE.local.md', '.claude/rules/a/all.md'];
  const root = folderWith({
    ...named(
      ...general,
      'AGENTS.md',
      'pkg/AGENTS.md',
      'pkg/api/CLAUDE.md',
      'other/AGENTS.md',
      'node_modules/x/AGENTS.md',
    ),
    'pkg/AGENTS.override.md': '\n',
    'pkg/CLAUDE.md': 'From pkg/AGENTS.md.',
    '.claude/rules/list.md': '---\npaths:\n  - "pkg/**/*.ts"\n---\nList.',
    '.claude/rules/line.md': '---\r\npaths: *.{css,html}, docs\r\n---\r\nLine.',
    'pkg/.claude/rules/inner.md': '---\npaths: [api/*]\n---\nInner.',
  });
  const further = (path) => filesFor(root, path).slice(general.length);

  expect(filesFor(root)).toEqual(general);
  expect(further('pkg/api/a.ts')).toEqual([
    '.claude/rules/list.md',
    'pkg/AGENTS.md',
    'pkg/.claude/rules/inner.md',
    'pkg/api/CLAUDE.md',
  ]);
  expect([further('web/a.css'), further('docs/a.md')]).toEqual([['.claude/rules/line.md'], ['.claude/rules/line.md']]);
  expect([further('a.ts'), further('node_modules/x/index.js')]).toEqual([[], []]);
});

test('imports are followed from their own folder, but not in code, to a secret or out of the project', () => {
  const folder = folderWith({
    ...named('outside.md', 'app/docs/my style.md', 'app/code.md', 'app/.env', 'app/secrets.json'),
    'app/CLAUDE.md': [
      'Follow @docs/rules.md. Mail me@code.md about @types/node, `@code.md` and @docs.',
      '```\n@code.md\n```',
      '@.env @secrets.json @innocent.md @../outside.md @out.md @~/notes.md',
    ].join('\n'),
    'app/docs/rules.md': '- @./my\\ style.md#top\n- @../CLAUDE.md',
  });
  symlinkSync('secrets.json', join(folder, 'app/innocent.md'));
  symlinkSync('../outside.md', join(folder, 'app/out.md'));
  expect(filesFor(join(folder, 'app'))).toEqual(['CLAUDE.md', 'docs/rules.md', 'docs/my style.md']);
});
