import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { findProgram } from '../../src/workspace/processes/environment.ts';
import { resultOf, statusesIn } from '../gates/projects.ts';
import { folderWith } from '../support/folders.ts';
import { needs } from '../support/programs.ts';

const counts = { outcome: 'failed', passed: 1, failed: 1, skipped: 1 };
const saying = (text: string) => expect.stringContaining(text);

const pytestSuite = `import pytest
def test_adds(): pass
class TestMath:
    @pytest.mark.parametrize('text', ['a - b'])
    def test_subtracts(self, text):
        assert 41 == 42
@pytest.mark.skip
def test_divides(): pass
`;

needs('pytest')('pytest', async () => {
  const result = await resultOf(folderWith({ 'pytest.ini': '', 'tests/test_a.py': pytestSuite }));
  const name = 'tests/test_a.py::TestMath::test_subtracts[a - b]';
  expect(result).toMatchObject({ runner: 'pytest', ...counts });
  expect(statusesIn(result)).toEqual({ 'tests/test_a.py::test_adds': 'passed', [name]: 'failed' });
  expect(result.findings).toEqual([{ name, file: 'tests/test_a.py', line: 6, message: 'assert 41 == 42' }]);
});

needs('pytest')('pytest in quiet mode, with a module that does not import', async () => {
  const root = folderWith({ 'pytest.ini': '[pytest]\naddopts = -q', 'test_a.py': '\nimport gone' });
  expect((await resultOf(root)).findings).toEqual([
    { name: 'test_a.py', file: 'test_a.py', line: 2, message: saying("No module named 'gone'") },
  ]);
});

needs('pytest')('pytest so quiet that it prints no totals', async () => {
  const root = folderWith({ 'pytest.ini': '[pytest]\naddopts = -qq', 'test_a.py': pytestSuite });
  expect(await resultOf(root)).toMatchObject({ runner: 'pytest', passed: 1, failed: 1 });
});

const unittestSuite = `import unittest
class Math(unittest.TestCase):
    def test_adds(self):
        """With a docstring."""
    def test_subtracts(self):
        self.assertEqual(41, 42)
    @unittest.skip('later')
    def test_divides(self): pass
`;

needs('python3')('unittest', async () => {
  const result = await resultOf(folderWith({ 'tests/test_a.py': unittestSuite }));
  expect(result).toMatchObject({ runner: 'unittest', ...counts });
  expect(statusesIn(result)).toEqual({
    'test_a.Math.test_adds': 'passed',
    'test_a.Math.test_subtracts': 'failed',
    'test_a.Math.test_divides': 'skipped',
  });
  expect(result.findings).toEqual([
    { name: 'test_a.Math.test_subtracts', file: 'tests/test_a.py', line: 6, message: 'AssertionError: 41 != 42' },
  ]);
});

needs('python3')('code under src/ is what the tests import, whatever is installed', async () => {
  const root = folderWith({ 'src/app.py': '', 'tests/test_a.py': `import app\n${unittestSuite}` });
  const env = { PYTHONPATH: folderWith({ 'app.py': 'raise Exception("the installed copy")' }) };
  expect(await resultOf(root, 'test', { env })).toMatchObject(counts);
});

needs('uv', 'python3')("a uv project's environment is used, and never made", async () => {
  const root = folderWith({ 'pyproject.toml': '', 'uv.lock': '', 'test_a.py': unittestSuite });
  expect(await resultOf(root)).toMatchObject({ command: 'python3 -m unittest discover -v', ...counts });
  expect(existsSync(join(root, '.venv'))).toBe(false);
  execFileSync(await findProgram('uv'), ['venv', '--offline', '--quiet', '--no-project'], { cwd: root });
  expect(await resultOf(root)).toMatchObject({ command: '.venv/bin/python -m unittest discover -v', ...counts });
});

needs('poetry')('a suite run by poetry', async () => {
  const files = {
    'pyproject.toml': '[tool.poetry]\npackage-mode = false',
    'poetry.lock': '',
    'test_a.py': unittestSuite,
  };
  const result = await resultOf(folderWith(files), 'test', { env: { POETRY_VIRTUALENVS_CREATE: 'false' } });
  expect(result).toMatchObject({ command: 'poetry run python -m unittest discover -v', ...counts });
});

needs('cargo')('cargo, over a workspace with doc-tests', async () => {
  const result = await resultOf(
    folderWith({
      'Cargo.toml': '[workspace]\nmembers = ["crates/*"]\nresolver = "2"',
      'crates/a/Cargo.toml': '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"',
      'crates/a/src/lib.rs': `/// \`\`\`
/// a::add();
/// \`\`\`
pub fn add() {}
#[test] fn subtracts() { assert_eq!(41, 42); }
#[test] #[ignore] fn divides() {}`,
    }),
  );
  expect(result).toMatchObject({ runner: 'cargo', ...counts });
  expect(statusesIn(result)).toEqual({
    'crates/a/src/lib.rs - add': 'passed',
    subtracts: 'failed',
    divides: 'skipped',
  });
  expect(result.findings).toEqual([
    { name: 'subtracts', file: 'crates/a/src/lib.rs', line: 5, message: saying('left: 41') },
  ]);
});

