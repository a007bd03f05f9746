import type { Settings } from '../service/host.ts';
import { createBackend } from './backend.ts';
import { lineTransport } from './lines.ts';
import { createServer } from './server.ts';

/** Serves one client until it goes away. With `linger`, the work in hand is finished first; otherwise its runs pause. */
export async function serveStdio(settings: Settings, linger: boolean): Promise<void> {
  const backend = createBackend(settings);
  const leave = async () => {
    if (linger) await backend.finishWork();
    process.exit();
  };
  process.stdin.on('end', leave);
  process.stdout.on('error', leave);
  await createServer(backend).connect(lineTransport(process.stdin, process.stdout));
}
