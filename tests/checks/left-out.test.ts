import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { surveyChecks } from '../../src/checks/detect.ts';
import { configWith, manifest } from '../gates/projects.ts';
import { folderWith } from '../support/folders.ts';

// Each command has a mark of its own in place of `@`.
const command = fc.constantFrom(
  'npx jest @',
  'npx jest --seed=@',
  'MODE=@ npx jest',
  'npx eslint --fix @',
  'npx tsc -p @',
  'npx mocha @ $UNSET',
  'golangci-lint run @',
  'npm install @',
  'npm publish @',
  './generate @',
  'source @.sh',
  'npx ava @ || true',
  'if true; then npx jest @; fi',
  'npm run shared && ./after @',
  'echo start\ncase $A in a) ./run @;; esac',
);
const oneOf = (...values) => fc.constantFrom({}, {}, ...values);
const step = fc.record({
  commands: fc.array(command, { minLength: 1, maxLength: 3 }),
  script: fc.constantFrom('', '', 'test', 'lint', 'build', 'docs', 'other'),
  fields: oneOf(
    { if: "github.actor == 'someone'" },
    { env: { KEY: `$\{{ secrets.KEY }}` } },
    { 'continue-on-error': true },
    { 'working-directory': 'absent' },
    { shell: 'pwsh' },
  ),
});
const job = fc.record({
  steps: fc.array(step, { minLength: 1, maxLength: 4 }),
  fields: oneOf(
    { 'runs-on': 'macos-latest' },
    { if: false },
    { services: { db: {} } },
    { strategy: { matrix: { a: [] } } },
  ),
});

test('every command of a pull-request job is run or named as left out', async () => {
  const property = fc.asyncProperty(fc.array(job, { minLength: 1, maxLength: 3 }), async (plan) => {
    const marks: string[] = [];
    const marked = (text) => text.replace('@', () => marks[marks.push(`mark${marks.length}x`) - 1]);
    const scripts = { shared: 'vitest' };
    const jobs = plan.map(({ steps, fields }) => ({
      ...fields,
      steps: steps.map(({ commands, script, fields }) => {
        const name = `${script}:${marks.length}x`;
        const text = commands.map(marked).join('\n');
        if (script) scripts[name] = text;
        return { ...fields, run: script ? `npm run ${name}` : text };
      }),
    }));
    const workflow = stringify({ on: 'pull_request', jobs: { ...jobs } });
    const root = folderWith({ 'package.json': manifest(scripts), '.github/workflows/ci.yml': workflow });
    const { checks, leftOut } = await surveyChecks(root, configWith({}));

    const said = [...checks.map(({ command }) => command), ...leftOut.map(({ step }) => step)].join('\n');
    const reached = said.replace(/\w+:\d+x/g, (name) => scripts[name]);
    expect(marks.filter((mark) => !reached.includes(mark))).toEqual([]);
  });
  await fc.assert(property, { numRuns: 60 });
});
