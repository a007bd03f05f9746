import { readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect, shop } from './server.ts';

/** A store of that many megabytes, with one run that ended that many days ago and one that has just ended. */
export async function largeStore(options = {}, { megabytes = 300, days = 8 } = {}) {
  const cwd = shop();
  const server = await connect(cwd, options);
  const [old, recent] = [(await server.start('ask')).id, (await server.start('ask')).id];
  for (const run of [old, recent]) await server.call('cancel', { run });

  const file = join(server.home, 'runs', old, 'run.json');
  const document = JSON.parse(readFileSync(file, 'utf8'));
  const then = new Date(Date.now() - days * 24 * 3600_000).toISOString();
  Object.assign(document.data.run, { started_at: then, updated_at: then });
  writeFileSync(file, JSON.stringify(document));
  // A sparse file has a size, and takes no room.
  const ballast = join(server.home, 'runs', recent, 'ballast');
  writeFileSync(ballast, '');
  truncateSync(ballast, megabytes * 1024 ** 2);
  return { at: { cwd, home: server.home }, server, old, recent };
}
