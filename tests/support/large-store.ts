import { linkSync, mkdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs';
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

/** Adds older copies of a run's documents to its store, with long tasks that differ only at the end. Gives their ids. */
export function manyRuns(home: string, original: string, count: number) {
  const fileOf = (id, name = '') => join(home, 'runs', id, name);
  const document = JSON.parse(readFileSync(fileOf(original, 'run.json'), 'utf8'));
  const template = 'Follow the guide for contributors, keep the public API as it is, and add a test. '.repeat(4);
  return Array.from({ length: count }, (_, index) => {
    const id = (Date.parse('2026-01-01') + index).toString(36).padEnd(11, '0');
    Object.assign(document.data.run, { id, task: `${template}Ticket SHOP-${String(index).padStart(4, '0')}` });
    mkdirSync(fileOf(id));
    for (const name of ['setup.json', 'journal.jsonl']) linkSync(fileOf(original, name), fileOf(id, name));
    writeFileSync(fileOf(id, 'run.json'), JSON.stringify(document));
    return id;
  });
}
