import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { openRunStore } from '../../src/store/runs.ts';
import { folderWith } from '../support/folders.ts';

const entry = (event) => ({ at: '2027-01-01T00:00:00.000Z', event });

function storeWithRun() {
  const store = openRunStore(folderWith(), { run: z.object({ count: z.int() }), setup: z.string() });
  const id = store.reserve();
  store.create(id, 'fixed', { count: 0 }, [entry('start')]);
  const count = (event) =>
    store.update(id, async (run) => {
      if (event === 'refused') throw new Error(event);
      return { run: { count: run.count + 1 }, journal: [entry(event)] };
    });
  return { store, id, count, events: () => store.journal(id).map(({ event }) => event) };
}

test('concurrent updates all land, and one that throws leaves no trace', async () => {
  const { store, id, count, events } = storeWithRun();
  await Promise.allSettled(['één', 'refused', 'two'].map(count));
  expect([store.read(id), events()]).toEqual([{ count: 2 }, ['start', 'één', 'two']]);
});

test('what a crash left at the end of the journal is never read, and the next entry replaces it', async () => {
  const { store, id, count, events } = storeWithRun();
  appendFileSync(join(store.folder(id), 'journal.jsonl'), `${JSON.stringify(entry('unacknowledged'))}\n{"at":"to`);
  expect(events()).toEqual(['start']);
  await count('next');
  expect(events()).toEqual(['start', 'next']);
});

test('a reserved id is no run yet, and an id is never a path', () => {
  const { store, id } = storeWithRun();
  for (const unknown of [store.reserve(), `../runs/${id}`, ''])
    expect(() => store.read(unknown)).toThrow('There is no run');
});
