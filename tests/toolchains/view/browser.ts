import { execFileSync } from 'node:child_process';
import { chromium } from 'playwright-core';
import { afterAll, expect, onTestFinished } from 'vitest';
import { startUi } from '../../support/ui.ts';

let launched;
afterAll(async () => (await launched)?.close());

/** A new tab. The test fails if the page throws, or breaks its content security policy. */
export async function newPage(options = {}) {
  launched ??= chromium.launch({
    executablePath: execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim(),
    env: { PATH: process.env.PATH },
  });
  const context = await (await launched).newContext({
    viewport: { width: 1200, height: 900 },
    reducedMotion: 'reduce',
    ...options,
  });
  const page = await context.newPage();
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (message) => /Content Security|Trusted/i.test(message.text()) && faults.push(message.text()));
  onTestFinished(async () => {
    await context.close();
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
