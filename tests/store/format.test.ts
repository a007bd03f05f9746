import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { projectStore } from '../../src/workspace/files/projects.ts';
import { folderWith, writeFiles } from '../support/folders.ts';
import { connect, shop } from '../support/server.ts';

// format-1/ is what the first release stored. Never regenerate it: if this fails, the change needs a default or a migration.
const id = 'myeojuqmkdt';

test('a run stored in format 1 opens whole', async () => {
  const [project, home] = [shop(), folderWith()];
  const stored = (name) =>
    readFileSync(new URL(`format-1/${name}`, import.meta.url), 'utf8').replace('"PROJECT"', JSON.stringify(project));
  for (const name of ['run.json', 'setup.json', 'journal.jsonl'])
    writeFiles(home, { [`runs/${id}/${name}`]: stored(name) });
  writeFiles(projectStore({ project: project, home }), { 'memory.json': stored('memory.json') });

  const run = (await connect(project, { home })).attach(id);
  expect(JSON.parse(await run.read())).toMatchObject({
    status: 'verified',
    touched_files: ['src/bill.js'],
    evidence: { checks: [{ name: 'test', passed: 3 }], fixed: ['no cent goes missing'] },
    state: {
      user_request: 'Cents go missing',
      history_messages: [{ content: 'Cents go missing' }, { role: 'assistant' }],
    },
  });
  expect(JSON.parse(await run.read('journal'))).toHaveLength(stored('journal.jsonl').trim().split('\n').length);
});
