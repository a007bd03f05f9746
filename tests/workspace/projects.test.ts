import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { allowedFolders, contains, projectStore, resolveProject } from '../../src/workspace/files/projects.ts';
import { folderWith } from '../support/folders.ts';

afterEach(() => vi.unstubAllEnvs());

test('the working directory is the default, unless it is / or the home folder', () => {
  const home = folderWith({ 'app/a': '' });
  vi.stubEnv('HOME', home);
  expect(allowedFolders(['', '${user_config.project}'], join(home, 'app'))).toEqual([join(home, 'app')]);
  expect(allowedFolders([], home)).toEqual([]);
  expect(allowedFolders([], '/')).toEqual([]);
});

test('named folders are expanded and made real, and a missing one does not fall back to the working directory', () => {
  const home = folderWith({ 'app/a': '' });
  vi.stubEnv('HOME', home);
  symlinkSync('app', join(home, 'link'));
  expect(allowedFolders(['~/app', 'link', 'gone', 'app/a'], home)).toEqual([join(home, 'app')]);
  expect(allowedFolders(['gone'], join(home, 'app'))).toEqual([]);
});

test('a project is an allowed folder or lies below one', () => {
  const base = folderWith({ 'app/lib/a': '', 'app2/lib/a': '' });
  const [app, app2] = [join(base, 'app'), join(base, 'app2')];
  symlinkSync(app2, join(app, 'out'));
  expect(resolveProject([app])).toBe(app);
  expect(resolveProject([app], 'lib')).toBe(join(app, 'lib'));
  expect(resolveProject([app, app2], 'app2')).toBe(app2);
  expect(() => resolveProject([app], app2)).toThrow(/outside the allowed folders/);
  expect(() => resolveProject([app], 'out')).toThrow(/outside the allowed folders/);
  expect(() => resolveProject([app], 'gone')).toThrow(/not a folder/);
  expect(() => resolveProject([app, app2], 'lib')).toThrow(/full path/);
  expect(() => resolveProject([app, app2])).toThrow(`${app}, ${app2}`);
  expect(() => resolveProject([])).toThrow(/--project/);
});

test('containment goes by whole names', () => {
  expect(['/app', '/app/..b', '/app2', '/'].map((path) => contains('/app', path))).toEqual([true, true, false, false]);
});

test('each project has its own folder in the store', () => {
  expect(projectStore({ project: '/a/app', home: '/store' })).not.toBe(
    projectStore({ project: '/b/app', home: '/store' }),
  );
});
