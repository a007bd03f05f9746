import * as z from 'zod';
import { Failure } from '../check.ts';
import type { Folder } from '../toolchains/folder.ts';
import type { Language } from '../toolchains/toolchain.ts';

/** A failure as a tool reports it, before it is compared with the baseline. */
export const Finding = Failure.omit({ age: true });
export type Finding = z.infer<typeof Finding>;

export const Test = z.object({ name: z.string(), status: z.enum(['passed', 'failed', 'skipped']) });
export type Test = z.infer<typeof Test>;

export interface Counts {
  passed: number;
  failed: number;
  skipped: number;
}

export interface Reading extends Counts {
  /** As far as the runner names them. */
  tests: Test[];
  findings: Finding[];
}

export interface Runner {
  name: string;
  /** What its tests exercise; absent for a protocol that any language speaks. */
  language?: Language;
  /** How a command line starts it. */
  program: RegExp;
  /** What it prints after its tests have printed all they will. */
  summary: RegExp;
  /** Every suite of this runner in the output, summed. */
  read(output: string, folder: Folder): Reading | undefined;
}

export function matches(text: string, pattern: RegExp): RegExpMatchArray[] {
  return [...text.matchAll(pattern)];
}

/** The sum of the numbers that the pattern's first group captures. */
export function total(text: string, pattern: RegExp): number {
  return matches(text, pattern).reduce((sum, [, number]) => sum + Number(number), 0);
}

export function countsOf(tests: Test[]): Counts {
  const count = (status: Test['status']) => tests.filter((test) => test.status === status).length;
  return { passed: count('passed'), failed: count('failed'), skipped: count('skipped') };
}

/** Each match of `heading`, with the text from there to the next match or to `end`. */
export function sections(text: string, heading: RegExp, end?: RegExp): { head: RegExpMatchArray; body: string }[] {
  return matches(text, heading).map((head, index, heads) => {
    const body = text.slice((head.index ?? 0) + head[0].length, heads[index + 1]?.index);
    return { head, body: end ? (body.split(end, 1)[0] ?? '') : body };
  });
}

const foreign = /node_modules|site-packages|^node:|^internal\/|^\/|^[A-Za-z]:/;

/** The first `file:line` in the text that lies in the project. Paths in it have been made relative by now. */
export function placeIn(text: string): { file?: string; line?: number } {
  const places = matches(text, /(?<![^\s('"`[])([^\s('"`[]+\.[a-z]{1,6}):(\d+)\b/g);
  const [, file, line] = places.find(([, file = '']) => !foreign.test(file) && !file.includes('://')) ?? [];
  return file ? { file, line: Number(line) } : {};
}

const noise = /^\s*(at\s.*(:\d+|<anonymous>|\(index \d+\))|❯ .*:\d+|>?\s*\d*\s*[|│]|[\^~]+\s*$|[-=⎯─]{3,}\s*$)/;

/** What went wrong, without stack frames and source excerpts. */
export function gist(text: string): string {
  const lines = text.split('\n').filter((line) => line.trim() !== '' && !noise.test(line));
  const kept = lines.slice(0, 12).map((line) => line.trim());
  return kept.join('\n').slice(0, 600);
}

/** A failure whose text holds its message and, somewhere, a stack. */
export function findingIn(name: string, text: string): Finding {
  const frames = text.split('\n').filter((line) => /^\s*(at|❯) /.test(line));
  return { name: name.trim(), ...placeIn(text), ...placeIn(frames.join('\n')), message: gist(text) };
}

/** The innermost frame of a Python traceback that lies in the project. */
export function tracebackPlace(text: string): { file?: string; line?: number } {
  const frames = matches(text, /^ +File "(.+)", line (\d+)/gm).map(([, file, line]) => `${file}:${line}`);
  return placeIn(frames.reverse().join('\n'));
}

const launcherNoise =
  /^(> |\$ |npm (error|ERR!|warn) |Node\.js v\d|\s*ELIFECYCLE|yarn run v|info Visit|error Command failed|make.*\*\*\*)/;

/** The best that can be said of output that no reader knows: an uncaught error if there is one, else how it ends. */
export function crashIn(output: string): Omit<Finding, 'name'> {
  const lines = output.split('\n').filter((line) => line.trim() !== '' && !launcherNoise.test(line));
  const tail = lines.slice(-200);
  const error = tail.findLastIndex((line) => /^[\w.]*(Error|Exception)\b( \[\w+\])?(:|$)/.test(line));
  const text = tail.join('\n');
  const { file, line } = { ...findingIn('', text), ...tracebackPlace(text) };
  const message =
    error < 0
      ? tail
          .filter((line) => !noise.test(line))
          .slice(-10)
          .join('\n')
      : tail
          .slice(error)
          .join('\n')
          .replace(/ \{\n {2}\w+:[\s\S]*/, '');
  return { ...(file ? { file, line } : {}), message: gist(message) };
}
