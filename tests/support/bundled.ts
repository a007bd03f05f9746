import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { buildSync } from 'esbuild';
import { memoized } from '../../src/collections.ts';
import { folderWith } from './folders.ts';

/** The source finds its packages and shipped files from here. */
const installation = JSON.stringify(new URL('../../src/installation.ts', import.meta.url));

const bundleOf = memoized(
  (file: string) =>
    buildSync({
      entryPoints: [file],
      write: false,
      bundle: true,
      platform: 'node',
      format: 'esm',
      mainFields: ['module', 'main'],
      define: { 'import.meta.url': installation },
      banner: { js: `const require = (await import('node:module')).createRequire(${installation});` },
    }).outputFiles[0].text,
);

/** The path of a module as one file, for a process of its own. That starts in a third of the time that it takes under tsx. */
export const bundled = (module: URL) => join(folderWith({ 'main.mjs': bundleOf(fileURLToPath(module)) }), 'main.mjs');
