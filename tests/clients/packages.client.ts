import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { expect, onTestFinished, test } from 'vitest';
import { folderWith } from '../support/folders.ts';
import { environment, shop } from '../support/server.ts';
import { fixTheShop } from './main-job.ts';
import { made, runProgram } from './programs.ts';

test.each(['tarball', 'git'])('installed from %s, it passes its doctor and takes a run to verified', async (source) => {
  const command = join(made, source, 'bin/gatechart');
  const project = shop();
  expect(realpathSync(command)).toContain(join(realpathSync(made), source));
  expect(await runProgram(command, ['doctor'], { cwd: project })).toMatch(/ok +sandbox/);

  const client = new Client({ name: 'test', version: '1' });
  await client.connect(
    new StdioClientTransport({ command, args: ['serve'], cwd: project, env: environment(folderWith()) }),
  );
  onTestFinished(() => client.close());
  await fixTheShop((call) => client.callTool(call), project);
});
