import { execFile, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join, resolve } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { folderWith, writeFiles } from '../support/folders.ts';
import { needs } from '../support/programs.ts';
import { breakTheFix, commitAll, git, replaceIn, skipATest } from '../support/repository.ts';
import { contentOf, environment, rightFix, shop } from '../support/server.ts';

const action = parse(readFileSync('action.yml', 'utf8'));

/** A repository with the example project in `shop/`, and a branch on which `change` has been committed. */
function pullRequest(change: (project: string) => void, more = {}) {
  const files = ['package.json', '.gatechart/config.json', 'src/bill.js', 'test/bill.test.js'];
  const [example, workspace] = [shop(more), folderWith()];
  writeFiles(workspace, Object.fromEntries(files.map((path) => [`shop/${path}`, contentOf(example, path)])));
  const project = join(workspace, 'shop');
  replaceIn(project, rightFix);
  git(workspace, 'update-ref', 'refs/remotes/origin/main', commitAll(workspace));
  change(project);
  return { workspace, sha: commitAll(workspace), home: folderWith() };
}

/** Runs action.yml's last step as GitHub's runner would, with these reviews on the pull request. */
async function runStep({ workspace, sha, home }, { reviews = [], given = {}, event = 'pull_request' } = {}) {
  const github = createServer(async (request, response) => {
    const isAllowed =
      request.headers.authorization === 'Bearer made-up-token' && (await json(request)).variables.id === 'PR_1';
    response.end(JSON.stringify(isAllowed ? { data: { node: { reviews: { nodes: reviews } } } } : {}));
  });
  await once(github.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void github.close());
  const pull_request = { node_id: 'PR_1', head: { sha }, base: { ref: 'main' } };
  const files = folderWith({ event: JSON.stringify({ pull_request }), summary: '', output: '' });
  const inputs = { token: 'made-up-token', 'working-directory': 'shop', ...given };
  const filled = (text: string) =>
    text.replace(/\$\{\{ inputs\.(\S+) \}\}/, (_, name) => inputs[name] ?? action.inputs[name].default);
  const step = action.runs.steps.at(-1);
  const env = environment(home, {
    ...Object.fromEntries(Object.entries(step.env).map(([name, value]) => [name, filled(value)])),
    GITHUB_ACTION_PATH: resolve('.'),
    GITHUB_WORKSPACE: workspace,
    GITHUB_EVENT_NAME: event,
    GITHUB_EVENT_PATH: join(files, 'event'),
    GITHUB_STEP_SUMMARY: join(files, 'summary'),
    GITHUB_OUTPUT: join(files, 'output'),
    GITHUB_GRAPHQL_URL: `http://127.0.0.1:${github.address().port}`,
  });
  const cwd = join(workspace, filled(step['working-directory']));
  const { code, log } = await new Promise((done) =>
    execFile('bash', ['-e', '-o', 'pipefail', '-c', step.run], { cwd, env }, (error, stdout, stderr) =>
      done({ code: error?.code ?? 0, log: stdout + stderr }),
    ),
  );
  const obeyed = log
    .replace(/^::stop-commands::(.+)$[\s\S]*^::\1::\n/m, '')
    .trim()
    .split('\n');
  return { code, obeyed, summary: contentOf(files, 'summary'), output: contentOf(files, 'output') };
}

