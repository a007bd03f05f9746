// Packs the built server as a Claude Desktop extension: `npm run bundle [-- FILE]`.
import { copyFileSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { readJson, runIn, stage } from './stage.ts';

const { name, version, description } = readJson('package.json');
const manifest = { name, version, description, ...readJson('desktop/manifest.json') };

const output = resolve(process.argv[2] ?? `${name}-${version}.mcpb`);
const folder = mkdtempSync(join(tmpdir(), 'gatechart-bundle-'));
try {
  stage(folder);
  copyFileSync('desktop/start.js', join(folder, 'start.js'));
  writeFileSync(join(folder, 'manifest.json'), JSON.stringify(manifest, null, 2));
  runIn(folder, 'npx --yes @anthropic-ai/mcpb@2.1.2 pack . bundle.mcpb');
  copyFileSync(join(folder, 'bundle.mcpb'), output);
  console.log(`Wrote ${output}. Open it with Claude Desktop.`);
} finally {
  rmSync(folder, { recursive: true, force: true });
}
