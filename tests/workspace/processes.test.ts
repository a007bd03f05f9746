import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { describe, expect, test } from 'vitest';
import { limits } from '../../src/limits.ts';
import { Refusal } from '../../src/refusal.ts';
import { needs } from '../support/programs.ts';
import { hangingCommand, project, sandboxProgram, setEnvironment, startServer } from './commands.ts';

describe.each(['none', 'write'])('with confinement %s', (confinement) => {
  const it = confinement === 'none' ? test : needs(sandboxProgram);

  it('reports the exit code and each stream, without colour', async () => {
    const exit = await project({}, confinement).run(`printf '\\033[31mred\\033[0m\\n'; echo oops >&2; exit 3`);
    expect(exit).toMatchObject({ exitCode: 3, timedOut: false, stdout: 'red\n', stderr: 'oops\n' });
    expect(exit.output.split('\n').sort()).toEqual(['', 'oops', 'red']);
    expect(exit.confined).toBe(confinement !== 'none');
  });

  it('a failure piped into tail is still a failure', async () => {
    expect((await project({}, confinement).run('(echo no; exit 7) | tail -1')).exitCode).toBe(7);
  });

  it('arguments and variables arrive as they are, with no shell to interpret them', async () => {
    const words = ['', 'a b', '$(touch x)', `it's "!"`, '*', 'two\nlines', 'é', "'".repeat(30_000)];
    const print = 'console.log(JSON.stringify([process.env["odd.name"], ...process.argv.slice(1)]))';
    const exit = await project({}, confinement).run(['node', '-e', print, ...words], { env: { 'odd.name': '$HOME' } });
    expect(JSON.parse(exit.stdout)).toEqual(['$HOME', ...words]);
  });

  it('runs in the folder that it is given', async () => {
    const { root, run } = project({ 'a b/file': '' }, confinement);
    expect((await run('pwd', { cwd: 'a b' })).stdout).toBe(`${join(root, 'a b')}\n`);
  });

  it('has no terminal and an empty input', async () => {
    const exit = await project({}, confinement).run('cat; test -t 1 || (: < /dev/tty) 2> /dev/null || echo none');
    expect(exit.output).toBe('none\n');
  });

  it('can open its input and output by name, and need not read the input', async () => {
    const { run } = project({}, confinement);
    expect(await run('cat /dev/stdin > /dev/stderr', { stdin: '{}' })).toMatchObject({ exitCode: 0, stderr: '{}' });
    expect((await run('true', { stdin: 'x'.repeat(2_000_000) })).exitCode).toBe(0);
  });

  it('a missing program is exit code 127, and a fatal signal is no success', async () => {
    const { run } = project({}, confinement);
    expect(await run(['no-such-tool'])).toMatchObject({
      exitCode: 127,
      output: expect.stringContaining('no-such-tool'),
    });
    expect((await run('kill -KILL $$')).exitCode).toBe(137);
  });

  it('past its deadline, the whole group dies and the output so far is kept', async () => {
    const { root, run } = project({}, confinement);
    const { command, dead } = hangingCommand(root);
    expect(await run(command, { timeoutMs: 2000 })).toMatchObject({
      exitCode: null,
      timedOut: true,
      output: 'started\n',
    });
    await dead;
  });

  it('when cancelled, the whole group dies and the call rejects with the reason', async () => {
    const { root, run } = project({}, confinement);
    const { command, started, dead } = hangingCommand(root);
    const controller = new AbortController();
    const running = run(command, { signal: controller.signal });
    await started;
    controller.abort(new Error('enough'));
    await expect(running).rejects.toThrow('enough');
    await dead;
  });

  it('what it leaves in the background dies with it', async () => {
    const { root, run } = project({}, confinement);
    const { command, dead } = hangingCommand(root);
    expect((await run(command.replace(/wait$/, 'exit 0'))).exitCode).toBe(0);
    await dead;
  });

  it('when the server is killed, the command dies and leaves no file', async () => {
    const { root, place } = project({}, confinement);
    const { command, started, dead } = hangingCommand(root);
    const server = startServer(place, `return run(${JSON.stringify(command)}, '${confinement}')`);
    await started;
    expect(readdirSync(root)).toEqual(['alive']);
    server.kill('SIGKILL');
    await Promise.all([dead, once(server, 'exit')]);
    expect(readdirSync(root)).toEqual(['alive']);
  });
});

test('git commit with no message fails instead of waiting for an editor', async () => {
  setEnvironment({ EDITOR: 'sleep 300 #', GIT_EDITOR: 'sleep 300 #' });
  const exit = await project().run(
    'git init -q && git -c user.name=a -c user.email=a@example.com commit --allow-empty',
  );
  expect(exit).toMatchObject({ exitCode: 1, output: expect.stringContaining('-m') });
});

test('returns even though a daemon that left the group holds its output open', async () => {
  const daemon = `const child = child_process.spawn('sleep', ['300'], { detached: true, stdio: 'inherit' }); child.unref(); child.pid`;
  const exit = await project().run(['node', '-p', daemon]);
  process.kill(Number(exit.stdout), 'SIGKILL');
  expect(exit.exitCode).toBe(0);
});

test('of 600 MB with no newline, the head and the tail are kept, in flat memory', async () => {
  const flood = 'printf start; head -c 600000000 /dev/zero; printf end';
  const body = `const before = process.resourceUsage().maxRSS;
    const { output, stdout } = await run('${flood}', 'none');
    return { ends: output.slice(0, 5) + output.slice(-3), sizes: [output.length, stdout.length], grewKB: process.resourceUsage().maxRSS - before }`;
  const { ends, sizes, grewKB } = await json(startServer(project().place, body).stdout);
  expect(ends).toBe('startend');
  expect(sizes[0]).toBeLessThanOrEqual(limits.logBytes);
  expect(sizes[1]).toBeLessThanOrEqual(limits.textBytes);
  expect(grewKB).toBeLessThan(300_000);
});

test("the log holds the output, without the server's key even where a command came across it", async () => {
  setEnvironment({ GATECHART_API_KEY: 'made-up-key-0123456789' });
  const { home, run } = project({ settings: 'key: made-up-key-0123456789\n' });
  const logFile = join(home, 'logs', 'test.log');
  expect((await run('cat settings', { logFile })).stdout).toBe('key: [redacted:GATECHART_API_KEY]\n');
  expect(readFileSync(logFile, 'utf8')).toBe('key: [redacted:GATECHART_API_KEY]\n');
});

test('a command that was cancelled beforehand never starts', async () => {
  const { root, run } = project();
  await expect(run('touch ran', { signal: AbortSignal.abort(new Error('too late')) })).rejects.toThrow('too late');
  expect(existsSync(join(root, 'ran'))).toBe(false);
});

test.each([
  ['a missing folder', 'true', { cwd: 'gone' }, /no such folder/],
  ['an overlong command', 'x'.repeat(limits.textBytes + 1), {}, /Put it in a file/],
  ['a NUL character', 'echo \0', {}, /NUL/],
  ['no program', [], {}, /empty/],
])('refuses %s', async (_, command, options, message) => {
  const refusal = await project()
    .run(command, options)
    .catch((error) => error);
  expect(refusal).toBeInstanceOf(Refusal);
  expect(refusal.message).toMatch(message);
});
