import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { onTestFinished } from 'vitest';
import { folderWith } from '../support/folders.ts';
import { cli, environment } from '../support/server.ts';

/** Starts `serve --http` on a free port, and reads its address and token from what it prints. */
export async function startHttp(project, env = {}) {
  const server = spawn(process.execPath, [cli, 'serve', '--http', '0', '--project', project], {
    env: environment(folderWith(), env),
  });
  onTestFinished(() => void server.kill());
  const lines = createInterface(server.stderr)[Symbol.asyncIterator]();
  const printed = `${(await lines.next()).value}\n${(await lines.next()).value}`;
  const token = env.GATECHART_TOKEN ?? /Bearer (\S+)/.exec(printed)[1];
  return { url: /http:\S+/.exec(printed)[0], headers: { authorization: `Bearer ${token}` }, printed };
}
