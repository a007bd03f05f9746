import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Folder } from './folder.ts';

/** Whether a Maven or Gradle wrapper has its distribution already. If not, running it would download one. */
export function wrapperIsReady(folder: Folder, properties: string, toolHome: string): boolean {
  const archive = /^distributionUrl\s*=.*\/([^/\s]+)\.(?:zip|tar\.gz)\s*$/m.exec(folder.text(properties))?.[1];
  if (!archive) return false;
  return [archive, archive.replace(/-bin$/, '')].some((name) => existsSync(join(toolHome, 'wrapper', 'dists', name)));
}
