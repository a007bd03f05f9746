import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { quote } from 'shell-quote';
import { expect, onTestFinished } from 'vitest';
import { canRunHere, runHere } from './in-process.ts';
import { briefLife, cli, environment } from './server.ts';

/** script(1) gives a command a terminal, whose two outputs both arrive on stdout. */
const inTerminal = (command: string[]) =>
  process.platform === 'darwin'
    ? ['script', '-q', '/dev/null', ...command]
    : ['script', '-qefc', `stty cols 200; exec ${quote(command)}`, '/dev/null'];

/** Starts the built command line. With `tty`, the test needs `script`. */
export function startCli(args: string[], { cwd, home, env = {}, tty = false }) {
  const command = [process.execPath, ...briefLife, cli, ...args];
  const [program, ...rest] = tty ? inTerminal(command) : command;
  const child = spawn(program, rest, { cwd, env: environment(home, env) });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  const ended = once(child, 'close').then(([code]) => ({ code, ...output }));
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await ended;
  });
  let seen = 0;
  return {
    child,
    output,
    ended,
    shows: (text: string) => expect.poll(() => output.stdout + output.stderr, { timeout: 60_000 }).toContain(text),
    /** Types at the next prompt that has this text. */
    async replyTo(prompt: string, keys: string) {
      await expect.poll(() => output.stdout.slice(seen), { timeout: 60_000 }).toContain(prompt);
      seen = output.stdout.length;
      child.stdin.write(keys);
    },
  };
}

/** Runs a command to its end, with no terminal. As with `connect`, it may be this process that runs it. */
export function runCli(args: string[], options, input = '') {
  const { cwd, home, env = {}, ownProcess = false } = options;
  if (!ownProcess && canRunHere(env)) return runHere(args, cwd, environment(home, env), input);
  const { child, ended } = startCli(args, options);
  child.stdin.on('error', () => {}).end(input);
  return ended;
}
