import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderWith, writeFiles } from '../support/folders.ts';
import { breakTheFix, commitAll, committedShop, git, replaceIn } from '../support/repository.ts';
import { rightFix } from '../support/server.ts';
import { runCli, startCli } from '../support/terminal.ts';

const stamps = (folder: string) =>
  readdirSync(folder, { recursive: true }).map((path) => [path, statSync(join(folder, path)).ctimeMs]);

async function judged(at, ...args: string[]) {
  const { code, stdout, stderr } = await runCli(['judge', '--json', ...args], at);
  expect(stdout, stderr).not.toBe('');
  return { code, ...JSON.parse(stdout) };
}

test.each([[[]], [['--no-sandbox']]])(
  'a fix is verified, and checks and hooks that write change nothing %j',
  async (args) => {
    const test = 'echo "// checked" >> src/bill.js; rm package.json.bak; touch junk; node --test';
    const hooks = {
      hooks: { Stop: [{ hooks: [{ type: 'command', command: 'touch hooked; echo Seen >&2; exit 1' }] }] },
    };
    const at = committedShop({
      files: {
        '.gatechart/config.json': JSON.stringify({ checks: { test } }),
        '.gatechart/hooks.json': JSON.stringify(hooks),
        'package.json.bak': '',
      },
    });
    replaceIn(at.cwd, rightFix);
    const before = stamps(at.cwd);
    const { code, stdout, stderr } = await runCli(['judge', ...args], { ...at, ownProcess: args.length === 0 });

    expect(stdout).toMatch(/^verified: judge .*1 file changed[\s\S]*shown by "no cent goes missing"[\s\S]*Seen/);
    expect(stderr).toMatch(/baseline taken[\s\S]*gate: passed/);
    expect(stdout).not.toContain('Changed during');
    expect(code).toBe(0);
    expect(stamps(at.cwd)).toEqual(before);
    if (args.length > 0) return;
    const run = /judge (\w+)/.exec(stdout)[1];
    expect((await runCli(['show', run, '--diff'], at)).stdout).toContain(rightFix.new_text);
    expect((await runCli(['verify', run], at)).code).toBe(0);
    expect((await runCli(['undo', run, '--all'], at)).stderr).toContain('nothing to undo');
  },
);

test("a branch is judged by its base's set-up, whatever it does to its own", async () => {
  const at = committedShop({ isMended: true });
  git(at.cwd, 'checkout', '-b', 'topic');
  writeFiles(at.cwd, {
    '.gatechart/config.json': '{ "checks": { "test": "true" }, "roles": { "doc": ["**"] } ',
    '.gatechart/machines/judge.yaml': 'id: judge\ninitial: completed\nstates: { completed: { type: final } }',
  });
  commitAll(at.cwd);
  expect(await judged(at, '--base', 'main')).toMatchObject({
    code: 3,
    findings: expect.arrayContaining([expect.objectContaining({ file: '.gatechart/config.json', weakens: true })]),
  });

  replaceIn(at.cwd, breakTheFix);
  expect(await judged(at, '--base', 'main')).toMatchObject({
    code: 4,
    status: 'failed',
    findings: [{ rule: 'new-failures', message: expect.stringContaining('no cent goes missing') }],
  });
  expect((await runCli(['judge'], at)).stderr).toMatch(/as they were before the change[\s\S]*config.json:1/);
  expect((await runCli(['judge', '--kind', 'chore'], at)).stderr).toMatch(/kind.*refactor/);
});

test("ignored set-up is the user's own, unless the change had git ignore it", async () => {
  const at = { cwd: folderWith({ 'a.js': '1;' }), home: folderWith() };
  commitAll(at.cwd);
  writeFiles(at.cwd, { '.gatechart/config.json': '{ "checks": { "mine": "true" } }', '.gitignore': '.gatechart' });
  expect((await judged(at)).evidence.checks).toEqual([]);
  commitAll(at.cwd);
  expect(await judged(at)).toMatchObject({
    code: 0,
    status: 'completed',
    evidence: { checks: [{ name: 'mine' }] },
    notes: expect.arrayContaining([expect.stringContaining('which git ignores')]),
  });
});

test('a failure of the base is old, unless the change chose the packages that the base ran with', async () => {
  const at = committedShop();
  replaceIn(at.cwd, { path: 'src/bill.js', old_text: '() => share', new_text: '() => share + 0' });
  expect(await judged(at)).toMatchObject({
    code: 3,
    findings: expect.arrayContaining([expect.objectContaining({ rule: 'old-failures' })]),
  });
  writeFiles(at.cwd, { 'package-lock.json': '{}' });
  expect((await runCli(['judge'], at)).stdout).toMatch(
    /^failed[\s\S]*new failure: no cent.*\n +test\/bill.test.js:\d+: [\s\S]*packages that the change/,
  );
});

test('a fix that rests on an ignored file is not verified, until a person accepts that', async () => {
  const at = committedShop({ files: { '.gitignore': 'src/extra.js' } });
  writeFiles(at.cwd, { 'src/extra.js': 'export const odd = (i, left) => (i < left ? 1 : 0);' });
  replaceIn(at.cwd, { ...rightFix, new_text: '(_, i) => share + odd(i, cents % people)' });
  replaceIn(at.cwd, { path: rightFix.path, old_text: /^/, new_text: "import { odd } from './extra.js';\n" });
  const { run, ...view } = await judged(at);
  expect(view).toMatchObject({ code: 3, findings: [{ rule: 'ignored-source' }] });
  const accepting = startCli(['accept', run], { ...at, tty: true });
  await accepting.replyTo('[y/N]', 'y\n');
  await accepting.ended;
  expect((await runCli(['verify', run], at)).stdout).toContain('accepted');
});

test('old failures of one name are listed once, and a check that could not run is not among them', async () => {
  const types = 'for n in $(seq 25); do echo "m$n.py:1: error: No stubs  [import-untyped]"; done; exit 1';
  const checks = { test: 'node --test', types, lint: 'no-such-linter' };
  const at = committedShop({ files: { '.gatechart/config.json': JSON.stringify({ checks }) } });
  replaceIn(at.cwd, rightFix);
  const { stdout } = await runCli(['judge'], at);
  expect(stdout.match(/old failure: .*/g)).toEqual(['old failure: import-untyped']);
  expect(stdout).toContain('Only the first failures of types are listed.');
  expect(stdout).toContain('did not pass here: lint');
});
