import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { runCheck } from '../../src/gates/run-check.ts';
import { folderWith } from '../support/folders.ts';
import { needs } from '../support/programs.ts';
import { signal } from './projects.ts';
import { adds, broken, inOneProcess, mended, projectWith, testOf } from './runs.ts';

async function resultOf(command: string, files = {}, sandbox = true) {
  const { setup } = await projectWith({ '.claude/kept': '', ...files }).start({ sandbox, checks: { test: command } });
  return runCheck(setup, setup.checks[0], signal);
}

/** Nothing listens on the sandbox's own loopback. A name lookup that finds no resolver there moves the same counter. */
const connects = `const socket = require('node:dgram').createSocket('udp4');
  return new Promise((resolve) => socket.send('', 9, '127.0.0.1', resolve)).then(() => {
    socket.close();
    throw new Error('getaddrinfo EAI_AGAIN registry.invalid');
  })`;
const writes = "require('node:fs').writeFileSync('.claude/kept', 'changed')";
const carriesOn = (body: string) => `return (async () => { ${body} })().catch((error) => console.log(error.message))`;
const suite = (...bodies: string[]) =>
  resultOf('node --test', { 'a.test.js': bodies.map((body, index) => testOf(`case ${index}`, body)).join('') });
const isWrong = "require('node:assert').equal(1, 2)";

needs('bwrap')('a refusal that a test shrugged off is not the cause of another failure', async () => {
  const { outcome, needs, denied } = await suite(carriesOn(connects), carriesOn(writes), isWrong);
  expect([outcome, needs, denied]).toEqual(['failed', undefined, undefined]);
});

needs('bwrap')('a refused write is not put down to the network, and is blamed only for its share', async () => {
  const { needs, denied } = await suite(carriesOn(connects), writes, isWrong);
  expect([needs, denied]).toEqual([undefined, expect.stringMatching(/^in 1 of its 2 failures: .*EROFS.*kept/)]);
});

needs('bwrap')('a test that fails for want of the internet shows that need, even beside a refused write', async () => {
  expect(await suite(connects, writes)).toMatchObject({ needs: { internet: true }, denied: expect.any(String) });
});

needs('bwrap')('where no failure can be told apart, the whole output counts', async () => {
  expect((await resultOf('touch .claude/kept')).denied).toMatch(/^touch: .*Read-only file system/);
});

test.each([
  ["echo 'go: -race requires cgo; enable cgo by setting CGO_ENABLED=1'; exit 2", /requires cgo.*C compiler/],
  ['own-program --version', /own-program: command not found.*or build it/],
])('`%s` could not run, and says why', async (command, cause) => {
  expect(await resultOf(command, {}, false)).toMatchObject({
    outcome: 'could_not_run',
    failures: [{ message: expect.stringMatching(cause) }],
  });
});

test.each([
  ['is verified', mended, 'passed'],
  ['still fails for a file of its own', { ...mended, 'notes.md': 'TODO\n' }, 'failed'],
])("a change whose linter also objects to gatechart's state file %s", async (_, change, verdict) => {
  const project = projectWith({ ...broken, 'add.test.js': adds });
  const run = await project.start({ checks: { test: inOneProcess, lint: "! grep -rl --include='*.md' TODO ." } });
  await run.baseline();
  project.write({ ...change, '.claude/orchestration.local.md': 'task: TODO\n' });
  const evidence = await run.judge();
  expect(evidence.verdict).toBe(verdict);
  expect(JSON.stringify(evidence)).not.toContain('local.md');
});

test('a suite that could build only a part of itself names the cause first', async () => {
  const lines = ['cgo: C compiler "cc" not found', ...Array(900).fill('--- PASS: TestA (0.00s)'), 'ok  \ta\t0.1s'];
  const output = [...lines, 'FAIL\tb [build failed]', 'FAIL', ''].join('\n');
  const { outcome, failures } = await resultOf('cat output; exit 1 # go test', { output }, false);
  expect([outcome, failures[0].message]).toEqual(['failed', expect.stringMatching(/^cgo: C compiler.*build failed/s)]);
});

needs('bwrap')("another program's socket is asked for only if the project names it", async () => {
  const path = join(folderWith(), 'sock');
  const server = createServer().listen(path);
  onTestFinished(() => server.close());
  const fails = "echo 'cannot connect'; exit 1";
  expect((await resultOf(fails, { 'notes.md': 'a socket, a sock' })).needs).toBeUndefined();
  expect((await resultOf(fails, { 'db.conf': path })).needs).toMatchObject({ services: [path] });
  const crashes = "echo '    at Socket.emit (node:events:524:28)'; exit 1";
  expect((await resultOf(crashes, { 'db.conf': path })).needs).toBeUndefined();
});

test.each([
  ['is shown by the others', mended, /^The fix is shown by "adds"/],
  [
    'is not blamed if they show nothing',
    { 'add.js': 'module.exports = (a, b) => a * b;\n' },
    /the check `test:db` could not run/,
  ],
])('beside a test check that cannot run, a fix %s', async (_, change, sentence) => {
  const project = projectWith({ ...broken, 'add.test.js': adds });
  const { shown, findings } = await project.judged(change, { checks: { test: inOneProcess, 'test:db': 'no-such-db' } });
  expect(shown).toMatch(sentence);
  expect(findings.map(({ rule }) => rule).filter((rule) => rule !== 'old-failures')).toEqual(['could-not-run']);
});
