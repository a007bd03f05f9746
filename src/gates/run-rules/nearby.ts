// The tests that bear most on a change. They go first wherever they may spare a run of the whole suite.
import { join, posix } from 'node:path';
import { commandFor, type Part } from '../../checks/part.ts';
import { languagesOf } from '../../checks/readers/output.ts';
import { isSuite, languageOf, roleOf } from '../../workspace/files/classify.ts';
import { entryAt } from '../../workspace/files/lookup.ts';
import { contains } from '../../workspace/files/projects.ts';
import type { CheckResult } from '../evidence.ts';
import { changedTests, type Laboratory } from '../submission.ts';

/** A suite that is quicker than this is mostly its runner starting, and a part of it saves nothing. */
export const slowMs = 1500;

const isIn = ({ cwd, runner = '' }: CheckResult, path: string) =>
  contains(cwd, path) && languagesOf(runner).some((language) => language === languageOf(path));

/** JavaScript's runners go by a file's folder too. Others, given any file, would run tests that the suite does not. */
const mayBeSuite = (lab: Laboratory, path: string) =>
  isSuite(path) || (/\.([cm]?[jt]sx?|java)$/.test(path) && roleOf(path, lab.config.roles) === 'test');

const holdsTests = (lab: Laboratory, path: string) => mayBeSuite(lab, path) || path.endsWith('.rs');

/** The files of a check in which the run wrote tests. Failing any other, one may only list cases for a driver. */
export function withOwnTests(lab: Laboratory, check: CheckResult) {
  const changed = changedTests(lab.analysis).filter(({ path }) => isIn(check, path));
  const plain = changed.filter(({ path, ownTests }) => (ownTests.length > 0 ? holdsTests(lab, path) : isSuite(path)));
  return plain.length > 0 ? plain : changed.filter(({ path }) => mayBeSuite(lab, path));
}

/** Out of what a runner calls a test: `a.py::A::test_b[1]`, `a.A.test_b`, `a > TestB/1` or `a.js > A > does b`. */
function titleIn(name: string, { runner }: CheckResult): string {
  if (runner === 'go') return / > (\w+)/.exec(name)?.[1] ?? name;
  if (/pytest|unittest|cargo/.test(runner ?? '')) return /(\w+)(\[.*)?$/.exec(name)?.[1] ?? name;
  return name.split(' > ').at(-1) ?? name;
}

/** The tests that the run wrote, each with its group since those may share state, and these that failed in `before`. */
export function ownPart(lab: Laboratory, check: CheckResult, before?: CheckResult, failed: string[] = []): Part {
  const files = withOwnTests(lab, check);
  const failures = before?.failures.filter(({ name }) => failed.includes(name)) ?? [];
  const paths = [...files.map(({ path }) => path), ...failures.flatMap(({ file }) => file ?? [])];
  const names = [
    ...files.flatMap(({ ownTests }) => ownTests.map(({ title, group }) => group ?? title)),
    ...failures.map(({ name }) => titleIn(name, check)),
  ];
  const areAllNamed = files.every(({ ownTests }) => ownTests.length > 0);
  return {
    paths: [...new Set(paths)].filter((path) => holdsTests(lab, path)),
    names: areAllNamed ? [...new Set(names)] : [],
  };
}

/** The command for those tests alone, if that is worth a try. */
export function ownCommand(...[lab, check, ...rest]: Parameters<typeof ownPart>): string | undefined {
  return check.ms < slowMs ? undefined : commandFor(lab.place.root, check, ownPart(lab, check, ...rest));
}

const stemOf = (path: string) =>
  posix
    .basename(path.replace(/\/(index|__init__)(\.\w+)$/, '$2'))
    .replace(/^test[_-]|([._-](test|spec)|Tests?)?\.\w+$/g, '');

/** A check's files that hold the run's tests or are named after its source, unless they are over this share of them all. */
export async function nearbyPart(lab: Laboratory, tree: string, check: CheckResult, mostShare: number) {
  const { analysis, snapshots, place } = lab;
  if (check.ms < slowMs) return undefined;
  const stems = new Set(analysis.files.flatMap(({ path, role }) => (role === 'source' ? stemOf(path) : [])));
  const own = ownPart(lab, check).paths;
  const all = (await snapshots.list(tree)).filter((path) => isIn(check, path) && mayBeSuite(lab, path));
  const paths = all
    .filter((path) => own.includes(path) || stems.has(stemOf(path)))
    .filter((path) => commandFor(place.root, check, { paths: [path] }));
  // Go runs a folder's tests together.
  const unitOf = (path: string) => (path.endsWith('.go') ? posix.dirname(path) : path);
  const units = new Set(paths.map(unitOf));
  const bytesOf = (files: string[]) =>
    files.reduce((sum, path) => sum + (entryAt(join(place.root, path))?.size ?? 0), 0);
  const isFew = bytesOf(all.filter((path) => units.has(unitOf(path)))) <= mostShare * bytesOf(all);
  return paths.length > 0 && isFew ? { paths } : undefined;
}
