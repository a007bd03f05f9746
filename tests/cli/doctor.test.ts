import { spawnSync } from 'node:child_process';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith } from '../support/folders.ts';
import { byNpm, cli, environment, shop } from '../support/server.ts';

function doctor(cwd, args = [], extra = {}) {
  const env = environment(folderWith(), extra);
  return spawnSync(process.execPath, [cli, 'doctor', '--no-sandbox', ...args], { cwd, env, encoding: 'utf8' });
}

test('a sound set-up is described, with its checks, and exits 0', () => {
  const project = shop(byNpm);
  const { status, stdout } = doctor(project, [], { ANTHROPIC_API_KEY: 'made-up-key' });
  expect(stdout).toContain(project);
  for (const line of [/ok +git/, /ok +sandbox +off/, /driver +client.*only with --driver api/, /ok +test +npm/]) {
    expect(stdout).toMatch(line);
  }
  expect(status).toBe(0);
});

test('the api driver is named with its cap, and never its key', () => {
  const { stdout } = doctor(shop(), ['--max-cost', '3'], { GATECHART_API_KEY: 'made-up-key' });
  expect(stdout).toMatch(/driver +api.*\$3/);
  expect(stdout).not.toContain('made-up-key');
});

test.each([
  ['no folder', () => doctor('/'), /PROBLEM +folders .*--project DIR/],
  ['a mistyped folder', () => doctor(shop(), ['--project', '.', '--project', 'nope']), /PROBLEM +folders +nope/],
  ['no tests', () => doctor(folderWith()), /PROBLEM .*Set checks\.test/],
  ['a broken config', () => doctor(shop({ '.gatechart/config.json': '{' })), /PROBLEM .*config\.json:1/],
  [
    'a store that is a file',
    () => doctor(shop(), [], { GATECHART_HOME: join(cli, 'x') }),
    /PROBLEM +store .*GATECHART_HOME/,
  ],
])('%s is a problem, with its remedy', (_, run, line) => {
  expect(run()).toMatchObject({ status: 1, stdout: expect.stringMatching(line) });
});

test.each(['doctor', 'check'])(
  "%s only notes a skill with a built-in's name, and a dangling link in .claude",
  (name) => {
    const cwd = shop({ '.gatechart/skills/agent-behavior-constraints/SKILL.md': 'Mine.', '.claude/skills/.keep': '' });
    symlinkSync('nowhere', join(cwd, '.claude/skills/gone'));
    const options = { cwd, env: environment(folderWith()), encoding: 'utf8' };
    const { status, stdout } = spawnSync(process.execPath, [cli, name, '--no-sandbox'], options);
    expect(stdout).toMatch(/^note.*belongs to a built-in skill/im);
    expect(stdout).toMatch(/^note.*\.claude\/skills\/gone/im);
    expect(status).toBe(0);
  },
);

test("each check's origin is shown, with what CI runs besides and what does not parse", () => {
  const workflow = 'on: pull_request\njobs:\n  a:\n    steps:\n      - run: npm ci && npm test && ./gen && npx tsd';
  const files = { '.github/workflows/ci.yml': workflow, 'api/go.mod': '', 'tool/pyproject.toml': '\nname =' };
  const { status, stdout } = doctor(shop({ ...byNpm, ...files }));
  expect(stdout).toMatch(/ok +test +npm test \(from \.github\/workflows\/ci\.yml\)/);
  expect(stdout).toMatch(/ok +types +npx tsd \(a guess from \S+ci\.yml: it may need `\.\/gen`, which is not run\)/);
  expect(stdout).toMatch(/ok +test:api +go test .*\(in api; a guess\)/);
  expect(stdout).toMatch(/note +not run +`npm ci`: installs/);
  expect(stdout).toMatch(/PROBLEM .*tool\/pyproject\.toml does not parse.* line 2/);
  expect(status).toBe(1);
});
