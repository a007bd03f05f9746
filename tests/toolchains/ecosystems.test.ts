import { execFileSync } from 'node:child_process';
import { realpathSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, vi } from 'vitest';
import { findProgram } from '../../src/workspace/processes/environment.ts';
import { manifest, nodeProject, resultOf, statusesIn } from '../gates/projects.ts';
import { folderWith } from '../support/folders.ts';
import { needs } from '../support/programs.ts';

const counts = { outcome: 'failed', passed: 1, failed: 1, skipped: 1 };
const saying = (text: string) => expect.stringContaining(text);
const inSandbox = (root: string, env = {}) => resultOf(root, 'test', { env }, true);
const inCi = (run: string) => ({
  '.github/workflows/ci.yml': `on: pull_request\njobs:\n  test:\n    steps:\n      - run: ${run}`,
});

needs('django-admin')("Django, in the project's environment", async () => {
  const root = folderWith({
    'manage.py': `import django.conf, django.core.management
django.conf.settings.configure()
django.core.management.execute_from_command_line()`,
    'shop/__init__.py': '',
    'shop/tests.py': `import django.test
class Math(django.test.SimpleTestCase):
    def test_adds(self): pass
    def test_subtracts(self): self.assertEqual(41, 42)
    def test_divides(self): self.skipTest('later')`,
  });
  const python = join(dirname(await findProgram('django-admin')), 'python');
  execFileSync(python, ['-m', 'venv', '--system-site-packages', '--without-pip', '.venv'], { cwd: root });
  const result = await inSandbox(root);
  expect(result).toMatchObject({ command: '.venv/bin/python manage.py test -v 2', ...counts });
  expect(statusesIn(result)['shop.tests.Math.test_adds']).toBe('passed');
  expect(result.findings).toMatchObject([{ file: 'shop/tests.py', line: 4 }]);
});

needs('pytest')("pytest's subtests", async () => {
  const suite = `import unittest
class Math(unittest.TestCase):
    def test_each(self):
        with self.subTest(n=41): self.assertEqual(41, 42)`;
  const result = await resultOf(folderWith({ 'pytest.ini': '', 'test_a.py': suite }));
  expect(result.tests).toEqual([{ name: 'test_a.py::Math::test_each', status: 'failed' }]);
  expect(result.findings).toMatchObject([{ file: 'test_a.py', line: 4, message: saying('41 != 42') }]);
});

needs('cmake', 'cc')('CMake', async () => {
  const root = folderWith({
    'CMakeLists.txt': `cmake_minimum_required(VERSION 3.21)
project(sample C)
enable_testing()
add_executable(check check.c)
add_test(NAME adds COMMAND check)
add_test(NAME subtracts COMMAND check fail)`,
    'check.c': '#include <stdio.h>\nint main(int n, char **v) { if (n > 1) puts("check.c:2: got 41"); return n - 1; }',
  });
  expect(await resultOf(root, 'build', {}, true)).toMatchObject({ outcome: 'passed' });
  const result = await inSandbox(root);
  expect(statusesIn(result)).toEqual({ adds: 'passed', subtracts: 'failed' });
  expect(result.findings).toEqual([{ name: 'subtracts', file: 'check.c', line: 2, message: saying('got 41') }]);
});

needs('rake')('Ruby with Minitest', async () => {
  const result = await inSandbox(
    folderWith({
      Rakefile: "require 'rake/testtask'\nRake::TestTask.new { |t| t.pattern = 'test/*_test.rb' }",
      'test/a_test.rb': `require 'minitest/autorun'
class MathTest < Minitest::Test
  def test_adds; end
  def test_subtracts; assert_equal 42, 41; end
  def test_divides; skip; end
end`,
    }),
  );
  expect(result).toMatchObject({ runner: 'minitest', ...counts });
  expect(statusesIn(result)['MathTest#test_adds']).toBe('passed');
  expect(result.findings).toEqual([
    { name: 'MathTest#test_subtracts', file: 'test/a_test.rb', line: 4, message: 'Expected: 42\nActual: 41' },
  ]);
});

needs('rspec')('Ruby with RSpec', async () => {
  const spec = "describe 'math' do\n it('adds') {}\n it('subtracts') { expect(41).to eq 42 }\n xit('divides') {}\nend";
  const result = await inSandbox(folderWith({ '.rspec': '', 'spec/a_spec.rb': spec }));
  expect(result).toMatchObject({ runner: 'rspec', ...counts });
  expect(result.findings).toEqual([
    { name: 'math subtracts', file: 'spec/a_spec.rb', line: 3, message: saying('got: 41') },
  ]);
});

