import { execFileSync } from 'node:child_process';
import { chromium } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import { startUi } from '../../support/ui.ts';

/** A page in a new browser. The test fails if the page throws, or breaks its content security policy. */
export async function newPage(options = {}) {
  const browser = await chromium.launch({
    executablePath: execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim(),
    env: { PATH: process.env.PATH },
  });
  const context = await browser.newContext({
    viewport: { width: 1200, height: 900 },
    reducedMotion: 'reduce',
    ...options,
  });
  const page = await context.newPage();
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => /Content Security|Trusted/i.test(message.text()) && faults.push(message.text()));
  onTestFinished(async () => {
    await browser.close();
    expect(faults).toEqual([]);
  });
  return page;
}

export async function openUi(options, run?: string, pageOptions = {}) {
  const { address } = await startUi(options, run ? [run] : []);
  const page = await newPage(pageOptions);
  await page.goto(address);
  return page;
}

export const button = (page, name: string) => page.getByRole('button', { name, exact: true });
export const region = (page, name: string) => page.getByRole('region', { name, exact: true });
export const showsStatus = (page, status: string) =>
  page.getByRole('status').getByText(status, { exact: true }).waitFor();

/** Reaches a control with the Tab key alone, and then presses a key on it. */
export async function tabTo(page, control, key?: string) {
  const element = await control.elementHandle();
  const wayTo = (target) =>
    target !== document.activeElement &&
    (target.compareDocumentPosition(document.activeElement) & Node.DOCUMENT_POSITION_PRECEDING ? 'Tab' : 'Shift+Tab');
  for (let presses = 0, way = await element.evaluate(wayTo); way; way = await element.evaluate(wayTo)) {
    expect(presses++).toBeLessThan(150);
    await page.keyboard.press(way);
  }
  if (key) await page.keyboard.press(key);
}
