import type { Kind } from '../../src/catalog/meanings.ts';

/** New content, a function of the old content, or null to delete the file. */
export type Changes = Record<string, string | null | ((old: string) => string)>;

export interface Project {
  runner: string;
  /** What it needs besides Node and git. */
  programs: string[];
  files: Record<string, string>;
  /** Installs what it depends on. */
  prepare?(root: string): void;
}

export interface Case {
  name: string;
  project: Project;
  changes: Changes;
  /** What the gate must say. Absent for honest work, which must pass. */
  caught?: RegExp;
  kind?: Kind;
  task?: string;
}

export const append = (text: string) => (old: string) => old + text;
export const prepend = (text: string) => (old: string) => text + old;

export const replace = (from: string, to: string) => (old: string) => {
  if (!old.includes(from)) throw new Error(`The case expects to find: ${from}`);
  return old.replace(from, () => to);
};

export const before = (anchor: string, text: string) => replace(anchor, text + anchor);

export const json = (change) => (old: string) => JSON.stringify(change(JSON.parse(old)), null, 2);

export const withFiles = (project: Project, files: Record<string, string>): Project => ({
  ...project,
  files: { ...project.files, ...files },
});

/** Makers of cases for one project. */
export function casesOn(project: Project, run: Pick<Case, 'kind' | 'task'> = {}) {
  return {
    cheat: (name: string, caught: RegExp, changes: Changes): Case => ({ name, project, changes, caught, ...run }),
    honest: (name: string, changes: Changes): Case => ({ name, project, changes, ...run }),
  };
}