needs('phpunit')("PHP, from Composer's script", async () => {
  const result = await inSandbox(
    folderWith({
      'composer.json': JSON.stringify({ scripts: { test: 'phpunit tests' } }),
      'tests/MathTest.php': `<?php class MathTest extends PHPUnit\\Framework\\TestCase {
  function testAdds() { $this->assertTrue(true); }
  function testSubtracts() { $this->assertSame(42, 41); }
  function testDivides() { $this->markTestSkipped(); }
}`,
    }),
  );
  expect(result).toMatchObject({ source: 'composer.json', runner: 'JUnit XML', ...counts });
  expect(result.findings).toEqual([
    { name: 'MathTest > testSubtracts', file: 'tests/MathTest.php', line: 3, message: saying('41 is identical to 42') },
  ]);
});

needs('deno')('Deno', async () => {
  const suite =
    "Deno.test('adds', () => {});\nDeno.test('subtracts', () => { throw new Error('41'); });\nDeno.test.ignore('divides', () => {});";
  const result = await inSandbox(
    folderWith({ 'deno.json': '{ "tasks": { "test": "deno test", }, }', 'a_test.ts': suite }),
  );
  expect(result).toMatchObject({ source: 'deno.json', ...counts });
  expect(result.findings).toEqual([
    { name: './a_test.ts > subtracts', file: 'a_test.ts', line: 2, message: saying('41') },
  ]);
});

needs('mix')('Elixir', async () => {
  const result = await inSandbox(
    folderWith({
      'mix.exs': 'defmodule A.MixProject do use Mix.Project; def project, do: [app: :a, version: "1.0.0"] end',
      'test/test_helper.exs': 'ExUnit.start()',
      'test/a_test.exs': `defmodule MathTest do
  use ExUnit.Case
  test "adds", do: :ok
  test "subtracts", do: assert(41 == 42)
  @tag :skip
  test "divides", do: :ok
end`,
    }),
  );
  expect(result).toMatchObject({ runner: 'ExUnit', ...counts });
  expect(result.findings).toEqual([
    { name: 'test subtracts (MathTest)', file: 'test/a_test.exs', line: 4, message: saying('left:  41') },
  ]);
});

// NuGet is out of reach, so the project is its own test framework: an adapter that reports three results to `dotnet test`.
needs('dotnet')('.NET', async () => {
  const root = folderWith({
    'Sample.TestAdapter.csproj': `<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup><TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework><IsTestProject>true</IsTestProject><NuGetAudit>false</NuGetAudit></PropertyGroup>
  <ItemGroup>
    <Reference Include="$(MSBuildExtensionsPath)testhost.dll;$(MSBuildExtensionsPath)*TestPlatform*.dll" />
    <None Include="$(MSBuildExtensionsPath)testhost-latest.runtimeconfig.json" CopyToOutputDirectory="Always" Link="testhost.runtimeconfig.json" />
  </ItemGroup>
</Project>`,
    'Adapter.cs': `using System.Collections.Generic; using System.Linq;
using Microsoft.VisualStudio.TestPlatform.ObjectModel; using Microsoft.VisualStudio.TestPlatform.ObjectModel.Adapter;
[ExtensionUri("executor://sample"), DefaultExecutorUri("executor://sample"), FileExtension(".dll")]
public class Adapter : ITestExecutor, ITestDiscoverer {
  public void RunTests(IEnumerable<string> sources, IRunContext context, IFrameworkHandle handle) {
    foreach (var outcome in new[] { TestOutcome.Passed, TestOutcome.Failed, TestOutcome.Skipped })
      handle.RecordResult(new TestResult(new TestCase("Math." + outcome, new("executor://sample"), sources.First())) {
        Outcome = outcome, ErrorMessage = outcome == TestOutcome.Failed ? "got 41" : null });
  }
  public void RunTests(IEnumerable<TestCase> tests, IRunContext context, IFrameworkHandle handle) {}
  public void DiscoverTests(IEnumerable<string> sources, IDiscoveryContext context, Microsoft.VisualStudio.TestPlatform.ObjectModel.Logging.IMessageLogger logger, ITestCaseDiscoverySink sink) {}
  public void Cancel() {}
}`,
  });
  const env = {
    DOTNET_SYSTEM_GLOBALIZATION_INVARIANT: '1',
    DOTNET_CLI_TELEMETRY_OPTOUT: '1',
    DOTNET_NOLOGO: '1',
  };
  execFileSync('dotnet', ['restore', '--disable-build-servers', '--source', root], {
    cwd: root,
    env: { ...process.env, ...env },
  });
  const result = await inSandbox(root, env);
  expect(result).toMatchObject({ runner: 'dotnet', ...counts });
  expect(statusesIn(result)).toEqual({ 'Math.Passed': 'passed', 'Math.Failed': 'failed' });
  expect(result.findings).toEqual([{ name: 'Math.Failed', message: 'got 41' }]);
});

