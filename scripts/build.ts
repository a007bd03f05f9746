import { chmodSync, rmSync, writeFileSync } from 'node:fs';
import { type BuildOptions, build, type Plugin } from 'esbuild';
import { runViewHtml } from './run-view.ts';
import { toolIndex } from './tool-index.ts';

/** The MCP SDK imports ajv whether or not it is given another validator, as it is in src/mcp/server.ts. */
const withoutAjv: Plugin = {
  name: 'without-ajv',
  setup: ({ onLoad }) =>
    onLoad({ filter: /ajv-provider\.js$/ }, () => ({ contents: 'export let AjvJsonSchemaValidator;' })),
};

writeFileSync('src/tools/all.ts', toolIndex());
rmSync('dist', { recursive: true, force: true });

const options: BuildOptions = {
  outdir: 'dist',
  bundle: true,
  minify: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  mainFields: ['module', 'main'],
  plugins: [withoutAjv],
  // These find programs and data beside their own files.
  external: ['@vscode/ripgrep', '@vscode/tree-sitter-wasm'],
  // Bundled CommonJS libraries call require() for Node's own modules.
  banner: {
    js: "#!/usr/bin/env node\nimport{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);",
  },
};
await build({ ...options, entryPoints: { cli: 'src/cli/main.ts' }, splitting: true });
await build({ ...options, entryPoints: ['src/**/*.thread.ts'], entryNames: '[name]' });
chmodSync('dist/cli.js', 0o755);
writeFileSync('dist/run-view.html', runViewHtml());

const { preparseBuiltIns } = await import('./built-ins.ts');
preparseBuiltIns();
const { toolList } = await import('../src/mcp/tool-list.ts');
writeFileSync('dist/tools.json', JSON.stringify(toolList()));
