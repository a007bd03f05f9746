// A process for the ledger's tests. It writes or runs a command, and SIGKILLs itself at a chosen change to the disk.
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { openLedger } from '../../src/workspace/history/ledger.ts';

const { place, runDir, files, killAt, asCommand } = JSON.parse(process.argv[2]);
const die = () => process.kill(process.pid, 'SIGKILL');
const ledger = openLedger(place, runDir);
const writes = Object.entries(files).map(([path, text]) => ({
  path,
  content: text === null ? null : Buffer.from(text),
}));

let calls = 0;
for (const name of ['writeFileSync', 'renameSync', 'rmSync']) {
  const real = fs[name];
  fs[name] = (target, ...rest) => {
    if (++calls !== killAt) return real(target, ...rest);
    if (name === 'writeFileSync') real(target, rest[0].slice(0, rest[0].length / 2));
    die();
  };
}
syncBuiltinESMExports();

if (asCommand) {
  await ledger.during([], async () => {
    for (const { path, content } of writes) fs.writeFileSync(join(place.root, path), content);
    die();
  });
} else {
  await ledger.apply(writes).catch((error) => console.log(`${error.name}: ${error.message}`));
}
