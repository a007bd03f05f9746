import { homedir } from 'node:os';
import { join, posix } from 'node:path';
import { parseXml } from '@rgrove/parse-xml';
import { contains } from '../../workspace/files/projects.ts';
import { attempt, elementsAt, type Folder, upwards } from './folder.ts';
import type { Toolchain } from './toolchain.ts';
import { wrapperIsReady } from './wrapper.ts';

function members(folder: Folder): string[] {
  const pom = folder.has('pom.xml') ? attempt(() => parseXml(folder.text('pom.xml'))) : undefined;
  return elementsAt(pom, 'project', 'modules', 'module').map(({ text }) => text.trim());
}

export const maven: Toolchain = {
  name: 'maven',
  language: 'JVM',
  members,
  isPackage: (folder) => folder.has('pom.xml'),
  commands(folder) {
    const home = process.env.MAVEN_USER_HOME ?? join(homedir(), '.m2');
    const wrapped = folder.has('mvnw') && wrapperIsReady(folder, '.mvn/wrapper/maven-wrapper.properties', home);
    // `test` compiles first, so a build check would only start a second JVM.
    return { test: `${wrapped ? './mvnw' : 'mvn'} --offline --batch-mode --fail-at-end test` };
  },
  includes: (outer, inner) =>
    upwards(inner).some(
      (parent) =>
        contains(outer.path, parent.path) &&
        members(parent).some((path) => posix.join(parent.path, path) === inner.path),
    ),
};
