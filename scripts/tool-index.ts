import { readdirSync } from 'node:fs';

/** The source of src/tools/all.ts, so that adding a tool is adding one file. */
export function toolIndex() {
  const files = readdirSync(new URL('../src/tools', import.meta.url)).filter((file) => file.endsWith('.tool.ts'));
  const names = files.map((file) => file.replace('.tool.ts', '').replace(/-(.)/g, (_, letter) => letter.toUpperCase()));
  return [
    '// Written by the build from the *.tool.ts files in this folder.',
    ...files.map((file, index) => `import ${names[index]} from './${file}';`),
    '',
    '// biome-ignore format: one to a line, however many there are',
    'export const tools = [',
    ...names.map((name) => `  ${name},`),
    '];',
    '',
  ].join('\n');
}