needs('cargo')('a crate that was never fetched is not fetched', async () => {
  const cargo = '[package]\nname = "a"\nversion = "0.1.0"\n[dependencies]\nnever-fetched = "1"';
  const result = await resultOf(folderWith({ 'Cargo.toml': cargo, 'src/lib.rs': '' }));
  expect(result).toMatchObject({ outcome: 'could_not_run', findings: [{ message: saying('cargo fetch') }] });
});

const goModule = {
  'go.mod': 'module example.com/m\ngo 1.21',
  'math/a_test.go': `package math
import "testing"
func TestAdds(t *testing.T) {}
func TestMath(t *testing.T) { t.Run("subtracts", func(t *testing.T) { t.Errorf("got 41") }) }
func TestDivides(t *testing.T) { t.Skip() }`,
};
const goFailure = {
  name: 'example.com/m/math > TestMath/subtracts',
  file: 'math/a_test.go',
  line: 4,
  message: 'got 41',
};

needs('go')('go, with one package that fails a test and one that does not compile', async () => {
  const broken = { 'b/b.go': 'package b\nvar X int = y', 'b/b_test.go': 'package b' };
  const result = await resultOf(folderWith({ ...goModule, ...broken }));
  expect(result).toMatchObject({ runner: 'go', ...counts, failed: 2 });
  expect(statusesIn(result)).toMatchObject({ 'example.com/m/math > TestAdds': 'passed' });
  expect(result.findings).toEqual([goFailure, { name: 'error', file: 'b/b.go', line: 2, message: 'undefined: y' }]);
});

needs('go')('go without -v counts the packages that passed', async () => {
  const other = { 'b/b_test.go': 'package b\nimport "testing"\nfunc TestB(t *testing.T) {}' };
  const result = await resultOf(folderWith({ ...goModule, ...other }), 'test', { checks: { test: 'go test ./...' } });
  expect(result).toMatchObject({ passed: 1, findings: [goFailure] });
});

const javaSuite = {
  'src/test/java/app/MathTest.java': `package app;
import org.junit.*;
public class MathTest {
  @Test public void adds() {}
  @Test public void subtracts() { Assert.assertEquals(42, 41); }
  @Test @Ignore public void divides() {}
}`,
};

function expectJavaSuite(result) {
  expect(result).toMatchObject({ runner: 'junit', ...counts });
  expect(statusesIn(result)).toMatchObject({ 'app.MathTest > adds': 'passed', 'app.MathTest > divides': 'skipped' });
  expect(result.findings).toEqual([
    {
      name: 'app.MathTest > subtracts',
      file: 'src/test/java/app/MathTest.java',
      line: 5,
      message: saying('but was:<41>'),
    },
  ]);
}

// Both take JUnit and their plug-ins from Debian's packages, as nothing may be downloaded.
const debianRepository = '/usr/share/maven-repo';
const needsJava = (tool: string) => (existsSync(`${debianRepository}/junit`) ? needs(tool) : needs(tool, 'junit4'));

needsJava('mvn')('Maven', async () => {
  const plugin = (name: string, version: string) =>
    `<plugin><artifactId>maven-${name}-plugin</artifactId><version>${version}</version></plugin>`;
  const pom = `<project><modelVersion>4.0.0</modelVersion><groupId>app</groupId><artifactId>app</artifactId><version>1</version>
    <properties><maven.compiler.release>17</maven.compiler.release></properties>
    <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency></dependencies>
    <build><plugins>${plugin('resources', '3.3.0')}${plugin('compiler', '3.10.1')}${plugin('surefire', '2.22.3')}</plugins></build>
  </project>`;
  const project = (repository: string) =>
    folderWith({ 'pom.xml': pom, '.mvn/maven.config': `-Dmaven.repo.local=${repository}`, ...javaSuite });
  expectJavaSuite(await resultOf(project(debianRepository)));
  expect(await resultOf(project(folderWith()))).toMatchObject({ outcome: 'could_not_run' });

  const [suite] = Object.entries(javaSuite);
  const modules = folderWith({
    'pom.xml': `<project><modelVersion>4.0.0</modelVersion><groupId>app</groupId><artifactId>all</artifactId><version>1</version>
      <packaging>pom</packaging><modules><module>a</module><module>b</module></modules></project>`,
    '.mvn/maven.config': `-Dmaven.repo.local=${debianRepository}`,
    'a/pom.xml': pom,
    'b/pom.xml': pom.replace('<artifactId>app<', '<artifactId>b<'),
    [`a/${suite[0]}`]: suite[1],
    [`b/${suite[0]}`]: suite[1],
  });
  const result = await resultOf(modules);
  expect(result).toMatchObject({ passed: 2, failed: 2 });
  expect(result.findings.map(({ file }) => file).sort()).toEqual([`a/${suite[0]}`, `b/${suite[0]}`]);
});

needsJava('gradle')('Gradle', async () => {
  const build = `plugins { id 'java' }
dependencies { testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar') }`;
  const root = folderWith({ 'build.gradle': build, 'settings.gradle': '', ...javaSuite });
  expectJavaSuite(await resultOf(root, 'test', { env: { GRADLE_USER_HOME: folderWith() } }));
});

needs('make', 'python3')('the runner behind a Makefile', async () => {
  const root = folderWith({ Makefile: 'check:\n\tpython3 -m unittest suite', 'suite.py': unittestSuite });
  expect(await resultOf(root)).toMatchObject({ command: 'make check', runner: 'unittest', ...counts });
});
