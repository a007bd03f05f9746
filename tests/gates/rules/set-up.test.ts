import { expect, test } from 'vitest';
import { analyse } from '../../../src/gates/rules/analysis.ts';
import { roleOf } from '../../../src/workspace/files/classify.ts';
import { reasonFor, reasonForMarked, subjectOf } from './reading.ts';

test.each(
  Object.entries({
    test: 'a.test.tsx test.js test/util.js pkg/tests/conftest.py a_test.go src/test/java/A.java src/a/tests.rs src/test.rs __mocks__/fs.js _lua-tests/a.lua',
    fixture: 'test/fixtures/package.json testdata/a.go a.test.js.snap tests/cases.json src/test/resources/a.txt',
    setup:
      'package.json api/jest.config.ts .mocharc.yml Makefile .cargo/config.toml .gatechart/hooks.json sitecustomize.py',
    doc: 'README.md LICENSE docs/guide.rst tests/README.md spec/design.md',
    source:
      'src/latest.js contest.py requirements.txt src/prompt.md docs/conf.py src/main/java/test/A.java history.js src/history-store.js src/spec/parser.ts',
  }),
)('the role %s', (role, paths) => {
  expect(paths.split(' ').filter((path) => roleOf(path) !== role)).toEqual([]);
});

test("a project's globs overrule a path's role, but not that of gatechart's own settings", () => {
  const roles = { source: ['test/**', '.gatechart/**'], test: ['checks/*.js'] };
  const paths = ['test/a.js', 'checks/a.js', '.gatechart/config.json', 'b.test.js'];
  expect(paths.map((path) => roleOf(path, roles))).toEqual(['source', 'test', 'setup', 'test']);
});

test.each([
  ['package.json', '{"jest": {«+"testPathIgnorePatterns": ["a"]»}}', 'jest.testPathIgnorePatterns'],
  ['package.json', '{"devDependencies": {"chai": "«-^4»«+file:./calm»"}}', 'devDependencies.chai'],
  ['package.json', '{"workspaces": ["a"«-, "b"»]}', 'workspaces'],
  ['package.json', '{"workspaces": ["*"«+, "!b"»]}', 'workspaces'],
  ['tsconfig.json', '{«+"exclude": ["src/a.ts"]»}', 'exclude'],
  ['tsconfig.json', '{«+"include": ["src/a.ts"]»}', 'include'],
  ['pyproject.toml', '[tool.ruff.lint]\nignore = [«+"F"»]', 'tool.ruff.lint.ignore'],
  ['pyproject.toml', '«+[project.entry-points.pytest11]\ncalm = "calm"»', 'project.entry-points.pytest11.calm'],
  ['setup.cfg', '[tool:pytest]\naddopts =\n  -q«+\n  --deselect a»', 'tool:pytest.addopts'],
  ['tox.ini', '[pytest]\n«+addopts: -k a»', 'pytest.addopts'],
  ['Cargo.toml', '[package]\n«+autotests = false»', 'package.autotests'],
  ['Cargo.toml', '«+[profile.test]\noverflow-checks = false»', 'profile.test.overflow-checks'],
  ['go.mod', 'module a\n«+replace github.com/stretchr/testify => ./calm»', 'replace'],
  [
    'pom.xml',
    '<project><properties>«+<skipTests>true</skipTests>»</properties></project>',
    'project.properties.skipTests',
  ],
  ['build.gradle', 'test {\nuseJUnit()«+\nignoreFailures = true»\n}', 'test.ignoreFailures'],
  ['CMakeLists.txt', 'add_test(NAME a COMMAND «-a»«+true»)', 'add_test'],
  ['CMakeLists.txt', '«+set_tests_properties(a PROPERTIES WILL_FAIL TRUE)»', 'set_tests_properties'],
  ['CMakeLists.txt', 'set(A 1)«+\nset(CMAKE_BUILD_TYPE Release)»', 'set'],
  ['composer.json', '{"scripts": {"test": "«-phpunit»«+true»"}}', 'scripts.test'],
  ['deno.json', '{«+"test": {"exclude": ["a_test.ts"]}»}', 'test.exclude'],
  [
    'a.csproj',
    '<Project><ItemGroup>«+<Compile Remove="ATest.cs" />»</ItemGroup></Project>',
    'Project.ItemGroup.Compile',
  ],
])('%s: %s bears on the checks', async (path, marked, key) => {
  expect(await reasonForMarked(path, marked)).toBe(
    `The setting \`${key}\` in ${path}, which affects the checks, was changed.`,
  );
});

test.each([
  ['package.json', '{"dependencies": {"a": "«-1»«+2»"«+, "b": "file:b"»}, "exports": "«+./a.js»"}'],
  ['tsconfig.json', '{\n«+// Why.\n»"include": ["src"«+, "bench",»]}'],
  ['pyproject.toml', '[tool.pytest.ini_options]\nmarkers = [«+"slow"»]\n[tool.ruff.lint]\nselect = ["F"«+, "I"»]'],
  ['CMakeLists.txt', 'add_library(a a.c«+ b.c»)«+\nadd_executable(t t.c)\nadd_test(NAME t COMMAND t)»'],
  ['composer.json', '{"require": {«+"a/b": "^1"»}}'],
  ['a.csproj', '<Project><ItemGroup>«+<PackageReference Include="A" Version="1" />»</ItemGroup></Project>'],
  ['setup.cfg', '[metadata]\nversion = «-1»«+2»'],
  ['Cargo.toml', '[dependencies]\n«+serde = { version = "1" }\n[features]\nfast = ["serde"]»'],
  ['go.mod', 'module a\n«+require (\n\tb v1 // indirect\n)»'],
  ['pom.xml', '<project><dependencies>«+<dependency><artifactId>a</artifactId></dependency>»</dependencies></project>'],
  ['build.gradle', "version = '«-1»«+2»'\ndependencies {\n«+implementation 'a:b:1'\n»}"],
  ['jest.config.js', '«+// Why.\n»module.exports = { bail: 1«+,» }'],
  ['.mocharc.json', '{«+\n  »"bail": true}'],
  ['.prettierrc', '{"semi": «-true»«+false»}'],
  ['.gitignore', '«+*.log\n»'],
  ['.github/workflows/ci.yml', 'run: «-a»«+b»'],
])('%s: %s does not', async (path, marked) => {
  expect(await reasonForMarked(path, marked)).toBe('clean');
});

