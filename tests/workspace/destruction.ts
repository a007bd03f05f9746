// The property behind destruction.test.ts, which runs this file as a program so that it can do so without root's powers.

import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { limits } from '../../src/limits.ts';
import { Refusal } from '../../src/refusal.ts';
import { planDelete, planWrite } from '../../src/workspace/files/edits.ts';
import { entryAt, isAccessible, namesOnDisk, onDisk } from '../../src/workspace/files/lookup.ts';
import { openLedger } from '../../src/workspace/history/ledger.ts';
import { openSnapshots } from '../../src/workspace/history/snapshots.ts';
import { undoRun } from '../../src/workspace/history/undo.ts';
import { runCommand } from '../../src/workspace/processes/commands.ts';

// Small enough that the test's files can pass them.
Object.assign(limits, { fileBytes: 3000, snapshotFileBytes: 1000, keptBytes: 80_000 });

const file = (text: string, mode?: number) => (path) => fs.writeFileSync(path, text, { mode });
const entries = {
  'src/a.js': file('a'),
  'src/private.txt': file('private', 0o600),
  'src/run.sh': file('run', 0o755),
  'server/main.js': file('main'),
  'server/dev.db': file('database'),
  'server/node_modules/x/index.js': file('installed'),
  'data/deep/rows.csv': file('rows'),
  'data/large.bin': file('x'.repeat(4000)),
  'data/link': (path) => fs.symlinkSync('../src/a.js', path),
  'untracked.csv': file('y'.repeat(2000)),
  '.env': file('PORT=1\n'),
  dangling: (path) => fs.symlinkSync('nowhere', path),
  'src/caf\udce9.txt': file('latin'),
  'data/-new\nline *.txt': file('odd'),
  'src/unreadable': file('closed', 0o000),
  'empty/inner': (path) => fs.mkdirSync(path),
  vault: (path) => fs.mkdirSync(path, 0o700),
  'closed/inside': (path) => file('inside')(path) ?? fs.chmodSync(dirname(path), 0o000),
  many: (path) => {
    fs.mkdirSync(path);
    for (let index = 0; index < 25; index++) fs.writeFileSync(`${path}/${index}`, String(index));
  },
};
const ignored = '/server/dev.db\n/data\n.env\nmany\n';

const target = fc.constantFrom('src', 'server', 'data', 'data/deep', 'empty', 'vault', 'many', 'closed', 'moved');
const leaf = fc.constantFrom(
  'src/a.js',
  'src/private.txt',
  'server/dev.db',
  'data/deep/rows.csv',
  'data/large.bin',
  'untracked.csv',
  '.env',
  'NOTES.md',
  'src/unreadable',
);
const command = fc.oneof(
  fc.constantFrom(
    'git clean -fdx',
    'git clean -fd',
    'rm -rf ./* .env',
    'find . -type f -delete',
    'chmod -R u+rwx,go= .',
    ': > .gitignore',
  ),
  fc.tuple(fc.constantFrom('rm -rf', 'chmod -R 000', 'chmod 555', 'mkdir -p'), target).map((words) => words.join(' ')),
  fc.tuple(target, target).map(([from, to]) => `mv ${from} ${to}`),
  fc
    .tuple(fc.constantFrom('rm -f', 'echo new >', 'echo more >>', 'ln -sf nowhere', 'chmod 640', 'mv src/a.js'), leaf)
    .map((words) => words.join(' ')),
);
const action = fc.oneof(
  {
    weight: 5,
    arbitrary: fc.record({
      by: fc.constantFrom('agent', 'agent', 'check'),
      command,
      meanwhile: fc.option(leaf, { freq: 2 }),
    }),
  },
  { weight: 2, arbitrary: fc.record({ by: fc.constantFrom('write', 'delete', 'user'), path: leaf }) },
);

/** Everything in a folder but git's own, with its mode and bytes. What is closed is opened for just long enough. */
function everythingIn(root, folder = '') {
  const found = {};
  for (const name of namesOnDisk(join(root, folder)).filter((each) => each !== '.git')) {
    const [path, real] = [folder + name, onDisk(join(root, folder, name))];
    const entry = fs.lstatSync(real);
    const mode = entry.mode & 0o777;
    const isClosed = !entry.isSymbolicLink() && (mode & 0o400) === 0;
    if (isClosed) fs.chmodSync(real, 0o700);
    if (entry.isSymbolicLink()) found[path] = `link to ${fs.readlinkSync(real)}`;
    else if (entry.isFile()) found[path] = `${mode.toString(8)} ${fs.readFileSync(real, 'latin1')}`;
    else Object.assign(found, { [path]: `folder ${mode.toString(8)}` }, everythingIn(root, `${path}/`));
    if (isClosed) fs.chmodSync(real, mode);
  }
  return found;
}

