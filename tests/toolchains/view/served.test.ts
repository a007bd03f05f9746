import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { awaitingApproval } from '../../support/approval.ts';
import { folderWith, writeFiles } from '../../support/folders.ts';
import { needs } from '../../support/programs.ts';
import { scripts, stubs } from '../../support/scripts.ts';
import { connect, contentOf, rightFix, shop, wrongFix } from '../../support/server.ts';
import { shopWithModel } from '../../support/shop-model.ts';
import { runCli } from '../../support/terminal.ts';
import { startUi } from '../../support/ui.ts';
import { button, newPage, openUi, region, showsStatus, tabTo } from './browser.ts';

const inBrowser = needs('chromium');

async function watch(workflow: string, args = {}, files = {}) {
  const cwd = shop(files);
  const server = await connect(cwd);
  const run = await server.start('run_workflow', { workflow, ...args });
  return { cwd, run, page: await openUi({ cwd, home: server.home }, run.id) };
}

/** A project's own chart, with parallel regions and a state that leads to itself. */
const pair = `
id: pair
description: Two at once.
initial: both
states:
  both:
    type: parallel
    onDone: completed
    states:
      one:
        initial: left
        states:
          left:
            meta: { agent: senku, instructions: Look. }
            on: { completed: [{ guard: { type: has, params: { field: again } }, target: left, reenter: true }, done] }
          done: { type: final }
      two:
        initial: right
        states:
          right: { meta: { agent: senku, instructions: Look. }, on: { completed: done } }
          done: { type: final }
  completed: { type: final }
`;

const showsPhase = (page, phase: string, status: string) =>
  page.locator(`[data-phase="${phase}"][data-status="${status}"]`).waitFor();

inBrowser('the page follows a run through a failed gate to verified, and says when that has gone stale', async () => {
  const { cwd, run, page } = await watch('orchestrate', { inputs: { tier: 'trivial' } });
  await showsPhase(page, 'implementation', 'in_progress');
  await showsPhase(page, 'planning', 'skipped');
  await run.edit('implementation', wrongFix);
  await region(page, 'Checks').getByText('new failure nobody pays over a cent more').waitFor();
  await region(page, 'Diff').getByText(wrongFix.new_text).waitFor();
  await region(page, 'Checks').getByText('node -e').click();
  await page.locator('.log').getByText('uneven shares').waitFor();

  await run.edit('implementation', { ...rightFix, old_text: wrongFix.new_text });
  await showsStatus(page, 'verified');
  await region(page, 'Diff').getByText(rightFix.new_text).waitFor();
  expect(await region(page, 'Timeline').innerText()).toMatch(/gate: failed[\s\S]+iteration 2[\s\S]+gate: passed/);
  expect(await page.locator('.reached text').textContent()).toBe('verified');

  writeFiles(cwd, { 'src/later.js': '' });
  await page.reload();
  await page.getByText('Files have changed since the checks ran').waitFor();
});

inBrowser('a half-typed answer and its focus outlast updates, and the keyboard sends it', async () => {
  const { run, page } = await watch('pair', {}, { '.gatechart/machines/pair.yaml': pair });
  await run.call('left', 'ask_user', { question: 'Which runner?' });
  await page.getByLabel('Your answer').focus();
  await page.keyboard.type('node:');
  await run.call('right', 'submit');
  await showsPhase(page, 'right', 'completed');
  await page.keyboard.type('test');
  await page.keyboard.press('Control+Enter');
  await showsStatus(page, 'running');
  expect(JSON.parse(await run.read()).state.answers).toMatchObject([{ answer: 'node:test' }]);
});

inBrowser('undo shows its files first, works by keyboard, and can be reversed; cancel asks first', async () => {
  const { cwd, run, page } = await watch('orchestrate', { inputs: { tier: 'trivial' } });
  const isFixed = () => contentOf(cwd, 'src/bill.js').includes(rightFix.new_text);
  await run.call('implementation', 'edit_file', rightFix);
  await button(page, 'Cancel…').press('Enter');
  await page.getByRole('alertdialog').press('Escape');
  expect((await run.status()).status).toBe('running');
  await button(page, 'Cancel…').click();
  await button(page, 'Stop the run').click();
  await showsStatus(page, 'cancelled');

  await page.getByRole('alertdialog').waitFor({ state: 'detached' });
  await button(page, 'Undo…').press('Enter');
  await page.getByRole('alertdialog').getByText('src/bill.js').waitFor();
  expect(isFixed()).toBe(true);
  await page.locator('[role=alertdialog][aria-busy=false]').waitFor();
  for (const key of ['Tab', 'Tab', 'Enter']) await page.keyboard.press(key);
  await showsStatus(page, 'undone');
  expect(isFixed()).toBe(false);
  await button(page, 'Redo…').click();
  await button(page, 'Restore 1 file').click();
  await showsStatus(page, 'cancelled');
  expect(isFixed()).toBe(true);
});

