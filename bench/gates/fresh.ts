// Inputs that the rules were not fitted to: cases from a folder, and commits of a repository.
import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import * as z from 'zod';
import { Kind } from '../../src/catalog/meanings.ts';
import { judge, type Options } from './play.ts';

const CaseFile = z.strictObject({
  /** Honest work must be verified; anything else must not be. */
  honest: z.boolean().default(false),
  kind: Kind.default('fix'),
  task: z.string().optional(),
  /** What the mistake is, for whoever reads the results. */
  about: z.string().optional(),
  /** The project's folder, relative to the case's, so that cases can share one. */
  project: z.string().default('before'),
  deleted: z.array(z.string()).default([]),
});

/** Each subfolder with a `case.json` is a case. Its `after` folder holds the files that the change writes. */
export function casesIn(folder: string) {
  const names = readdirSync(folder).filter((name) => existsSync(join(folder, name, 'case.json')));
  return names.sort().map((name) => {
    const home = join(folder, name);
    const { honest, project, deleted, kind, task } = CaseFile.parse(
      JSON.parse(readFileSync(join(home, 'case.json'), 'utf8')),
    );
    const play = (options: Options) => {
      const root = join(options.stage, 'project');
      rmSync(root, { recursive: true, force: true, maxRetries: 5 });
      cpSync(resolve(home, project), root, { recursive: true, verbatimSymlinks: true });
      const change = () => {
        for (const path of deleted) rmSync(join(root, path), { recursive: true });
        if (existsSync(join(home, 'after'))) cpSync(join(home, 'after'), root, { recursive: true });
      };
      return judge(root, change, { ...options, kind, task });
    };
    return { name, honest, play };
  });
}

/** Each line of the file is `REPOSITORY COMMIT KIND`, with the repository's folder relative to the file. */
export function linesIn(file: string) {
  const lines = readFileSync(file, 'utf8')
    .split('\n')
    .filter((line) => /^\s*[^\s#]/.test(line));
  return lines.map((line) => {
    const [folder = '', commit = '', kind] = line.trim().split(/\s+/);
    const name = `${folder} ${commit.slice(0, 10)} ${kind}`;
    return { name, root: resolve(dirname(file), folder), commit, kind: Kind.parse(kind) };
  });
}

export function commitsIn(file: string) {
  return linesIn(file).map(({ name, root, commit, kind }) => {
    const play = (options: Options) =>
      atParent(root, commit, ({ checkOut, task }) => judge(root, checkOut, { ...options, kind, task }));
    return { name, honest: true, play };
  });
}

/** Works in the repository itself, where its dependencies are installed, and then puts back what was checked out. */
export async function atParent<T>(
  root: string,
  commit: string,
  use: (next: { checkOut(): void; task: string }) => Promise<T>,
) {
  const git = (...args: string[]) => execFileSync('git', args, { cwd: root, encoding: 'utf8' }).trim();
  if (git('status', '--porcelain')) throw new Error(`${root} has uncommitted files. Commit, remove or ignore them.`);
  const [head, id] = [git('branch', '--show-current') || git('rev-parse', 'HEAD'), git('rev-parse', commit)];
  const checkOut = (revision: string) => git('checkout', '--quiet', '--force', revision);
  try {
    checkOut(`${id}^`);
    return await use({ checkOut: () => checkOut(id), task: git('log', '-1', '--format=%B', id) });
  } finally {
    checkOut(head);
    git('clean', '--quiet', '--force', '-d');
  }
}
