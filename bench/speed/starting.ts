import { setTimeout as sleep } from 'node:timers/promises';
import { ResultSchema } from '@modelcontextprotocol/sdk/types.js';
import { type Figure, inTurns, memoryOf, ratio, shown, timed } from './measure.ts';
import { rivalLaunch, startOffline } from './rivals.ts';
import { siteOf } from './sites.ts';

async function whenListed<T>(launch, read: (listed: { ms: number; pid: number; bytes: number }) => T) {
  let server;
  let tools;
  const ms = await timed(async () => {
    server = await startOffline(launch);
    // The client's listTools would go on to compile each output schema, which is no time of the server's.
    tools = await server.client.request({ method: 'tools/list' }, ResultSchema);
  });
  try {
    return await read({ ms, pid: server.pid, bytes: Buffer.byteLength(JSON.stringify(tools)) });
  } finally {
    await server.close();
  }
}

export async function start(): Promise<Figure[]> {
  const site = siteOf();
  const launches = [site.launch(['serve']), rivalLaunch('thinking', site)];
  const compare = (rounds: number, read) =>
    inTurns(
      rounds,
      launches.map((launch) => () => whenListed(launch, read)),
    );
  const times = await compare(31, ({ ms }) => ms);
  const memory = await compare(3, ({ pid }) => sleep(500).then(() => memoryOf(pid, 'VmRSS')));
  return [
    ratio('Spawn to `tools/list`, over sequential-thinking', times, 'ms', 0.5),
    ratio('Idle memory, over sequential-thinking', memory, 'MB', 0.8),
  ];
}

export async function tools(): Promise<Figure[]> {
  const site = siteOf();
  const launches = [site.launch(['serve']), rivalLaunch('shrimp', site), rivalLaunch('filesystem', site)];
  const [ours, shrimp, filesystem] = await Promise.all(
    launches.map((launch) => whenListed(launch, ({ bytes }) => bytes / 1000)),
  );
  const readings = `shrimp with the filesystem server: ${shown(shrimp + filesystem)} KB`;
  return [{ what: '`tools/list`', readings, value: ours, unit: ' KB', limit: 11 }];
}
