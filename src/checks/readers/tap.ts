import { parse as parseYaml } from 'yaml';
import * as z from 'zod';
import { attempt } from '../../refusal.ts';
import {
  countsOf,
  crashIn,
  type Finding,
  findingIn,
  gist,
  matches,
  placeIn,
  type Reading,
  type Runner,
  sections,
  type Test,
  total,
} from './reading.ts';

/** One `ok` or `not ok` line. */
interface Point extends Test {
  /** The text from it to the next point. */
  details: string;
  /** The text from the previous point to it. */
  preamble: string;
  hasChildren: boolean;
}

const pointLine = /^( *)(not )?ok(?: +\d+| +-|$)(?: +-)? *(.*)$/gm;

/** The points of a TAP stream, each named after the subtests around it. */
function pointsIn(output: string): Point[] {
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
function diagnosticsOf(point: Point): string {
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

function readTap(output: string): Reading | undefined {
  if (!output.match(tap.summary)) return undefined;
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

export const tap: Runner = {
  name: 'TAP',
  program: /\b(tape?|bats|prove)\b/,
  summary: /^(TAP version \d+|1\.\.\d+.*)$/gm,
  read(output) {
    // node:test's streams are left to its own reader.
    const streams = output.split(/^(?=TAP version \d+$)/m);
    return readTap(streams.filter((stream) => !/^# duration_ms |^ {2}duration_ms: /m.test(stream)).join(''));
  },
};

/** node-tap's older report: a line of dots for each file, with the TAP of those that fail below it. */
export const tapSummary: Runner = {
  name: 'node-tap',
  language: 'JavaScript',
  program: /\btap\b/,
  summary: /^total \.+ (\d+)\/(\d+)$/gm,
  read(output) {
    const files = sections(output, /^(?:not ok |ok )?(?!total )(\S+) \.{2,} (\d+)\/(\d+)/gm, /^total /m);
    const failing = files.filter(({ head, body }) => head[0].startsWith('not ok') || /^ +not ok /m.test(body));
    const tests = files.map(
      (file): Test => ({ name: file.head[1] ?? '', status: failing.includes(file) ? 'failed' : 'passed' }),
    );
    const findings = failing.flatMap(({ head: [, file], body }) =>
      sections(body, /^ +not ok (?:\d+ )?(.*)$/gm, /^ +(?:ok |\.\.\.$)/m).map(({ head, body }) =>
        findingIn(`${file} > ${head[1]}`, body),
      ),
    );
    const passed = total(output, tapSummary.summary);
    const others = total(output, /^total \.+ \d+\/(\d+)$/gm) - passed;
    // What did not pass was skipped, unless it failed.
    const failed = Math.min(findings.length, others);
    return { passed, failed, skipped: others - failed, tests, findings };
  },
};

type Names = Pick<Reading, 'tests' | 'findings'>;

/** A file that declares no test, or dies before it can, is reported as one test under its own name. */
const isWholeFile = (name: string) => /^\S+\.[cm]?[jt]sx?$/.test(name);

const Text = z.coerce.string().optional();
const Diagnostics = z.object({ error: Text, stack: Text, location: Text });

function tapFinding(point: Point): Finding {
  if (isWholeFile(point.name)) {
    const printed = point.preamble.split(/^ *\.\.\.$|^TAP version.*/m).at(-1) ?? '';
    return { file: point.name, ...crashIn(printed.replace(/^# (Subtest: .*)?/gm, '')), name: point.name };
  }
  const block = diagnosticsOf(point);
  // Only these fields: `expected` and `actual` are not always valid YAML.
  const fields = block.match(/^(error|stack|location):.*(\n( .*)?$)*/gm)?.join('\n') ?? '';
  const { error, stack, location } = attempt(() => Diagnostics.parse(parseYaml(fields, { logLevel: 'error' }))) ?? {};
  return { name: point.name, ...placeIn(`${stack} ${location}`), message: gist(error ?? block) };
}

function fromTap(output: string): Names {
  const points = pointsIn(output).filter((point) => /^duration_ms:/m.test(diagnosticsOf(point)));
  const has = (point: Point, field: string) => diagnosticsOf(point).split('\n').includes(field);
  return {
    tests: points.filter((point) => !has(point, "type: 'suite'")).map(({ name, status }) => ({ name, status })),
    findings: points
      .filter((point) => point.status === 'failed' && !has(point, "failureType: 'subtestsFailed'"))
      .map(tapFinding),
  };
}

function specTests(output: string): Test[] {
  const listing = output.replace(/^✖ failing tests:$[\s\S]*?(?=^> |$(?![\s\S]))/gm, '');
  const open: string[] = [];
  const tests: Test[] = [];
  const lines = matches(listing, /^( *)(?:▶ (.+)|([✔✖﹣⚠]) (.+) \([\d.]+ms\)( # .*)?)$/gm);
  for (const [, indent = '', suite, mark, name = '', directive] of lines) {
    const depth = indent.length / 2;
    const closesSuite = suite === undefined && open[depth] === name;
    open.splice(depth);
    if (suite !== undefined) open.push(suite);
    else if (!closesSuite) {
      const status = directive ? 'skipped' : mark === '✔' ? 'passed' : 'failed';
      tests.push({ name: [...open, name].join(' > '), status });
    }
  }
  return tests;
}

function fromSpec(output: string): Names {
  const tests = specTests(output);
  const unmatched = tests.filter(({ status }) => status === 'failed').map(({ name }) => name);
  const findings = sections(output, /^test at (.+)\n✖ (.+) \([\d.]+ms\)$/gm, /^\S/m).map(({ head, body }) => {
    const [, location = '', title = ''] = head;
    if (isWholeFile(title)) return { file: title, ...crashIn(output.split(`✖ ${title}`, 1)[0] ?? ''), name: title };
    // The closing list leaves out the suites around a test.
    const index = unmatched.findIndex((name) => name === title || name.endsWith(` > ${title}`));
    const [name = title] = index < 0 ? [] : unmatched.splice(index, 1);
    // As in TAP, which Node 22 and earlier print, the message has neither the assertion's class nor its properties.
    const message = body.replace('AssertionError [ERR_ASSERTION]: ', '').replace(/ \{\n {4}\w+:[\s\S]*/, '');
    return { ...placeIn(location), ...findingIn(name, message) };
  });
  return { tests, findings };
}

export const nodeTest: Runner = {
  name: 'node:test',
  language: 'JavaScript',
  program: /\s--test\b/,
  summary: /^[#ℹ] tests \d+\n([#ℹ] \w+ \d+\n)+[#ℹ] duration_ms /gm,
  read(output, folder) {
    const summaries = output.match(nodeTest.summary)?.join('\n') ?? '';
    const parts = [fromTap(output), fromSpec(output)];
    const all = parts.flatMap((part) => part.tests);
    const tests = all.filter(({ name }) => !isWholeFile(name));
    const wholeFiles = all.filter(({ name }) => isWholeFile(name));
    const isScript = ({ name }: Test) => !folder.text(name).includes('node:test');
    const uncounted = countsOf(wholeFiles.filter((file) => file.status === 'passed' || isScript(file)));
    // Plain scripts that exit with 0 may or may not have asserted anything.
    if (all.length > 0 && all.length === uncounted.passed && all.every(isScript)) return undefined;
    return {
      passed: total(summaries, / pass (\d+)/g) - uncounted.passed,
      failed: total(summaries, / (?:fail|cancelled) (\d+)/g) - uncounted.failed,
      skipped: total(summaries, / (?:skipped|todo) (\d+)/g),
      tests,
      findings: parts.flatMap((part) => part.findings),
    };
  },
};
