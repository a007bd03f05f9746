import { expect, test } from 'vitest';
import { inRepository, newPrice } from '../service/situations.ts';
import { awaitingApproval, withApps } from '../support/approval.ts';
import { writeFiles } from '../support/folders.ts';
import { manyRuns } from '../support/large-store.ts';
import { connect, contentOf, rightFix, shop, wrongFix } from '../support/server.ts';

/** The page's two calls, as it makes them in a host that declares MCP Apps. */
function pageOn(server, run?: string) {
  const withSecret = async (action) => {
    const { _meta } = await server.client.callTool({ name: 'run_view', arguments: { part: 'secret' } });
    return { run, ...action, secret: _meta['gatechart/secret'] };
  };
  return {
    read: async (part, more = {}) => JSON.parse(await server.call('run_view', { part, run, ...more })),
    act: async (action) => server.call('run_view_decide', await withSecret(action)),
    refusal: async (action) => server.refusal('run_view_decide', await withSecret(action)),
  };
}

async function editing(files = {}) {
  const cwd = shop(files);
  const server = await connect(cwd, withApps);
  const run = await server.start('orchestrate', { tier: 'trivial' });
  return { cwd, server, run, page: pageOn(server, run.id) };
}

test('an answer or an undo is refused once what the person saw has changed, and a cancelled run keeps its own diff', async () => {
  const { cwd, server, run, page } = await editing();
  await run.call('implementation', 'ask_user', { question: 'Keep the tests?' });
  const { asked } = (await page.read('run')).page;
  await run.resume('Yes');
  await run.call('implementation', 'ask_user', { question: 'Delete the tests?' });
  expect(await page.refusal({ asked, answer: 'Yes' })).toBe('The run has moved on since, so your answer was not sent.');
  await page.act({ asked: (await page.read('run')).page.asked, answer: 'No' });
  expect(JSON.parse(await run.read()).state.answers).toMatchObject([{ answer: 'Yes' }, { answer: 'No' }]);

  const undoing = async (also = []) => {
    const { restored, tree } = await page.read('undo', { redo: false, also });
    return { undo: { redo: false, also, expected: restored, tree } };
  };
  await run.call('implementation', 'edit_file', rightFix);
  const ofOneFile = await undoing();
  await run.call('implementation', 'write_file', { path: 'src/second.js', content: '' });
  expect(await page.refusal(ofOneFile)).toContain('changed since they were listed');
  expect((await run.status()).status).toBe('running');

  await page.act({ cancel: true });
  expect(await page.refusal({ cancel: true })).toContain('has ended cancelled');
  const later = await server.start('orchestrate', { tier: 'trivial' });
  await later.call('implementation', 'move_file', { path: 'test/bill.test.js', to: 'test/split.test.js' });
  await server.call('cancel', { run: later.id });
  expect((await pageOn(server, later.id).read('files')).changes).toEqual([
    { kind: 'renamed', old_path: 'test/bill.test.js', path: 'test/split.test.js', added: 0, removed: 0 },
  ]);
  expect((await page.read('files')).changes.map(({ path }) => path)).toEqual(['src/bill.js', 'src/second.js']);

  writeFiles(cwd, { 'src/second.js': 'mine' });
  expect(await page.read('undo', { redo: false, also: [] })).toMatchObject({ conflicts: ['src/second.js'] });
  const ofMine = await undoing(['src/second.js']);
  writeFiles(cwd, { 'src/second.js': 'mine, and more' });
  expect(await page.refusal(ofMine)).toContain('src/second.js changed again');
  await page.act(await undoing(['src/second.js']));
  expect(contentOf(cwd, 'src/bill.js')).toContain(rightFix.old_text);
});

test('one click accepts and commits, but only for a person, and only the files that they saw', async () => {
  const { project, git, server, begin } = await inRepository({}, withApps);
  const run = await begin();
  await run.edit('implementation', newPrice);
  const page = pageOn(server, run.id);
  const [{ hunk, ids }] = await page.read('hunks');
  expect(hunk).toContain('-[ $(price) = 10 ]\n+[ $(price) = 12 ]');

  const commit = { message: 'Raise the price', expected: (await page.read('commit')).files, accept: ids };
  for (const action of [{ commit }, { accept: ids }]) {
    expect(await server.refusal('run_view_decide', { run: run.id, ...action })).toContain('Only the user');
  }
  expect(await page.refusal({ commit: { ...commit, expected: ['src/price.sh'] } })).toContain('have changed');
  const asChecked = contentOf(project, 'src/price.sh');
  writeFiles(project, { 'src/price.sh': `${asChecked}# later\n` });
  expect(await page.refusal({ commit })).toContain('src/price.sh changed after');
  expect((await run.status()).status).toBe('needs_review');

  writeFiles(project, { 'src/price.sh': asChecked });
  await page.act({ commit });
  expect(await run.status()).toMatchObject({ status: 'accepted', commit: git('rev-parse', 'HEAD') });
  expect([git('log', '-1', '--format=%s'), git('status', '--porcelain')]).toEqual(['Raise the price', '']);
});

test('every failure, and the whole log of every gate, can be read', async () => {
  const noisy = `import { test } from 'node:test';
console.log('a line of chatter\\n'.repeat(20_000));
for (let n = 1; n <= 26; n++) test(\`old \${n}\`, () => { throw new Error('broken'); });`;
  const { run, page } = await editing({ 'test/noisy.test.js': noisy });
  await run.edit('implementation', wrongFix);
  await run.edit('implementation', { ...wrongFix, old_text: wrongFix.new_text, new_text: '() => 0' });
  const { evidence, earlier_gates } = (await page.read('run')).page;
  const failures = JSON.parse((await page.read('log', { log: evidence.checks[0].all_failures })).text);
  expect(failures.filter(({ age }) => age === 'old')).toHaveLength(27);

  const { log } = earlier_gates[0].checks[0];
  const first = await page.read('log', { log });
  const second = await page.read('log', { log, offset: first.next });
  expect(first.text + second.text).toBe(await run.read(`logs/${log}`));
  expect(log).not.toBe(evidence.checks[0].log);
});

test("an allowed command's result is kept, and 500 runs are found by any word of theirs", async () => {
  const { at, server, run, question } = await awaitingApproval('; echo done', withApps);
  const page = pageOn(server, run.id);
  await page.act({ question: question.id, allow: true });
  await run.status(40);
  expect((await page.read('run')).page.allowed).toEqual([{ command: question.command, result: 'Exit code 0.\ndone' }]);

  await page.act({ cancel: true });
  const [oldest] = manyRuns(at.home, run.id, 500);
  const search = (request) => pageOn(server).read('runs', request);
  expect(await search({})).toMatchObject({ runs: { length: 50 }, has_more: true });
  expect(await search({ pages: 16 })).toMatchObject({ runs: { length: 501 }, has_more: false });
  for (const query of [oldest, 'CANCELLED shop-0000']) {
    expect((await search({ query })).runs).toMatchObject([{ run: oldest, task: expect.stringMatching(/SHOP-0000$/) }]);
  }
  expect(await server.refusal('run_view', { part: 'run', run: 'nothing' })).toBe('There is no run "nothing".');
});
