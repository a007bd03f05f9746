// The Windows code, on Windows' own Node. run.ts bundles this; vitest cannot start under Wine.
import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { after, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import * as z from 'zod';
import { shipped } from '../../src/installation.ts';
import { withLock } from '../../src/store/locks.ts';
import { openRunStore } from '../../src/store/runs.ts';
import { writeDurably } from '../../src/workspace/files/durable.ts';
import { planEdits } from '../../src/workspace/files/edits.ts';
import { isAlive } from '../../src/workspace/files/owners.ts';
import { resolvePath } from '../../src/workspace/files/paths.ts';
import { runCommand } from '../../src/workspace/processes/commands.ts';
import { search } from '../../src/workspace/search/search.ts';

const storeIn = (home) => openRunStore(home, { run: z.object({ count: z.int() }), setup: z.string() });

/** What this file does when a test starts it as another process. */
const roles = {
  async count(home, id) {
    for (let turn = 0; turn < 20; turn++) {
      await storeIn(home).update(id, async ({ count }) => ({ run: { count: count + 1 }, journal: [] }));
    }
  },
  lock: (folder) =>
    withLock(folder, 'turn', async () => {
      console.log('held');
      await sleep(200_000);
    }),
  async open(file, ms) {
    fs.openSync(file, 'r');
    console.log('open');
    await sleep(Number(ms));
  },
};
const [, thisFile, role, ...roleArguments] = process.argv;
if (role) process.exit(await roles[role](...roleArguments).then(() => 0));
const playing = (...args) => spawn(process.execPath, [thisFile, ...args]);

const scratch = fs.realpathSync.native(fs.mkdtempSync(join(tmpdir(), 'gatechart é ')));
after(() => fs.rmSync(scratch, { recursive: true, force: true, maxRetries: 5 }));
function folderWith(files = {}) {
  const folder = fs.mkdtempSync(join(scratch, '[a] '));
  for (const [path, content] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(folder, path)), { recursive: true });
    fs.writeFileSync(join(folder, path), content);
  }
  return folder;
}
function placeWith(files) {
  const root = folderWith(files);
  return { project: root, root, home: folderWith() };
}
const contentOf = (...path) => fs.readFileSync(join(...path), 'utf8');
const run = (place, command, timeoutMs = 60_000) =>
  runCommand({ place, command, timeoutMs, confinement: 'check', signal: new AbortController().signal });

async function gatechart(profile, cwd, ...args) {
  const folders = { APPDATA: join(profile, 'AppData/Roaming'), LOCALAPPDATA: join(profile, 'AppData/Local') };
  const env = { PATH: process.env.PATH, USERPROFILE: profile, ...folders };
  const result = promisify(execFile)(process.execPath, [shipped('dist/cli.js'), ...args], { cwd, env });
  const { stdout, stderr } = await result.catch((failure) => failure);
  return stdout + stderr;
}

test('this is Windows', () => assert.equal(process.platform, 'win32'));

test('store: three processes update one run while a fourth reads it, and nothing is lost', async () => {
  const home = folderWith();
  const store = storeIn(home);
  const id = store.reserve();
  store.create(id, 'fixed', { count: 0 }, []);
  const reading = setInterval(() => store.read(id), 5);
  const codes = await Promise.all([1, 2, 3].map(async () => (await once(playing('count', home, id), 'exit'))[0]));
  clearInterval(reading);
  assert.deepEqual([codes, store.read(id)], [[0, 0, 0], { count: 60 }]);
});

test("store: one that Claude Desktop's package hid is moved to where both it and a terminal look", async () => {
  const profile = folderWith({ 'AppData/Local/Packages/Claude_x/LocalCache/Local/gatechart/Data/kept': 'kept' });
  assert.match(await gatechart(profile, folderWith(), 'doctor'), /ok +store .*\\\.local\\state\\gatechart\r?\n/);
  assert.equal(contentOf(profile, '.local/state/gatechart/kept'), 'kept');
});

test('locks: a living holder is waited for, and a killed one is not', async () => {
  const folder = folderWith();
  const holder = playing('lock', folder);
  await once(holder.stdout, 'data');
  await assert.rejects(withLock(folder, 'turn', () => {}, AbortSignal.timeout(300)));
  holder.kill();
  await once(holder, 'exit');
  assert.equal(await withLock(folder, 'turn', () => 'mine', AbortSignal.timeout(20_000)), 'mine');
});

