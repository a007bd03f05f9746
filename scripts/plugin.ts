// Builds the Claude Code plugin: `npm run plugin [-- FOLDER]`.
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { pluginFiles } from './plugin-files.ts';
import { readJson, stage } from './stage.ts';

const folder = resolve(process.argv[2] ?? 'gatechart-plugin');
const manifest = join(folder, '.claude-plugin/plugin.json');
mkdirSync(folder, { recursive: true });
// A marketplace is usually a repository of its own.
const old = readdirSync(folder).filter((name) => name !== '.git');
if (old.length > 0 && !(existsSync(manifest) && readJson(manifest).name === 'gatechart')) {
  console.error(`${folder} holds something other than this plugin. Name a new or empty folder.`);
  process.exit(1);
}
const files = pluginFiles();
const built = [...Object.keys(files), ...readJson('package.json').files, 'node_modules'];
for (const path of built) rmSync(join(folder, path.replace(/\/.*/, '')), { recursive: true, force: true });

for (const [path, text] of Object.entries(files)) {
  mkdirSync(dirname(join(folder, path)), { recursive: true });
  writeFileSync(join(folder, path), text);
}
stage(folder);
console.log(`Wrote ${folder}. To install it:
  claude plugin marketplace add ${JSON.stringify(folder)}
  claude plugin install gatechart@gatechart`);
