import { execFileSync } from 'node:child_process';
import { existsSync, lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';
import { planEdits, planWrite } from '../../src/workspace/files/edits.ts';
import { openLedger } from '../../src/workspace/history/ledger.ts';
import { openSnapshots } from '../../src/workspace/history/snapshots.ts';
import { fastFolder, writeFiles } from '../support/folders.ts';

/** A project with these files, an empty store, and one run in it. */
export function projectWith(files = {}, root = fastFolder()) {
  writeFiles(root, files);
  const place = { project: root, root, home: fastFolder() };
  const runDir = join(place.home, 'runs', 'first');
  const ledger = openLedger(place, runDir);
  return {
    root,
    place,
    runDir,
    ledger,
    snapshots: openSnapshots(place, runDir),
    at: (path) => join(root, path),
    text: (path) => readFileSync(join(root, path), 'utf8'),
    /** Writes as a user or a command would, unknown to the ledger. */
    put: (more) => writeFiles(root, more),
    write: (path, content) => ledger.apply([planWrite(place, path, content)]),
    edit: (path, old_text, new_text) => ledger.apply(planEdits(place, [{ path, old_text, new_text }]).writes),
  };
}

/** Runs git as the user would. */
export function git(cwd, ...args) {
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com'];
  return execFileSync('git', [...identity, ...args], { cwd, env, encoding: 'utf8', stdio: 'pipe' });
}

export function commitAll(folder) {
  if (!existsSync(join(folder, '.git'))) git(folder, 'init');
  git(folder, 'add', '-A');
  git(folder, 'commit', '--allow-empty', '-m', 'Commit');
}

/** Every file, link and folder below a folder, with its mode and bytes. */
export function everythingIn(folder, prefix = '') {
  const entries = readdirSync(folder).flatMap((name) => {
    const path = join(folder, name);
    const entry = lstatSync(path);
    if (entry.isSymbolicLink()) return [[prefix + name, `link to ${readlinkSync(path)}`]];
    if (entry.isFile()) return [[prefix + name, `${entry.mode.toString(8)} ${readFileSync(path, 'latin1')}`]];
    return [[prefix + name, 'folder'], ...Object.entries(everythingIn(path, `${prefix}${name}/`))];
  });
  return Object.fromEntries(entries);
}