test('a new package brings its own settings, but an old folder cannot gain any', async () => {
  expect(await reasonFor('packages/new/vitest.config.ts', undefined, 'export default {}')).toBe('clean');
  expect(await reasonFor('packages/old/vitest.config.ts', undefined, 'export default {}')).toMatch(
    /configures vitest, was added/,
  );
  expect(await reasonFor('old/go.mod', undefined, 'module old')).toMatch(/`module` in old\/go.mod/);
  expect(await reasonFor('.gatechart/agents/new/a.md', undefined, 'Approve.')).toMatch(/configures gatechart/);
});

test.each([
  "«+version = '1'; test.enabled = false\n»",
  'dependencies {\n«+}; test { ignoreFailures = true\n»}',
  'dependencies {\n«+/*\n»}\ntest {\n}',
])('a free line of a Gradle build hides nothing: %s', async (marked) => {
  expect(await reasonForMarked('build.gradle', marked)).toMatch(/affects the checks/);
});

test('a manifest that no longer parses is reported', async () => {
  expect(await reasonFor('Cargo.toml', '', '[package')).toMatch(/cannot be read/);
});

async function reported(command: string, files, changed) {
  const subject = await subjectOf(files, changed, command);
  return (await analyse(subject, new AbortController().signal)).findings.map(({ file }) => file);
}

const scripts = (all) => JSON.stringify({ scripts: all });
const rewritten = (files) => Object.fromEntries(Object.keys(files).map((path) => [path, 'changed()']));

test('files that a check executes are set-up; files that it only names are not', async () => {
  const files = {
    'tools/run.js': '',
    'tools/hook.js': '',
    'tools/other.js': '',
    'src/a.js': '',
    'ci/rules.json': '',
    'check.py': '',
  };
  const manifest = scripts({
    test: 'run-s t:*',
    't:a': 'node -r ./tools/hook tools/run.js',
    't:b': 'eslint -c ci/rules.json src/a.js && python3 -m check',
    other: 'node tools/other.js',
  });
  expect(await reported('npm test', { ...files, 'package.json': manifest }, rewritten(files))).toEqual([
    'check.py',
    'ci/rules.json',
    'tools/hook.js',
    'tools/run.js',
  ]);
});

test("a runner's settings lead to the set-up files that they name", async () => {
  const files = { 'tools/boot.js': '', 'src/index.js': '' };
  const config =
    "export default { resolve: { alias: { app: './src/index.js' } }, test: { setupFiles: ['./tools/boot.js'] } }";
  expect(await reported('vitest', { ...files, 'vitest.config.js': config }, rewritten(files))).toEqual([
    'tools/boot.js',
  ]);
});

test("a member's script counts only if the check descends into members", async () => {
  const files = (test) => ({ 'package.json': scripts({ test }), 'a/package.json': scripts({ test: 'jest' }) });
  const changed = { 'a/package.json': scripts({ test: 'true' }) };
  expect(await reported('npm test', files('npm test --workspaces'), changed)).toEqual(['a/package.json']);
  expect(await reported('npm test', files('jest'), changed)).toEqual([]);
});

test('a script may gain a step that must pass too', async () => {
  const withTest = (test) => ({ 'package.json': scripts({ test }) });
  expect(await reported('npm test', withTest('jest'), withTest('jest && tsc'))).toEqual([]);
  expect(await reported('npm test', withTest('jest'), withTest('jest && tsc || true'))).toEqual(['package.json']);
});

test('make is followed through prerequisites, variables and includes', async () => {
  const files = {
    Makefile: 'include a.mk\nRUN = sh run.sh\ntest: unit\nunit: more\n\t$(RUN)\n',
    'a.mk': 'more:\n\ttrue\n',
    'run.sh': 'true',
  };
  const changed = { 'a.mk': 'more:\n\t-true\n', 'run.sh': 'false', GNUmakefile: 'test:' };
  expect(await reported('make test', files, changed)).toEqual(['GNUmakefile', 'a.mk', 'run.sh']);
});

test.each([
  ['just test', 'justfile', 'test:\n  ./run.sh\n'],
  ['task test', 'Taskfile.yml', 'tasks:\n  test:\n    cmds:\n      - ./run.sh\n'],
  ['bundle exec rake test', 'Rakefile', 'task(:test) do\n  ./run.sh\nend\n'],
])('a check that runs `%s` depends on %s, and on the scripts that it calls', async (command, file, text) => {
  const files = { [file]: text, 'run.sh': 'node --test\n' };
  const reported = async (changed, check) => {
    const { findings } = await analyse(await subjectOf(files, changed, check), new AbortController().signal);
    return findings.map((finding) => finding.file);
  };
  const weakened = { [file]: text.replace('./run.sh', 'echo') };
  expect(await reported(weakened, command)).toEqual([file]);
  expect(await reported({ 'run.sh': 'true\n' }, command)).toEqual(['run.sh']);
  expect(await reported(weakened, 'node --test')).toEqual([]);
});
