import { cp, mkdir, readdir, readFile, rename, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { projectStore } from '../workspace/files/projects.ts';
import { temporaryIn } from '../workspace/files/temporaries.ts';
import { Result } from './result.ts';
import { type GateSetup, logsOf } from './run-check.ts';

const Remembered = z.object({ at: z.string(), results: z.array(Result) });
type Remembered = z.infer<typeof Remembered>;

const kept = 4;
/** Checks also depend on things that no digest covers, such as a database or the date. */
const lifeMs = 12 * 60 * 60 * 1000;

const shelfOf = ({ place }: GateSetup) => join(projectStore(place), 'baselines');

/** Only failures that the tree explains: a suite that did not even load may be waiting for an install. */
function lasts({ outcome, kind, findings, tests, understood }: Result): boolean {
  if (outcome !== 'failed') return outcome === 'passed';
  const names = new Set(tests.map(({ name }) => name));
  const fromOutside = /cannot find (module|package)|no module named|not found|ECONNREFUSED|connection refused/i;
  const explained = kind === 'test' ? findings.every(({ name }) => names.has(name)) : understood;
  return explained && !findings.some(({ message }) => fromOutside.test(message));
}

function copyLogs(results: Result[], from: string, to: string) {
  return Promise.all(results.map(({ log }) => cp(join(from, log), join(to, log))));
}

async function prune(shelf: string): Promise<void> {
  const entries = await Promise.all(
    (await readdir(shelf)).map(async (name) => ({ name, time: (await stat(join(shelf, name))).mtimeMs })),
  );
  for (const { name } of entries.sort((a, b) => b.time - a.time).slice(kept)) {
    await rm(join(shelf, name), { recursive: true, force: true });
  }
}

/** Keeps the results of every check on a tree, for a later run that starts there. It is a cache: failing to is no error. */
export async function remember(setup: GateSetup, tree: string, conditions: string, results: Result[]): Promise<void> {
  const shelf = shelfOf(setup);
  const [draft, entry] = [temporaryIn(shelf), join(shelf, `${tree}-${conditions}`)];
  try {
    await rm(entry, { recursive: true, force: true });
    if (results.length === 0 || !results.every(lasts)) return;
    await mkdir(draft, { recursive: true, mode: 0o700 });
    await copyLogs(results, logsOf(setup.runDir), draft);
    await writeFile(join(draft, 'results.json'), JSON.stringify({ at: new Date().toISOString(), results }));
    await rename(draft, entry);
    await prune(shelf);
  } catch {
    await rm(draft, { recursive: true, force: true });
  }
}

/** What an earlier run saw on this tree under the same conditions. Its logs become this run's. */
export async function recall(setup: GateSetup, tree: string, conditions: string): Promise<Remembered | undefined> {
  const entry = join(shelfOf(setup), `${tree}-${conditions}`);
  try {
    const remembered = Remembered.parse(JSON.parse(await readFile(join(entry, 'results.json'), 'utf8')));
    if (Date.now() - Date.parse(remembered.at) > lifeMs) return undefined;
    await copyLogs(remembered.results, entry, logsOf(setup.runDir));
    return remembered;
  } catch {
    return undefined;
  }
}
