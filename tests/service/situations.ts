import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { folderWith } from '../support/folders.ts';
import { connect, shop } from '../support/server.ts';

export const configured = (config = {}) => ({
  '.gatechart/config.json': JSON.stringify({ checks: { test: 'node --test' }, ...config }),
});

/** A server on the example project. `another` starts one more on the same store. */
export async function opened(files = {}, options = {}) {
  const project = shop({ ...configured(), ...files });
  const settings = { home: folderWith(), args: ['--no-sandbox'], ...options };
  const another = (folder = project, changes = {}) => connect(folder, { ...settings, ...changes });
  return { project, home: settings.home, server: await another(), another };
}

/** The same, with a run that is open for edits. `act` makes a call in its implementation phase. */
export async function editing(files = {}, options = {}) {
  const place = await opened(files, options);
  const run = await place.server.start('orchestrate', { tier: 'trivial' });
  return { ...place, run, act: (name, args) => run.call('implementation', name, args) };
}

export const runFile = (home, run, name = 'run.json') => join(home, 'runs', run, name);

/** Makes it look as if nothing has happened in a run for that long. */
export function age(home, run, minutes) {
  const document = JSON.parse(readFileSync(runFile(home, run), 'utf8'));
  document.data.run.updated_at = new Date(Date.now() - minutes * 60_000).toISOString();
  writeFileSync(runFile(home, run), JSON.stringify(document));
}

export const eventually = (read) => expect.poll(read, { timeout: 60_000, interval: 25 });

/** Shell text that waits until the test lets it go on. */
export function barrier() {
  const folder = folderWith();
  const [arrived, open] = [join(folder, 'arrived'), join(folder, 'open')];
  return {
    command: `echo $$ > ${arrived}.new; mv ${arrived}.new ${arrived}; until [ -e ${open} ]; do sleep 0.05; done`,
    reached: () => eventually(() => existsSync(arrived)).toBe(true),
    release: () => writeFileSync(open, ''),
    isWaiting() {
      try {
        return process.kill(Number(readFileSync(arrived, 'utf8')), 0);
      } catch {
        return false;
      }
    },
  };
}

/** Tests that wait at the barrier once `split` has been edited: in the gate, but not in the baseline. */
export const gateAt = ({ command }) =>
  configured({ checks: { test: `if grep -q 'cents % people' src/bill.js; then ${command}; fi; node --test` } });
