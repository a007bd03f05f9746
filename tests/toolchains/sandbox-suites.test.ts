import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { shipped } from '../../src/installation.ts';
import { needs } from '../support/programs.ts';
import { project, sandboxProgram } from '../workspace/commands.ts';

const suites = [
  {
    program: 'npm',
    command: 'npm test',
    passed: /pass 1/,
    files: {
      'package.json': '{ "scripts": { "test": "node --test" } }',
      'a.test.js': `require('node:test')('writes', () => require('fs').mkdtempSync(require('os').tmpdir() + '/a'));`,
    },
  },
  {
    program: 'pytest',
    command: 'pytest',
    passed: /1 passed/,
    files: {
      'test_a.py':
        'import multiprocessing\ndef test_a(tmp_path):\n  multiprocessing.Lock()\n  (tmp_path / "a").write_text("a")\n',
    },
  },
  {
    program: 'cargo',
    command: 'cargo test --offline --lib',
    passed: /1 passed/,
    files: { 'Cargo.toml': '[package]\nname = "a"\nversion = "0.1.0"\n', 'src/lib.rs': '#[test]\nfn a() {}\n' },
  },
  {
    program: 'go',
    command: 'go test ./...',
    // With no cache, building the test runner takes a quarter of a minute.
    only: 'check',
    passed: /^ok/,
    files: {
      'go.mod': 'module a\n',
      'a_test.go': 'package a\nimport "testing"\nfunc TestA(t *testing.T) { t.TempDir() }\n',
    },
  },
  {
    program: 'go',
    command: 'go build ./... && echo built',
    passed: /built/,
    files: { 'go.mod': 'module a\n', 'a.go': 'package a\n' },
  },
  {
    program: 'mvn',
    command: 'mvn --offline --batch-mode validate',
    passed: /BUILD SUCCESS/,
    files: {
      'pom.xml':
        '<project><modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version></project>',
    },
  },
];

describe.each(['check', 'write'])('under %s', (confinement) => {
  for (const { program, command, passed, files } of suites.filter(({ only = confinement }) => only === confinement)) {
    needs(sandboxProgram, program)(`${command} passes`, async () => {
      const exit = await project(files, confinement).run(command);
      expect(exit).toMatchObject({ exitCode: 0, confined: true, stdout: expect.stringMatching(passed) });
    });
  }

  needs(sandboxProgram)('bare vitest passes and ends', async () => {
    const files = { 'a.test.js': `test('adds', () => expect(1 + 1).toBe(2));` };
    const { root, run } = project(files, confinement);
    symlinkSync(shipped('node_modules/vitest/vitest.mjs'), join(root, 'vitest'));
    const exit = await run('./vitest --globals');
    expect(exit).toMatchObject({ exitCode: 0, confined: true, stdout: expect.stringMatching(/1 passed/) });
  });
});
