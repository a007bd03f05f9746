import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { parseXml, type XmlDocument, type XmlElement } from '@rgrove/parse-xml';
import { attempt } from '../../refusal.ts';
import { elementsAt, type Folder, subfolder } from '../toolchains/folder.ts';
import { countsOf, type Finding, gist, matches, placeIn, type Reading, type Test } from './reading.ts';

/** A report, and the folder of the module that it is about. */
interface XmlReport {
  xml: string;
  module: string;
}

/** The reports that Surefire or Gradle wrote below a folder since a time. Gradle prints no counts when all is well. */
export function jvmReports(folder: Folder, since: number): XmlReport[] {
  const fresh = (name: string) => /^TEST-.*\.xml$/.test(name) && statSync(join(folder.absolute, name)).mtimeMs >= since;
  const output = /(^|\/)(build|target)$/.test(folder.path);
  const below = folder.folders.filter((name) =>
    output ? /^(test-results|(surefire|failsafe)-reports)$/.test(name) : !/^\.|^(src|node_modules)$/.test(name),
  );
  return [
    ...folder.files
      .filter(fresh)
      .map((name) => ({ xml: folder.text(name), module: folder.path.replace(/(^|\/)(build|target)\/.*/, '') })),
    ...below.flatMap((name) => jvmReports(subfolder(folder, name), since)),
  ];
}

/** A stack frame has only the file's name. Its folder follows from the package, if the layout is the usual one. */
function sourceOf(project: Folder, module: string, owner: string, name: string): string {
  const paths = ['java', 'kotlin', 'groovy', 'scala'].map((language) =>
    join(module, 'src/test', language, ...owner.split('.').slice(0, -1), name),
  );
  return paths.find((path) => existsSync(join(project.absolute, path))) ?? name;
}

function casesIn(node: XmlDocument | XmlElement | undefined): XmlElement[] {
  return [
    ...elementsAt(node, 'testcase'),
    ...['testsuites', 'testsuite'].flatMap((name) => elementsAt(node, name).flatMap(casesIn)),
  ];
}

export function readJunit(reports: XmlReport[], folder: Folder): Reading | undefined {
  const tests: Test[] = [];
  const findings: Finding[] = [];
  for (const { xml, module } of reports) {
    for (const testCase of casesIn(attempt(() => parseXml(xml)))) {
      const { classname: owner = '', name: title = '', status } = testCase.attributes;
      const name = [...new Set([owner, title])].filter(Boolean).join(' > ');
      const [problem] = [...elementsAt(testCase, 'failure'), ...elementsAt(testCase, 'error')];
      const skipped = status === 'disabled' || elementsAt(testCase, 'skipped').length > 0;
      tests.push({ name, status: problem ? 'failed' : skipped ? 'skipped' : 'passed' });
      if (!problem) continue;
      // CTest gives only what the test printed.
      const text = problem.text || testCase.text;
      const frame = matches(text, /at (?:\S+\/)?([\w.$]+)\.[^.(]+\((\S+):(\d+)\)/g).find(([, type]) => type === owner);
      const place = frame
        ? { file: sourceOf(folder, module, owner, frame[2] ?? ''), line: Number(frame[3]) }
        : placeIn(text);
      const { message = '' } = problem.attributes;
      findings.push({ name, ...place, message: gist(/^(Failed)?$/.test(message) ? text : message) });
    }
  }
  return reports.length > 0 ? { ...countsOf(tests), tests, findings } : undefined;
}
