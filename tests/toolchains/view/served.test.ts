import { expect } from 'vitest';
import { awaitingApproval } from '../../support/approval.ts';
import { writeFiles } from '../../support/folders.ts';
import { needs } from '../../support/programs.ts';
import { connect, contentOf, rightFix, shop, wrongFix } from '../../support/server.ts';
import { shopWithModel } from '../../support/shop-model.ts';
import { runCli } from '../../support/terminal.ts';
import { startUi } from '../../support/ui.ts';
import { button, newPage, openUi, region, showsStatus } from './browser.ts';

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
  await region(page, 'Evidence').getByText('new failure nobody pays over a cent more').waitFor();
  await region(page, 'Diff').getByText(wrongFix.new_text).waitFor();
  await region(page, 'Evidence').getByText('node --test').click();
  await page.locator('.output').getByText('uneven shares').waitFor();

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
  for (const key of ['Tab', 'Tab', 'Enter']) await page.keyboard.press(key);
  await showsStatus(page, 'undone');
  expect(isFixed()).toBe(false);
  await button(page, 'Redo…').click();
  await button(page, 'Restore 1 file').click();
  await showsStatus(page, 'cancelled');
  expect(isFixed()).toBe(true);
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
