import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { type Run, statusOf } from '../engine/run.ts';
import type { Host } from '../service/host.ts';
import type { Loaded } from './backend.ts';

const pollMs = 2000;
/** Looking lists the whole store, so it waits for the reply to go, and serves a burst of changes at once. */
const settleMs = 100;
const watchedRuns = 20;
const charts = '.gatechart/machines';
const listedFolders = [charts, '.gatechart/agents', '.gatechart/skills', '.claude/agents', '.claude/skills'];

/** What cannot be read is not listed either. */
function orNothing(read: () => string[]): string[] {
  try {
    return read();
  } catch {
    return [];
  }
}

const entryOf = (run: Run) => `${run.id} ${statusOf(run)}`;

/** What the lists are made from. It is far cheaper to take than the lists are, which matters in an idle server. */
function outline({ service, host }: Loaded) {
  const inEachProject = (folder: string) =>
    host.settings.folders.flatMap((root) => orNothing(() => readdirSync(join(root, folder))));
  const runs = orNothing(host.store.ids)
    .slice(0, watchedRuns)
    .flatMap((id) => orNothing(() => [entryOf(service.readRun(host, id))]));
  const stateFiles = inEachProject('.claude').filter((name) => name.endsWith('.local.md'));
  return {
    runs,
    resources: JSON.stringify([runs, stateFiles, listedFolders.map(inEachProject)]),
    prompts: JSON.stringify(inEachProject(charts)),
  };
}

function watch(loaded: Loaded) {
  const servers = new Set<Server>();
  let known = outline(loaded);
  let soon: NodeJS.Timeout | undefined;
  function look() {
    soon = undefined;
    if (servers.size === 0) return;
    const latest = outline(loaded);
    for (const server of servers) {
      if (latest.resources !== known.resources) server.sendResourceListChanged().catch(() => {});
      if (latest.prompts !== known.prompts) server.sendPromptListChanged().catch(() => {});
    }
    known = latest;
  }
  setInterval(look, pollMs).unref();
  loaded.host.events.on('change', (run) => {
    if (!soon && !known.runs.includes(entryOf(run))) soon = setTimeout(look, settleMs).unref();
  });
  return servers;
}

/** One watch serves all of a process's connections. */
const audiences = new WeakMap<Host, Set<Server>>();

/** Tells the client when a run starts or changes status, or a state file or definition comes or goes. */
export function announceListChanges(server: Server, loaded: Loaded, closed: AbortSignal): void {
  if (closed.aborted) return;
  const audience = audiences.get(loaded.host) ?? watch(loaded);
  audiences.set(loaded.host, audience.add(server));
  closed.addEventListener('abort', () => audience.delete(server));
}
