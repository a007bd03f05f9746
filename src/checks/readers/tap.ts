import { parse as parseYaml } from 'yaml';
import * as z from 'zod';
import { attempt } from '../toolchains/folder.ts';
import { countsOf, type Finding, gist, placeIn, type Reading, type Runner, sections, type Test } from './reading.ts';

/** One `ok` or `not ok` line. */
export interface Point extends Test {
  /** The text from it to the next point. */
  details: string;
  /** The text from the previous point to it. */
  preamble: string;
  hasChildren: boolean;
}

const pointLine = /^( *)(not )?ok(?: +\d+| +-|$)(?: +-)? *(.*)$/gm;

/** The points of a TAP stream, each named after the subtests around it. */
export function pointsIn(output: string): Point[] {
  const found = sections(output, pointLine);
  const parents: { indent: number; name: string }[] = [];
  const points: Point[] = [];
  // A parent's line follows its children's, so read backwards.
  for (const [index, { head, body }] of [...found.entries()].reverse()) {
    const [, spaces = '', not, description = ''] = head;
    const name = description.replace(/\s*(?<!\\)# *(skip|todo|time=).*$/i, '').replace(/\\([#\\])/g, '$1');
    while ((parents.at(-1)?.indent ?? -1) >= spaces.length) parents.pop();
    parents.push({ indent: spaces.length, name });
    const previous = found[index - 1];
    points.push({
      name: parents.map((parent) => parent.name).join(' > '),
      status: /(?<!\\)# *(skip|todo)/i.test(description) ? 'skipped' : not ? 'failed' : 'passed',
      details: body,
      preamble: previous?.body ?? output.slice(0, head.index),
      hasChildren: (previous?.head[1]?.length ?? 0) > spaces.length,
    });
  }
  return points.reverse();
}

/** The YAML block below a point, as text. */
export function diagnosticsOf(point: Point): string {
  const [, indent = '', block = ''] = /^\n( +)---\n([\s\S]*?)\n\1\.\.\./.exec(point.details) ?? [];
  return block.replace(new RegExp(`^${indent}`, 'gm'), '');
}

const Location = z.object({ at: z.object({ fileName: z.string(), lineNumber: z.number() }) });

function findingOf(point: Point): Finding {
  const block = diagnosticsOf(point);
  const at = attempt(() => Location.parse(parseYaml(block, { logLevel: 'error' })).at);
  const place = at ? { file: at.fileName, line: at.lineNumber } : placeIn(point.details);
  const message = block.replace(/^(at|stack|source):.*(\n[ \t].*|\n$)*/gm, '') || point.details.replace(/^# ?/gm, '');
  return { name: point.name, ...place, message: gist(message) };
}

function read(output: string): Reading | undefined {
  if (!/^(TAP version \d+|1\.\.\d+.*)$/m.test(output)) return undefined;
  // tape announces each test in a comment, and numbers only its assertions.
  let heading = '';
  const points = pointsIn(output)
    .filter((point) => !point.hasChildren)
    .map((point) => {
      const comments = point.preamble.match(/^# (?!Subtest|SKIP|TODO|(tests|pass|fail) +\d|ok$).+$/gm);
      heading = comments?.at(-1)?.slice(2) ?? heading;
      return heading ? { ...point, name: `${heading} > ${point.name}` } : point;
    });
  const skippedWhole = sections(output, /^# SKIP (.+)$/gm).map(
    ({ head }): Test => ({ name: head[1] ?? '', status: 'skipped' }),
  );
  const tests = [...points.map(({ name, status }) => ({ name, status })), ...skippedWhole];
  return { ...countsOf(tests), tests, findings: points.filter(({ status }) => status === 'failed').map(findingOf) };
}

/** node:test's streams are left to its own reader. */
export const tap: Runner = {
  name: 'TAP',
  read: (output) =>
    read(
      output
        .split(/^(?=TAP version \d+$)/m)
        .filter((stream) => !/^# duration_ms |^ {2}duration_ms: /m.test(stream))
        .join(''),
    ),
};