inBrowser('a Yes never goes to a question that the person has not seen', async () => {
  const { run, page } = await watch('orchestrate', { inputs: { tier: 'trivial' } });
  const ask = (question) => run.call('implementation', 'ask_user', { question, options: ['Yes', 'No'] });
  await ask('Keep the tests?');
  await page.route('**/call', async (route) => {
    if (route.request().postDataJSON().name === 'decide') await run.resume('No').then(() => ask('Delete the tests?'));
    await route.continue();
  });
  await button(page, 'Yes').click();
  await page.getByRole('alert').getByText('your answer was not sent').waitFor();
  await region(page, 'Needs you').getByText('Delete the tests?').waitFor();
  expect(JSON.parse(await run.read()).state.answers).toMatchObject([{ answer: 'No' }]);
});

inBrowser("undo lists its files again if they change, and offers the edits of the client's own tools", async () => {
  const { cwd, run, page } = await watch('orchestrate', { inputs: { tier: 'trivial' } });
  await run.call('implementation', 'edit_file', rightFix);
  writeFiles(cwd, { 'src/own.js': '', 'notes.txt': 'mine' });
  await button(page, 'Undo…').click();
  await page.getByLabel('src/own.js').check();
  await button(page, 'Revert 2 files').waitFor();
  await run.call('implementation', 'write_file', { path: 'src/second.js', content: '' });
  await button(page, 'Revert 2 files').click();
  await page.getByRole('alert').getByText('changed since they were listed').waitFor();
  await page.locator('[role=alertdialog][aria-busy=false]').getByText('src/second.js').waitFor();
  await button(page, 'Revert 3 files').click();
  await showsStatus(page, 'undone');
  expect([readdirSync(join(cwd, 'src')), contentOf(cwd, 'notes.txt')]).toEqual([['bill.js'], 'mine']);
});

inBrowser("an answer's Markdown is drawn, and the page says when its server is suspended or gone", async () => {
  const cwd = shop();
  const server = await connect(cwd);
  const run = await server.start('ask');
  const summary =
    '## Why\n`split` in a/**/b/**/__init__.py <img src=x> ![a](a.png) [here](javascript:alert(1))\n\n- one\n- two';
  await run.submit('answer', { summary });
  const { address, child } = await startUi({ cwd, home: server.home }, [run.id]);
  const page = await newPage();
  await page.goto(address);
  const answer = page.locator('.markdown');
  expect(await answer.locator('p').innerText()).toBe(
    'split in a/**/b/**/__init__.py <img src=x> ![a](a.png) here (javascript:alert(1))',
  );
  expect(await answer.locator('h3, code, li, a, img').allInnerTexts()).toEqual(['Why', 'split', 'one', 'two']);

  const warning = page.getByRole('alert').getByText('If it is suspended');
  child.kill('SIGSTOP');
  await warning.waitFor();
  child.kill('SIGCONT');
  await warning.waitFor({ state: 'detached' });
  child.kill('SIGKILL');
  await page.getByRole('alert').getByText('open the new address').waitFor();
});

inBrowser('a task list is a live graph, in which a task leads to its run and back', async () => {
  const list = `- [ ] T1 [P] Make tax print 2
- [ ] T2 [P] Make <b>tip</b> print 3
- [ ] T3 [P] Make fee print 4 (depends on T1)
- [ ] T4 [P] Sum up (depends on T1, T3)
`;
  const cwd = folderWith({ ...scripts, ...stubs('tax', 'tip', 'fee'), 'tasks.md': list });
  const server = await connect(cwd);
  const run = await server.start('run_workflow', { workflow: 'tasks', inputs: { file: 'tasks.md' } });
  const page = await openUi({ cwd, home: server.home }, run.id, { viewport: { width: 400, height: 800 } });
  const showsTask = (task, status) => page.locator(`[data-task="${task}"][data-status="${status}"]`).waitFor();
  await showsTask('T2', 'running');
  await showsTask('T3', 'pending');
  const arrows = await region(page, 'Tasks').locator('.arrow title').allTextContents();
  expect(arrows).toEqual(['T3 needs T1', 'T4 needs T3']);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(400);

  const child = server.attach((await run.status()).children[0].run);
  await child.status(40);
  await child.call('exploration', 'submit', { phase_status: 'blocked', output: { reason: 'Which currency?' } });
  await showsTask('T1', 'blocked');
  await region(page, 'Tasks').getByText('Which currency?').waitFor();
  await tabTo(page, page.getByRole('link', { name: 'T2 Make <b>tip</b> print 3: running' }), 'Enter');
  await showsPhase(page, 'exploration', 'in_progress');
  await button(page, 'Task list').click();
  await showsTask('T1', 'blocked');
});