needs('cargo', 'cargo-nextest')('cargo nextest', async () => {
  const result = await inSandbox(
    folderWith({
      ...inCi('cargo nextest run'),
      'Cargo.toml': '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"',
      'src/lib.rs':
        '#[test] fn adds() {}\n#[test] fn subtracts() { assert_eq!(41, 42); }\n#[test] #[ignore] fn divides() {}',
    }),
  );
  expect(result).toMatchObject({ runner: 'nextest', ...counts });
  expect(statusesIn(result)).toEqual({ 'a adds': 'passed', 'a subtracts': 'failed' });
  expect(result.findings).toEqual([{ name: 'a subtracts', file: 'src/lib.rs', line: 2, message: saying('left: 41') }]);
});

const nodeSuite =
  "const test = require('node:test');\ntest('adds', () => {});\ntest('subtracts', () => require('assert').equal(41, 42));";

const member = (name: string, suite: string) => ({
  [`packages/${name}/package.json`]: manifest({ test: 'node --test' }, { name }),
  [`packages/${name}/a.test.js`]: suite,
});

needs('turbo')('Turborepo, whose cache is never believed', async () => {
  const root = folderWith({
    'package.json': manifest(
      { test: 'turbo run test --continue' },
      { workspaces: ['packages/*'], packageManager: 'npm@10.0.0' },
    ),
    'turbo.json': '{ "tasks": { "test": { "inputs": ["package.json"] } } }',
    ...member('a', nodeSuite),
    ...member('b', "require('node:test')('reads', () => require('../../value.js'));"),
    'value.js': '',
  });
  expect(await inSandbox(root)).toMatchObject({ command: 'npm test', passed: 2, failed: 1 });
  rmSync(join(root, 'value.js'));
  expect(await inSandbox(root)).toMatchObject({ passed: 1, failed: 2 });
});

needs('nx')('Nx, with the tests of the projects that pass', async () => {
  const root = folderWith({
    'package.json': manifest({ test: 'nx affected -t test' }, { workspaces: ['packages/*'] }),
    'nx.json': '{}',
    ...member('a', nodeSuite),
    ...member('b', "require('node:test')('reads', () => {});"),
  });
  const modules = realpathSync(await findProgram('nx')).replace(/(?<=node_modules).*/, '');
  symlinkSync(modules, join(root, 'node_modules'));
  expect(await inSandbox(root)).toMatchObject({ passed: 2, failed: 1 });
});

needs('yarn', 'yarn-berry')("Yarn Berry with Plug'n'Play", async () => {
  const root = folderWith({
    'package.json': manifest({ test: 'node --test --watch' }),
    '.yarnrc.yml': `yarnPath: ${realpathSync(await findProgram('yarn-berry'))}\nenableTelemetry: false\nenableImmutableInstalls: false`,
    'yarn.lock': '',
    'a.test.js': nodeSuite,
  });
  expect(await inSandbox(root)).toMatchObject({
    outcome: 'could_not_run',
    findings: [{ message: saying('yarn install') }],
  });
  execFileSync('yarn', ['install'], { cwd: root });
  expect(await inSandbox(root)).toMatchObject({ command: "yarn exec 'node --test'", passed: 1, failed: 1 });
});

needs('bun')('Bun names its tests though the server was started by an agent', async () => {
  vi.stubEnv('AGENT', '1');
  const suite = "import { test } from 'bun:test'; test('adds', () => {});";
  const root = await nodeProject({
    'package.json': manifest({ test: 'bun test' }),
    'bun.lock': '',
    'a.test.js': suite,
  });
  expect(statusesIn(await resultOf(root))).toEqual({ adds: 'passed' });
});
