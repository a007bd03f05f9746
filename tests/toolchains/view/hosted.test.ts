import { fileURLToPath } from 'node:url';
import { getToolUiResourceUri } from '@modelcontextprotocol/ext-apps/app-bridge';
import { buildSync } from 'esbuild';
import { expect } from 'vitest';
import { inRepository, newPrice } from '../../service/situations.ts';
import { awaitingApproval, awaitingPermission, withApps } from '../../support/approval.ts';
import { writeFiles } from '../../support/folders.ts';
import { largeStore } from '../../support/large-store.ts';
import { needs } from '../../support/programs.ts';
import { connect, contentOf, shop } from '../../support/server.ts';
import { shopWithModel } from '../../support/shop-model.ts';
import { button, newPage, region, showsStatus } from './browser.ts';

const inBrowser = needs('chromium');

/** What the specification has a host apply to an app that declares no domains. */
const hostPolicy = `default-src 'none'; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'; connect-src 'none'`;

async function appOf(client, toolName: string) {
  const { tools } = await client.listTools();
  const uri = getToolUiResourceUri(tools.find(({ name }) => name === toolName));
  return (await client.readResource({ uri })).contents[0];
}

/** Shows a tool call's app, as a client does before the call has a result. */
async function host({ client }, name: string, args: object) {
  const page = await newPage();
  const entryPoints = [fileURLToPath(new URL('host-page.ts', import.meta.url))];
  await page.exposeFunction('callTool', (params) => client.callTool(params));
  await page.addScriptTag({ content: buildSync({ entryPoints, bundle: true, write: false }).outputFiles[0].text });
  const policy = `<meta http-equiv="Content-Security-Policy" content="${hostPolicy}">`;
  await page.evaluate((html) => showApp(html), (await appOf(client, name)).text.replace('<head>', `<head>${policy}`));
  await page.evaluate((input) => bridge.sendToolInput({ arguments: input }), args);
  // Claude Desktop passes on no more of the result than this.
  const call = async () =>
    page.evaluate(
      ({ content, isError }) => bridge.sendToolResult({ content, isError }),
      await client.callTool({ name, arguments: args }),
    );
  return { page, app: page.frameLocator('iframe'), call };
}

inBrowser(
  "in a host, the page shows its call's run, takes an answer, tells the model, and follows the theme",
  async () => {
    const server = await connect(shop());
    const { page, app, call } = await host(server, 'orchestrate', { task: 'Mend split', tier: 'complex' });
    await call();
    const run = server.attach((await server.call('status')).runs[0].run);
    await run.submit('exploration', { summary: 'It rounds down.', files: ['src/bill.js'] });
    await run.submit('planning', { steps: ['Spread the remainder'], files: ['src/bill.js'] });
    await region(app, 'Needs you').getByRole('listitem').getByText('Spread the remainder').waitFor();
    await region(app, 'Needs you').getByText('src/bill.js').waitFor();
    await button(app, 'Yes').click();
    await page.waitForFunction(() => messages.length > 0);
    expect(await page.evaluate(() => messages)).toEqual([expect.stringContaining(`status {run: "${run.id}"`)]);
    expect((await run.status(40)).active).toMatchObject([{ phase_id: 'implementation' }]);
    expect(await page.locator('iframe').evaluate((frame) => frame.clientHeight)).toBeGreaterThan(400);

    const background = () => app.locator('body').evaluate((body) => getComputedStyle(body).backgroundColor);
    expect(await background()).toBe('rgb(23, 24, 26)');
    await page.evaluate(() => bridge.setHostContext({ theme: 'light' }));
    await expect.poll(background, { timeout: 60_000 }).toBe('rgb(252, 252, 251)');
  },
);

inBrowser(
  'in a host that did not declare MCP Apps, an approval can only be declined, and the page says where to allow it',
  async () => {
    const { server, run, hasRun } = await awaitingApproval();
    const { app } = await host(server, 'resume', { run: run.id });
    await region(app, 'Needs you').getByText(`gatechart approve ${run.id}`).waitFor();
    expect(await region(app, 'Needs you').getByRole('button').allInnerTexts()).toEqual(['Decline']);
    await button(app, 'Decline').click();
    await showsStatus(app, 'running');
    expect(hasRun()).toBe(false);
  },
);

