import { createHash } from 'node:crypto';
import { statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Check } from '../checks/check.ts';
import { attempt, openFolder, upwards } from '../checks/toolchains/folder.ts';
import { childEnvironment, programIn } from '../workspace/processes/environment.ts';
import type { GateSetup } from './run-check.ts';

/** Files that package managers rewrite at each install, and local settings that snapshots leave out. */
const marks = [
  ...['.package-lock.json', '.modules.yaml', '.yarn-integrity', '.yarn-state.yml', '.bin'].map(
    (name) => `node_modules/${name}`,
  ),
  ...['.venv', 'venv', 'env'].flatMap((name) => [`${name}/bin`, `${name}/Lib/site-packages`]),
  ...['.env', '.env.local', '.env.test'],
];

/** These differ between two terminals without meaning anything to a check. */
const incidental = /^(_|PWD|OLDPWD|SHLVL|TERM\w*|COLUMNS|LINES|WINDOWID|TMUX\w*|SSH_\w+|\w*SESSION\w*)$/;

function installed(root: string, check: Check): string[] {
  return upwards(openFolder(root, check.cwd)).flatMap(({ absolute }) => {
    const pythons = ['.venv/lib', 'venv/lib'].flatMap((lib) =>
      openFolder(join(absolute, lib)).folders.map((python) => `${lib}/${python}/site-packages`),
    );
    return [...marks, ...pythons].map((mark) => join(absolute, mark));
  });
}

/** A digest of what results depend on besides the tree: the commands, the environment, the tools and what is installed. */
export async function conditionsOf({ place, checks, config, sandbox }: GateSetup): Promise<string> {
  const env = await childEnvironment(config.env);
  const files = checks.flatMap((check) => {
    const program = check.command.split(' ').find((word) => !word.includes('=')) ?? '';
    return [programIn(env, program) ?? resolve(place.root, check.cwd, program), ...installed(place.root, check)];
  });
  const stamps = [...new Set(files)].map((file) => attempt(() => statSync(file, { throwIfNoEntry: false })?.mtimeMs));
  const variables = Object.entries(env).filter(([name]) => !incidental.test(name));
  const facts = [checks, variables.sort(), config.check_timeout, sandbox, stamps];
  return createHash('sha256').update(JSON.stringify(facts)).digest('hex').slice(0, 24);
}
