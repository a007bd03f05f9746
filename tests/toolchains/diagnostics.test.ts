import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { manifest, nodeProject, resultOf } from '../gates/projects.ts';
import { folderWith } from '../support/folders.ts';
import { needs } from '../support/programs.ts';

const error = (name: string, file: string, line: number, text: string) => ({
  name,
  file,
  line,
  message: expect.stringContaining(text),
});

test.each([
  ['with no script', {}],
  ['pretty', { typecheck: 'tsc --noEmit --pretty' }],
])('tsc, %s', async (_, scripts) => {
  const root = await nodeProject({
    'package.json': manifest(scripts, { devDependencies: { typescript: '*' } }),
    'tsconfig.json': '{ "compilerOptions": { "types": [] } }',
    'src/a.ts': "\nexport const a: number = 'one';",
  });
  expect((await resultOf(root, 'types')).findings).toEqual([error('TS2322', 'src/a.ts', 2, 'not assignable')]);
});

test('biome, from a script that would rewrite the file', async () => {
  const source = 'export const a  = 1;\ndebugger;\n';
  const root = await nodeProject({ 'package.json': manifest({ lint: 'biome check --write a.js' }), 'a.js': source });
  expect((await resultOf(root, 'lint')).findings).toEqual([
    error('lint/suspicious/noDebugger', 'a.js', 2, 'debugger'),
    { name: 'format', file: 'a.js', message: expect.stringContaining('Formatter') },
  ]);
  expect(readFileSync(join(root, 'a.js'), 'utf8')).toBe(source);
});

needs('eslint')('eslint, without its warnings', async () => {
  const files = {
    'package.json': manifest({ lint: 'eslint --fix src' }),
    'eslint.config.js': "module.exports = [{ rules: { semi: 'error', 'no-debugger': 'warn' } }];",
    'src/a.js': 'debugger;\nlet a = 1\n',
  };
  const result = await resultOf(await nodeProject(files, 'eslint'), 'lint');
  expect(result.findings).toEqual([error('semi', 'src/a.js', 2, 'Missing semicolon')]);
});

needs('ruff')('ruff, though it is set to fix', async () => {
  for (const format of ['full', 'concise']) {
    const root = folderWith({
      'pyproject.toml': `[tool.ruff]\nfix = true\noutput-format = "${format}"`,
      'a.py': '\nimport os\n',
    });
    expect((await resultOf(root, 'lint')).findings).toEqual([error('F401', 'a.py', 2, 'imported but unused')]);
  }
});

needs('mypy')('mypy', async () => {
  const root = folderWith({ 'pyproject.toml': '[tool.mypy]', 'a.py': "\na: int = 'one'\n" });
  expect((await resultOf(root, 'types')).findings).toEqual([error('assignment', 'a.py', 2, 'Incompatible types')]);
});

needs('cargo', 'cargo-clippy')('rustc and clippy', async () => {
  const crate = (source: string) =>
    folderWith({
      'Cargo.toml': '[package]\nname = "a"\nversion = "0.1.0"\n[lints.clippy]\nneedless_return = "deny"',
      'src/lib.rs': `\npub fn a() -> u8 { ${source} }`,
    });
  expect((await resultOf(crate('"one"'), 'build')).findings).toEqual([
    error('error[E0308]', 'src/lib.rs', 2, 'mismatched'),
  ]);
  expect((await resultOf(crate('return 1;'), 'lint')).findings).toEqual([error('error', 'src/lib.rs', 2, 'unneeded')]);
});

needs('go')('go vet, in a module below the root', async () => {
  const root = folderWith({
    'api/go.mod': 'module example.com/m\ngo 1.21',
    'api/a.go': 'package m\nimport "fmt"\nfunc A() { fmt.Printf("%d", "one") }',
  });
  expect((await resultOf(root, 'lint:api')).findings).toEqual([error('error', 'api/a.go', 3, 'wrong type')]);
});
