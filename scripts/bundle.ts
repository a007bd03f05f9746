// Packs the built server as a Claude Desktop extension: `npm run bundle [-- FILE]`.
import { execSync } from 'node:child_process';
import {
  copyFileSync,
  cpSync,
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { grammars } from '../src/gates/syntax/languages.ts';

const mcpb = 'npx --yes @anthropic-ai/mcpb@2.1.2';
const readJson = (file: string) => JSON.parse(readFileSync(file, 'utf8'));
const { name, version, description, files } = readJson('package.json');
const { packages } = readJson('package-lock.json');
const manifest = { name, version, description, ...readJson('desktop/manifest.json') };

// What the build leaves out of dist/, with a ripgrep for every system that the manifest claims.
const ripgreps = manifest.compatibility.platforms.flatMap((platform: string) =>
  ['x64', 'arm64'].map((arch) => `@vscode/ripgrep-${platform}-${arch}`),
);
const dependencies = Object.fromEntries(
  ['@vscode/tree-sitter-wasm', '@vscode/ripgrep', ...ripgreps].map((dependency) => [
    dependency,
    packages[`node_modules/${dependency}`].version,
  ]),
);

const output = resolve(process.argv[2] ?? `${name}-${version}.mcpb`);
const folder = mkdtempSync(join(tmpdir(), 'gatechart-bundle-'));
const write = (file: string, value: object) => writeFileSync(join(folder, file), JSON.stringify(value, null, 2));
const run = (command: string) => execSync(command, { cwd: folder, stdio: ['ignore', 'pipe', 'inherit'] });
try {
  for (const path of [...files, 'README.md', 'LICENSE'].filter(existsSync)) {
    cpSync(path, join(folder, path), { recursive: true });
  }
  copyFileSync('desktop/start.js', join(folder, 'start.js'));
  write('manifest.json', manifest);
  write('package.json', { name, version, type: 'module', dependencies });
  // The lock pins what these depend on in turn. --force lets in the binaries of other systems.
  copyFileSync('package-lock.json', join(folder, 'package-lock.json'));
  run('npm install --force --ignore-scripts --no-bin-links --no-audit --no-fund --loglevel=error');
  const wasm = join(folder, 'node_modules/@vscode/tree-sitter-wasm/wasm');
  for (const file of readdirSync(wasm)) {
    const grammar = /^tree-sitter-(.+)\.wasm$/.exec(file)?.[1];
    if (grammar && !grammars.some(([, , name]) => name === grammar)) rmSync(join(wasm, file));
  }
  run(`${mcpb} pack . bundle.mcpb`);
  copyFileSync(join(folder, 'bundle.mcpb'), output);
  console.log(`Wrote ${output}. Open it with Claude Desktop.`);
} finally {
  rmSync(folder, { recursive: true, force: true });
}