inBrowser('in a host that declared them, the page allows a command and tells the model nothing secret', async () => {
  const { server, run, hasRun } = await awaitingApproval('', withApps);
  const { page, app } = await host(server, 'resume', { run: run.id });
  await button(app, 'Allow once').click();
  await page.waitForFunction(() => messages.length > 0);
  expect(await page.evaluate(() => messages)).toEqual([
    `I dealt with gatechart run ${run.id} in the run view. Call status {run: "${run.id}", wait: 40} and carry on.`,
  ]);
  expect((await run.status(40)).messages).toEqual([expect.stringContaining('The user allowed')]);
  expect(hasRun()).toBe(true);
  await region(app, 'Allowed commands').getByText('Exit code 0.').waitFor();
});

inBrowser(
  "in a host, findings are accepted and committed, and undo offers what the client's own tools wrote",
  async () => {
    const { project, git, server, begin } = await inRepository({}, withApps);
    async function raisePrice() {
      const run = await begin();
      for (const { path } of newPrice.edits)
        writeFiles(project, { [path]: contentOf(project, path).replace('10', '12') });
      await run.submit('implementation', {});
      return (await host(server, 'resume', { run: run.id })).app;
    }
    const first = await raisePrice();
    await button(first, 'Undo…').click();
    await first.locator('[role=alertdialog][aria-busy=false]').getByText('Revert 2 files').click();
    await showsStatus(first, 'undone');
    expect(git('status', '--porcelain')).toBe('');

    const app = await raisePrice();
    await region(app, 'Outcome').locator('.added').getByText('$(price) = 12').waitFor();
    await button(app, 'Accept').click();
    await showsStatus(app, 'accepted');
    await button(app, 'Commit…').click();
    await app.locator('[role=alertdialog][aria-busy=false]').getByRole('button', { name: 'Commit' }).click();
    await region(app, 'Outcome').getByText('committed as').waitFor();
    expect([git('log', '-1', '--format=%s'), git('status', '--porcelain')]).toEqual(['Raise the tax', '']);
    await app.getByText('Pull request').click();
    await expect.poll(() => app.getByLabel('Pull-request text').inputValue()).toContain('Raise the tax');
  },
);

inBrowser('an isolated run with a finding is merged by accepting it, and can be committed only then', async () => {
  const { project, server, begin } = await inRepository({}, withApps);
  const run = await begin({ isolate: true });
  await run.edit('implementation', newPrice);
  const { app } = await host(server, 'resume', { run: run.id });
  await region(app, 'Outcome').getByText('Not merged').waitFor();
  await region(app, 'Diff').getByText('2 files').waitFor();
  expect(await app.locator('.actions button').allInnerTexts()).toEqual(['Accept and merge', 'Undo…']);
  await button(app, 'Accept and merge').click();
  await button(app, 'Commit…').waitFor();
  expect(contentOf(project, 'src/price.sh')).toContain('echo 12');
});

inBrowser('a permission is shown as one for the project, with all that it would allow', async () => {
  const { server, run, at } = await awaitingPermission(withApps);
  const { app } = await host(server, 'resume', { run: run.id });
  await button(app, 'Allow for this project').waitFor();
  const text = await region(app, 'Needs you').innerText();
  for (const part of [at.cwd, 'port 5432', 'could then reach it']) expect(text).toContain(part);
  expect(text).not.toContain('sandbox');
});

inBrowser('old runs can be deleted from the list, once the page has said how many', async () => {
  const { server, old, recent } = await largeStore(withApps);
  const { app } = await host(server, 'resume', { run: recent });
  await button(app, 'Runs').click();
  await button(app, 'Delete old runs…').click();
  await button(app, 'Delete 1 run').click();
  await app.getByRole('alertdialog').waitFor({ state: 'detached' });
  await region(app, 'Old runs').waitFor({ state: 'detached' });
  expect(await server.refusal('status', { run: old })).toContain('There is no run');
  expect((await server.call('status')).runs).toMatchObject([{ run: recent }]);
});

inBrowser('under the api driver, the page shows the run before its call has returned', async () => {
  let release;
  const shown = new Promise((resolve) => {
    release = resolve;
  });
  const { cwd, env } = await shopWithModel(() => shown);
  const { app, call } = await host(await connect(cwd, { env }), 'ask', { task: 'Why?' });
  const called = call();
  await app.locator('[data-phase="answer"][data-status="in_progress"]').waitFor();
  release();
  await called;
  await region(app, 'Outcome').getByText('rounds each share down').waitFor();
});

inBrowser('a refused call shows its reason', async () => {
  const { app, call } = await host(await connect(shop()), 'run_workflow', { workflow: 'nothing' });
  await call();
  expect(await app.getByText('nothing').innerText()).toContain('workflow');
});
