import { constants, statSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { platform } from '../../platform.ts';
import { attempt } from '../../refusal.ts';
import { isAccessible } from '../files/lookup.ts';
import { secretName } from '../files/secrets.ts';
import { searchPath } from './search-path.ts';

const anyOf = (...names: string[]) => new RegExp(`^(${names.join('|')})$`);

/** What the server or its client signs in with: model providers, and the clouds and forges that host them. */
const serverCredential = anyOf(
  '(ANTHROPIC|GATECHART|CLAUDE|CODEX|MCP)_.*',
  'CLAUDECODE',
  '(OPENAI|AZURE_OPENAI|GEMINI|GOOGLE|OPENROUTER|CURSOR)_API_KEY',
  'AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|BEARER_TOKEN_BEDROCK)',
  'AZURE_CLIENT_SECRET',
  '(GH|GITHUB|GITLAB)_(\\w+_)?TOKEN',
);
const urlWithPassword = /:\/\/[^/\s:@]*:[^/\s@]+@/;

/** Left by a test runner, git hook, make or Electron app that started the server. */
const enclosing = anyOf(
  'NODE_(TEST_CONTEXT|TEST_WORKER_ID|V8_COVERAGE|CHANNEL_\\w+|UNIQUE_ID)',
  'VITEST(_\\w+)?',
  'JEST_WORKER_ID',
  'PYTEST_(CURRENT_TEST|VERSION|XDIST_\\w+)',
  'GIT_(DIR|WORK_TREE|INDEX_FILE|PREFIX|COMMON_DIR|OBJECT_DIRECTORY)',
  'MAKEFLAGS|MAKELEVEL|MFLAGS',
  'ELECTRON_RUN_AS_NODE',
  // Runners that take their caller for an agent stop naming the tests that pass.
  '(AI_)?AGENT|REPL_ID',
);
// These could be the user's own, so they go only when npm or vitest is known to have set them.
const setByNpm = anyOf(
  'npm_(?!config_(registry|cache|userconfig|cafile|noproxy|(https_)?proxy|strict_ssl)$).*',
  'INIT_CWD|NODE|COLOR|PNPM_SCRIPT_SRC_DIR',
);
const setByVitest = anyOf('NODE_ENV|TEST|MODE|DEV|PROD|SSR|BASE_URL|FORCE_TTY');

/** Nobody is there to answer. An editor fails rather than succeeds, so that nothing goes on as if it had been edited. */
const unattended = {
  CI: 'true',
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  EDITOR: 'false',
  VISUAL: 'false',
  GIT_EDITOR: 'false',
  GIT_SEQUENCE_EDITOR: 'false',
  GIT_TERMINAL_PROMPT: '0',
};

/** The server's environment without its credentials, with the user's real PATH, `CI=true`, and no pager or editor. */
export async function childEnvironment(extra: Record<string, string> = {}): Promise<Record<string, string>> {
  const inherited = variables().filter(([name]) => !serverCredential.test(name));
  const PATH = (await searchPath(Object.fromEntries(inherited))).join(delimiter);
  const { npm_execpath: underNpm, VITEST: underVitest } = process.env;
  const kept = inherited.filter(
    ([name]) => !(enclosing.test(name) || (underNpm && setByNpm.test(name)) || (underVitest && setByVitest.test(name))),
  );
  return { ...Object.fromEntries(kept), PATH, ...unattended, ...extra };
}

/** Also drops whatever looks like one of the user's secrets. A project's checks may need those; an agent does not. */
export function withoutSecrets(env: Record<string, string>): Record<string, string> {
  return Object.fromEntries(
    Object.entries(env).filter(([name, value]) => !secretName.test(name) && !urlWithPassword.test(value)),
  );
}

/** Where a command would find this program. */
export async function findProgram(name: string): Promise<string | undefined> {
  return programIn(await childEnvironment(), name);
}

/** `findProgram`, in an environment that is already built. */
export function programIn(env: Record<string, string>, name: string): string | undefined {
  const endings = platform().isPosix ? [''] : (env.PATHEXT ?? '.EXE;.CMD;.BAT').split(';');
  const folders = env.PATH ? env.PATH.split(delimiter) : [];
  return folders.flatMap((folder) => endings.map((ending) => join(folder, name + ending))).find(isProgram);
}

const isProgram = (file: string) =>
  attempt(() => statSync(file, { throwIfNoEntry: false }))?.isFile() && isAccessible(file, constants.X_OK);

// Windows spells PATH as Path, and a copy of process.env is no longer blind to case.
function variables(): [string, string][] {
  return Object.entries(process.env).map(([name, value = '']) => [
    platform().isPosix ? name : name.toUpperCase(),
    value,
  ]);
}
