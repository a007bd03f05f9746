import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { expect, test } from 'vitest';

/** The folders of src/. Each may import only from those before it. */
const layers = 'workspace store catalog tasks checks gates engine tools agents runs service mcp cli page'.split(' ');

const files = readdirSync('src', { recursive: true })
  .map((path) => path.replaceAll('\\', '/'))
  .filter((path) => /\/.*\.tsx?$/.test(path));
const imports = files.flatMap((file) =>
  [...readFileSync(`src/${file}`, 'utf8').matchAll(/(?:from |import ?\(?)'([^']+)'/g)].map(([, name]) => ({
    file,
    target: name.startsWith('.') ? posix.join(posix.dirname(file), name) : name,
  })),
);
const layerOf = (path) => layers.indexOf(path.split('/')[0]);

test('every folder is a layer, and imports only from those before it', () => {
  expect(files.filter((file) => layerOf(file) < 0)).toEqual([]);
  expect(imports.filter(({ file, target }) => layerOf(target) > layerOf(file))).toEqual([]);
});

test('only platform.ts asks which operating system this is', () => {
  const asks = (file) => /process\.platform|'(win32|darwin)'/.test(readFileSync(`src/${file}`, 'utf8'));
  expect(files.filter(asks)).toEqual([]);
});

test('only the server and the page import the MCP SDKs', () => {
  const importers = imports.filter(({ target }) => target.startsWith('@modelcontextprotocol/'));
  expect(new Set(importers.map(({ file }) => file.split('/')[0]))).toEqual(new Set(['mcp', 'page']));
});
