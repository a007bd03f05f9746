import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished } from 'vitest';
import { attempt } from '../../src/refusal.ts';
import { startServer } from './client.ts';
import { fastFolder, writeFiles } from './folders.ts';
import { canRunHere, serveHere } from './in-process.ts';

export const cli = fileURLToPath(new URL('../../dist/cli.js', import.meta.url));

/** Node's options for a process that ends before optimising its code could pay. */
export const briefLife = ['--no-opt', '--liftoff-only', '--single-threaded-gc'];

/** For `shop`: no configured check, so that `npm test` is found. */
export const byNpm = { '.gatechart/config.json': '{}' };

/** The example's tests in one process. `node --test` takes twice as long, and npm five times. */
export const shopTests = `node -e "for (const name of fs.readdirSync('test')) if (name.endsWith('.js')) import('./test/' + name)"`;

/** A copy of the example project, whose `split` loses cents, with these files added. */
export function shop(files = {}) {
  const project = fastFolder();
  cpSync(fileURLToPath(new URL('../../examples/shop', import.meta.url)), project, { recursive: true });
  writeFiles(project, { '.gatechart/config.json': JSON.stringify({ checks: { test: shopTests } }), ...files });
  // Where the baseline is taken would otherwise depend on how soon a test gets to its first edit.
  const config = attempt(() => ({ baseline_wait: 120, ...JSON.parse(contentOf(project, '.gatechart/config.json')) }));
  if (config) writeFiles(project, { '.gatechart/config.json': JSON.stringify(config) });
  return project;
}

export const rightFix = {
  path: 'src/bill.js',
  old_text: '() => share',
  new_text: '(_, i) => share + (i < cents % people ? 1 : 0)',
};
export const wrongFix = {
  path: 'src/bill.js',
  old_text: '() => share',
  new_text: '(_, i) => share + (i ? 0 : cents % people)',
};

export const contentOf = (project, path) => readFileSync(join(project, path), 'utf8');

/** The environment of a server under test: nothing of this machine's but its PATH. */
export const environment = (home, extra = {}) => ({
  PATH: process.env.PATH,
  HOME: fastFolder(),
  GATECHART_HOME: home,
  ...extra,
});

/**
 * Starts a server and connects the SDK's own client to it. It is the built program, in a process of its own, if the test
 * asks for that, gives it an environment or has a server already. Ask, if it is to be killed or closed.
 */
export async function connect(project, options = {}) {
  const { home = fastFolder(), args = [], env = {}, capabilities = {}, ownProcess = false } = options;
  const [words, variables] = [['--project', project, ...args], environment(home, env)];
  const { client, read, kill } = await (!ownProcess && canRunHere(env)
    ? serveHere(words, variables, capabilities)
    : startServer(
        { command: process.execPath, args: [...briefLife, cli, 'serve', ...words], env: variables },
        capabilities,
      ));
  onTestFinished(() => client.close());

  const raw = (name, args) => client.callTool({ name, arguments: args });
  /** The run view for commands and control calls, and text for the rest. Fails the test on a refusal. */
  async function call(name, args = {}) {
    const { isError, content, structuredContent } = await raw(name, args);
    expect(isError, `${name}: ${content[0].text}`).toBeFalsy();
    return structuredContent ?? content[0].text;
  }
  /** The refusal's text. Fails the test if the call succeeds. */
  async function refusal(name, args = {}) {
    const { isError, content } = await raw(name, args);
    expect(isError, `${name} succeeded: ${content[0].text}`).toBe(true);
    return content[0].text;
  }

  /** Calls bound to one run. */
  const attach = (run) => ({
    id: run,
    call: (phase_id, name, args = {}) => call(name, { run, phase_id, ...args }),
    refusal: (phase_id, name, args = {}) => refusal(name, { run, phase_id, ...args }),
    submit: (phase_id, output) => call('submit', { run, phase_id, output }),
    edit: (phase_id, edit) => call('edit_file', { run, phase_id, ...edit, phase_status: 'completed' }),
    status: (wait) => call('status', { run, wait }),
    resume: (answer) => call('resume', { run, answer }),
    read: (part) => read(`gatechart://runs/${run}${part ? `/${part}` : ''}`),
  });

  return {
    client,
    home,
    call,
    refusal,
    read,
    kill,
    attach,
    /** `first` is the view that the command returned. */
    async start(workflow, args = {}) {
      const first = await call(workflow, { task: 'Cents go missing when a bill is split', ...args });
      return { first, ...attach(first.run) };
    },
  };
}

export const findings = { summary: 'split drops the remainder', files: ['src/bill.js'] };
export const plan = { steps: ['Hand out the remainder'], files: ['src/bill.js'] };

/** Starts a run and takes it as far as its implementation phase. */
export async function startImplementing(server, workflow = 'orchestrate', { args = {}, planned = {} } = {}) {
  const run = await server.start(workflow, { tier: 'implementation', ...args });
  await run.submit('exploration', findings);
  await run.submit('planning', { ...plan, ...planned });
  return run;
}

export const statuses = (view) => Object.fromEntries(view.phases.map(({ id, status }) => [id, status]));

/** A .gatechart/config.json whose test check is the project's own, held up until the file `flag` exists. */
export const heldChecks = (flag) => ({
  '.gatechart/config.json': JSON.stringify({
    checks: { test: `grep -q 'cents % people' src/bill.js && until [ -e ${flag} ]; do sleep 0.05; done; ${shopTests}` },
  }),
});
