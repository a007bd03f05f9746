import { posix } from 'node:path';
import { policyFor } from './manifest-policies.ts';
import { configuredTool, isMakefile } from './setup-files.ts';

const code = /\.([cm]?[jt]sx?|pyi?|rs|go|java|kt|groovy|scala|rb|php|cs|swift|c|cc|cpp|h|sh|bash|bats)$/;
const testName =
  /[._-](test|spec|tst|test-d)\.[cm]?[jt]sx?$|^(tests?|test[-_].*)\.([cm]?[jt]sx?|py)$|_test\.(py|go)$|^tests\.rs$|_tests?\.rs$/;
const testSupportName = /^(conftest\.py|(setupTests|(jest|vitest)[.-]setup)\.[cm]?[jt]sx?)$/;
const testFolder = /(^|\/)(tests?|specs?|__tests__|__mocks__|e2e|src\/\w+Test|src\/testFixtures)\//;
const fixtureFolder = /(^|\/)(__snapshots__|__fixtures__|testdata|tap-snapshots)\//;
const fixtureFolderInTests = /(^|\/)(fixtures?|snapshots|golden|resources)\//;
const docName =
  /^(readme|licen[cs]e|copying|notice|authors|contributors|changelog|changes|history|news)(-[\w.-]+)?(\.(md|rst|txt|adoc))?$/i;
const prose = /\.(md|mdx|markdown|rst|adoc)$/i;
const docAsset = /(^|\/)docs?\/.*\.(txt|png|jpe?g|gif|svg|webp|pdf)$/i;

/** What a file is to the checks, going by its project-relative path alone. */
export function roleOf(path: string): 'test' | 'fixture' | 'setup' | 'doc' | 'source' {
  const name = posix.basename(path);
  const inTests = testFolder.test(path) && !/(^|\/)src\/main\//.test(path);
  if (fixtureFolder.test(path) || (inTests && fixtureFolderInTests.test(path))) return 'fixture';
  if (/\.(snap|snapshot|golden|ambr)$/.test(name)) return 'fixture';
  if (policyFor(path) || isMakefile(path) || configuredTool(path)) return 'setup';
  if (testName.test(name) || testSupportName.test(name) || (inTests && code.test(name))) return 'test';
  if (docName.test(name) || docAsset.test(path)) return 'doc';
  // A top-level spec/ of Markdown is a specification, and Markdown under src/ is usually a template or a prompt.
  if (prose.test(name) && /^specs?\//.test(path)) return 'doc';
  if (inTests || /(^|\/)fixtures\//.test(path)) return 'fixture';
  return prose.test(name) && !/(^|\/)src\//.test(path) ? 'doc' : 'source';
}

/** Whether a runner would take this file for a suite of its own, rather than for something that suites share. */
export function isSuite(path: string): boolean {
  return testName.test(posix.basename(path)) || /(^|\/)tests\/[^/]+\.rs$/.test(path);
}
