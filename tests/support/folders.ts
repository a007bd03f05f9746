import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { attempt } from '../../src/refusal.ts';

function fill(folder: string, files: Record<string, string | Buffer>) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
}

/** Changes a folder. File times move in ticks of up to 10 ms, so it waits one out: the change is later than all before it. */
export function writeFiles(folder: string, files: Record<string, string | Buffer>) {
  // The benchmarks write files this way too, and must not wait.
  if (process.env.VITEST) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 10);
  fill(folder, files);
}

/** A new folder holding these files, removed when the test ends. */
export function folderWith(files: Record<string, string | Buffer> = {}, parent = tmpdir()) {
  const folder = realpathSync(mkdtempSync(join(parent, 'gatechart-test-')));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  fill(folder, files);
  return folder;
}

const hasRoomInMemory = attempt(() => {
  const { bavail, bsize } = statfsSync('/dev/shm');
  const mounts = readFileSync('/proc/mounts', 'utf8');
  return bavail * bsize > 2 ** 30 && !/ \/dev\/shm .*\b(ro|noexec)\b/.test(mounts);
});

/**
 * The same, in memory where Linux offers that, so that durable writes cost little. It is for projects and stores. A sandbox
 * shows nothing else in /dev, so use `folderWith` for what a confined command must reach, or must be shown not to.
 */
export const fastFolder = (files = {}) => folderWith(files, hasRoomInMemory ? '/dev/shm' : tmpdir());

/** A project that is its own checkout, with an empty store. */
export const placeAt = (root: string) => ({ project: root, root, home: fastFolder() });