const isAmong = (path, names = []) => names.some((name) => path === name || path.startsWith(`${name}/`));
const seen = { commands: 0, restored: 0, named: 0 };

async function holds(names, actions, stage) {
  const root = join(stage, 'project');
  fs.mkdirSync(root);
  fs.writeFileSync(join(root, '.gitignore'), ignored);
  for (const name of names) {
    fs.mkdirSync(dirname(join(root, name)), { recursive: true });
    entries[name](onDisk(join(root, name)));
  }
  execFileSync('sh', ['-c', 'git init -q; git add .gitignore src/a.js; true'], { cwd: root, stdio: 'ignore' });
  const [place, runDir] = [{ project: root, root, home: join(stage, 'store') }, join(stage, 'store/run')];
  const ledger = openLedger(place, runDir);
  const original = everythingIn(root);
  const base = await openSnapshots(place, runDir).take();

  const saves = new Map();
  function save(path, isAlongside) {
    const absolute = join(root, path);
    const isFile = entryAt(absolute)?.isFile() ?? entryAt(dirname(absolute))?.isDirectory();
    if (!isFile || !isAccessible(entryAt(absolute) ? absolute : dirname(absolute), fs.constants.W_OK)) return;
    const text = `saved by the user ${saves.size}`;
    fs.writeFileSync(absolute, text);
    saves.set(path, { text, isAlongside });
  }
  for (const { by, path, command, meanwhile } of actions) {
    if (by === 'user') save(path, false);
    else if (command) {
      const signal = new AbortController().signal;
      await ledger.during(by === 'agent' ? [] : null, async (readOnly) => {
        const confinement = by === 'agent' ? 'write' : 'check';
        assert.ok((await runCommand({ place, command, confinement, readOnly, timeoutMs: 60_000, signal })).confined);
        if (meanwhile) save(meanwhile, true);
        seen.commands++;
      });
    } else {
      const write = async () =>
        ledger.apply([by === 'write' ? planWrite(place, path, 'written') : planDelete(place, path)]);
      await write().catch((error) => assert.ok(error instanceof Refusal || error.code === 'EACCES', error));
    }
  }

  // A plain undo gives everything back, or names it. If it refuses, it changes nothing.
  const before = everythingIn(root);
  const plain = await undoRun(place, runDir, { base }).catch(
    (error) => void assert.ok(error instanceof Refusal, error),
  );
  const after = everythingIn(root);
  if (!plain) assert.deepEqual(after, before);
  for (const [path, was] of plain ? Object.entries(original) : []) {
    const isOnlyItsMode = path.endsWith('node_modules') && after[path];
    if (after[path] === was || saves.has(path) || isOnlyItsMode) continue;
    assert.ok(isAmong(path, plain.others) || isAmong(path, plain.lost), `${path} is neither back nor named`);
    seen.named++;
  }
  for (const [path, { text, isAlongside }] of plain ? saves : []) {
    const survives = Object.values(after).some((now) => now.endsWith(text));
    const wasThere = before[path]?.endsWith(text);
    assert.ok(
      survives || (isAlongside && (!wasThere || plain.restored.includes(path))) || isAmong(path, plain.others),
      `the user's ${path} is lost`,
    );
  }
  seen.restored += plain?.restored.length ?? 0;

  // With `all`, only what the user wrote and what is installed may differ.
  await undoRun(place, runDir, { base, all: true });
  const last = everythingIn(root);
  for (const [path, was] of Object.entries(original)) {
    if (!saves.has(path) && !path.includes('node_modules')) assert.equal(last[path], was, `${path} is not back`);
  }
}

const tree = fc.subarray(Object.keys(entries), { minLength: 10 });
const property = fc.asyncProperty(tree, fc.array(action, { minLength: 1, maxLength: 4 }), async (names, actions) => {
  const stage = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'gatechart-test-')));
  try {
    await holds(names, actions, stage);
  } finally {
    execFileSync('sh', ['-c', 'chmod -R u+rwx "$0"; rm -rf "$0"', stage]);
  }
});
const [seed, numRuns] = process.argv.slice(2).map(Number);
await fc.assert(property, { seed, numRuns, includeErrorInReport: true, endOnFailure: true });
console.log(JSON.stringify(seen));
