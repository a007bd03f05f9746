import { expect } from 'vitest';
import { committed } from '../../support/git.ts';
import { manyRuns } from '../../support/large-store.ts';
import { needs } from '../../support/programs.ts';
import { connect, rightFix, shop, wrongFix } from '../../support/server.ts';
import { startUi } from '../../support/ui.ts';
import { button, newPage, region, showsStatus, tabTo } from './browser.ts';

const times = (count: number, make) => Array.from({ length: count }, (_, index) => make(index));

const suite = `import { test } from 'node:test';
for (let n = 1; n <= 997; n++) test(\`tariff \${n} is in range\`, () => { if (n % 38 === 0) throw new Error(\`tariff \${n} is too high\`); });`;
const rates = (file: number) =>
  times(79, (line) => `export const rate${line} = '${`region ${file}, band ${line}; `.repeat(9)}';\n`).join('');

/** A run that failed one gate, then changed 40 files and 3,000 long lines, one test among them, in a suite of 1,000. */
async function largeRun() {
  const cwd = shop({ 'test/tariffs.test.js': suite });
  const git = committed(cwd);
  const server = await connect(cwd);
  const run = await server.start('orchestrate', { tier: 'trivial' });
  await run.edit('implementation', wrongFix);
  await run.status(40);
  for (const file of times(38, Number)) {
    await run.call('implementation', 'write_file', { path: `src/rates/region-${file}.js`, content: rates(file) });
  }
  const weakened = { path: 'test/bill.test.js', old_text: '[300, 300, 300]', new_text: 'split(900, 3)' };
  await run.call('implementation', 'edit_file', weakened);
  await run.edit('implementation', { ...rightFix, old_text: wrongFix.new_text });
  for (let view = await run.status(40); view.status === 'running'; view = await run.status(40)) {
    for (const { phase_id } of view.active) {
      await run.submit(phase_id, phase_id === 'review' ? { verdict: 'approved', findings: [] } : {});
    }
  }
  return { cwd, git, home: server.home, run };
}

needs('chromium', 'script')('a large change, a large suite and 500 runs, at 400 px and by keyboard', async () => {
  const { cwd, git, home, run } = await largeRun();
  const [oldest] = manyRuns(home, run.id, 500);
  const { address } = await startUi({ cwd, home, tty: true }, [run.id]);
  const page = await newPage({ viewport: { width: 400, height: 800 } });
  const diffsAsked = [];
  page.on('request', (request) => request.postData()?.includes('"diff"') && diffsAsked.push(request));
  const fits = async () => expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(400);
  await page.goto(address);

  const finding = region(page, 'Outcome').getByRole('article').filter({ hasText: 'test/bill.test.js' });
  await finding.locator('.removed').getByText('[300, 300, 300]').waitFor();
  expect(await finding.locator('.added').innerText()).toContain('split(900, 3), split(900, 3)');
  for (const part of [finding, button(page, 'Accept and commit…'), button(page, 'Undo…')]) {
    expect((await part.boundingBox()).y).toBeLessThan(800);
  }

  const diff = region(page, 'Diff');
  await diff.getByText('40 files +3,004 −2').waitFor();
  expect([await diff.getByRole('listitem').count(), diffsAsked.length]).toEqual([40, 0]);
  await tabTo(page, diff.locator('summary', { hasText: 'region-9.js' }), 'Enter');
  await diff.getByText('export const rate78').waitFor();
  expect(diffsAsked).toHaveLength(1);
  await button(page, 'Unfold all').press('Enter');
  await expect.poll(() => diff.locator('.patch .added').count(), { timeout: 60_000 }).toBe(3004);
  await fits();
  await button(page, 'Fold all').press('Enter');

  const checks = region(page, 'Checks');
  await button(checks, 'Show all 26 failures').press('Enter');
  await checks.getByText('tariff 988 is in range').waitFor();
  expect(await checks.getByText('old failure').count()).toBe(26);
  await checks.locator('summary', { hasText: 'Gate 1' }).press('Enter');
  await checks.locator('.inner summary', { hasText: /log$/ }).press('Enter');
  const log = await checks.locator('.log').textContent();
  expect(log.match(/^(not )?ok \d+/gm)).toHaveLength(1000);
  expect(log).toContain('uneven shares');
  await fits();

  await tabTo(page, button(page, 'Runs'), 'Enter');
  await page.getByText('These are the newest 50.').waitFor();
  await fits();
  await tabTo(page, page.getByLabel('Search runs'));
  await page.keyboard.type('shop-0000');
  await expect
    .poll(() => page.locator('.runs li').allInnerTexts(), { timeout: 60_000 })
    .toEqual([expect.stringMatching(`SHOP-0000[^]+${oldest}`)]);
  await page.goBack();

  await tabTo(page, button(page, 'Accept and commit…'), 'Enter');
  await page.locator('[role=alertdialog][aria-busy=false]').waitFor();
  await tabTo(page, page.getByLabel('Commit message'), 'Control+a');
  await page.keyboard.type('Hand out the remainder');
  await page.keyboard.press('Control+Enter');
  await showsStatus(page, 'accepted');
  await page.getByText('committed as').first().waitFor();
  expect(git('log', '-1', '--format=%s', '--shortstat')).toMatch(/^Hand out the remainder\s+40 files changed/);
});
