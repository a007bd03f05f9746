import type { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { SubscribeRequestSchema, UnsubscribeRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import type { Backend, Loaded } from './backend.ts';
import { notFound } from './resources.ts';

/** How soon a change made by another process is announced. */
const pollMs = 500;

/** Text that differs whenever the resource does. A run's record stands for its parts, which are costly to read. */
async function versionOf({ service, host }: Loaded, uri: string): Promise<string> {
  const [kind, id, part] = service.parseUri(uri).path;
  if (kind === 'runs' && id && part !== 'logs') return JSON.stringify(service.readRun(host, id));
  return (await service.readResource(host, uri)).text;
}

/** Any resource can be subscribed to, and a state file even before it exists. */
export function serveSubscriptions(server: Server, backend: Backend, closed: AbortSignal): void {
  const stops = new Map<string, () => void>();
  closed.addEventListener('abort', () => {
    for (const stop of stops.values()) stop();
  });

  server.setRequestHandler(SubscribeRequestSchema, async ({ params: { uri } }) => {
    const loaded = await backend();
    const { service, host } = loaded;
    const current = () => versionOf(loaded, uri).catch(() => undefined);
    let version = await current();
    await service.readResource(host, uri).catch((error) => {
      if (!/^gatechart:\/\/state\/[\w.-]+\.local\.md(\?|$)/.test(uri)) throw notFound(uri, error);
    });
    if (stops.has(uri) || closed.aborted) return {};

    async function look() {
      const latest = await current();
      if (latest === version || !stops.has(uri)) return;
      version = latest;
      await server.sendResourceUpdated({ uri }).catch(() => {});
    }
    const timer = setInterval(look, pollMs).unref();
    host.events.on('change', look);
    stops.set(uri, () => {
      clearInterval(timer);
      host.events.off('change', look);
      stops.delete(uri);
    });
    return {};
  });

  server.setRequestHandler(UnsubscribeRequestSchema, ({ params: { uri } }) => {
    stops.get(uri)?.();
    return {};
  });
}
