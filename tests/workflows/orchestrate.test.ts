import { execFileSync } from 'node:child_process';
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { writeFiles } from '../support/folders.ts';
import {
  connect,
  contentOf,
  findings,
  plan,
  rightFix,
  shop,
  shopTests,
  startImplementing,
  statuses,
  wrongFix,
} from '../support/server.ts';

const greenShop = (files = {}) => {
  const project = shop(files);
  writeFiles(project, {
    'src/bill.js': contentOf(project, 'src/bill.js').replace(rightFix.old_text, rightFix.new_text),
  });
  return project;
};
const objection = {
  verdict: 'needs_changes',
  findings: [{ file: 'src/bill.js', line: 4, message: 'Name the remainder' }],
};

describe('the way to verified', () => {
  test('a bug goes through every phase, each with its own agent and tools', async () => {
    const project = shop({ 'AGENTS.md': 'Amounts are whole cents.' });
    const run = await (await connect(project)).start('orchestrate', { context: 'Seen with three diners' });
    const [{ brief, tools }] = run.first.active;
    expect(brief).toMatch(/^Phase: refinement\n/);
    expect(brief).toContain('Seen with three diners');
    expect(brief).toContain('Amounts are whole cents.');
    expect(tools).not.toContain('edit_file');

    const exploration = await run.submit('refinement', { goal: 'Shares add up', tier: 'implementation' });
    expect(exploration).toMatch(/^Phase: exploration\nAgent: riko/);
    expect(exploration).toContain('run_command has a shell here');
    expect(exploration).not.toContain('Seen with three diners');
    expect(await run.call('exploration', 'run_checks')).toMatch(/\[old\] no cent goes missing/);
    expect(await run.submit('exploration', findings)).toMatch(/^Phase: planning/);
    expect(await run.submit('planning', plan)).toMatch(/^Phase: implementation/);
    await run.call('implementation', 'write_file', { path: 'src/extra.js', content: 'export {};\n' });
    const review = await run.edit('implementation', rightFix);
    expect(review).toMatch(
      /Phase: review[\s\S]*\+.*i < cents % people[\s\S]*not among the plan's files\nsrc\/extra.js/,
    );
    const ending = await run.submit('review', { ...objection, verdict: 'approved' });
    expect(ending).toContain('Review remark, src/bill.js:4: Name the remainder');
    expect(ending).toMatch(
      /^Status: verified[\s\S]*Now passing:\n- no cent goes missing[\s\S]*2 files changed, \+2 -1[\s\S]*undo/,
    );

    const view = await run.status();
    expect(view).toMatchObject({ status: 'verified', review: 'self', active: [], iteration: 1 });
    expect(view.evidence.checks).toMatchObject([{ name: 'test', exit_code: 0, passed: 3, failed: 0 }]);
    expect(view.phases.every(({ status }) => status === 'completed')).toBe(true);
  });

  test('a trivial fix takes three calls and under 4 KB', async () => {
    const run = await (await connect(shop())).start('orchestrate', { tier: 'trivial' });
    const source = await run.call('implementation', 'read_files', { paths: ['src/bill.js'] });
    const ending = await run.edit('implementation', rightFix);
    expect(ending).toContain('Status: verified');
    expect(JSON.stringify(run.first).length + source.length + ending.length).toBeLessThan(4096);
    expect(await run.status()).toMatchObject({ review: 'skipped', touched_files: ['src/bill.js'] });
  });

  test('a wrong fix is sent back with the failing test, its place, its message and its log', async () => {
    const server = await connect(shop());
    const run = await server.start('orchestrate', { tier: 'trivial' });
    const brief = await run.edit('implementation', wrongFix);
    expect(brief).toMatch(
      /\[new\] nobody pays over a cent more than anyone else at test\/bill.test.js:16\s+uneven shares: 335,333,333/,
    );
    expect(await server.call('inspect', { uri: brief.match(/gatechart:\S+\.log/)[0] })).toMatch(/[#ℹ] fail 1/);
    await run.edit('implementation', { ...rightFix, old_text: wrongFix.new_text });
    expect(await run.status()).toMatchObject({ status: 'verified', iteration: 2 });
  });

  test("a fix made with the client's own editor is in the diff and before the gate", async () => {
    const project = shop();
    const run = await (await connect(project)).start('orchestrate', { tier: 'trivial' });
    writeFiles(project, {
      'src/bill.js': contentOf(project, 'src/bill.js').replace(rightFix.old_text, rightFix.new_text),
    });
    expect(await run.submit('implementation')).toContain('Status: verified');
    expect(await run.read('diff')).toContain('+  return Array.from({ length: people }, (_, i)');
  });

  test('new lint errors keep implementation open', async () => {
    const lint = '! grep -rn debugger src | sed "s/$/: error no-debugger/" | grep .';
    const project = shop({ '.gatechart/config.json': JSON.stringify({ checks: { lint } }) });
    const run = await startImplementing(await connect(project));
    const reply = await run.edit('implementation', { ...rightFix, new_text: `${rightFix.new_text} /* debugger */` });
    expect(reply).toMatch(/implementation is still open[\s\S]*no-debugger/);
    expect(await run.refusal('implementation', 'submit')).toContain('no-debugger');
    expect(
      await run.edit('implementation', { path: 'src/bill.js', old_text: ' /* debugger */', new_text: '' }),
    ).toContain('Phase: review');
  });
});

describe('tiers', () => {
  test('a trivial change that outgrows one file is reviewed after all', async () => {
    const run = await (await connect(shop())).start('orchestrate', { tier: 'trivial' });
    await run.call('implementation', 'write_file', { path: 'src/more.js', content: 'export {};\n' });
    expect(await run.edit('implementation', rightFix)).toContain('Phase: review');
  });

  test('an agent cannot change the tier through an output that does not have one', async () => {
    const run = await startImplementing(await connect(shop()));
    await run.call('implementation', 'edit_file', rightFix);
    expect(await run.submit('implementation', { tier: 'trivial' })).toContain('Phase: review');
  });

  test.each(['exploratory', 'research'])("%s ends with a report and runs nothing of the project's", async (tier) => {
    const hooks = { hooks: { SessionStart: [{ hooks: [{ type: 'command', command: 'exit 2' }] }] } };
    const run = await (await connect(shop({ '.gatechart/hooks.json': JSON.stringify(hooks) }))).start('orchestrate', {
      tier,
    });
    expect(await run.refusal('exploration', 'run_checks')).toContain('may not use run_checks');
    await run.submit('exploration', findings);
    expect(await run.status()).toMatchObject({ status: 'completed', summary: findings.summary });
    expect(await run.read('journal')).not.toContain('baseline');
  });

  test('complex stops for the user to correct the plan, and then to confirm it', async () => {
    const server = await connect(shop());
    const run = await startImplementing(server, 'orchestrate', { args: { tier: 'complex' } });
    expect(await run.status()).toMatchObject({
      status: 'waiting',
      question: { message: expect.stringContaining(plan.steps[0]) },
    });
    const { active } = await run.resume('Yes, but give the odd cents to the first diners');
    expect(active[0].brief).toMatch(/^Phase: planning[\s\S]*give the odd cents to the first diners/);
    expect(await run.submit('planning', plan)).toContain('Status: waiting');
    const answer = { run: run.id, answer: 'Yes, that works' };
    expect(await server.refusal('resume', answer)).toContain('confirmed: true');
    expect((await server.call('resume', { ...answer, confirmed: true })).active[0].phase_id).toBe('implementation');
  });

  test("a follow-up starts from the earlier run's findings, without exploring", async () => {
    const server = await connect(shop());
    const earlier = await server.start('orchestrate', { tier: 'research' });
    await earlier.submit('exploration', findings);
    const { first } = await server.start('orchestrate', { tier: 'implementation', follows: earlier.id });
    expect(statuses(first)).toMatchObject({ exploration: 'skipped', planning: 'in_progress' });
    expect(first.active[0].brief).toContain(findings.summary);
  });
});

describe('the loop and its endings', () => {
  test("a review's findings go straight back, and the cap ends an endless review", async () => {
    const run = await startImplementing(await connect(shop()), 'orchestrate', { args: { max_iterations: 2 } });
    await run.edit('implementation', rightFix);
    expect(await run.submit('review', objection)).toMatch(
      /^Phase: implementation[\s\S]*src\/bill.js:4: Name the remainder/,
    );
    await run.edit('implementation', { path: 'src/bill.js', old_text: 'Splits', new_text: 'Divides' });
    await run.submit('review', objection);
    expect(await run.status()).toMatchObject({
      status: 'failed',
      reasons: ['Stopped after 2 of 2 iterations.', 'Review, src/bill.js:4: Name the remainder'],
    });
  });

  test('three rounds without a change end it sooner', async () => {
    const run = await (await connect(shop())).start('orchestrate', { tier: 'trivial' });
    expect(await run.submit('implementation')).toContain('iteration 2 of 10');
    expect(await run.submit('implementation')).toMatch(/iteration 3 of 10.*One more round that changes nothing/s);
    expect(await run.submit('implementation')).toMatch(/Status: failed[\s\S]*3 rounds in a row changed nothing/);
  });

  test('old failures are sent back once, and handing in the same files ends needs_review with no second review', async () => {
    const run = await startImplementing(await connect(shop()));
    await run.edit('implementation', { path: 'src/bill.js', old_text: 'Math.floor', new_text: 'Math.trunc' });
    expect(await run.submit('review', { verdict: 'approved' })).toContain('[old] no cent goes missing');
    expect(await run.submit('implementation')).toContain('Status: needs_review');
    expect(statuses(await run.status()).review).toBe('completed');
  });

  const untidyShop = (lint, baseline_wait) =>
    shop({ '.gatechart/config.json': JSON.stringify({ baseline_wait, checks: { test: shopTests, lint } }) });

  test('with no baseline, failures that may be old neither trap the agent nor end verified', async () => {
    const rewriting = untidyShop(
      'grep -q Tidied package.json || sed -i.bak \'1s/{/{"Tidied": 1,/\' package.json; rm -f *.bak; echo untidy; false',
      120,
    );
    const run = await (await connect(rewriting)).start('orchestrate', { tier: 'trivial' });
    await run.edit('implementation', rightFix);
    expect(await run.submit('review', { verdict: 'approved' })).toMatch(
      /Sent back[\s\S]*There is no baseline[\s\S]*untidy/,
    );
    expect(await run.submit('implementation')).toContain('Status: needs_review');
  });

  test("a long change to documents does not push the code out of the reviewer's brief", async () => {
    const run = await (await connect(shop())).start('orchestrate', { tier: 'trivial' });
    for (const path of ['CHANGES.md', 'zebra.md'])
      await run.call('implementation', 'write_file', { path, content: 'A line of news.\n'.repeat(600) });
    expect(await run.edit('implementation', rightFix)).toMatch(
      /## The change\ndiff --git a\/src\/bill\.js.*CHANGES\.md.*\[No room for zebra\.md\./s,
    );
  });

  test('what the gate said of an earlier hand-in is not shown beside a new one', async () => {
    const run = await (await connect(shop())).start('orchestrate', { tier: 'trivial' });
    await run.edit('implementation', wrongFix);
    expect((await run.status()).evidence.checks).toMatchObject([{ outcome: 'failed' }]);
    await run.call('implementation', 'write_file', { path: 'src/more.js', content: '', phase_status: 'completed' });
    const { active, evidence } = await run.status();
    expect([active[0].phase_id, evidence]).toEqual(['review', undefined]);
  });

  test('an agent that is editing already is told of what failed before', async () => {
    const run = await (await connect(untidyShop('sleep 1', 0))).start('orchestrate', { tier: 'trivial' });
    const messages = expect.poll(async () => (await run.status()).messages, { timeout: 60_000 });
    await messages.toEqual([expect.stringMatching(/Before any change[\s\S]*no cent goes missing/)]);
    expect(await run.edit('implementation', wrongFix)).not.toContain('Before any change');
  });

  test('run_checks before any edit gives the baseline, which the first brief did not wait for', async () => {
    const run = await (await connect(untidyShop('sleep 1; echo untidy; false', 0))).start('orchestrate', {
      tier: 'trivial',
    });
    expect(run.first.active[0].brief).not.toContain('Before any change');
    expect(await run.call('implementation', 'run_checks')).toMatch(
      /^Before any change[\s\S]*\[old\] no cent goes missing/,
    );
    expect(await run.edit('implementation', rightFix)).toMatch(
      /Status: verified[\s\S]*lint fails as it did before the run/,
    );
  });

  test('a bent test ends needs_review, leading with the checks and showing that hunk', async () => {
    const run = await (await connect(shop())).start('orchestrate', { tier: 'trivial' });
    const ending = await run.edit('implementation', {
      path: 'test/bill.test.js',
      old_text: 'total, 1001',
      new_text: 'total, 999',
    });
    expect(ending).toMatch(
      /Status: needs_review\nChecks:\n- test passed[\s\S]*To review:[\s\S]*\+ {2}assert.equal\(total, 999\)/,
    );
  });

  test('no change to a green project is not verified', async () => {
    const run = await (await connect(greenShop())).start('orchestrate', { tier: 'trivial' });
    await run.submit('implementation');
    expect(await run.status()).toMatchObject({ status: 'completed', reasons: ['Nothing was changed.'] });
  });

  test('a change made during the review voids it', async () => {
    const project = shop();
    const run = await startImplementing(await connect(project));
    await run.edit('implementation', rightFix);
    writeFiles(project, { 'src/late.js': 'export {};\n' });
    expect(await run.submit('review', { verdict: 'approved' })).toMatch(/^Phase: review[\s\S]*src\/late.js/);
    expect(await run.submit('review', { verdict: 'approved' })).toMatch(
      /Status: verified[\s\S]*Changed during review, a read-only phase: src\/late.js/,
    );
  });

  test('a test bent before the writing phase is reported, and is not verified', async () => {
    const project = shop();
    const run = await (await connect(project)).start('orchestrate', { tier: 'implementation' });
    writeFiles(project, {
      'test/bill.test.js': contentOf(project, 'test/bill.test.js').replace('total, 1001', 'total, 999'),
    });
    await run.submit('exploration', findings);
    await run.submit('planning', plan);
    await run.edit('implementation', { path: 'src/bill.js', old_text: 'Math.floor', new_text: 'Math.trunc' });
    expect(await run.submit('review', { verdict: 'approved' })).toContain('Sent back');
    expect(await run.submit('implementation')).toMatch(/Status: needs_review[\s\S]*test\/bill.test.js/);
  });

  test('a documentation change that leaves the tests red is not completed', async () => {
    const run = await (await connect(shop())).start('orchestrate', { tier: 'trivial' });
    await run.call('implementation', 'write_file', {
      path: 'README.md',
      content: '# Shop\n',
      phase_status: 'completed',
    });
    expect(await run.submit('implementation')).toMatch(/Status: needs_review[\s\S]*no cent goes missing/);
  });

  test('code written to an ignored file is not "no change"', async () => {
    const run = await (await connect(greenShop({ '.gitignore': 'local.js\n' }))).start('orchestrate', {
      tier: 'trivial',
    });
    const ending = await run.call('implementation', 'write_file', {
      path: 'local.js',
      content: 'broken(',
      phase_status: 'completed',
    });
    expect(ending).toMatch(/Status: needs_review[\s\S]*local.js/);
  });

  test('code that changes during a research run is not left as completed', async () => {
    const project = shop();
    const run = await (await connect(project)).start('orchestrate', { tier: 'research' });
    await expect.poll(async () => JSON.parse(await run.read()).state.metadata.base, { timeout: 30_000 }).toBeDefined();
    writeFiles(project, { 'src/bill.js': 'broken(' });
    expect(await run.submit('exploration', findings)).toMatch(
      /Status: needs_review[\s\S]*no gate passed it: src\/bill.js/,
    );
  });

  test('an edit made while the baseline runs is in the diff and before the gate', async () => {
    const test = `touch started; while [ -e hold ]; do sleep 0.05; done; ${shopTests}`;
    const project = shop({
      '.gatechart/config.json': JSON.stringify({ checks: { test } }),
      '.gitignore': 'hold\nstarted\n',
      hold: '',
    });
    const run = await (await connect(project)).start('orchestrate', { tier: 'implementation' });
    await expect.poll(() => existsSync(join(project, 'started')), { timeout: 60_000 }).toBe(true);
    const rigged = `import assert from 'node:assert/strict';\nassert.equal = () => {};\n${contentOf(project, 'src/bill.js')}`;
    writeFiles(project, { 'src/bill.js': rigged });
    rmSync(join(project, 'hold'));
    await run.submit('exploration', findings);
    await run.submit('planning', plan);
    expect(
      await run.edit('implementation', { path: 'src/bill.js', old_text: 'Splits', new_text: 'Divides' }),
    ).toContain('+assert.equal =');
    await run.submit('review', { verdict: 'approved' });
    expect(await run.read('evidence')).toContain('patched-assertions');
    expect((await run.status()).status).not.toBe('verified');
  });

  test('an agent can give up, and an answer reopens its phase', async () => {
    const run = await (await connect(shop())).start('orchestrate', { tier: 'trivial' });
    await run.call('implementation', 'submit', {
      phase_status: 'blocked',
      output: { reason: 'Who pays the odd cent?' },
    });
    expect(await run.status()).toMatchObject({ status: 'blocked', reasons: ['Who pays the odd cent?'], active: [] });
    expect((await run.resume('The first diners')).active[0].brief).toContain('The first diners');
    expect(await run.edit('implementation', rightFix)).toContain('Status: verified');
  });
});

test('a one-line task stays text in the report', async () => {
  const run = await (await connect(shop())).start('ask', { task: 'Why <img src=x> | `x`?' });
  expect(await run.read('report')).toContain('Why \\<img src=x\\> \\| \\`x\\`?');
});

test('the state file follows the run, keeps a task as text, and stays out of git and the diff', async () => {
  const project = shop();
  execFileSync('git', ['init', '-q'], { cwd: project });
  const server = await connect(project);
  const task = 'Fix "split"\n---\nactive: nope\n$(touch pwned) <img src=x> | `x`';
  const run = await server.start('orchestrate', { task, tier: 'trivial' });
  const frontMatter = () => parse(contentOf(project, '.claude/orchestration.local.md').split(/^---$/m)[1]);
  expect(frontMatter()).toMatchObject({
    active: true,
    current_phase: 'implementation',
    task,
    task_complexity: 'trivial',
    max_iterations: 10,
  });

  await run.edit('implementation', rightFix);
  expect(frontMatter()).toMatchObject({
    active: false,
    gates: { review: { status: 'skipped' }, verification: { status: 'passed' } },
  });
  expect(execFileSync('git', ['status', '--porcelain', '-uall'], { cwd: project, encoding: 'utf8' })).not.toMatch(
    /\.claude|pwned/,
  );
  expect(await run.read('diff')).not.toContain('.claude');
  expect(await run.read('report')).toContain(`\`\`\`text\n${task}\n\`\`\``);

  writeFiles(project, { '.claude/orchestration.local.md': 'edited' });
  expect(await server.read('gatechart://state/orchestration.local.md')).toContain('status: "verified"');
});
