import { parse as parseYaml } from 'yaml';
import * as z from 'zod';
import { attempt } from '../toolchains/folder.ts';
import {
  countsOf,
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
import { diagnosticsOf, type Point, pointsIn } from './tap.ts';
import { crashIn } from './unknown.ts';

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
    return { ...placeIn(location), ...findingIn(name, body.replace(/ \{\n {4}\w+:[\s\S]*/, '')) };
  });
  return { tests, findings };
}

export const nodeTest: Runner = {
  name: 'node:test',
  language: 'JavaScript',
  read(output, folder) {
    const summaries = output.match(/^[#ℹ] tests \d+\n([#ℹ] \w+ \d+\n)+[#ℹ] duration_ms /gm)?.join('\n');
    if (!summaries) return undefined;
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