test('paths: either slash and any case reach a file, and none reaches what is closed', () => {
  const place = placeWith({ 'src/Bill.js': '', '.env': '', '.git/config': '' });
  for (const path of ['src\\Bill.js', 'src/Bill.js', join(place.root, 'src/Bill.js')]) {
    assert.equal(resolvePath(place, path, 'read').relative, 'src/Bill.js');
  }
  assert.equal(
    resolvePath(place, join(place.root.toUpperCase(), 'SRC/BILL.JS'), 'read').relative.toLowerCase(),
    'src/bill.js',
  );
  for (const path of ['.ENV', 'src\\..\\.env']) assert.throws(() => resolvePath(place, path, 'read'), /secrets/);
  assert.throws(() => resolvePath(place, '.GIT\\config', 'write'), /git's own/);
  for (const path of ['..\\x', '\\x', 'Q:\\x']) assert.throws(() => resolvePath(place, path, 'write'), /outside/);
});

test('edits: CRLF is kept, and a write waits for a program that has the file open', async () => {
  const place = placeWith({ 'src/a.txt': 'one\r\ntwo\r\n' });
  const file = join(place.root, 'src/a.txt');
  const [write] = planEdits(place, [{ path: 'src\\a.txt', old_text: 'one\ntwo', new_text: 'één\ntwee' }]).writes;
  await once(playing('open', file, '300').stdout, 'data');
  writeDurably(file, write.content, place.home);
  assert.deepEqual([write.path, contentOf(file)], ['src/a.txt', 'één\r\ntwee\r\n']);
});

test('edits: a file that stays open is named, and left as it was', async () => {
  const folder = folderWith({ 'a.txt': 'old' });
  const reader = playing('open', join(folder, 'a.txt'), '200000');
  await once(reader.stdout, 'data');
  try {
    assert.throws(() => writeDurably(join(folder, 'a.txt'), 'new', folder), /a\.txt is .* open in another program/);
  } finally {
    reader.kill();
  }
  assert.deepEqual([fs.readdirSync(folder), contentOf(folder, 'a.txt')], [['a.txt'], 'old']);
});

test('search: matches and lists come with forward slashes, and without secret files', async () => {
  const place = placeWith({ 'src/deep/a.js': 'one\r\nneedle\r\n', '.env': 'needle=1' });
  const found = await search(place, { pattern: 'needle' });
  assert.match(found, /src\/deep\/a\.js/);
  assert.doesNotMatch(found, /needle=1/);
  assert.match(await search(place, { glob: 'src/**/*.js' }), /src\/deep\/a\.js/);
});

test('processes: bash gets a command as written, and gives its exit code', async () => {
  const exit = await run(placeWith({}), String.raw`printf '%s|' 'a\\b' "c \"d\"" '*' "$CI"; exit 3`);
  assert.deepEqual([exit.stdout, exit.exitCode, exit.confined], [String.raw`a\\b|c "d"|*|true|`, 3, false]);
});

test('processes: a program gets its arguments as given, and a missing one gives 127', async () => {
  const [place, words] = [placeWith({}), ['$A', '/x/', 'a b', '']];
  const { stdout } = await run(place, ['node', '-p', 'JSON.stringify(process.argv.slice(1))', ...words]);
  assert.deepEqual(JSON.parse(stdout), words);
  assert.equal((await run(place, ['no-such-program'])).exitCode, 127);
});

test('processes: a command is stopped at its deadline', async () => {
  const { timedOut, stdout } = await run(
    placeWith({}),
    'read -r pid </proc/$$/winpid; echo $pid; while :; do :; done',
    4000,
  );
  assert.ok(timedOut && Number(stdout) > 0);
  assert.equal(isAlive(stdout.trim()), false);
});

test("install: Claude Desktop's entry goes into its package's own AppData, and starts with absolute paths", async () => {
  const [profile, project] = [folderWith({ 'AppData/Local/Packages/Claude_x/x': '' }), folderWith()];
  assert.match(await gatechart(profile, project, 'install', 'claude-desktop'), /Added gatechart/);
  const file = 'AppData/Local/Packages/Claude_x/LocalCache/Roaming/Claude/claude_desktop_config.json';
  assert.deepEqual(JSON.parse(contentOf(profile, file)).mcpServers.gatechart, {
    command: process.execPath,
    args: [shipped('dist/cli.js'), 'serve', '--project', project, '--max-cost=10'],
  });
});

test('server: it answers over MCP on stdio', async () => {
  const project = folderWith({ 'a.txt': 'found' });
  assert.match(await gatechart(folderWith(), project, 'call', 'read_files', '{"paths":["a.txt"]}'), /found/);
});
