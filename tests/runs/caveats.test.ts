import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { connect, rightFix, shop, startImplementing } from '../support/server.ts';

test('an ending names the steps left out, and only the guesses that the run has not settled', async () => {
  const steps = ['./generate', 'npm test', 'node lint.js'].map((run) => ({ run }));
  const workflow = stringify({ on: 'pull_request', jobs: { all: { steps } } });
  const project = shop({ '.github/workflows/ci.yml': workflow, 'lint.js': '', '.gatechart/config.json': '{}' });
  const run = await startImplementing(await connect(project));
  await run.edit('implementation', rightFix);
  const ending = await run.submit('review', { verdict: 'approved' });
  expect(ending).toContain(
    'Guessed from what the project declares: lint (gatechart cannot tell what `node lint.js` does).',
  );
  expect(ending).toContain('`./generate`: is not known to be a check');
});
