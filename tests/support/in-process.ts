import { PassThrough } from 'node:stream';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { Command } from 'commander';
import { expect, onTestFinished, vi } from 'vitest';
import { settingsFrom, withServerOptions } from '../../src/cli/settings.ts';
import { createBackend, serve } from '../../src/mcp/server.ts';
import { forgetSecrets } from '../../src/redact.ts';
import { connectOver } from './client.ts';

let isTaken = false;

/** A process has one environment and one set of secrets. So it serves once in a test, and only a plain environment. */
export const canServeHere = (env) =>
  !isTaken && Object.keys(env).every((name) => /^(GATECHART_API_KEY|ANTHROPIC_BASE_URL)$/.test(name));

/** What `gatechart serve` does, in this process, which has the code loaded already. That halves the cost of a short run. */
export async function serveHere(args: string[], env, capabilities) {
  isTaken = true;
  forgetSecrets();
  for (const name of Object.keys({ ...process.env, ...env }))
    if (!name.startsWith('VITEST')) vi.stubEnv(name, env[name]);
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
    await vi.waitFor(() => expect(host.working.size).toBe(0), { timeout: 60_000, interval: 10 });
    vi.unstubAllEnvs();
  });
  const kill = () => Promise.reject(new Error('To kill a server, connect with { ownProcess: true }.'));
  return { ...connection, kill };
}
