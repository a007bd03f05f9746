import { expect, test } from 'vitest';
import { byNpm, connect, rightFix, shop } from '../support/server.ts';

test('the ending and the report name what CI runs and the gate did not', async () => {
  const workflow = `on: pull_request
jobs:
  test:
    steps:
      - run: npm test
      - run: npx jest live
        env: { KEY: "\${{ secrets.KEY }}" }`;
  const server = await connect(shop({ ...byNpm, '.github/workflows/ci.yml': workflow, '.nvmrc': '2' }));
  const run = await server.start('orchestrate', { tier: 'trivial' });
  await run.edit('implementation', rightFix);
  const ending = await run.status(40);
  expect(ending.status).toBe('verified');
  for (const text of [ending.notes.join('\n'), await run.read('report')]) {
    expect(text).toMatch(/npx jest live.*: needs a secret/);
    expect(text).toContain('.nvmrc pins node 2, which is not installed');
  }
});
