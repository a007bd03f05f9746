import { chmodSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { findProgram } from '../../src/workspace/processes/environment.ts';
import { folderWith } from '../support/folders.ts';
import { needs } from '../support/programs.ts';
import { byNpm, cli, shop } from '../support/server.ts';
import { runCli } from '../support/terminal.ts';

const doctor = (cwd, args = [], env = {}) =>
  runCli(['doctor', '--no-sandbox', ...args], { cwd, home: folderWith(), env });

test('a sound set-up is described, with its checks, and exits 0', async () => {
  const project = shop(byNpm);
  const { code, stdout } = await doctor(project, [], { ANTHROPIC_API_KEY: 'made-up-key' });
  expect(stdout).toContain(project);
  for (const line of [/ok +git/, /ok +sandbox +off/, /driver +client.*only with --driver api/, /ok +test +npm/]) {
    expect(stdout).toMatch(line);
  }
  expect(code).toBe(0);
});

test('the api driver is named with its cap, and never its key', async () => {
  const { stdout } = await doctor(shop(), ['--max-cost', '3'], { GATECHART_API_KEY: 'made-up-key' });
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
])('%s is a problem, with its remedy', async (_, run, line) => {
  expect(await run()).toMatchObject({ code: 1, stdout: expect.stringMatching(line) });
});

test.each(['doctor', 'check'])(
  "%s only notes a skill with a built-in's name, and a dangling link in .claude",
  async (name) => {
    const cwd = shop({ '.gatechart/skills/agent-behavior-constraints/SKILL.md': 'Mine.', '.claude/skills/.keep': '' });
    symlinkSync('nowhere', join(cwd, '.claude/skills/gone'));
    const { code, stdout } = await runCli([name, '--no-sandbox'], { cwd, home: folderWith() });
    expect(stdout).toMatch(/^note.*belongs to a built-in skill/im);
    expect(stdout).toMatch(/^note.*\.claude\/skills\/gone/im);
    expect(code).toBe(0);
  },
);

test("each check's origin is shown, with what CI runs besides and what does not parse", async () => {
  const workflow = 'on: pull_request\njobs:\n  a:\n    steps:\n      - run: npm ci && npm test && ./gen && npx tsd';
  const files = { '.github/workflows/ci.yml': workflow, 'api/go.mod': '', 'tool/pyproject.toml': '\nname =' };
  const { code, stdout } = await doctor(shop({ ...byNpm, ...files }));
  expect(stdout).toMatch(/ok +test +npm test \(from \.github\/workflows\/ci\.yml\)/);
  expect(stdout).toMatch(/ok +types +npx tsd \(a guess from \S+ci\.yml: it may need `\.\/gen`, which is not run\)/);
  expect(stdout).toMatch(/ok +test:api +go test .*\(in api; a guess\)/);
  expect(stdout).toMatch(/note +not run +`npm ci`: installs/);
  expect(stdout).toMatch(/PROBLEM .*tool\/pyproject\.toml does not parse.* line 2/);
  expect(code).toBe(1);
});

/** A PATH with only these of this machine's programs, and these scripts. */
async function pathWith(programs, scripts = {}) {
  const folder = folderWith(scripts);
  for (const name of Object.keys(scripts)) chmodSync(join(folder, name), 0o755);
  for (const name of programs) symlinkSync(await findProgram(name), join(folder, name));
  return folder;
}

const sandboxedDoctor = (args, env, home = folderWith()) => runCli(['doctor', ...args], { cwd: shop(), home, env });

needs('bwrap')('each mode of the sandbox is tried by itself, and none needs `which`', async () => {
  const refusing = (complaint) => `#!/bin/sh\necho '${complaint}' >&2; exit 1`;
  const unshare = refusing('unshare: write failed /proc/self/uid_map: Operation not permitted');
  const noInternet = await sandboxedDoctor([], { PATH: await pathWith(['git', 'node', 'bwrap'], { unshare }) });
  expect(noInternet.stdout).toMatch(/ok +sandbox.*\nnote +internet .*apt install slirp4netns iproute2/);

  const scripts = { unshare, slirp4netns: refusing(''), ip: refusing('') };
  const blocked = await sandboxedDoctor([], { PATH: await pathWith(['git', 'node', 'bwrap', 'mkfifo'], scripts) });
  expect(blocked.stdout).toMatch(/ok +sandbox.*\nnote +internet .*uid_map.*user namespaces/);
  expect(blocked.code).toBe(0);

  const bwrap = `#!/bin/sh\ngrep -qa unshare-net /dev/fd/9 || exec ${await findProgram('bwrap')} "$@"\n${refusing('bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted')}`;
  const sharedOnly = await sandboxedDoctor([], { PATH: await pathWith(['git', 'node', 'grep'], { bwrap }) });
  expect(sharedOnly.stdout).toMatch(/PROBLEM +sandbox .*RTM_NEWADDR.*\nnote +sandbox .*still confined/);
});

test('--run takes the example to verified and back, spends nothing and leaves nothing', async () => {
  const [home, TMPDIR] = [folderWith(), folderWith()];
  const { stdout } = await sandboxedDoctor(['--run'], { TMPDIR, GATECHART_API_KEY: 'made-up-key' }, home);
  expect(stdout).toMatch(/ok +system +gatechart \d.*Node \d/);
  expect(stdout).toMatch(/ok +gate +a wrong fix is sent back\nok +gate +the right fix is verified\nok +undo/);
  expect([...readdirSync(home), ...readdirSync(TMPDIR).filter((name) => name.includes('gatechart'))]).toEqual([]);
});

test('--run stops at the step that fails, and says why', async () => {
  const { code, stdout } = await doctor(shop(), ['--run'], { PATH: await pathWith(['git']) });
  expect(stdout).toMatch(/PROBLEM +command [\s\S]*Exit code 127[\s\S]*node[\s\S]*bug report/);
  expect([code, stdout.includes('ok       gate')]).toEqual([1, false]);
});
