import { createHash } from 'node:crypto';
import { statSync } from 'node:fs';
import { cp, mkdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import * as z from 'zod';
import type { Check } from '../checks/check.ts';
import { openFolder, upwards } from '../checks/toolchains/folder.ts';
import { attempt } from '../refusal.ts';
import { environmentsIn, sitePackages } from '../workspace/files/environments.ts';
import { namesIn } from '../workspace/files/lookup.ts';
import { temporaryIn } from '../workspace/files/owners.ts';
import { projectStore } from '../workspace/files/projects.ts';
import { childEnvironment, programIn } from '../workspace/processes/environment.ts';
import { type CheckResult, StoredResult } from './evidence.ts';
import { outsideChanged } from './outside-inputs.ts';
import { type GateSetup, logsOf } from './run-check.ts';

// Results kept between runs, for the next run that starts from the same files under the same conditions.

/** Files that package managers rewrite at each install, and local settings that snapshots leave out. */
const installMarkers = [
  ...['.package-lock.json', '.modules.yaml', '.yarn-integrity', '.yarn-state.yml', '.bin'].map(
    (name) => `node_modules/${name}`,
  ),
  ...['.env', '.env.local', '.env.test'],
];

/** These differ between two terminals without meaning anything to a check. */
const incidental = /^(_|PWD|OLDPWD|SHLVL|TERM\w*|COLUMNS|LINES|WINDOWID|TMUX\w*|SSH_\w+|\w*SESSION\w*)$/;

function installed(root: string, check: Check): string[] {
  return upwards(openFolder(root, check.cwd)).flatMap(({ absolute }) => [
    ...installMarkers.map((marker) => join(absolute, marker)),
    ...environmentsIn(absolute).flatMap((folder) => [join(folder, 'bin'), ...sitePackages(folder)]),
  ]);
}

/** A digest of what results depend on besides the tree: the commands, the environment, the tools and what is installed. */
export async function conditionsOf({ place, checks, config, sandbox, network }: GateSetup): Promise<string> {
  const env = await childEnvironment(config.env);
  const files = checks.flatMap((check) => {
    const program = check.command.split(' ').find((word) => !word.includes('=')) ?? '';
    return [programIn(env, program) ?? resolve(place.root, check.cwd, program), ...installed(place.root, check)];
  });
  const stamps = [...new Set(files)].map((file) => attempt(() => statSync(file, { throwIfNoEntry: false })?.mtimeMs));
  const variables = Object.entries(env).filter(([name]) => !incidental.test(name));
  const facts = [checks, variables.sort(), config.check_timeout, sandbox, network, stamps];
  return createHash('sha256').update(JSON.stringify(facts)).digest('hex').slice(0, 24);
}

const Cached = z.object({ at: z.string(), results: z.array(StoredResult) });
type Cached = z.infer<typeof Cached>;

const entriesKept = 4;
/** Checks also depend on things that no digest covers, such as a database or the date. */
const lifeMs = 12 * 60 * 60 * 1000;

const cacheOf = ({ place }: GateSetup) => join(projectStore(place), 'baselines');

/** Only failures that the tree explains: a suite that did not even load may be waiting for an install. */
function isRepeatable({ outcome, kind, failures, tests = [], understood }: CheckResult): boolean {
  if (outcome !== 'failed') return outcome === 'passed';
  const names = new Set(tests.map(({ name }) => name));
  const fromOutside = /cannot find (module|package)|no module named|not found|ECONNREFUSED|connection refused/i;
  const explained = kind === 'test' ? failures.every(({ name }) => names.has(name)) : understood;
  return explained && !failures.some(({ message }) => fromOutside.test(message));
}

function copyLogs(results: CheckResult[], from: string, to: string) {
  return Promise.all(results.map(({ log }) => cp(join(from, log), join(to, log))));
}

async function prune(cache: string): Promise<void> {
  const entries = namesIn(cache).map((name) => ({ name, time: statSync(join(cache, name)).mtimeMs }));
  for (const { name } of entries.sort((a, b) => b.time - a.time).slice(entriesKept))
    await rm(join(cache, name), { recursive: true, force: true });
}

/** Keeps the results of every check on a tree, for a later run that starts there. It is a cache: failing to is no error. */
export async function cacheResults(
  setup: GateSetup,
  tree: string,
  conditions: string,
  results: CheckResult[],
): Promise<void> {
  const cache = cacheOf(setup);
  const [draft, entry] = [temporaryIn(cache), join(cache, `${tree}-${conditions}`)];
  try {
    await rm(entry, { recursive: true, force: true });
    if (results.length === 0 || results.length < setup.checks.length || !results.every(isRepeatable)) return;
    await mkdir(draft, { recursive: true, mode: 0o700 });
    await copyLogs(results, logsOf(setup.runDir), draft);
    await writeFile(join(draft, 'results.json'), JSON.stringify({ at: new Date().toISOString(), results }));
    await rename(draft, entry);
    await prune(cache);
  } catch {
    await rm(draft, { recursive: true, force: true });
  }
}

/** What an earlier run saw on this tree under the same conditions. Its logs become this run's. */
export async function cachedResults(setup: GateSetup, tree: string, conditions: string): Promise<Cached | undefined> {
  const entry = join(cacheOf(setup), `${tree}-${conditions}`);
  try {
    const cached = Cached.parse(JSON.parse(await readFile(join(entry, 'results.json'), 'utf8')));
    const { mtimeMs } = await stat(entry);
    if (Date.now() - mtimeMs > lifeMs || (await outsideChanged(setup, tree, mtimeMs))) return undefined;
    await copyLogs(cached.results, entry, logsOf(setup.runDir));
    return cached;
  } catch {
    return undefined;
  }
}
