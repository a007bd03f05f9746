import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { readableNames } from './lookup.ts';

const has = (folder: string, ...paths: string[]) => paths.every((path) => existsSync(join(folder, path)));

/** Whether a folder is a Python environment: a virtual one, or one of conda's that has Python in it. */
export const isEnvironment = (folder: string) => has(folder, 'pyvenv.cfg') || has(folder, 'conda-meta', 'bin/python');

/** The Python environments that lie in a folder under the usual names. */
export const environmentsIn = (folder: string) =>
  ['.venv', 'venv', 'env', '.conda'].map((name) => join(folder, name)).filter(isEnvironment);

/** The folders into which a virtual environment installs packages. They may not exist. */
export function sitePackages(environment: string): string[] {
  const pythons = readableNames(join(environment, 'lib')).map((python) => `lib/${python}`);
  return [...pythons, 'Lib'].map((library) => join(environment, library, 'site-packages'));
}

/** What is installed in a virtual environment. */
export function pythonPackages(environment: string): { name: string; version?: string }[] {
  return sitePackages(environment)
    .flatMap(readableNames)
    .flatMap((record) => {
      const [, name, version] = /^(.+)-(.+)\.dist-info$/.exec(record) ?? [];
      return name ? { name, version } : [];
    });
}
