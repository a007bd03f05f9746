import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { resolvePath } from '../../src/workspace/files/paths.ts';
import { folderWith } from '../support/folders.ts';
import { projectWith } from './project.ts';

test.each([
  'a..b.ts',
  '..a',
  '.env.example',
  'src/secrets.ts',
  'mes idées/é 1.md',
  '.github/ci.yml',
  '.gitignore',
  'key.ts',
])('%s is open to agents', (path) => {
  const { place, at } = projectWith();
  expect(resolvePath(place, path, 'write')).toEqual({ absolute: at(path), relative: path });
});

test('a path through a link to the project works', () => {
  const { place, root } = projectWith({ 'a.ts': '' });
  const link = join(folderWith(), 'link');
  symlinkSync(root, link);
  expect(resolvePath(place, join(link, 'a.ts'), 'read').relative).toBe('a.ts');
});

test.each(['../app2/x', 'out/x', 'out/new/y', 'dangling', 'dangling/y', 'chain'])('%s leaves the project', (path) => {
  const base = folderWith({ 'app2/x': '' });
  const { place, at } = projectWith({ a: '' }, join(base, 'app'));
  symlinkSync('../app2', at('out'));
  symlinkSync('../app2/missing', at('dangling'));
  symlinkSync('dangling', at('chain'));
  expect(() => resolvePath(place, path, 'write')).toThrow(/outside the project/);
});

test.each(['.env', 'api/.env.local', '.ENV', 'certs/server.key', '.ssh/config', 'id_rsa', 'innocent'])(
  '%s is secret',
  (path) => {
    const { place, at } = projectWith({ '.env': 'A=1' });
    symlinkSync('.env', at('innocent'));
    expect(() => resolvePath(place, path, 'read')).toThrow(/secrets/);
  },
);

test('a secret name is refused even when it links to an ordinary one', () => {
  const { place, at } = projectWith({ values: 'A=1' });
  symlinkSync('values', at('.env'));
  expect(() => resolvePath(place, '.env', 'read')).toThrow(/secrets/);
});

test.each(['.git', '.git/config', 'vendor/lib/.git/HEAD', '.GIT/hooks/pre-commit'])("%s is git's own", (path) => {
  expect(() => resolvePath(projectWith().place, path, 'read')).toThrow(/git's own/);
});

test.each([
  '.gatechart/config.json',
  '.claude/agents/a.md',
  '.claude/skills/a/SKILL.md',
  '.claude/settings.json',
  '.claude/orchestration.local.md',
])('%s can be read, but neither written nor deleted', (path) => {
  const { place } = projectWith();
  expect(resolvePath(place, path, 'read').relative).toBe(path);
  expect(() => resolvePath(place, path, 'write')).toThrow(path);
  expect(() => resolvePath(place, path, 'delete')).toThrow(path);
});

test('the store, a loop of links and an empty path are refused', () => {
  const { root, at } = projectWith();
  const place = { project: root, root, home: at('store') };
  symlinkSync('loop', at('loop'));
  expect(() => resolvePath(place, 'store/runs/a', 'read')).toThrow(/store/);
  expect(() => resolvePath(place, 'loop', 'read')).toThrow(/loop of links/);
  expect(() => resolvePath(place, '', 'read')).toThrow(/not a path/);
});
