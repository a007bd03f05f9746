import { existsSync, mkdtempSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { findChecks } from '../../src/checks/detect.ts';
import { openGate } from '../../src/gates/gate.ts';
import { openSnapshots } from '../../src/workspace/history/snapshots.ts';
import { fastFolder, folderWith, placeAt, writeFiles } from '../support/folders.ts';
import { configWith, signal } from './projects.ts';

export const testOf = (name: string, body: string) =>
  `require('node:test')(${JSON.stringify(name)}, () => { ${body} });\n`;

/** A test check that takes one process, where `node --test` takes one more than there are files, and npm another. */
export const inOneProcess = `node -e "for (const name of fs.readdirSync('.')) if (name.endsWith('.test.js')) require('./' + name)"`;

export const adds = testOf('adds', "require('node:assert').equal(require('./add.js')(2, 3), 5)");
export const broken = { 'add.js': 'module.exports = (a, b) => a - b;\n' };
export const mended = { 'add.js': 'module.exports = (a, b) => a + b;\n' };
export const reworded = { 'add.js': 'module.exports = (a, b) => b + a;\n' };

/** Shell text that leaves a mark outside the project each time it runs there, rather than in a copy. */
export const mark = (name: string) => `if [ "$PWD" = "$PROJECT" ]; then echo ${name} >> "$OUTSIDE/marks"; fi`;

/** A project and a store, in which runs can be started. */
export function projectWith(files) {
  const place = placeAt(fastFolder(files));
  const outside = folderWith();
  const marksFile = join(outside, 'marks');

  async function start({ env = {}, sandbox = false, kind = 'fix', task = '', ...settings } = {}) {
    const config = configWith({ ...settings, env: { OUTSIDE: outside, PROJECT: place.root, ...env } });
    const runDir = mkdtempSync(join(place.home, 'run-'));
    const snapshots = openSnapshots(place, runDir);
    const setup = {
      place,
      runDir,
      config,
      sandbox,
      kind,
      task,
      checks: await findChecks(place.root, config),
      base: await snapshots.take(),
    };
    // Each call opens the gate afresh, as another process would.
    return {
      setup,
      snapshots,
      async baseline(abort = signal) {
        const evidence = await openGate(setup).baseline(abort);
        if (evidence.checks.length > 0) setup.base = evidence.tree;
        return evidence;
      },
      check: (kinds?: string[], epoch = 1) => openGate(setup).check({ kinds, epoch }, signal),
      judge: (epoch = 1) => openGate(setup).judge({ epoch }, signal),
    };
  }

  const write = (changes) => writeFiles(place.root, changes);
  return {
    ...place,
    outside,
    start,
    write,
    marks: () => (existsSync(marksFile) ? readFileSync(marksFile, 'utf8').trim().split('\n') : []),
    /** A whole run: the baseline, this change, the gate. */
    async judged(changes, settings = {}) {
      const run = await start(settings);
      await run.baseline();
      write(changes);
      return run.judge();
    },
  };
}
