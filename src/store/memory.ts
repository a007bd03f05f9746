import { mkdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { type Project, projectStore } from '../workspace/files/projects.ts';
import { Network, noNetwork } from '../workspace/processes/network.ts';
import { Damage, openDocument, readDocument } from './document.ts';
import { withLock } from './locks.ts';

/** What the store remembers about a project from one run to the next. */
const Memory = z.object({
  history: z.array(z.object({ run: z.string(), role: z.enum(['user', 'assistant']), content: z.string() })),
  /** For each state file, the run that it shows. */
  latest: z.record(z.string(), z.string()),
  /** For each report file, what it answers and the tree that it describes. */
  reports: z.record(z.string(), z.object({ request: z.string(), tree: z.string(), at: z.string() })),
  /** The latest fix or feature, if it ended without being shown: the tree that it began on, and the files it changed. */
  unshown: z.object({ run: z.string(), base: z.string(), files: z.array(z.string()) }).optional(),
  /** The latest runs that ended with files changed, oldest first. */
  edited: z.array(z.string()).default([]),
  /** The files that their findings about tests or check set-up were about, with the trees before and after. */
  weakened: z.array(z.object({ run: z.string(), file: z.string(), from: z.string(), to: z.string() })).default([]),
  /** The old failures that a person has accepted. */
  known: z.array(z.object({ check: z.string(), name: z.string(), digest: z.string() })).default([]),
  /** What a person has let this project's checks reach, and what they have said no to. */
  granted: Network.default(noNetwork),
  declined: Network.default(noNetwork),
});
export type Memory = z.infer<typeof Memory>;

const fileOf = (place: Project) => join(projectStore(place), 'memory.json');
const blank = () => Memory.parse({ history: [], latest: {}, reports: {} });

/** No run depends on the memory, so a damaged one reads as empty. The next update moves it aside. */
export function readMemory(place: Project, onDamage?: () => void): Memory {
  try {
    return readDocument(fileOf(place), Memory) ?? blank();
  } catch (error) {
    if (!(error instanceof Damage)) throw error;
    onDamage?.();
    return blank();
  }
}

export function updateMemory(place: Project, change: (memory: Memory) => void): Promise<void> {
  mkdirSync(projectStore(place), { recursive: true, mode: 0o700 });
  return withLock(projectStore(place), 'memory', () => {
    const memory = readMemory(place, () => renameSync(fileOf(place), `${fileOf(place)}.damaged-${Date.now()}`));
    openDocument(fileOf(place), Memory, memory).update(change);
  });
}
