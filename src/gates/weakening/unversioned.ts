import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Place } from '../../workspace/projects.ts';

const startMark = (runDir: string) => join(runDir, 'dependencies-recorded');

/** Marks the moment after which a change to a file that snapshots leave out counts as the run's. The first call stands. */
export async function recordDependencies(_place: Place, runDir: string): Promise<void> {
  if (existsSync(startMark(runDir))) return;
  await mkdir(runDir, { recursive: true });
  await writeFile(startMark(runDir), '');
}
