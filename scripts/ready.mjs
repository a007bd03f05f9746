// Installs and builds, so that `npm test` and `npm run demo` each work alone on a fresh clone.
import { execSync } from 'node:child_process';
import { lstatSync, statSync } from 'node:fs';

const changedAt = (file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const isInstalled = changedAt('node_modules/.package-lock.json') > changedAt('package-lock.json') - 5000;
// Through a link, `npm ci` would empty another checkout's folder.
const isShared = lstatSync('node_modules', { throwIfNoEntry: false })?.isSymbolicLink();

if (!isInstalled && !isShared) {
  execSync('npm ci --include=dev --ignore-scripts --no-audit --no-fund', { stdio: 'inherit' });
}
execSync('npm run --silent build', { stdio: 'inherit' });
