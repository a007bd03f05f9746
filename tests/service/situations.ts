import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { expect } from 'vitest';
import { fastFolder, folderWith } from '../support/folders.ts';
import { committed } from '../support/git.ts';
import { connect, shop, shopTests } from '../support/server.ts';

export const configured = (config = {}) => ({
  '.gatechart/config.json': JSON.stringify({ baseline_wait: 120, checks: { test: shopTests }, ...config }),
});

/** A server on the example project. `another` starts one more on the same store. */
export async function opened(files = {}, options = {}) {
  const project = shop({ ...configured(), ...files });
  const settings = { home: fastFolder(), args: ['--no-sandbox'], ...options };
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
  configured({ checks: { test: `if grep -q 'cents % people' src/bill.js; then ${command}; fi; ${shopTests}` } });

/** A green project whose suite is a shell script, which starts in a hundredth of the time that node does. */
export const pricing = {
  '.gatechart/config.json': JSON.stringify({ checks: { test: 'sh test/all.sh' } }),
  'src/price.sh': 'price() { echo 10; }\n\n\n\n\ntax() { echo 1; }\n',
  'test/all.sh': 'set -e\nfor each in test/*.test.sh; do sh -e $each; done\n',
  'test/price.test.sh': '. src/price.sh\n[ $(price) = 10 ]\n',
};

/** Edits to `pricing`: one that changes what a test expects, and a fix with a new test. */
export const newPrice = {
  edits: ['src/price.sh', 'test/price.test.sh'].map((path) => ({ path, old_text: '10', new_text: '12' })),
};
export async function fixTax(run, to = 2) {
  const test = { path: `test/tax${to}.test.sh`, content: `. src/price.sh\n[ $(tax) -ge ${to} ]\n` };
  await run.call('implementation', 'write_file', test);
  return run.edit('implementation', { path: 'src/price.sh', old_text: `echo ${to - 1};`, new_text: `echo ${to};` });
}

/** A server on a repository of these files. `begin` starts a run that is open for edits. */
export async function inRepository(files = {}, options = {}) {
  const project = fastFolder({ ...pricing, ...files });
  const git = committed(project);
  const server = await connect(project, { args: ['--no-sandbox'], ...options });
  const begin = (args = {}) => server.start('orchestrate', { task: 'Raise the tax', tier: 'trivial', ...args });
  return { project, git, server, begin, at: { cwd: project, home: server.home } };
}

/** Has the client's user answer each form with what `reply` gives, and returns the forms as they come. */
export function answering({ client }, reply) {
  const forms = [];
  client.setRequestHandler(ElicitRequestSchema, ({ params }) => reply(params, forms.push(params)));
  return forms;
}
export const withForms = { capabilities: { elicitation: { form: {} } } };
export const acceptingAll = ({ requestedSchema }) => ({
  action: 'accept',
  content: Object.fromEntries(Object.keys(requestedSchema.properties).map((id) => [id, true])),
});
