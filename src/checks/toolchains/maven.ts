import { homedir } from 'node:os';
import { join, posix } from 'node:path';
import { type Folder, upwards, within } from './folder.ts';
import type { Toolchain } from './toolchain.ts';
import { wrapperIsReady } from './wrapper.ts';

function members(folder: Folder): string[] {
  if (!folder.has('pom.xml')) return [];
  const pom = folder.text('pom.xml').replace(/<!--[\s\S]*?-->|<profiles>[\s\S]*?<\/profiles>/g, '');
  return [...pom.matchAll(/<module>\s*([^<\s]+)\s*<\/module>/g)].map(([, path = '']) => path);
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
        within(outer.path, parent.path) && members(parent).some((path) => posix.join(parent.path, path) === inner.path),
    ),
};
