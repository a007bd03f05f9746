import { execSync } from 'node:child_process';
import { copyFileSync, cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { grammars } from '../src/gates/syntax/languages.ts';

export const readJson = (file: string) => JSON.parse(readFileSync(file, 'utf8'));

export const runIn = (cwd: string, command: string) => execSync(command, { cwd, stdio: ['ignore', 'pipe', 'inherit'] });

/** Fills a folder with the built server and all that it needs, so that it runs on any system with no install. */
export function stage(folder: string): void {
  const { name, version, files } = readJson('package.json');
  const { packages } = readJson('package-lock.json');
  // What the build leaves out of dist/.
  const ripgreps = ['darwin', 'win32', 'linux'].flatMap((platform) =>
    ['x64', 'arm64'].map((arch) => `@vscode/ripgrep-${platform}-${arch}`),
  );
  const dependencies = Object.fromEntries(
    ['@vscode/tree-sitter-wasm', '@vscode/ripgrep', ...ripgreps].map((dependency) => [
      dependency,
      packages[`node_modules/${dependency}`].version,
    ]),
  );
  for (const path of [...files, 'README.md', 'LICENSE'].filter(existsSync)) {
    cpSync(path, join(folder, path), { recursive: true });
  }
  writeFileSync(join(folder, 'package.json'), JSON.stringify({ name, version, type: 'module', dependencies }, null, 2));
  // The lock pins what these depend on in turn. --force lets in the binaries of other systems.
  copyFileSync('package-lock.json', join(folder, 'package-lock.json'));
  runIn(folder, 'npm install --force --ignore-scripts --no-bin-links --no-audit --no-fund --loglevel=error');
  // Given a lock, Claude Code would install everything again.
  rmSync(join(folder, 'package-lock.json'));
  const wasm = join(folder, 'node_modules/@vscode/tree-sitter-wasm/wasm');
  for (const file of readdirSync(wasm)) {
    const grammar = /^tree-sitter-(.+)\.wasm$/.exec(file)?.[1];
    if (grammar && !grammars.some(([, , name]) => name === grammar)) rmSync(join(wasm, file));
  }
}
