// Installs and builds whatever is out of date, so that the tests and the demo each work alone on a fresh clone.
import { execSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, lstatSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const changedAt = (file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const isInstalled = changedAt('node_modules/.package-lock.json') > changedAt('package-lock.json') - 5000;
// Through a link, `npm ci` would empty another checkout's folder.
const isShared = lstatSync('node_modules', { throwIfNoEntry: false })?.isSymbolicLink();
if (!isInstalled && !isShared) {
  execSync('npm ci --include=dev --ignore-scripts --no-audit --no-fund', { stdio: 'inherit' });
}

const filesIn = (path) =>
  statSync(path).isDirectory() ? readdirSync(path).flatMap((name) => filesIn(join(path, name))) : [path];
const inputs = ['src', 'scripts', 'machines', 'prompts', 'resources', 'package.json', 'package-lock.json'];
const hash = createHash('sha256');
for (const file of inputs.flatMap(filesIn)) hash.update(`\0${file}\0`).update(readFileSync(file));
const digest = hash.digest('hex');

// Every build empties dist/, so the stamp outlives neither a failed build nor one started by hand.
const stamp = 'dist/.built-from';
if (!existsSync(stamp) || readFileSync(stamp, 'utf8') !== digest) {
  execSync('npm run --silent build', { stdio: 'inherit' });
  writeFileSync(stamp, digest);
}