test('weakening fails the job until a maintainer accepts it for that commit', async () => {
  const pull = pullRequest((project) => replaceIn(project, skipATest));
  const review = (changes = {}) => ({
    author: { __typename: 'User', login: 'ada' },
    authorCanPushToRepository: true,
    commit: { oid: pull.sha },
    state: 'APPROVED',
    body: 'It is flaky.\r\n/gatechart accept\r\n',
    ...changes,
  });
  const reviews = [
    review({ authorCanPushToRepository: false }),
    review({ author: { __typename: 'Bot', login: 'agent' } }),
    review({ commit: { oid: git(pull.workspace, 'rev-parse', 'HEAD~') } }),
    review({ state: 'DISMISSED' }),
    review({ body: 'I would not say /gatechart accept' }),
  ];
  const held = await runStep(pull, { reviews });
  expect(held).toMatchObject({ code: 1, output: 'status=needs_review\n' });
  expect(held.obeyed).toContainEqual(expect.stringMatching(/^::error .*file=shop\/test\/bill.test.js,line=9::/));
  expect(held.summary).toMatch(/^## gatechart: needs_review[\s\S]*\+test\.skip[\s\S]*`\/gatechart accept`/);

  const accepted = await runStep(pull, { reviews: [...reviews, review()] });
  expect(accepted).toMatchObject({ code: 0, summary: expect.stringContaining('`ada` accepted') });
  expect(accepted.obeyed.join('\n')).not.toContain('::error');
});

test("a new failure fails the job, and the pull request's text stays text", async () => {
  const name = 'a,b: 100%\\n::add-mask::x <img src=x> ##[error]y';
  const pull = pullRequest((project) => {
    replaceIn(project, breakTheFix);
    const body = `import { test } from 'node:test';\ntest('${name}', () => { throw new Error('${name}'); });\n`;
    writeFiles(project, { 'test/odd.test.js': body });
  });
  const { code, obeyed, summary } = await runStep(pull);
  expect(code).toBe(1);
  expect(obeyed.filter((line) => !line.startsWith('::error title='))).toEqual([]);
  expect(obeyed).toContainEqual(
    expect.stringMatching(/^::error title=a%2Cb%3A 100%25[^:,]*,file=shop\/test\/odd.test.js,line=2::/),
  );
  expect(summary).toContain('\\<img');
  expect(summary).not.toMatch(/[^\\]<img/);

  expect(await runStep(pull, { given: { base: '$(touch x)' } })).toMatchObject({
    code: 1,
    obeyed: [expect.stringMatching(/^::error .*no branch or commit \$\(touch x\)/)],
  });
  expect((await runStep(pull, { event: 'pull_request_target' })).obeyed).toEqual([
    expect.stringContaining('Use pull_request.'),
  ]);
});

test('a branch that takes away the test runner does not get by', async () => {
  const files = { '.gatechart/config.json': '{ "checks": { "test": "shop-test-runner" } }' };
  const pull = pullRequest((project) => writeFiles(project, { 'package-lock.json': '{}' }), files);
  expect(await runStep(pull)).toMatchObject({
    code: 1,
    obeyed: expect.arrayContaining([expect.stringMatching(/^::error title=gatechart%3A could-not-run/)]),
  });
});

needs('actionlint')("actionlint passes the manual's workflow, and the Action's own steps", () => {
  const example = /```yaml\n([^`]+)```/.exec(readFileSync('docs/judge.md', 'utf8'))[1];
  // It reads a composite action's inputs but not its steps, so those go in a workflow of their own.
  const inputs = Object.fromEntries(Object.keys(action.inputs).map((name) => [name, { type: 'string' }]));
  const steps = {
    on: { workflow_call: { inputs } },
    jobs: { all: { 'runs-on': 'ubuntu-latest', steps: action.runs.steps } },
  };
  const cwd = folderWith({
    'action.yml': readFileSync('action.yml'),
    '.github/workflows/example.yml': example.replace('OWNER/gatechart@COMMIT', './'),
    '.github/workflows/steps.yml': stringify(steps),
  });
  git(cwd, 'init');
  expect(spawnSync('actionlint', { cwd, encoding: 'utf8' })).toMatchObject({ status: 0, stdout: '', stderr: '' });
});

test('other findings are only annotations', async () => {
  const pull = pullRequest((project) =>
    replaceIn(project, { path: 'src/bill.js', old_text: 'cents / people', new_text: '(cents + 0) / people' }),
  );
  expect(await runStep(pull)).toMatchObject({
    code: 0,
    obeyed: [expect.stringMatching(/^::warning title=gatechart%3A not-shown/)],
  });
});
