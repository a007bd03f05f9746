import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { inRepository } from '../service/situations.ts';
import { folderWith, writeFiles } from '../support/folders.ts';
import { breakTheFix, commitAll, committedShop, git, replaceIn, skipATest } from '../support/repository.ts';
import { rightFix } from '../support/server.ts';
import { runCli } from '../support/terminal.ts';

function sessionIn(at) {
  const send = async (hook_event_name: string, more = {}) => {
    const input = JSON.stringify({ hook_event_name, session_id: 'one', cwd: at.cwd, ...more });
    const { code, stdout, stderr } = await runCli(['hook'], at, input);
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    return stdout ? JSON.parse(stdout) : undefined;
  };
  return {
    send,
    prompt: (more = {}) => send('UserPromptSubmit', { prompt: 'Tidy the bill', ...more }),
    stop: (stop_hook_active = false) => send('Stop', { stop_hook_active }),
  };
}

const told = (text: RegExp) => ({ systemMessage: expect.stringMatching(text) });
const blocked = (text: RegExp) => ({ decision: 'block', reason: expect.stringMatching(text) });

test('a new failure and a weakened test each send the agent back once, and the user is told what remains', async () => {
  const at = committedShop({ isMended: true });
  const { send, prompt, stop } = sessionIn(at);
  await prompt({ turn_id: 'first' });
  replaceIn(at.cwd, breakTheFix);
  // None of these begins a new turn.
  await send('SessionStart', { source: 'compact' });
  await prompt({ turn_id: 'first' });
  expect(await send('Stop', { background_tasks: [{ type: 'subagent' }] })).toBeUndefined();
  await prompt();
  commitAll(at.cwd);

  expect(await stop()).toEqual(blocked(/\[new\] no cent goes missing[\s\S]*999[\s\S]*Log: \//));
  expect(await stop(true)).toEqual(told(/failed[\s\S]*no cent goes missing[\s\S]*gatechart show \w+/));
  replaceIn(at.cwd, skipATest);
  expect(await stop(true)).toEqual(blocked(/weakened[\s\S]*\+test\.skip/));
  replaceIn(at.cwd, { path: 'src/bill.js', old_text: '() => share', new_text: '() => share / 0' });
  expect(await stop(true)).toEqual(blocked(/an even bill splits evenly/));
  replaceIn(at.cwd, { path: 'src/bill.js', old_text: '/ 0', new_text: '* 0' });
  expect(await stop(true)).toEqual(told(/failed/));
});

test("the user's own changes are not the agent's, and other findings do not block", async () => {
  // Each event's process has to learn the secret for itself.
  const at = { ...committedShop({ files: { '.env': 'SHOP_TOKEN=correct-horse-battery' } }), ownProcess: true };
  const { prompt, stop } = sessionIn(at);
  writeFiles(at.cwd, { 'test/mine.test.js': 'import { test } from "node:test";\ntest.skip("mine", () => {});\n' });
  rmSync(join(at.cwd, 'package.json'));
  writeFiles(at.cwd, { 'package.json': '{ "type": "module" }' });
  await prompt({ prompt: 'Mend it, with correct-horse-battery' });
  expect(await stop()).toBeUndefined();
  expect((await runCli(['runs'], { ...at, ownProcess: false })).stdout).toContain('no runs');
  replaceIn(at.cwd, rightFix);
  expect(await stop()).toEqual(told(/verified.*no cent goes missing/));
  expect((await runCli(['runs'], { ...at, ownProcess: false })).stdout).toContain('Mend it, with [redacted');

  replaceIn(at.cwd, breakTheFix);
  expect(await prompt()).toBeUndefined();
  replaceIn(at.cwd, { path: 'src/bill.js', old_text: '() => share', new_text: '() => share + 0' });
  expect(await stop()).toEqual(told(/needs review[\s\S]*from before the run[\s\S]*gatechart accept/));
});

test("what git brings in a turn is not the agent's, and what the agent adds to it is", async () => {
  const at = committedShop({ isMended: true });
  const { prompt, stop } = sessionIn(at);
  git(at.cwd, 'checkout', '-b', 'theirs');
  replaceIn(at.cwd, skipATest);
  commitAll(at.cwd);
  git(at.cwd, 'checkout', 'main');
  await prompt();
  git(at.cwd, 'merge', 'theirs');
  expect(await stop()).toBeUndefined();
  replaceIn(at.cwd, { path: skipATest.path, old_text: "test('an even", new_text: "test.skip('an even" });
  const { reason } = await stop();
  expect(reason).toContain("+test.skip('an even");
  expect(reason).not.toContain("+test.skip('no cent");
});

test("a run that holds the project answers for the turn's change, and one in a checkout of its own does not", async () => {
  const { server, begin, at } = await inRepository();
  const { prompt, stop } = sessionIn(at);
  const breakIt = (price) => writeFiles(at.cwd, { 'src/price.sh': `price() { echo ${price}; }\n` });
  await prompt();
  const holder = await begin();
  breakIt(9);
  expect(await stop()).toBeUndefined();
  await server.call('cancel', { run: holder.id });
  await begin({ isolate: true });
  breakIt(8);
  expect(await stop()).toEqual(blocked(/\[new\] test/));
});

test('what cannot be judged is told to the user, and never blocks', async () => {
  const at = committedShop({ isMended: true, files: { '.gatechart/config.json': '{ "checks": ' } });
  const { prompt, stop } = sessionIn(at);
  expect(await stop()).toEqual(told(/not recorded when this turn began/));
  await prompt();
  replaceIn(at.cwd, breakTheFix);
  expect(await prompt()).toEqual(told(/last turn was cut short/));
  replaceIn(at.cwd, skipATest);
  expect(await stop()).toEqual(told(/Nothing was judged[\s\S]*config.json:1/));

  expect(await sessionIn({ ...at, home: join(folderWith({ file: '' }), 'file') }).stop()).toEqual(told(/ENOTDIR/));
});

test.each([
  ['{ "cwd"', /JSON/],
  ['{ "hook_event_name": "Stop", "cwd": "." }', /\(session_id: /],
])('the input %s is refused with its cause, and with an exit code that does not block', async (input, cause) => {
  const { code, stdout, stderr } = await runCli(
    ['hook'],
    { cwd: folderWith(), home: folderWith(), ownProcess: true },
    input,
  );
  expect({ code, stdout }).toEqual({ code: 1, stdout: '' });
  expect(stderr).toMatch(cause);
  expect(stderr).toContain('gatechart install claude-code --hook');
});
