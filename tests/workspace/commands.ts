import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { onTestFinished, vi } from 'vitest';
import { runCommand } from '../../src/workspace/processes/commands.ts';
import { bundled } from '../support/bundled.ts';
import { folderWith, placeAt } from '../support/folders.ts';

export const sandboxProgram = process.platform === 'darwin' ? 'sandbox-exec' : 'bwrap';

export const setPlatform = (name) => vi.spyOn(process, 'platform', 'get').mockReturnValue(name);

export function setEnvironment(variables) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

/** A project with these files, and `run(command, options)` in it. */
export function project(files = {}, confinement = 'none') {
  const place = placeAt(folderWith(files));
  const run = (command, options = {}) =>
    runCommand({ place, command, confinement, timeoutMs: 100_000, signal: new AbortController().signal, ...options });
  return { ...place, place, run };
}

/** A command that hangs with a child and a grandchild. They hold a named pipe open, so it closes once all are dead. */
export function hangingCommand(root) {
  execFileSync('mkfifo', [join(root, 'alive')]);
  const pipe = createReadStream(join(root, 'alive'));
  return {
    command: `exec 7> alive; trap '' TERM HUP INT; (sleep 300 & wait) & echo started; echo >&7; wait`,
    started: once(pipe, 'data'),
    dead: once(pipe, 'end'),
  };
}

/** A server of sorts: another process, working in the project, that prints what `body` returns. */
export function startServer(place, body, env = process.env, wrapper = []) {
  const runner = pathToFileURL(bundled(new URL('runner.ts', import.meta.url)));
  const script = `
    const { runCommand, sandboxProblem } = await import(${JSON.stringify(runner)});
    const run = (command, confinement, network) => runCommand({
      place: ${JSON.stringify(place)}, command, confinement, network, timeoutMs: 300000, signal: new AbortController().signal });
    console.log(JSON.stringify(await (async () => { ${body} })()));`;
  const [program, ...args] = [...wrapper, process.execPath, '--input-type=module', '-e', script];
  const server = spawn(program, args, {
    cwd: place.root,
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  onTestFinished(() => void server.kill('SIGKILL'));
  return server;
}
