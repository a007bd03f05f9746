import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

// This file is one folder below the package's root, both in src/ and once bundled into dist/.
const packageRoot = fileURLToPath(new URL('..', import.meta.url));

/** The path of something shipped with gatechart, such as `machines` or `resources/skills`. */
export function shipped(...path: string[]): string {
  return join(packageRoot, ...path);
}
