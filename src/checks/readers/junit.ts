import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parseXml, type XmlElement } from '@rgrove/parse-xml';
import { attempt, elementsAt, type Folder, subfolder } from '../toolchains/folder.ts';
import { countsOf, type Finding, gist, matches, type Reading, type Test } from './reading.ts';

/** A report, and the folder of the module that it is about. */
interface Report {
  xml: string;
  module: string;
}

function reportsIn(folder: Folder, since: number): Report[] {
  const fresh = (name: string) => /^TEST-.*\.xml$/.test(name) && statSync(join(folder.absolute, name)).mtimeMs >= since;
  const output = /(^|\/)(build|target)$/.test(folder.path);
  const below = folder.folders.filter((name) =>
    output ? /^(test-results|(surefire|failsafe)-reports)$/.test(name) : !/^\.|^(src|node_modules)$/.test(name),
  );
  return [
    ...folder.files
      .filter(fresh)
      .map((name) => ({ xml: folder.text(name), module: folder.path.replace(/(^|\/)(build|target)\/.*/, '') })),
    ...below.flatMap((name) => reportsIn(subfolder(folder, name), since)),
  ];
}

/** A stack frame has only the file's name. Its folder follows from the package, if the layout is the usual one. */
function sourceOf(project: Folder, module: string, owner: string, name: string): string {
  const paths = ['java', 'kotlin', 'groovy', 'scala'].map((language) =>
    join(module, 'src/test', language, ...owner.split('.').slice(0, -1), name),
  );
  return paths.find((path) => existsSync(join(project.absolute, path))) ?? name;
}

function findingOf(name: string, owner: string, problem: XmlElement, locate: (file: string) => string): Finding {
  const frames = matches(problem.text, /at (?:\S+\/)?([\w.$]+)\.[^.(]+\((\S+):(\d+)\)/g);
  const frame = frames.find(([, type]) => type === owner);
  const place = frame ? { file: locate(frame[2] ?? ''), line: Number(frame[3]) } : {};
  return { name, ...place, message: gist(problem.attributes.message || problem.attributes.type || '') };
}

/** The reports that Surefire or Gradle wrote below a folder since a time. Gradle prints no counts when all is well. */
export function readJunitReports(folder: Folder, since: number): Reading | undefined {
  const reports = reportsIn(folder, since);
  if (reports.length === 0) return undefined;
  const tests: Test[] = [];
  const findings: Finding[] = [];
  for (const { xml, module } of reports) {
    const suite = attempt(() => parseXml(xml));
    for (const testCase of elementsAt(suite, 'testsuite', 'testcase')) {
      const { classname: owner = '', name: title } = testCase.attributes;
      const name = `${owner} > ${title}`;
      const [problem] = [...elementsAt(testCase, 'failure'), ...elementsAt(testCase, 'error')];
      tests.push({ name, status: problem ? 'failed' : elementsAt(testCase, 'skipped')[0] ? 'skipped' : 'passed' });
      if (problem) findings.push(findingOf(name, owner, problem, (file) => sourceOf(folder, module, owner, file)));
    }
  }
  return { ...countsOf(tests), tests, findings };
}
