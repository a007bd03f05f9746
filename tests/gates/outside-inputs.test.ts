import { mkdirSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { fastFolder, writeFiles } from '../support/folders.ts';
import { mark, projectWith } from './runs.ts';

const ways = {
  'an ignored file': (project) => [join(project.root, 'local'), 'local'],
  'a linked package': (project, sibling) => {
    mkdirSync(join(project.root, 'node_modules'));
    symlinkSync(sibling, join(project.root, 'node_modules/sibling'));
    return [sibling, 'node_modules/sibling'];
  },
  'a folder beside the project': (_, sibling) => [sibling, `../${basename(sibling)}`],
};

test.each(Object.keys(ways))('a pass is reused only until %s changes', async (way) => {
  const project = projectWith({ '.gitignore': 'local\n' });
  const [folder, path] = ways[way](project, fastFolder());
  writeFiles(folder, { rate: 'low' });
  project.write({ 'test.sh': `grep low ${path}/rate` });
  const checks = { test: `${mark('test')}; sh test.sh` };
  await (await project.start({ checks })).baseline();
  const run = await project.start({ checks });
  await run.check();
  await run.check();
  expect(project.marks()).toHaveLength(2);

  writeFiles(folder, { rate: 'high' });
  expect((await run.judge()).verdict).toBe('failed');
  expect((await (await project.start({ checks })).baseline()).verdict).toBe('old_failures');
});
