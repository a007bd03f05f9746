import { statSync } from 'node:fs';
import { join } from 'node:path';
import { type Folder, openFolder, subfolder } from '../toolchains/folder.ts';
import { countsOf, type Finding, gist, matches, type Reading, type Test } from './reading.ts';

const entities: Record<string, string> = { lt: '<', gt: '>', amp: '&', quot: '"', apos: "'", '#10': '\n', '#13': '' };
const unescaped = (text: string) => text.replace(/&(#?\w+);/g, (entity, name: string) => entities[name] ?? entity);
const attribute = (tag: string, name: string) => unescaped(new RegExp(`\\s${name}="([^"]*)"`).exec(tag)?.[1] ?? '');

function reportsIn(folder: Folder, since: number): string[] {
  const fresh = (name: string) => /^TEST-.*\.xml$/.test(name) && statSync(join(folder.absolute, name)).mtimeMs >= since;
  const output = /(^|\/)(build|target)$/.test(folder.path);
  const below = folder.folders.filter((name) =>
    output ? /^(test-results|(surefire|failsafe)-reports)$/.test(name) : !/^\.|^(src|node_modules)$/.test(name),
  );
  return [
    ...folder.files.filter(fresh).map(folder.text),
    ...below.flatMap((name) => reportsIn(subfolder(folder, name), since)),
  ];
}

function findingOf(name: string, owner: string, body: string): Finding {
  const [tag = ''] = /<(failure|error)\b[^>]*>/.exec(body) ?? [];
  const frame = matches(body, /at (?:\S+\/)?([\w.$]+)\.[^.(]+\((\S+):(\d+)\)/g).find(([, type]) => type === owner);
  const place = frame ? { file: frame[2], line: Number(frame[3]) } : {};
  return { name, ...place, message: gist(attribute(tag, 'message') || attribute(tag, 'type')) };
}

/** The reports that Surefire or Gradle wrote below a folder since a time. Gradle prints no counts when all is well. */
export function readJunitReports(folder: string, since: number): Reading | undefined {
  const reports = reportsIn(openFolder(folder), since);
  if (reports.length === 0) return undefined;
  const tests: Test[] = [];
  const findings: Finding[] = [];
  for (const report of reports) {
    const results = report.replace(/<system-(out|err)>[\s\S]*?<\/system-\1>/g, '');
    for (const [, tag = '', body = ''] of matches(
      results,
      /<testcase((?:\s+\w+="[^"]*")*)\s*(?:\/>|>([\s\S]*?)<\/testcase>)/g,
    )) {
      const owner = attribute(tag, 'classname');
      const name = `${owner} > ${attribute(tag, 'name')}`;
      const status = /<(failure|error)\b/.test(body) ? 'failed' : /<skipped\b/.test(body) ? 'skipped' : 'passed';
      tests.push({ name, status });
      if (status === 'failed') findings.push(findingOf(name, owner, body));
    }
  }
  return { ...countsOf(tests), tests, findings };
}
