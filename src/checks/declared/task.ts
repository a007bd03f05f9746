// What every task runner's reader takes and gives.
import type { Folder } from '../toolchains/folder.ts';
import type { Step } from './shell.ts';

export interface Task {
  name: string;
  /** The file that declares it. */
  file: string;
  /** What it runs, as far as that can be read. */
  steps: Step[];
  /** How to call it. Absent where that would install something: then its steps are run instead. */
  call?: string;
  /** It is taken apart only if some step must not run; or never, as its steps are only a rough reading. */
  holds?: 'unless harmful' | 'always';
  toolchain?: string;
  /** A prerequisite whose name could not be worked out, so that its steps are not among these. */
  unresolved?: string;
  /** How to run one of its steps by itself. */
  wrap?(text: string, folder: Folder): string;
}

/** The tasks that a command calls, given its arguments, its text and the assignments in force. */
export type Runner = (args: string[], folder: Folder, text: string, settings?: string) => Task[];

/** Takes options out of arguments. Those named take a value; everything after `--` is passed on. */
export function parseArguments(args: string[], valued = /^$/) {
  const end = [...args, '--'].indexOf('--');
  const names: string[] = [];
  const options: [string, string][] = [];
  const queue = args.slice(0, end);
  for (let word = queue.shift(); word !== undefined; word = queue.shift()) {
    const [option = '', value] = word.split(/=(.*)/);
    if (word.startsWith('-')) options.push([option, value ?? (valued.test(option) ? (queue.shift() ?? '') : '')]);
    else names.push(word);
  }
  const option = (pattern: RegExp) => options.find(([name]) => pattern.test(name))?.[1];
  return { names, option, passed: args.slice(end + 1) };
}

export const stepsIn = (folder: Folder | undefined, texts: string[]): Step[] => texts.map((text) => ({ text, folder }));
export const fileIn = (folder: Folder, ...names: string[]) => names.find((name) => folder.has(name)) ?? '';