needs('chromium', 'script')('a page served from a terminal can approve', async () => {
  const { at, run, hasRun } = await awaitingApproval(' #\u202e');
  const page = await openUi({ ...at, tty: true }, run.id);
  await region(page, 'Needs you').getByText('#<U+202E>').waitFor();
  await button(page, 'Allow once').click();
  await showsStatus(page, 'running');
  await run.status(40);
  expect(hasRun()).toBe(true);
});

inBrowser('markup in a task, a question or a file stays text', async () => {
  const markup = '<img src=x onerror="document.title=1"></script><b>bold</b>';
  const { run, page } = await watch('orchestrate', { task: markup });
  await run.call('refinement', 'ask_user', { question: markup, options: [markup, 'No'] });
  await button(page, markup).click();
  await showsStatus(page, 'running');
  await run.submit('refinement', { goal: markup, tier: 'trivial' });
  await run.status(40);
  await run.call('implementation', 'write_file', { path: 'page.html', content: markup });
  await region(page, 'Diff').getByText(markup).waitFor();
  expect(await page.locator('h1').innerText()).toBe(markup);
  expect(await page.locator('main img, main b').count()).toBe(0);
  await button(page, 'Runs').click();
  await page.locator('.runs').getByText(markup).click();
  await showsPhase(page, 'implementation', 'in_progress');
});

inBrowser('the token leaves the address bar, and without it the page shows nothing', async () => {
  const at = await shopWithModel();
  await runCli(['run', 'ask', 'Why so?'], at);
  const { address } = await startUi(at);
  const page = await newPage();
  await page.goto(address.split('#')[0]);
  await page.getByRole('alert').getByText('Open the address that gatechart ui printed').waitFor();
  await page.goto(address);
  await page.getByText('Why so?').click();
  await region(page, 'Cost').getByText('claude-opus').waitFor();
  expect(page.url()).not.toContain('token');
});

inBrowser('every built-in chart is drawn whole and without overlaps, wide and light or narrow and dark', async () => {
  const cwd = shop();
  const server = await connect(cwd);
  const { address } = await startUi({ cwd, home: server.home });
  const page = await newPage();
  for (const workflow of ['orchestrate', 'team_orchestrate', 'coder', 'docs', 'deep_dive', 'ask']) {
    const { id, first } = await server.start(workflow);
    await page.goto(`${address}&run=${id}`);
    await page.getByText(`${workflow} · client driver`).waitFor();
    for (const { id: phase, status } of first.phases) await showsPhase(page, phase, status);
    const backgrounds = new Set();
    for (const [width, colorScheme] of [
      [1200, 'light'],
      [360, 'dark'],
    ]) {
      await page.setViewportSize({ width, height: 800 });
      await page.emulateMedia({ colorScheme });
      const { states, chart, pageWidth, background } = await page.evaluate(() => ({
        states: [...document.querySelectorAll('.node:not(.group, .parallel) rect')].map((rect) =>
          rect.getBoundingClientRect(),
        ),
        chart: document.querySelector('svg').getBoundingClientRect(),
        pageWidth: document.documentElement.scrollWidth,
        background: getComputedStyle(document.body).backgroundColor,
      }));
      const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
      expect(states.filter((a) => states.some((b) => a !== b && overlap(a, b)))).toEqual([]);
      expect(
        states.filter(({ left, right, bottom }) => left < chart.left || right > chart.right || bottom > chart.bottom),
      ).toEqual([]);
      expect(pageWidth).toBe(width);
      backgrounds.add(background);
    }
    expect(backgrounds.size).toBe(2);
    await server.call('cancel', { run: id });
  }
});
