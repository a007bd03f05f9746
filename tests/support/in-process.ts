import { PassThrough, Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { format } from 'node:util';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { Command } from 'commander';
import { expect, onTestFinished, vi } from 'vitest';
import { settingsFrom, withServerOptions } from '../../src/cli/settings.ts';
import { createBackend, serve } from '../../src/mcp/server.ts';
import { forgetSecrets } from '../../src/redact.ts';
import * as service from '../../src/service/index.ts';
import { connectOver } from './client.ts';

let isTaken = false;

/** A process has one environment and one set of secrets. So it stands in for one program at a time, and only a plain one. */
export const canRunHere = (env) =>
  !isTaken && Object.keys(env).every((name) => /^(GATECHART_API_KEY|ANTHROPIC_BASE_URL)$/.test(name));

function useEnvironment(env) {
  forgetSecrets();
  for (const name of Object.keys({ ...process.env, ...env }))
    if (!name.startsWith('VITEST')) vi.stubEnv(name, env[name]);
}

/** What `gatechart serve` does, in this process, which has the code loaded already. That halves the cost of a short run. */
export async function serveHere(args: string[], env, capabilities) {
  isTaken = true;
  useEnvironment(env);
  const backend = createBackend(settingsFrom(withServerOptions(new Command()).parse(args, { from: 'user' }).opts()));
  const [requests, replies] = [new PassThrough(), new PassThrough()];
  const transport = new StdioServerTransport(requests, replies);
  await serve(backend, transport);
  // Messages are framed alike in both directions.
  const connection = await connectOver(new StdioServerTransport(replies, requests), capabilities);
  onTestFinished(async () => {
    isTaken = false;
    await transport.close();
    const { host } = await backend.load();
    // It stops its work on the runs that it may no longer open, and says so.
    vi.spyOn(console, 'error').mockImplementation(() => {});
    host.settings.folders = [];
    await vi.waitFor(() => expect(host.working.size + host.busy).toBe(0), { timeout: 60_000, interval: 10 });
    vi.unstubAllEnvs();
  });
  const kill = () => Promise.reject(new Error('To kill a server, connect with { ownProcess: true }.'));
  return { ...connection, kill };
}

const main = fileURLToPath(new URL('../../src/cli/main.ts', import.meta.url));
let commandsRun = 0;

/** Any other command, in this process. Like a process of its own, it ends when it has no work left. */
export async function runHere(args: string[], cwd: string, env, input: string) {
  isTaken = true;
  const before = { argv: process.argv, cwd: process.cwd(), env: { ...process.env } };
  const output = { stdout: '', stderr: '' };
  const printTo =
    (stream: string, end = '') =>
    (...parts) => {
      output[stream] += format(...parts) + end;
      return true;
    };
  const createHost = vi.spyOn(service, 'createHost');
  const spies = [
    createHost,
    vi.spyOn(process, 'stdin', 'get').mockReturnValue(Readable.from(input)),
    vi.spyOn(process.stdout, 'write').mockImplementation(printTo('stdout')),
    vi.spyOn(process.stderr, 'write').mockImplementation(printTo('stderr')),
    vi.spyOn(console, 'log').mockImplementation(printTo('stdout', '\n')),
    vi.spyOn(console, 'error').mockImplementation(printTo('stderr', '\n')),
  ];
  try {
    useEnvironment(env);
    process.chdir(cwd);
    process.argv = [process.execPath, main, ...args];
    // The module runs the command as it loads, and the query has it load again.
    await import(`${main}?${++commandsRun}`);
    for (const { value: host } of createHost.mock.results) await service.finishWork(host);
    return { code: process.exitCode ?? 0, ...output };
  } finally {
    for (const spy of spies) spy.mockRestore();
    process.removeAllListeners('SIGINT').removeAllListeners('SIGTERM');
    Object.assign(process, { argv: before.argv, exitCode: undefined });
    process.chdir(before.cwd);
    useEnvironment(before.env);
    isTaken = false;
  }
}
