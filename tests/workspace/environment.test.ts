import { chmodSync } from 'node:fs';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, test } from 'vitest';
import { childEnvironment, findProgram, withoutSecrets } from '../../src/workspace/processes/environment.ts';
import { folderWith } from '../support/folders.ts';
import { project, setEnvironment, startServer } from './commands.ts';

const madeUp = (...names) => Object.fromEntries(names.map((name) => [name, 'made-up']));

function homeWithTool(profile = 'echo Welcome; printf "no newline"; export PATH="$HOME/tools:$PATH"') {
  const home = folderWith({
    '.bash_profile': profile,
    'tools/users-tool': '#!/bin/sh\necho found\n',
    'tools/notes': '',
  });
  chmodSync(join(home, 'tools/users-tool'), 0o755);
  return home;
}

test("the server's credentials reach no command", async () => {
  setEnvironment(
    madeUp(
      'ANTHROPIC_API_KEY',
      'ANTHROPIC_BASE_URL',
      'GATECHART_TOKEN',
      'GATECHART_API_KEY',
      'CLAUDE_CODE_OAUTH_TOKEN',
      'OPENAI_API_KEY',
      'AWS_SECRET_ACCESS_KEY',
      'GITHUB_TOKEN',
    ),
  );
  expect((await project().run('env | grep -c made-up; echo $CI')).stdout).toBe('0\ntrue\n');
});

test('the rest of the environment is kept, colour settings are left alone, and extra variables win', async () => {
  const own = madeUp('NODE_EXTRA_CA_CERTS', 'JAVA_HOME', 'DB_PASSWORD', 'NPM_TOKEN');
  setEnvironment({ ...own, NO_COLOR: undefined, PAGER: 'less' });
  const env = await childEnvironment({ CI: 'false' });
  expect(env).toMatchObject({ ...own, CI: 'false', PAGER: 'cat' });
  expect(env.NO_COLOR).toBeUndefined();
});

test("an agent's commands lose the user's secrets too", () => {
  const harmless = {
    ...madeUp('KEYBOARD', 'SSH_AUTH_SOCK', 'GIT_AUTHOR_NAME', 'TOKENIZERS_PARALLELISM'),
    SITE: 'http://localhost:80/a@b',
  };
  const secrets = {
    ...madeUp('STRIPE_KEY', 'NPM_TOKEN', 'PGPASSWORD', 'JWT_SECRET'),
    DATABASE_URL: 'postgres://me:pw@localhost/db',
  };
  expect(withoutSecrets({ ...harmless, ...secrets })).toEqual(harmless);
});

test('an enclosing npm script, test runner or git hook leaves no trace', async () => {
  const traces = madeUp(
    'npm_execpath',
    'npm_config_local_prefix',
    'npm_package_name',
    'INIT_CWD',
    'NODE_TEST_CONTEXT',
    'VITEST',
    'NODE_ENV',
    'GIT_INDEX_FILE',
  );
  setEnvironment({
    ...traces,
    npm_config_registry: 'mirror',
    TERM: 'xterm',
    PATH: '/outer/node_modules/.bin:/own/bin:.:/bin',
  });
  const env = await childEnvironment();
  expect(Object.keys(traces).filter((name) => name in env)).toEqual([]);
  expect(env).toMatchObject({ npm_config_registry: 'mirror', PATH: '/own/bin:/bin' });
});

test("outside npm and vitest, the same names are the user's own", async () => {
  const own = madeUp('npm_config_fund', 'NODE_ENV');
  setEnvironment({ ...own, npm_execpath: undefined, VITEST: undefined });
  expect(await childEnvironment()).toMatchObject(own);
});

test("launched with a bare PATH by an app whose Node cannot be spawned, it finds the user's tools", async () => {
  const env = { HOME: homeWithTool(), SHELL: '/bin/bash', PATH: '/usr/bin:/bin' };
  const server = startServer(project().place, `process.execPath = '/nowhere'; return run('users-tool', 'check')`, env);
  expect(await json(server.stdout)).toMatchObject({ exitCode: 0, output: 'found\n' });
});

test("the login shell's PATH comes before the folders that an app added", async () => {
  const HOME = homeWithTool();
  setEnvironment({ HOME, SHELL: '/bin/bash', TERM: undefined, PATH: '/chosen/bin:/usr/bin:/bin' });
  expect((await childEnvironment()).PATH).toMatch(/\/tools:.*\/chosen\/bin$/);
  expect(await findProgram('users-tool')).toBe(join(HOME, 'tools/users-tool'));
  expect(await findProgram('notes')).toBeUndefined();
});

test("a terminal's PATH is taken as it is", async () => {
  setEnvironment({ HOME: homeWithTool(), SHELL: '/bin/bash', TERM: 'xterm', PATH: '/chosen/bin:/usr/bin:/bin' });
  expect(await findProgram('users-tool')).toBeUndefined();
});

test.each(['exit 1', 'sleep 300'])('a profile that does `%s` leaves the PATH as it was', async (profile) => {
  setEnvironment({ HOME: homeWithTool(profile), SHELL: '/bin/bash', PATH: '/usr/bin:/bin' });
  expect((await childEnvironment()).PATH).toBe('/usr/bin:/bin');
});
