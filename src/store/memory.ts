import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { type Place, projectStore } from '../workspace/projects.ts';
import { openDocument, readDocument } from './document.ts';
import { withLock } from './locks.ts';

/** What the store remembers about a project from one run to the next. */
const Memory = z.object({
  history: z.array(z.object({ run: z.string(), role: z.enum(['user', 'assistant']), content: z.string() })),
  /** For each state file, the run that it shows. */
  latest: z.record(z.string(), z.string()),
  /** For each report file, what it answers and the tree that it describes. */
  reports: z.record(z.string(), z.object({ request: z.string(), tree: z.string(), at: z.string() })),
});
export type Memory = z.infer<typeof Memory>;

const fileOf = (place: Place) => join(projectStore(place), 'memory.json');
const blank = (): Memory => ({ history: [], latest: {}, reports: {} });

export function readMemory(place: Place): Memory {
  return readDocument(fileOf(place), Memory) ?? blank();
}

export function updateMemory(place: Place, change: (memory: Memory) => void): Promise<void> {
  mkdirSync(projectStore(place), { recursive: true, mode: 0o700 });
  return withLock(projectStore(place), 'memory', () => {
    const document = openDocument(fileOf(place), Memory, blank());
    document.read();
    document.update(change);
  });
}
