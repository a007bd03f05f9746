import { join } from 'node:path';
import type { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { oncePerObject } from '../collections.ts';
import { attempt } from '../refusal.ts';
import { type Run, statusOf } from '../service/index.ts';
import { readableNames } from '../workspace/files/lookup.ts';
import type { Loaded } from './server.ts';

/** How soon another process's change to a list, or to a subscribed resource, is announced. */
const listPollMs = 2000;
const resourcePollMs = 500;
/** Checking lists the whole store, so it waits until the reply has gone, and covers a burst of changes at once. */
const debounceMs = 100;
const watchedRuns = 20;
const charts = '.gatechart/machines';
const listedFolders = [charts, '.gatechart/agents', '.gatechart/skills', '.claude/agents', '.claude/skills'];

const entryOf = (run: Run) => `${run.id} ${statusOf(run)}`;

/** What the lists are made from. It is far cheaper to take than the lists are, which matters in an idle server. */
function outline({ service, host }: Loaded) {
  const inEachProject = (folder: string) => host.settings.folders.flatMap((root) => readableNames(join(root, folder)));
  // What cannot be read is not listed either.
  const runs = (attempt(host.store.ids) ?? [])
    .slice(0, watchedRuns)
    .flatMap((id) => attempt(() => entryOf(service.readRun(host, id))) ?? []);
  const stateFiles = inEachProject('.claude').filter((name) => name.endsWith('.local.md'));
  return {
    runs,
    resources: JSON.stringify([runs, stateFiles, listedFolders.map(inEachProject)]),
    prompts: JSON.stringify(inEachProject(charts)),
  };
}

function watchLists(loaded: Loaded) {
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
  setInterval(look, listPollMs).unref();
  loaded.host.events.on('change', (run) => {
    if (!soon && !known.runs.includes(entryOf(run))) soon = setTimeout(look, debounceMs).unref();
  });
  return servers;
}

/** One watch serves all of a process's connections. */
const listWatchers = oncePerObject(watchLists);

/** Text that differs whenever the resource does. For a run's diff, evidence and so on, its document is cheaper to read. */
async function versionOf({ service, host }: Loaded, uri: string): Promise<string> {
  const [kind, id, part] = service.parseUri(uri).path;
  if (kind === 'runs' && id && part !== 'logs') return JSON.stringify(service.readRun(host, id));
  return (await service.readResource(host, uri)).text;
}

/** Tells a client, until it closes, when the list of resources or prompts changes, or a resource it subscribed to. */
export function startNotifier(server: Server, loaded: Loaded, closed: AbortSignal) {
  const { service, host } = loaded;
  const watchers = listWatchers(loaded);
  if (!closed.aborted) watchers.add(server);
  const stops = new Map<string, () => void>();
  closed.addEventListener('abort', () => {
    watchers.delete(server);
    for (const stop of stops.values()) stop();
  });

  async function subscribe(uri: string) {
    const current = () => versionOf(loaded, uri).catch(() => undefined);
    let version = await current();
    // A state file can be subscribed to before it exists.
    if (!/^gatechart:\/\/state\/[\w.-]+\.local\.md(\?|$)/.test(uri)) await service.readResource(host, uri);
    if (stops.has(uri) || closed.aborted) return;

    async function look() {
      const latest = await current();
      if (latest === version || !stops.has(uri)) return;
      version = latest;
      await server.sendResourceUpdated({ uri }).catch(() => {});
    }
    const timer = setInterval(look, resourcePollMs).unref();
    host.events.on('change', look);
    stops.set(uri, () => {
      clearInterval(timer);
      host.events.off('change', look);
      stops.delete(uri);
    });
  }
  return { subscribe, unsubscribe: (uri: string) => stops.get(uri)?.() };
}
