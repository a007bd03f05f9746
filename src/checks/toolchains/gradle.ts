import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Toolchain } from './toolchain.ts';
import { wrapperIsReady } from './wrapper.ts';

const settings = ['settings.gradle', 'settings.gradle.kts'];

export const gradle: Toolchain = {
  name: 'gradle',
  language: 'JVM',
  isPackage: (folder) => folder.has('build.gradle', 'build.gradle.kts', ...settings),
  commands(folder) {
    const home = process.env.GRADLE_USER_HOME ?? join(homedir(), '.gradle');
    const wrapped = folder.has('gradlew') && wrapperIsReady(folder, 'gradle/wrapper/gradle-wrapper.properties', home);
    // Without cleanTest, an up-to-date task runs no test and writes no report.
    return { test: `${wrapped ? './gradlew' : 'gradle'} --offline --no-daemon --continue cleanTest test` };
  },
  includes: (outer, inner) => outer.has(...settings) && (!inner.has(...settings) || inner.path.endsWith('buildSrc')),
};
